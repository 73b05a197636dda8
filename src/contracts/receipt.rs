use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ActionDigest, ActionEnvelope, ActionId, ReceiptId, SessionId, Timestamp};

/// A runtime's record of one execution. `Debug` leaves out the result.
///
/// [`Executed`](crate::Executed) is its checked form.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExecutionReceipt {
    /// The receipt.
    pub receipt_id: ReceiptId,
    /// The action's session.
    pub session_id: SessionId,
    /// The action.
    pub action_id: ActionId,
    /// The digest of what ran.
    pub action_digest: ActionDigest,
    /// Which attempt this was, from 1.
    pub attempt: u32,
    /// How it ended.
    pub status: ReceiptStatus,
    /// When it was dispatched.
    pub created_at: Timestamp,
    /// When the receipt last changed.
    pub updated_at: Timestamp,
    /// What came of it. Evidence goes in its `verification` member: see
    /// [`evidence`](crate::runtime::evidence). The runtimes of this crate put the tool's reply in
    /// `output`, and set `replayed` on a receipt that they give again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ReceiptError>,
}

impl ExecutionReceipt {
    /// A receipt for the envelope's action, with no result yet.
    pub fn new(
        id: impl Into<ReceiptId>,
        envelope: &ActionEnvelope,
        status: ReceiptStatus,
        now: Timestamp,
    ) -> Self {
        Self {
            receipt_id: id.into(),
            session_id: envelope.session_id.clone(),
            action_id: envelope.action_id.clone(),
            action_digest: envelope.args_digest.clone(),
            attempt: 1,
            status,
            created_at: now,
            updated_at: now,
            result: None,
            error: None,
        }
    }

    /// Whether the action happened, going by the status.
    pub fn effect(&self) -> Effect {
        use ReceiptStatus::{Committed, Indeterminate, Interrupted, Pending, Rejected, Unknown};
        match self.status {
            Committed => Effect::Performed,
            Rejected | Interrupted => Effect::NotPerformed,
            Indeterminate | Pending | Unknown => Effect::Unknown,
        }
    }
}

impl fmt::Debug for ExecutionReceipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecutionReceipt")
            .field("receipt_id", &self.receipt_id)
            .field("action_id", &self.action_id)
            .field("action_digest", &self.action_digest)
            .field("status", &self.status)
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}

/// How an execution ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReceiptStatus {
    /// The tool ran and said that it succeeded. That is not yet verification.
    Committed,
    /// It was refused before anything changed.
    Rejected,
    /// It was called off before anything changed.
    Interrupted,
    /// It began, and may or may not have changed something.
    Indeterminate,
    /// It is still running.
    Pending,
    /// A word that this version does not know. It never counts as committed.
    #[serde(other)]
    Unknown,
}

/// Writes the wire name, such as `committed`.
impl fmt::Display for ReceiptStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why an execution did not commit. `Debug` leaves out the message: tools quote their arguments.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReceiptError {
    /// A word for programs, such as `stale_target`.
    pub code: String,
    /// Words for people, perhaps the tool's own.
    pub message: String,
}

impl fmt::Debug for ReceiptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReceiptError")
            .field("code", &self.code)
            .finish_non_exhaustive()
    }
}

/// Whether an action happened. Every error and every report answers this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It did not. Proposing it again cannot do it twice.
    NotPerformed,
    /// It did, whether or not it had the intended result.
    Performed,
    /// It may have. Look before proposing it again.
    Unknown,
}
