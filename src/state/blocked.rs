use std::fmt;

use super::context::Job;
use crate::contracts::{Blocker, Visible};

/// An action that will not run. It has no next step, and `Display` says why.
#[must_use = "the action did not run: tell the agent why"]
pub struct Blocked {
    pub(super) job: Job,
    pub(super) blocker: Blocker,
    pub(super) reasons: Vec<String>,
}

impl Blocked {
    pub(super) fn by_preview(job: Job, blocker: Blocker) -> Self {
        let reasons = job.case.preview.policy.reasons.clone();
        Self {
            job,
            blocker,
            reasons,
        }
    }

    /// The kind of obstacle. Rejected, expired and "nobody could be asked" are distinct.
    pub fn blocker(&self) -> Blocker {
        self.blocker
    }

    /// The policy's rules, or the words of the person who rejected it.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.blocker.fmt(f)?;
        self.reasons
            .iter()
            .try_for_each(|reason| write!(f, " ({})", Visible(reason)))
    }
}

impl std::error::Error for Blocked {}

state_accessors!(Blocked, job);
