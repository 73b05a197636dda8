use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Head;
use crate::contracts::{
    ActionClass, ActionDigest, ActionId, AgentId, Decision, Effect, PolicyDigest, PrincipalId,
    ReceiptId, RequestId, SessionId, TenantId, Timestamp, ToolName,
};

/// Every member but `at` and `event` is left out of the entries that it does not apply to.
macro_rules! entry {
    ($($(#[$doc:meta])* $member:ident: $type:ty,)*) => {
        /// One line of the log, without the members that chain it. Parse it with `serde_json`.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct Entry {
            /// Its place in the log, from 1.
            #[serde(skip_serializing)]
            pub sequence: u64,
            /// When it happened.
            pub at: Timestamp,
            /// What happened.
            pub event: Event,
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $member: Option<$type>,)*
        }

        impl Entry {
            pub(in crate::local) fn new(at: Timestamp, event: Event) -> Self {
                Self { sequence: 0, at, event, $($member: None),* }
            }
        }
    };
}

entry! {
    /// The action, by the id that people use.
    request: RequestId,
    /// Its tool.
    tool: ToolName,
    /// Its class.
    class: ActionClass,
    /// Its digest.
    digest: ActionDigest,
    /// The action, by the id that its proposer uses.
    action_id: ActionId,
    /// The session.
    session_id: SessionId,
    /// On whose behalf it was proposed.
    principal_id: PrincipalId,
    /// That principal's organisation.
    tenant_id: TenantId,
    /// Which agent proposed it.
    agent_id: AgentId,
    /// What the policy decided.
    decision: Decision,
    /// Which policy.
    policy_digest: PolicyDigest,
    /// The policy's rule, the approver's words, or an error code.
    reason: String,
    /// Who decided.
    by: Arc<str>,
    /// Through which channel.
    channel: Arc<str>,
    /// The revision of the lease that it ran under.
    lease: u64,
    /// The sequence of the entry that records its dispatch.
    dispatch: u64,
    /// Its receipt.
    receipt_id: ReceiptId,
    /// Whether it happened.
    effect: Effect,
    /// Whether a read-back showed its postconditions to hold. Absent without evidence.
    verified: bool,
    /// The last entry that a pruning removed.
    pruned_through: Head,
}

/// What an [`Entry`] records.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// An action was previewed, or refreshed, and the policy decided.
    Proposed,
    /// A person, or a remembered approval, approved it.
    Approved,
    /// A person rejected it.
    Rejected,
    /// A person replaced it with an edit.
    Edited,
    /// Its request or its approval ran out of time.
    Expired,
    /// Nobody could be asked.
    Unanswerable,
    /// A pause, a stop or a change of policy took its approval away, or closed its request.
    Revoked,
    /// A person chose to remember its approval.
    Remembered,
    /// An allowed observation was made.
    Observed,
    /// It was about to be performed.
    Dispatched,
    /// Its tool said that it succeeded.
    Committed,
    /// It ended without committing.
    Failed,
    /// Its outcome became unknown, and its target closed.
    OutcomeUnknown,
    /// A late reply, a read-back or a person gave it an outcome.
    Settled,
    /// A session was paused.
    Paused,
    /// A session was stopped.
    Stopped,
    /// The emergency stop was set.
    EmergencyStop,
    /// A session's pause or stop was lifted; with no session, the emergency stop.
    Lifted,
    /// Older entries were removed.
    Pruned,
    /// An event that this version does not know.
    #[serde(other)]
    Unknown,
}
