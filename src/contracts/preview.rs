use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ActionEnvelope, AppId, Confidence, ExecutionMode, GrantId, PolicyDigest, Timestamp};

/// A runtime's answer to a proposal. [`Preview`](crate::Preview) is its checked form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActionPreview {
    /// The action, as the runtime understood it.
    pub envelope: ActionEnvelope,
    /// How the runtime would perform it.
    pub capability: ExecutionCapability,
    /// What policy says.
    pub policy: PolicyDecision,
    /// Whether it may run as things stand.
    pub executable: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<Blocker>,
}

impl ActionPreview {
    /// The preview whose `executable` and `blocker` follow from the policy's decision.
    pub fn new(envelope: ActionEnvelope, policy: PolicyDecision) -> Self {
        let blocker = match policy.decision {
            _ if envelope.is_shadow_mutation() => Some(Blocker::ShadowMutation),
            Decision::Allow => None,
            Decision::Confirm => policy
                .grant_id
                .is_none()
                .then_some(Blocker::ApprovalRequired),
            Decision::Deny | Decision::Unknown => Some(Blocker::PolicyDenied),
        };
        let mut capability =
            ExecutionCapability::new(&*envelope.operation, vec![envelope.requested_mode]);
        if let Some(app) = envelope.apps().next() {
            capability.app_id = app.clone();
        }
        Self {
            envelope,
            capability,
            policy,
            executable: blocker.is_none(),
            blocker,
        }
    }
}

impl ActionEnvelope {
    pub(crate) fn is_shadow_mutation(&self) -> bool {
        self.requested_mode == ExecutionMode::Shadow && self.action_class.is_mutation()
    }
}

/// How a runtime can perform an operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExecutionCapability {
    /// The app that this holds for, or `*`.
    pub app_id: AppId,
    /// The operation.
    pub operation: String,
    /// The mechanism, such as `physical_input`.
    pub backend: String,
    /// The modes that it can run in.
    pub supported_modes: Vec<ExecutionMode>,
    /// How it disturbs the person at the machine.
    pub interference: String,
    /// How sure the runtime is.
    pub confidence: Confidence,
    /// How the runtime knows.
    pub verification_source: String,
    /// When it last checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified_at: Option<Timestamp>,
    /// The record of that check, in the runtime's own form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certification: Option<serde_json::Value>,
}

impl ExecutionCapability {
    /// An operation on any app, of which only the modes are known.
    pub fn new(operation: impl Into<String>, supported_modes: Vec<ExecutionMode>) -> Self {
        Self {
            app_id: "*".into(),
            operation: operation.into(),
            backend: "unknown".to_owned(),
            supported_modes,
            interference: "unknown".to_owned(),
            confidence: Confidence::CERTAIN,
            verification_source: "unknown".to_owned(),
            verified_at: None,
            certification: None,
        }
    }
}

/// What a policy decided, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PolicyDecision {
    /// The decision.
    pub decision: Decision,
    /// Which policy made it.
    pub policy_digest: PolicyDigest,
    /// The rules behind it.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// The grant that already answers a `confirm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_id: Option<GrantId>,
}

impl PolicyDecision {
    /// A decision with no reasons and no grant.
    pub fn new(decision: Decision, policy_digest: impl Into<PolicyDigest>) -> Self {
        Self {
            decision,
            policy_digest: policy_digest.into(),
            reasons: Vec::new(),
            grant_id: None,
        }
    }
}

/// A policy's answer, ordered from the most to the least permissive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run it.
    Allow,
    /// Ask a person first.
    Confirm,
    /// Do not run it.
    Deny,
    /// A word that this version does not know. It never allows.
    #[serde(other)]
    Unknown,
}

/// Writes the wire name, such as `confirm`.
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why an action cannot run. `Display` says it in words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blocker {
    /// It is a mutation in shadow mode.
    #[error("a mutation in shadow mode ends at its preview")]
    ShadowMutation,
    /// The runtime cannot do it in the requested mode.
    #[error("the action cannot run in the requested mode")]
    ForegroundRequired,
    /// The runtime cannot tell a person's input from its own.
    #[error("the runtime cannot tell a person's input from its own")]
    InputAttributionUnavailable,
    /// Policy denies it.
    #[error("policy denies the action")]
    PolicyDenied,
    /// It needs a `target`.
    #[error("the action needs evidence of its target")]
    TargetEvidenceRequired,
    /// The runtime cannot tell whether the target holds a secret.
    #[error("the runtime cannot tell whether the target holds a secret")]
    SensitivityUnavailable,
    /// The runtime cannot check the postcondition.
    #[error("the runtime cannot check the postcondition")]
    PostconditionUnavailable,
    /// Nobody has approved it yet.
    #[error("the action needs an approval that the runtime holds or has granted")]
    ApprovalRequired,
    /// A person said no.
    #[error("a person rejected the action")]
    ApprovalRejected,
    /// The request, or its approval, ran out of time.
    #[error("the request for approval expired")]
    ApprovalExpired,
    /// There was nobody to ask.
    #[error("nobody could be asked to approve the action")]
    ApproverUnavailable,
    /// A stop closed the request.
    #[error("a stop closed the request for approval")]
    ApprovalRevoked,
    /// A person edited it, and the edit is another action.
    #[error("a person replaced the action with an edited one")]
    Superseded,
    /// The preview contradicts itself, or carries an unknown decision.
    #[error("the runtime's preview contradicts itself")]
    ContradictoryPreview,
    /// A word that this version does not know.
    #[error("the runtime blocked the action for a reason that deskgate does not know")]
    #[serde(other)]
    Unknown,
}
