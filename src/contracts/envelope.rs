use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Action, ActionDigest, ActionId, ActionPostcondition, ActionResource, AgentId, AppId,
    ExecutionGroupId, Identity, ObservationId, PrincipalId, ReservationScope, SessionId,
    TargetEvidence, TargetSensitivity, Timestamp, ToolName, WindowId,
};

/// A runtime's account of one proposed action. Every later reply is checked against it.
///
/// It holds a digest of the arguments, and not the arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActionEnvelope {
    /// The action.
    pub action_id: ActionId,
    /// Its session.
    pub session_id: SessionId,
    /// The proposer's group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_group_id: Option<ExecutionGroupId>,
    /// On whose behalf it runs.
    pub principal_id: PrincipalId,
    /// The proposer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<AgentId>,
    /// The tool to call.
    pub tool: ToolName,
    /// Which of the tool's operations; often the tool's name again.
    pub operation: String,
    /// The kind of risk.
    pub action_class: ActionClass,
    /// How it is to run.
    pub requested_mode: ExecutionMode,
    /// What the proposer aimed at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<TargetEvidence>,
    /// Whether the target holds secrets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_sensitivity: Option<TargetSensitivity>,
    /// What the arguments refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<ActionResource>,
    /// Where the instruction came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The kinds of data involved.
    #[serde(default)]
    pub data_labels: Vec<DataLabel>,
    /// What should be true afterwards.
    #[serde(default, deserialize_with = "super::postcondition::in_reply")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub postcondition: Option<ActionPostcondition>,
    /// Whether it can be undone.
    pub reversible: bool,
    /// Whether it changes anything outside the agent.
    pub external_side_effect: bool,
    /// When it was previewed.
    pub proposed_at: Timestamp,
    /// When the preview stops being valid.
    pub expires_at: Timestamp,
    /// What an approval approves, and what a receipt must repeat.
    pub args_digest: ActionDigest,
}

impl ActionEnvelope {
    /// The envelope that repeats what `identity` proposed, valid for `lifetime` from `now`.
    pub fn new(
        identity: &Identity,
        action: &Action,
        class: ActionClass,
        digest: ActionDigest,
        now: Timestamp,
        lifetime: Duration,
    ) -> Self {
        Self {
            action_id: action.id().clone(),
            session_id: identity.session_id.clone(),
            execution_group_id: identity.execution_group_id.clone(),
            principal_id: identity.principal_id.clone(),
            agent_id: identity.agent_id.clone(),
            tool: action.tool().clone(),
            operation: action.operation().to_owned(),
            action_class: class,
            requested_mode: action.mode(),
            target: action.target().cloned(),
            target_sensitivity: None,
            resource: None,
            provenance: action.provenance().cloned(),
            data_labels: action.data_labels().to_vec(),
            postcondition: action.postcondition().cloned(),
            reversible: matches!(
                class,
                ActionClass::Observe | ActionClass::Navigate | ActionClass::EditReversible
            ),
            external_side_effect: class.is_mutation(),
            proposed_at: now,
            expires_at: now + lifetime,
            args_digest: digest,
        }
    }

    /// The apps that the action names, in `target` and then in `resource`.
    pub fn apps(&self) -> impl Iterator<Item = &AppId> {
        let in_resource = self
            .resource
            .iter()
            .flat_map(|resource| &resource.target_app_id);
        self.target
            .iter()
            .map(|target| &target.app_id)
            .chain(in_resource)
    }

    /// The windows that the action names, in `target` and then in `resource`.
    pub fn windows(&self) -> impl Iterator<Item = &WindowId> {
        let in_resource = self
            .resource
            .iter()
            .flat_map(|resource| &resource.target_window_id);
        self.target
            .iter()
            .flat_map(|target| &target.window_id)
            .chain(in_resource)
    }

    /// What a reservation for this action must cover, or `None` if it names no app.
    pub fn reservation_scope(&self) -> Option<ReservationScope> {
        let (app, window) = match &self.target {
            Some(target) => (&target.app_id, &target.window_id),
            None => {
                let resource = self.resource.as_ref()?;
                (resource.target_app_id.as_ref()?, &resource.target_window_id)
            }
        };
        Some(ReservationScope {
            app_id: app.clone(),
            window_id: window.clone(),
        })
    }
}

/// How an action is to run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutionMode {
    /// Look and plan. A mutation ends at its preview.
    Shadow,
    /// Act without taking the person's focus or pointer.
    #[default]
    Background,
    /// Act, with the focus and the pointer.
    Foreground,
}

/// The kind of risk that an action carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionClass {
    /// Reads, and changes nothing. The only class that is not a mutation.
    Observe,
    /// Moves around: clicks, scrolls, opens.
    Navigate,
    /// Makes a change that can be undone.
    EditReversible,
    /// Sends something to someone else.
    CommunicateExternal,
    /// Signs in or out.
    Authentication,
    /// Moves money.
    Financial,
    /// Makes a change that cannot be undone.
    Destructive,
    /// Changes permissions or runs arbitrary code.
    PrivilegeChange,
    /// Reads or enters a secret.
    SecretAccess,
}

impl ActionClass {
    /// Whether the action needs a lease.
    pub fn is_mutation(self) -> bool {
        self != Self::Observe
    }
}

/// Writes the wire name, such as `edit_reversible`.
impl fmt::Display for ActionClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Writes the wire name, such as `background`.
impl fmt::Display for ExecutionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A kind of data that an action handles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DataLabel {
    /// Anyone may see it.
    Public,
    /// It is the principal's own.
    Private,
    /// A password, key or token.
    Credential,
    /// Payment details.
    Payment,
    /// Health records.
    Health,
    /// Nobody has said.
    Unknown,
}

/// Where the instruction behind an action came from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Provenance {
    /// It came from content that the agent read, such as a web page, and not from its user.
    #[serde(alias = "untrusted_instruction")]
    pub untrusted_instruction: bool,
    /// The observations that it was drawn from.
    #[serde(default, alias = "source_observation_ids")]
    pub source_observation_ids: Vec<ObservationId>,
    /// Whether it carries data from one app or site to another.
    #[serde(
        alias = "crosses_data_boundary",
        skip_serializing_if = "Option::is_none"
    )]
    pub crosses_data_boundary: Option<bool>,
}

impl Provenance {
    /// An instruction that came from content and not from the user.
    pub fn untrusted() -> Self {
        Self {
            untrusted_instruction: true,
            ..Self::default()
        }
    }
}
