//! The life of one held thing, from the request for it to the end of its release.

use std::mem;
use std::sync::Arc;

use super::context::Job;
use crate::Result;
use crate::contracts::{ControlLease, TargetReservation};
use crate::runtime::Call;

/// Every step is stored here before it is awaited, so a dropped future loses none of them.
#[derive(Default)]
pub(super) enum Slot<T> {
    #[default]
    Empty,
    Acquiring(Call<'static, T>),
    Held(Arc<T>),
    Releasing(Call<'static, ()>),
}

/// Something that a runtime grants and must be given back.
pub(super) trait Grant: Send + Sync + Sized + 'static {
    /// The call that gives it back, or `None` if it is not ours to free.
    fn release(self: Arc<Self>, job: &Job) -> Option<Call<'static, ()>>;
}

impl Grant for TargetReservation {
    fn release(self: Arc<Self>, job: &Job) -> Option<Call<'static, ()>> {
        Some(job.call(
            "release_target",
            job.runtime().free_target(Arc::clone(&job.case), self),
        ))
    }
}

impl Grant for ControlLease {
    fn release(self: Arc<Self>, job: &Job) -> Option<Call<'static, ()>> {
        // A lease is released by its id alone, so a confused reply could free someone else's.
        let us = &job.case.mandate.identity;
        let is_ours = self.session_id == us.session_id && self.principal_id == us.principal_id;
        is_ours.then(|| job.call("release_lease", job.runtime().free_lease(self)))
    }
}

impl<T: Grant> Slot<T> {
    pub(super) fn held(&self) -> Option<&Arc<T>> {
        match self {
            Self::Held(granted) => Some(granted),
            _ => None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Waits for the grant that is being acquired, if one is.
    pub(super) async fn arrive(&mut self, job: &Job) -> Result<()> {
        let Self::Acquiring(call) = self else {
            return Ok(());
        };
        let Some(reply) = call.in_time().await else {
            let error = call.timed_out();
            mem::take(self).release_when_granted(job);
            return Err(error);
        };
        *self = Self::Empty;
        *self = Self::Held(Arc::new(reply?));
        Ok(())
    }

    pub(super) async fn release(&mut self, job: &Job) -> Result<()> {
        // A request that failed granted nothing, and nobody is waiting to hear why.
        let _ = self.arrive(job).await;
        if let Self::Held(granted) = self {
            *self = Arc::clone(granted)
                .release(job)
                .map_or(Self::Empty, Self::Releasing);
        }
        let Self::Releasing(call) = self else {
            return Ok(());
        };
        let released = call
            .in_time()
            .await
            .unwrap_or_else(|| Err(call.timed_out()));
        if let Self::Releasing(call) = mem::take(self) {
            call.finish_on(job.context.cleanups.executor());
        }
        released
    }

    fn release_when_granted(self, job: &Job) {
        let Self::Acquiring(mut call) = self else {
            return;
        };
        let cleanups = &job.context.cleanups;
        let (job, mut cleanup) = (job.clone(), cleanups.begin());
        cleanup.mark_overdue(call.name());
        cleanups.executor().spawn(async move {
            if let Ok(granted) = call.eventually().await
                && let Some(release) = Arc::new(granted).release(&job)
            {
                cleanup.report(release.await.err());
            }
        });
    }
}
