use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    ActionEnvelope, AgentId, AppId, DisplayId, ExecutionMode, LeaseId, PrincipalId, SessionId,
    Timestamp, WindowId,
};

/// A runtime's word that its holder is the one writer.
///
/// [`Leased`](crate::Leased) is its checked form, and only that can execute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ControlLease {
    /// The lease.
    pub lease_id: LeaseId,
    /// A fencing number: a later lease has a higher one.
    pub revision: u64,
    /// The holder's session.
    pub session_id: SessionId,
    /// The holder's principal.
    pub principal_id: PrincipalId,
    /// The holder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<AgentId>,
    /// Whether a person's input ends it.
    pub kind: LeaseKind,
    /// The mode that it permits.
    pub execution_mode: ExecutionMode,
    /// Whether it still holds.
    pub state: LeaseState,
    /// When it began.
    pub acquired_at: Timestamp,
    /// When it lapses.
    pub expires_at: Timestamp,
    /// How many actions it permits.
    pub action_budget: u32,
    /// How many have run.
    pub actions_used: u32,
    /// Where it applies.
    #[serde(default, deserialize_with = "null_as_default")]
    pub boundaries: LeaseBoundaries,
    /// Why it was revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked_reason: Option<String>,
}

impl ControlLease {
    /// An active lease for one action on what the envelope names, for `lifetime` from `now`.
    pub fn new(
        id: impl Into<LeaseId>,
        envelope: &ActionEnvelope,
        now: Timestamp,
        lifetime: Duration,
    ) -> Self {
        Self {
            lease_id: id.into(),
            revision: 1,
            session_id: envelope.session_id.clone(),
            principal_id: envelope.principal_id.clone(),
            agent_id: envelope.agent_id.clone(),
            kind: LeaseKind::Cooperative,
            execution_mode: envelope.requested_mode,
            state: LeaseState::Active,
            acquired_at: now,
            expires_at: now + lifetime,
            action_budget: 1,
            actions_used: 0,
            boundaries: LeaseBoundaries::around(envelope),
            revoked_reason: None,
        }
    }
}

/// Where a lease applies. An empty list restricts nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LeaseBoundaries {
    /// The apps.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub app_ids: Vec<AppId>,
    /// The windows.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub window_ids: Vec<WindowId>,
    /// The displays.
    #[serde(
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub display_ids: Vec<DisplayId>,
}

impl LeaseBoundaries {
    /// The narrowest boundaries that hold the envelope's action.
    pub fn around(envelope: &ActionEnvelope) -> Self {
        let mut boundaries = Self {
            app_ids: envelope.apps().cloned().collect(),
            window_ids: envelope.windows().cloned().collect(),
            display_ids: envelope
                .target
                .iter()
                .filter_map(|t| t.display_id.clone())
                .collect(),
        };
        boundaries.app_ids.dedup();
        boundaries.window_ids.dedup();
        boundaries
    }
}

fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Whether a person's input ends a [`ControlLease`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeaseKind {
    /// It does, where the runtime can see that input.
    Cooperative,
    /// It does not.
    Exclusive,
}

/// Whether a [`ControlLease`] still holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeaseState {
    /// It holds.
    Active,
    /// Its holder gave it back.
    Released,
    /// The runtime took it away.
    Revoked,
    /// It lapsed.
    Expired,
    /// A word that this version does not know. It never counts as active.
    #[serde(other)]
    Unknown,
}
