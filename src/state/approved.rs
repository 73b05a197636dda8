use super::context::Job;
use super::guard::Guard;
use super::{Preview, Refused, Reserved};
use crate::Result;
use crate::contracts::Report;

/// An action that policy or a person has allowed. Next: [`reserve`](Self::reserve).
///
/// It holds nothing yet.
#[must_use = "an approved action does nothing until you `reserve` its target"]
pub struct Approved {
    pub(super) job: Job,
}

impl Approved {
    /// Sets the action's app or window aside. From here on, a drop releases what is held.
    ///
    /// An observation, or an action that names no app, has nothing to reserve and passes through.
    ///
    /// # Errors
    ///
    /// If the scope is missing, the preview has expired, the target is taken, or the reservation
    /// is not this action's. Nothing stays held, and the error gives `self` back.
    pub async fn reserve(self) -> Result<Reserved, Refused<Self>> {
        let mut guard = Guard::new(self.job);
        match guard.reserve().await {
            Ok(()) => Ok(Reserved { guard }),
            Err(error) => Err(Self::refuse(guard, error).await),
        }
    }

    /// Takes all four remaining steps: reserve, acquire the lease, execute, verify.
    ///
    /// # Errors
    ///
    /// Those of each step.
    pub async fn run(self) -> Result<Report> {
        self.reserve()
            .await?
            .acquire_lease()
            .await?
            .execute_action()
            .await?
            .verify()
            .await
    }

    /// Previews the action again once its preview has expired: see [`Pending::refresh`](super::Pending::refresh).
    ///
    /// # Errors
    ///
    /// As [`Governor::preview`](crate::Governor::preview). The error gives `self` back.
    pub async fn refresh(self) -> Result<Preview, Refused<Self>> {
        Preview::refresh(&self.job)
            .await
            .map_err(|error| Refused { error, state: self })
    }

    /// Releases what is held, and falls back to this state.
    pub(super) async fn refuse(guard: Guard, error: crate::ComputerUseError) -> Refused<Self> {
        let state = Self {
            job: guard.job.clone(),
        };
        Refused {
            error: guard.fail(error).await,
            state,
        }
    }
}

state_accessors!(Approved, job);
