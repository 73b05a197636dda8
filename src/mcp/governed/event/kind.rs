use serde::{Deserialize, Serialize};

use crate::contracts::ReceiptStatus;

/// What a [`SessionEvent`](super::SessionEvent) says has happened: its `type` on the wire.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EventKind {
    /// The session was started or taken up.
    #[serde(rename = "session.created")]
    SessionCreated,
    /// It was paused, resumed or ended.
    #[serde(rename = "session.state_changed")]
    SessionStateChanged,
    /// The agent called it complete.
    #[serde(rename = "session.completed")]
    SessionCompleted,
    /// It was given a further instruction.
    #[serde(rename = "session.follow_up_submitted")]
    FollowUpSubmitted,
    /// An action was previewed.
    #[serde(rename = "action.previewed")]
    Previewed,
    /// It waits for a person.
    #[serde(rename = "action.approval_required")]
    ApprovalRequired,
    /// It was approved.
    #[serde(rename = "action.approved")]
    Approved,
    /// It was dispatched.
    #[serde(rename = "action.started")]
    Started,
    /// It was checked. The payload's `verified` is the verdict.
    #[serde(rename = "action.verified")]
    Verified,
    /// Its tool said that it succeeded.
    #[serde(rename = "action.committed")]
    Committed,
    /// It was refused, and did nothing.
    #[serde(rename = "action.rejected")]
    Rejected,
    /// It was called off before it did anything.
    #[serde(rename = "action.interrupted")]
    Interrupted,
    /// Nobody knows what it did.
    #[serde(rename = "action.indeterminate")]
    Indeterminate,
    /// Its target was set aside.
    #[serde(rename = "target.reserved")]
    TargetReserved,
    /// Its target was given back.
    #[serde(rename = "target.released")]
    TargetReleased,
    /// Any other, as the server named it.
    #[serde(untagged)]
    Other(String),
}

impl EventKind {
    /// The event that ends an action whose receipt has this status.
    pub(in crate::mcp::governed) fn ending_in(status: ReceiptStatus) -> Self {
        match status {
            ReceiptStatus::Committed => Self::Committed,
            ReceiptStatus::Rejected => Self::Rejected,
            ReceiptStatus::Interrupted => Self::Interrupted,
            _ => Self::Indeterminate,
        }
    }
}
