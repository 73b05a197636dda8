//! The authority behind a [`Governor`](crate::Governor), and the checks on what it says.
//!
//! Most programs use [`LocalRuntime`](crate::LocalRuntime). Implement [`ComputerUseRuntime`] when
//! the authority is a service of your own.

pub mod binding;
mod call;
mod clock;
mod erased;
pub mod evidence;
pub(crate) mod executor;
mod mandate;
mod permit;
mod trace;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use call::{Call, join};
pub use clock::{Clock, SystemClock};
pub(crate) use erased::ErasedRuntime;
pub(crate) use mandate::{Case, Mandate};
pub use permit::Permit;
pub(crate) use trace::Span;

use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, Blocker, ControlLease, ExecutionCapability,
    ExecutionReceipt, Halt, Identity, ReservationScope, TargetReservation, VerificationOutcome,
};
use crate::{ComputerUseError, Result};

/// Decides, grants and executes. Implement its methods with `async fn`.
///
/// A runtime is the authority, yet none of its replies is believed until [`binding`] has tied it
/// to the request. In return it need not be careful about cancellation: a reservation, lease,
/// execution or release, once started, is polled to its end even if the caller goes away, and
/// what is granted late is released. A panic becomes [`ComputerUseError::Panicked`].
///
/// A runtime owes three things that no caller can check for it: one writer at a time, one use of
/// each approval, and one execution of each action id.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a runtime",
    label = "a governor needs a `ComputerUseRuntime`",
    note = "to govern an `Actuator`, wrap it: `LocalRuntime::in_memory(actuator, policy)`"
)]
pub trait ComputerUseRuntime: Send + Sync + 'static {
    /// Describes the action and gives the policy's decision. It must change nothing.
    fn preview_action(
        &self,
        identity: &Identity,
        action: &Action,
    ) -> impl Future<Output = Result<ActionPreview>> + Send;

    /// Sets `scope` aside for the action. It is not called for an action that names no app.
    fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> impl Future<Output = Result<TargetReservation>> + Send;

    /// Makes the action's proposer the one writer. It is not called for an observation.
    fn acquire_lease(
        &self,
        envelope: &ActionEnvelope,
    ) -> impl Future<Output = Result<ControlLease>> + Send;

    /// Performs [`permit.action()`](Permit::action), once.
    ///
    /// An error leaves the outcome unknown, unless it is a refusal such as
    /// [`StaleTarget`](ComputerUseError::StaleTarget) or
    /// [`Unavailable`](ComputerUseError::Unavailable), or is wrapped in
    /// [`NotDispatched`](ComputerUseError::NotDispatched). Return those only if nothing was sent.
    fn execute_action(
        &self,
        permit: Permit,
    ) -> impl Future<Output = Result<ExecutionReceipt>> + Send;

    /// Frees a lease. Freeing one that has lapsed is a success.
    fn release_lease(&self, lease: &ControlLease) -> impl Future<Output = Result<()>> + Send;

    /// Frees a reservation, if it is `identity`'s. Freeing one that has lapsed is a success.
    fn release_target(
        &self,
        identity: &Identity,
        reservation: &TargetReservation,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Judges the receipt; by default with the [`evidence`] rules.
    ///
    /// Those rules apply in any case, so this can lower the outcome and cannot raise it.
    fn verify(
        &self,
        envelope: &ActionEnvelope,
        receipt: &ExecutionReceipt,
    ) -> impl Future<Output = Result<VerificationOutcome>> + Send {
        async { Ok(evidence::evaluate(receipt, envelope.postcondition.as_ref())) }
    }

    /// Succeeds only if the runtime really issued or holds `approval`. By default it never does.
    fn confirm_approval(
        &self,
        envelope: &ActionEnvelope,
        approval: &Approval,
    ) -> impl Future<Output = Result<()>> + Send {
        let _ = (envelope, approval);
        async { Err(Blocker::ApprovalRequired.into()) }
    }

    /// Previews an action again, with new times, and voids its earlier preview.
    fn refresh_action(
        &self,
        identity: &Identity,
        action: &Action,
    ) -> impl Future<Output = Result<ActionPreview>> + Send {
        self.preview_action(identity, action)
    }

    /// Says what became of an action that needed approval, waiting up to `wait` for a decision.
    ///
    /// `action` and `preview` may come from a checkpoint, so it must fail unless they are the
    /// ones it knows: see [`binding::validate_same_preview`]. Without this method there is no
    /// [`resume`](crate::Governor::resume) and no [`wait`](crate::Pending::wait).
    fn standing(
        &self,
        identity: &Identity,
        action: &Action,
        preview: &ActionPreview,
        wait: Duration,
    ) -> impl Future<Output = Result<Standing>> + Send {
        let _ = (identity, action, preview, wait);
        async {
            Err(ComputerUseError::Unsupported {
                what: "resuming an action",
            })
        }
    }

    /// Revokes the authority of `identity`'s session or, in an emergency stop, of all sessions.
    fn halt(&self, identity: &Identity, halt: Halt) -> impl Future<Output = Result<()>> + Send {
        let _ = (identity, halt);
        async {
            Err(ComputerUseError::Unsupported {
                what: "pausing or stopping",
            })
        }
    }

    /// Accepts or refuses the identity that a governor opens with. By default it accepts.
    fn admit(&self, identity: &Identity) -> impl Future<Output = Result<()>> + Send {
        let _ = identity;
        async { Ok(()) }
    }

    /// Lists the ways in which the action could be performed. By default there are none.
    fn discover_capabilities(
        &self,
        identity: &Identity,
        action: &Action,
    ) -> impl Future<Output = Result<Vec<ExecutionCapability>>> + Send {
        let _ = (identity, action);
        async { Ok(Vec::new()) }
    }

    /// Looks at the action's surroundings, changing nothing. By default there is nothing to see.
    fn observe(
        &self,
        identity: &Identity,
        action: &Action,
        view: View,
    ) -> impl Future<Output = Result<Option<Value>>> + Send {
        let _ = (identity, action, view);
        async { Ok(None) }
    }
}

/// A way of looking at a desktop or a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// As pixels.
    Visual,
    /// As windows and elements.
    Semantic,
}

/// What became of an action that needed approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// Nobody has decided.
    Waiting,
    /// It is approved.
    Approved(Approval),
    /// A person replaced it with this action, which needs a preview of its own.
    Edited(Action),
    /// The policy has changed since its preview, so it must be previewed again.
    Outdated,
    /// It will not run.
    Closed {
        /// Why not.
        blocker: Blocker,
        /// The approver's or the policy's own words.
        reason: Option<String>,
    },
    /// It was dispatched, and this is its receipt.
    Finished(Box<ExecutionReceipt>),
}
