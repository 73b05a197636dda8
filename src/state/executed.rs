use super::context::Job;
use super::guard::Guard;
use crate::contracts::{ExecutionReceipt, Observations, Report};
use crate::runtime::evidence;
use crate::{ComputerUseError, Result};

/// An action that has a receipt. Next: [`verify`](Self::verify).
///
/// A receipt is not success: it may not be committed, and a tool can say "ok" and do nothing.
/// Dropping it releases the lease and the reservation in the background.
#[must_use = "a receipt is not success; call `verify` to learn what happened"]
pub struct Executed {
    pub(super) guard: Guard,
    pub(super) receipt: ExecutionReceipt,
}

impl Executed {
    /// Judges the [`evidence`], then releases the lease and the reservation.
    ///
    /// A postcondition that does not hold is an outcome in the report, not an error.
    ///
    /// # Errors
    ///
    /// [`VerificationUnavailable`](ComputerUseError::VerificationUnavailable), which carries the
    /// receipt, or [`ReleaseFailed`](ComputerUseError::ReleaseFailed), which carries the report.
    pub async fn verify(self) -> Result<Report> {
        let verdict = judge(&self.guard.job, self.receipt).await;
        self.guard.finish(verdict).await
    }

    /// The receipt, bound to the action.
    pub fn receipt(&self) -> &ExecutionReceipt {
        &self.receipt
    }
}

pub(super) async fn judge(job: &Job, receipt: ExecutionReceipt) -> Result<Report> {
    let opinion = job
        .call("verify", job.context.runtime.verify(&job.case, &receipt))
        .await;
    match opinion {
        Ok(opinion) => {
            // The proposer's postcondition counts even if the runtime left it out of the envelope.
            let derived = job.case.envelope().postcondition.as_ref();
            let shown = evidence::evaluate(&receipt, job.case.action.postcondition().or(derived));
            let outcome = evidence::weaker(shown, opinion);
            Ok(Report {
                receipt,
                outcome,
                observations: Observations::default(),
            })
        }
        Err(cause) => Err(ComputerUseError::VerificationUnavailable {
            receipt: Box::new(receipt),
            cause: Box::new(cause),
        }),
    }
}

state_accessors!(Executed, guard.job);
