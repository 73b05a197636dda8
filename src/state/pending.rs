use std::sync::Arc;
use std::time::Duration;

use super::context::Job;
use super::{Approved, Checkpoint, Preview, Refused, Resumed};
use crate::Result;
use crate::contracts::{Approval, RequestId};

/// An action that waits for a person. It holds no reservation and no lease meanwhile.
///
/// Go on with [`approve`](Self::approve) if you have the answer, [`wait`](Self::wait) if someone
/// else will give it to the runtime, or [`checkpoint`](Self::checkpoint) if this process may not
/// live that long.
#[must_use = "the action waits for approval: `approve` it, `wait` for it, or keep a `checkpoint`"]
pub struct Pending {
    pub(super) job: Job,
}

impl Pending {
    /// The id under which a person decides.
    pub fn id(&self) -> RequestId {
        RequestId::of(&self.envelope().session_id, self.action().id())
    }

    /// Presents an approval, which counts only if the runtime confirms it.
    ///
    /// # Errors
    ///
    /// If the approval is for another action, digest or policy, the runtime does not confirm it,
    /// or the preview has expired and needs a [`refresh`](Self::refresh). The error gives `self`
    /// back.
    pub async fn approve(self, approval: Approval) -> Result<Approved, Refused<Self>> {
        match self.confirm(&approval).await {
            Ok(()) => Ok(Approved {
                job: Job {
                    approval: Some(Arc::new(approval)),
                    ..self.job
                },
            }),
            Err(error) => Err(Refused { error, state: self }),
        }
    }

    async fn confirm(&self, approval: &Approval) -> Result<()> {
        let job = &self.job;
        job.case.check_route(Some(approval))?;
        job.check_in_force()?;
        job.call(
            "confirm_approval",
            job.context.runtime.confirm(&job.case, approval),
        )
        .await
    }

    /// Waits up to `limit` for a decision that reaches the runtime by another way.
    ///
    /// # Errors
    ///
    /// If the runtime cannot say. The error gives `self` back.
    pub async fn wait(self, limit: Duration) -> Result<Resumed, Refused<Self>> {
        let resumed = Resumed::inquire(self.job.clone(), limit).await;
        resumed.map_err(|error| Refused { error, state: self })
    }

    /// Previews the action again, under the same id, and voids its earlier checkpoints.
    ///
    /// An approval carries over only while it is unexpired and both digests are unchanged.
    ///
    /// # Errors
    ///
    /// As [`Governor::preview`](crate::Governor::preview). The error gives `self` back.
    pub async fn refresh(self) -> Result<Preview, Refused<Self>> {
        Preview::refresh(&self.job)
            .await
            .map_err(|error| Refused { error, state: self })
    }

    /// Saves the action, for [`Governor::resume`](crate::Governor::resume) in any process.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint::new(self.action().clone(), self.job.case.preview.clone())
    }
}

state_accessors!(Pending, job);
