use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    ActionEnvelope, ActionId, AgentId, AppId, ExecutionGroupId, PrincipalId, ReservationId,
    SessionId, Timestamp, WindowId,
};

/// A runtime's word that an app or window is set aside for one action.
///
/// [`Reserved`](crate::Reserved) is its checked form.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TargetReservation {
    /// The reservation.
    pub reservation_id: ReservationId,
    /// Rises with every change.
    pub revision: u64,
    /// The action that it is for.
    pub intent_id: ActionId,
    /// The holder's session.
    pub session_id: SessionId,
    /// The holder's principal.
    pub principal_id: PrincipalId,
    /// The holder's group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_group_id: Option<ExecutionGroupId>,
    /// The holder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<AgentId>,
    /// What is set aside.
    pub scope: ReservationScope,
    /// Whether it still holds.
    pub state: ReservationState,
    /// When it began.
    pub acquired_at: Timestamp,
    /// When it lapses.
    pub expires_at: Timestamp,
    /// Why it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_reason: Option<String>,
}

impl TargetReservation {
    /// An active reservation of `scope` for the envelope's action, for `lifetime` from `now`.
    pub fn new(
        id: impl Into<ReservationId>,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
        now: Timestamp,
        lifetime: Duration,
    ) -> Self {
        Self {
            reservation_id: id.into(),
            revision: 1,
            intent_id: envelope.action_id.clone(),
            session_id: envelope.session_id.clone(),
            principal_id: envelope.principal_id.clone(),
            execution_group_id: envelope.execution_group_id.clone(),
            agent_id: envelope.agent_id.clone(),
            scope,
            state: ReservationState::Active,
            acquired_at: now,
            expires_at: now + lifetime,
            terminal_reason: None,
        }
    }
}

/// An app, or one window of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReservationScope {
    /// The app.
    pub app_id: AppId,
    /// The window, or `None` for all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_id: Option<WindowId>,
}

impl ReservationScope {
    /// Whether the two have a window in common. The letter case of an app's name does not count.
    pub fn overlaps(&self, other: &Self) -> bool {
        fn folded(app: &AppId) -> impl Iterator<Item = char> {
            app.as_str().chars().flat_map(char::to_lowercase)
        }
        let windows = self.window_id.as_ref().zip(other.window_id.as_ref());
        windows.is_none_or(|(ours, theirs)| ours == theirs)
            && folded(&self.app_id).eq(folded(&other.app_id))
    }
}

/// Whether a [`TargetReservation`] still holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReservationState {
    /// It holds.
    Active,
    /// Its holder gave it back.
    Released,
    /// It lapsed.
    Expired,
    /// A pause or a stop ended it.
    Cancelled,
    /// A word that this version does not know. It never counts as active.
    #[serde(other)]
    Unknown,
}
