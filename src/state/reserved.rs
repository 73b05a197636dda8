use super::guard::Guard;
use super::{Approved, Leased, Refused};
use crate::Result;
use crate::contracts::TargetReservation;

/// An action whose target is set aside. Next: [`acquire_lease`](Self::acquire_lease).
///
/// Dropping it releases the reservation in the background.
#[must_use = "dropping this releases the reservation; call `acquire_lease` to go on"]
pub struct Reserved {
    pub(super) guard: Guard,
}

impl Reserved {
    /// Becomes the one writer. An observation needs no lease, and passes through.
    ///
    /// # Errors
    ///
    /// If the lease cannot be had, or is not this action's. The reservation is released, and the
    /// error gives the [`Approved`] action back.
    pub async fn acquire_lease(self) -> Result<Leased, Refused<Approved>> {
        let Self { mut guard } = self;
        match guard.acquire_lease().await {
            Ok(()) => Ok(Leased { guard }),
            Err(error) => Err(Approved::refuse(guard, error).await),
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

    /// The reservation, if the action had something to reserve.
    pub fn reservation(&self) -> Option<&TargetReservation> {
        self.guard.reservation()
    }
}

state_accessors!(Reserved, guard.job);
