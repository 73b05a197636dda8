use super::Executed;
use super::guard::Guard;
use crate::Result;
use crate::contracts::{ControlLease, TargetReservation};

/// An action whose proposer is the one writer. Next: [`execute_action`](Self::execute_action).
///
/// This is the only state that can execute, and the only way to it is through every check.
/// Dropping it releases the lease and the reservation in the background.
#[must_use = "dropping this releases the lease; call `execute_action` to go on"]
pub struct Leased {
    pub(super) guard: Guard,
}

impl Leased {
    /// Checks the scope, envelope, approval, lease and reservation once more, then executes.
    ///
    /// It consumes the lease, and is never retried. If this future is dropped, an action that has
    /// not been dispatched does not start, and one that has keeps its lease until it ends.
    ///
    /// # Errors
    ///
    /// If a check fails, the runtime does, or the receipt is not this action's. Ask the error for
    /// its [`effect`](crate::ComputerUseError::effect) before proposing the action again.
    pub async fn execute_action(self) -> Result<Executed> {
        let Self { mut guard } = self;
        match guard.execute().await {
            Ok(receipt) => Ok(Executed { guard, receipt }),
            Err(error) => Err(guard.fail(error).await),
        }
    }

    /// Gives up, and waits for the release that a drop would leave to the background.
    ///
    /// # Errors
    ///
    /// If the runtime fails to release.
    pub async fn release(self) -> Result<()> {
        self.guard.give_up().await
    }

    /// The lease. An observation has none.
    pub fn lease(&self) -> Option<&ControlLease> {
        self.guard.lease()
    }

    /// The reservation, if the action had something to reserve.
    pub fn reservation(&self) -> Option<&TargetReservation> {
        self.guard.reservation()
    }
}

state_accessors!(Leased, guard.job);
