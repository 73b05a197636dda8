use std::error::Error;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contracts::{
    Blocker, Effect, ExecutionReceipt, Halt, Report, RequestId, Scope, Visible,
};

/// A result whose error is, by default, a [`ComputerUseError`].
pub type Result<T, E = ComputerUseError> = std::result::Result<T, E>;

type Cause = Box<dyn Error + Send + Sync>;

/// Why a step failed.
///
/// Ask [`effect`](Self::effect) whether the action happened all the same, and
/// [`is_retryable`](Self::is_retryable) whether trying again can help. deskgate puts no
/// arguments, screen contents or grant ids in an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ComputerUseError {
    /// Something could not be read, or makes no sense.
    #[error("invalid `{}`: {}", Visible(field), Visible(reason))]
    InvalidInput {
        /// Its path, such as `target.capturedAt`, or `.` for the whole input.
        field: String,
        /// What is wrong with it.
        reason: String,
    },

    /// Something is larger than deskgate accepts. The next call is not affected.
    #[error("past the limit of {max} {limit}")]
    LimitExceeded {
        /// What is counted.
        limit: &'static str,
        /// How many there may be.
        max: usize,
    },

    /// A reply, an approval or a checkpoint belongs to something other than this action.
    #[error("the {item} does not match the request: `{field}` differs")]
    IdentityMismatch {
        /// What was checked.
        item: Item,
        /// The field that differs, such as `session_id` or `boundaries.app_ids`.
        field: &'static str,
    },

    /// Its time is up.
    #[error("the {item} has expired")]
    Expired {
        /// What expired.
        item: Item,
    },

    /// It was released, revoked or cancelled.
    #[error("the {item} is not active")]
    Inactive {
        /// What is not active.
        item: Item,
    },

    /// The lease permits no more actions.
    #[error("the lease's action budget is spent")]
    BudgetSpent,

    /// The host has not given the scope that the action's mode needs.
    #[error("the identity lacks the scope `{scope}`")]
    MissingScope {
        /// The scope that is needed.
        scope: Scope,
    },

    /// The runtime refused the action, or does not confirm its approval.
    #[error("{blocker}")]
    Blocked {
        /// Why.
        blocker: Blocker,
    },

    /// Someone else held it for the whole wait.
    #[error("another action holds the {item}; try again")]
    Busy {
        /// The reservation or the lease.
        item: Item,
    },

    /// The target is no longer as it was at the preview.
    #[error(
        "stale_target: the target changed after the preview; look again and propose a new action"
    )]
    StaleTarget,

    /// An earlier action on the same target has an unknown outcome.
    #[error(
        "the target is closed because the outcome of action {request} is unknown; it opens when \
         the reply arrives, a read-back shows the effect, or a person runs `deskgate resolve \
         {request}` (`Supervisor::resolve`)"
    )]
    TargetClosed {
        /// The earlier action.
        request: RequestId,
    },

    /// A pause or a stop is in force.
    #[error("{halt}; only a supervisor can lift that")]
    Halted {
        /// Which.
        halt: Halt,
    },

    /// The action's id already names other work.
    #[error("this action id was already used for a different action")]
    ActionIdReused,

    /// The runtime has no record of the action. That is final.
    #[error("unknown request {request}: it was never made here, or has been pruned")]
    UnknownRequest {
        /// The id that was asked for.
        request: RequestId,
    },

    /// The request is past the point where this could be decided.
    #[error("request {request} is already decided: it {standing}")]
    AlreadyDecided {
        /// The request.
        request: RequestId,
        /// What became of it, such as `was rejected`.
        standing: &'static str,
    },

    /// The runtime does not offer this.
    #[error("the runtime does not support {what}")]
    Unsupported {
        /// What was asked of it.
        what: &'static str,
    },

    /// The runtime could not be reached, and the request is known not to have been sent.
    #[error("the runtime is unavailable: {0}")]
    Unavailable(Cause),

    /// The local runtime's store could not be opened, read or written.
    #[error("the store failed: {0}")]
    Store(Cause),

    /// A failure of the runtime's own. From `execute_action`, it leaves the outcome unknown.
    #[error("the runtime failed: {0}")]
    Runtime(Cause),

    /// A call outlasted its time limit.
    #[error("`{call}` outlasted its time limit")]
    TimedOut {
        /// The method.
        call: &'static str,
    },

    /// A call panicked.
    #[error("`{call}` panicked")]
    Panicked {
        /// The method.
        call: &'static str,
    },

    /// An execution failed, and the runtime knows that this was before the action was sent.
    #[error("the action was not dispatched: {cause}")]
    NotDispatched {
        /// What went wrong.
        cause: Box<Self>,
    },

    /// The action may have been dispatched, and no receipt says how it ended.
    #[error("the action's outcome is unknown: {cause}")]
    OutcomeUnknown {
        /// What went wrong.
        cause: Box<Self>,
    },

    /// The action has a receipt, and the runtime's `verify` could not be completed.
    #[error("the action has a receipt, but could not be verified: {cause}")]
    VerificationUnavailable {
        /// The receipt, bound to the action.
        receipt: Box<ExecutionReceipt>,
        /// What went wrong.
        cause: Box<Self>,
    },

    /// The lease or the reservation could not be released, and is left to expire.
    #[error("{}; then releasing failed: {}", Primary(primary), List(failures))]
    ReleaseFailed {
        /// What the step would otherwise have returned: the report, or the first failure.
        primary: Box<Result<Report>>,
        /// The failures to release, the lease's first.
        failures: Vec<Self>,
    },

    /// From [`Governor::shutdown`](crate::Governor::shutdown): clean-ups after a drop failed.
    #[error("cleaning up failed: {}", List(failures))]
    CleanupFailed {
        /// The failures, oldest first.
        failures: Vec<Self>,
    },
}

