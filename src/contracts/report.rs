use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Effect, ExecutionCapability, ExecutionReceipt};

/// What the evidence says of an executed action. Committed is not verified.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "an action can commit and still fail verification"]
pub enum VerificationOutcome {
    /// It committed, and evidence shows that its postcondition holds.
    Verified,
    /// It committed, and nothing shows whether it had the intended result.
    CommittedUnverified {
        /// What is missing.
        reason: String,
    },
    /// It did not commit, or evidence shows that its postcondition does not hold.
    Failed {
        /// What was found.
        reason: String,
    },
}

impl VerificationOutcome {
    /// True for `Verified` alone.
    pub fn is_verified(&self) -> bool {
        *self == Self::Verified
    }

    /// True unless `Failed`. To learn whether anything happened, use [`Report::effect`].
    pub fn is_committed(&self) -> bool {
        !matches!(self, Self::Failed { .. })
    }

    /// `completed`, `committed_unverified` or `verification_failed`.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Verified => "completed",
            Self::CommittedUnverified { .. } => "committed_unverified",
            Self::Failed { .. } => "verification_failed",
        }
    }

    /// The reason, for anything short of `Verified`.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Verified => None,
            Self::CommittedUnverified { reason } | Self::Failed { reason } => Some(reason),
        }
    }
}

impl fmt::Display for VerificationOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verified => f.write_str("verified"),
            Self::CommittedUnverified { reason } => {
                write!(f, "committed, not verified: {}", super::Visible(reason))
            }
            Self::Failed { reason } => write!(f, "verification failed: {}", super::Visible(reason)),
        }
    }
}

/// What a runtime saw before an action was previewed. `Debug` leaves out the screen's contents.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Observations {
    /// How the runtime could perform the action.
    pub capabilities: Vec<ExecutionCapability>,
    /// A screenshot, in the runtime's own form.
    pub visual: Option<Value>,
    /// An accessibility tree or a window list, in the runtime's own form.
    pub semantic: Option<Value>,
}

impl fmt::Debug for Observations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observations")
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

/// The end of an action: its receipt, and what the evidence says.
///
/// It serialises as `verified`, `committed`, `effect` and `result`, without the tool's reply.
#[derive(Debug, Clone, PartialEq)]
#[must_use = "an action can commit and still fail verification: look at `outcome()`"]
pub struct Report {
    pub(crate) receipt: ExecutionReceipt,
    pub(crate) outcome: VerificationOutcome,
    pub(crate) observations: Observations,
}

impl Report {
    /// What the evidence says.
    pub fn outcome(&self) -> &VerificationOutcome {
        &self.outcome
    }

    /// Whether evidence shows that the postcondition holds.
    pub fn is_verified(&self) -> bool {
        self.outcome.is_verified()
    }

    /// Whether the action happened. One that failed its postcondition was still performed.
    pub fn effect(&self) -> Effect {
        self.receipt.effect()
    }

    /// The receipt, bound to the action.
    pub fn receipt(&self) -> &ExecutionReceipt {
        &self.receipt
    }

    /// The tool's reply. Replies are not stored, so a replay has none.
    pub fn output(&self) -> Option<&Value> {
        self.receipt.result.as_ref()?.get("output")
    }

    /// Takes the tool's reply without copying it.
    pub fn into_output(self) -> Option<Value> {
        self.receipt.result?.get_mut("output").map(Value::take)
    }

    /// Whether the action had already run, and this is its recorded outcome.
    pub fn is_replay(&self) -> bool {
        self.receipt
            .result
            .as_ref()
            .is_some_and(|result| result["replayed"] == true)
    }

    /// What [`Governor::run`](crate::Governor::run) saw before the action. Otherwise empty.
    pub fn observations(&self) -> &Observations {
        &self.observations
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut result = serde_json::json!({
            "status": self.outcome.status(),
            "receiptId": self.receipt.receipt_id,
        });
        if let Some(reason) = self.outcome.reason() {
            result["verificationDetail"] = reason.into();
        }
        let report = serde_json::json!({
            "verified": self.outcome.is_verified(),
            "committed": self.outcome.is_committed(),
            "effect": self.effect(),
            "result": result,
        });
        report.serialize(serializer)
    }
}
