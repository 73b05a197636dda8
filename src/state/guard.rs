//! The guard that travels from `reserve` to `verify`.
//!
//! Stable Rust has no async `Drop`. So the guard owns what is held *and the call in flight*, and
//! its `Drop` moves both to a task that lets the call finish and then releases. A late grant is
//! released, and a running action keeps its lease.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::context::Job;
use super::slot::Slot;
use crate::contracts::{ControlLease, ExecutionReceipt, ReceiptStatus, Report, TargetReservation};
use crate::runtime::{Call, Permit, binding};
use crate::{ComputerUseError, Result};

/// Long enough for a release. A clean-up that takes longer is waiting for a running action or for
/// its turn, and how long to queue behind those is the runtime's to say.
const RELEASE_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Guard {
    pub(super) job: Job,
    holdings: Box<Holdings>,
}

#[derive(Default)]
struct Holdings {
    reservation: Slot<TargetReservation>,
    lease: Slot<ControlLease>,
    execution: Option<Call<'static, ExecutionReceipt>>,
    /// Failures to release that nobody has been told of yet.
    failures: Vec<ComputerUseError>,
}

impl Guard {
    pub(super) fn new(job: Job) -> Self {
        Self {
            job,
            holdings: Box::default(),
        }
    }

    pub(super) fn reservation(&self) -> Option<&TargetReservation> {
        self.holdings.reservation.held().map(Arc::as_ref)
    }

    pub(super) fn lease(&self) -> Option<&ControlLease> {
        self.holdings.lease.held().map(Arc::as_ref)
    }

    pub(super) async fn reserve(&mut self) -> Result<()> {
        let Self { job, holdings } = self;
        if !job.is_mutation() {
            return job.check_in_force();
        }
        // Otherwise this action could be refused for what its own governor is about to release.
        job.context.cleanups.settled_within(RELEASE_PATIENCE).await;
        job.check_in_force()?;
        let Some(scope) = job.case.envelope().reservation_scope() else {
            return Ok(());
        };
        let reply = job.runtime().reserve(Arc::clone(&job.case), scope);
        holdings.reservation = Slot::Acquiring(job.call("reserve_target", reply));
        holdings.reservation.arrive(job).await?;
        holdings.reservation.held().map_or(Ok(()), |reservation| {
            binding::reservation_at(reservation, job.case.envelope(), job.case.mandate.now())
        })
    }

    pub(super) async fn acquire_lease(&mut self) -> Result<()> {
        let Self { job, holdings } = self;
        job.check_in_force()?;
        if !job.is_mutation() {
            return Ok(());
        }
        let reply = job.runtime().lease(Arc::clone(&job.case));
        holdings.lease = Slot::Acquiring(job.call("acquire_lease", reply));
        holdings.lease.arrive(job).await?;
        holdings.lease.held().map_or(Ok(()), |lease| {
            binding::lease_at(lease, job.case.envelope(), job.case.mandate.now())
        })
    }

    pub(super) async fn execute(&mut self) -> Result<ExecutionReceipt> {
        let (case, lease) = (
            Arc::clone(&self.job.case),
            self.holdings.lease.held().cloned(),
        );
        // However this future ends, `_validity` goes with it and the permit is void.
        let (permit, _validity) =
            Permit::issue(case, self.job.approval.clone(), self.reservation(), lease)?;
        let call = self
            .job
            .call("execute_action", self.job.runtime().execute(permit));
        let call = self.holdings.execution.insert(call);
        let reply = call
            .in_time()
            .await
            .ok_or_else(|| call.timed_out().during_execution())?;
        self.holdings.execution = None;
        let receipt = reply.map_err(ComputerUseError::during_execution)?;
        if receipt.status == ReceiptStatus::Pending {
            // The action is still running, so its lease is left to expire.
            self.holdings.lease = Slot::Empty;
        }
        binding::validate_receipt(&receipt, self.job.case.envelope())?;
        Ok(receipt)
    }

    /// Releases, and returns `verdict` unless that fails too.
    pub(super) async fn finish(mut self, verdict: Result<Report>) -> Result<Report> {
        let failures = self.holdings.release(&self.job).await;
        if failures.is_empty() {
            return verdict;
        }
        Err(ComputerUseError::ReleaseFailed {
            primary: Box::new(verdict),
            failures,
        })
    }

    /// As [`finish`](Self::finish), after a failure.
    pub(super) async fn fail(mut self, error: ComputerUseError) -> ComputerUseError {
        let failures = self.holdings.release(&self.job).await;
        if failures.is_empty() {
            return error;
        }
        ComputerUseError::ReleaseFailed {
            primary: Box::new(Err(error)),
            failures,
        }
    }

    pub(super) async fn give_up(mut self) -> Result<()> {
        let mut failures = self.holdings.release(&self.job).await;
        if failures.len() > 1 {
            let primary = Box::new(Err(failures.remove(0)));
            return Err(ComputerUseError::ReleaseFailed { primary, failures });
        }
        failures.pop().map_or(Ok(()), Err)
    }
}

impl Holdings {
    fn is_empty(&self) -> bool {
        self.reservation.is_empty()
            && self.lease.is_empty()
            && self.execution.is_none()
            && self.failures.is_empty()
    }

    /// Releases the lease and then the reservation, unless the action may still be running.
    async fn release(&mut self, job: &Job) -> Vec<ComputerUseError> {
        if self.execution.is_some() {
            return Vec::new();
        }
        // A lease that is only asked for protects nothing, and its queue may be long.
        if matches!(self.lease, Slot::Acquiring(_)) {
            self.failures
                .extend(self.reservation.release(job).await.err());
        }
        self.failures.extend(self.lease.release(job).await.err());
        self.failures
            .extend(self.reservation.release(job).await.err());
        mem::take(&mut self.failures)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.holdings.is_empty() {
            return;
        }
        let (job, mut holdings) = (self.job.clone(), mem::take(&mut *self.holdings));
        let mut cleanup = job.context.cleanups.begin();
        self.job.context.cleanups.executor().spawn(async move {
            if let Some(mut execution) = holdings.execution.take()
                && execution.in_time().await.is_none()
            {
                cleanup.mark_overdue(execution.name());
                let _ = execution.eventually().await;
            }
            cleanup.report(holdings.release(&job).await);
        });
    }
}