impl ComputerUseError {
    /// Wraps a failure of your own runtime.
    pub fn runtime(cause: impl Into<Cause>) -> Self {
        Self::Runtime(cause.into())
    }

    /// Says that `field` is wrong. Keep the field's value out of `reason`.
    pub fn invalid(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::InvalidInput {
            field: field.into(),
            reason: reason.into(),
        }
    }

    pub(crate) fn check_limit(limit: &'static str, count: usize, max: usize) -> Result<()> {
        if count > max {
            Err(Self::LimitExceeded { limit, max })
        } else {
            Ok(())
        }
    }

    /// Whether this attempt performed the action.
    pub fn effect(&self) -> Effect {
        match self {
            Self::OutcomeUnknown { .. }
            | Self::IdentityMismatch {
                item: Item::Receipt,
                ..
            } => Effect::Unknown,
            // Nobody was listening when the dropped action ended.
            Self::CleanupFailed { .. } => Effect::Unknown,
            Self::VerificationUnavailable { receipt, .. } => receipt.effect(),
            Self::ReleaseFailed { primary, .. } => primary
                .as_ref()
                .as_ref()
                .map_or_else(Self::effect, Report::effect),
            _ => Effect::NotPerformed,
        }
    }

    /// Whether nothing was performed, nothing is wrong, and a later attempt may succeed.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Busy { .. }
            | Self::Expired { .. }
            | Self::Inactive { .. }
            | Self::BudgetSpent
            | Self::Unavailable(_)
            | Self::TimedOut { .. } => true,
            Self::NotDispatched { cause } => cause.is_retryable(),
            _ => false,
        }
    }

    /// The report of an action that ended, and whose release then failed.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::ReleaseFailed { primary, .. } => primary.as_ref().as_ref().ok(),
            _ => None,
        }
    }

    /// Reads an error that came out of `execute_action`. Only a refusal shows that nothing ran.
    pub(crate) fn during_execution(self) -> Self {
        if self.is_refusal() || matches!(self, Self::OutcomeUnknown { .. }) {
            return self;
        }
        let cause = Box::new(self);
        Self::OutcomeUnknown { cause }
    }

    /// Puts a failure so that, out of `execute_action`, it still shows that nothing ran.
    #[cfg(feature = "local")]
    pub(crate) fn before_dispatch(self) -> Self {
        if self.is_refusal() {
            return self;
        }
        let cause = Box::new(self);
        Self::NotDispatched { cause }
    }

    fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::IdentityMismatch { .. }
                | Self::Expired { .. }
                | Self::Inactive { .. }
                | Self::BudgetSpent
                | Self::MissingScope { .. }
                | Self::Blocked { .. }
                | Self::Busy { .. }
                | Self::StaleTarget
                | Self::TargetClosed { .. }
                | Self::Halted { .. }
                | Self::ActionIdReused
                | Self::UnknownRequest { .. }
                | Self::Unsupported { .. }
                | Self::Unavailable(_)
                | Self::Store(_)
                | Self::NotDispatched { .. }
        )
    }
}

impl From<Blocker> for ComputerUseError {
    fn from(blocker: Blocker) -> Self {
        Self::Blocked { blocker }
    }
}

/// The thing that a [`ComputerUseError`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Item {
    /// An [`Identity`](crate::Identity), or the session that it names.
    Session,
    /// An [`ActionPreview`](crate::contracts::ActionPreview), or its envelope.
    Preview,
    /// An [`Approval`](crate::contracts::Approval).
    Approval,
    /// A [`TargetReservation`](crate::contracts::TargetReservation).
    Reservation,
    /// A [`ControlLease`](crate::contracts::ControlLease).
    Lease,
    /// A [`Permit`](crate::Permit).
    Permit,
    /// An [`ExecutionReceipt`].
    Receipt,
    /// A [`Checkpoint`](crate::Checkpoint).
    Checkpoint,
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

struct Primary<'a>(&'a Result<Report>);

impl fmt::Display for Primary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Ok(report) => write!(f, "the action ended ({})", report.outcome()),
            Err(error) => error.fmt(f),
        }
    }
}

struct List<'a>(&'a [ComputerUseError]);

impl fmt::Display for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .0
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join("; "),
        )
    }
}
