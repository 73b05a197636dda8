//! Checks what a runtime owes and no caller can check for it.

mod checks;
mod shared;

use std::fmt;

use self::checks::{Shortfall, Trial};
use crate::contracts::Approval;
use crate::{Action, ComputerUseError, ComputerUseRuntime, Identity, Pending, Result};

/// What [`check_runtime`] needs to know about the world behind a runtime.
///
/// Both kinds of action must be mutations that succeed, with other arguments for each `n`.
pub trait Fixture {
    /// An identity that the runtime admits, with the scope that the actions need.
    fn identity(&self) -> Identity;

    /// An action that policy allows.
    fn allowed(&self, n: usize) -> Action;

    /// How many times an action has been performed so far. Count where it lands, not in the runtime.
    fn effects(&self) -> usize;

    /// An action that needs approval. By default there is none, and those checks are skipped.
    fn needs_approval(&self, n: usize) -> Option<Action> {
        let _ = n;
        None
    }

    /// Approves an action, as a person would.
    fn approve(&self, pending: &Pending) -> impl Future<Output = Result<Approval>> {
        let _ = pending;
        async { Err(ComputerUseError::Unsupported { what: "approving" }) }
    }
}

/// What [`check_runtime`] found. `Display` gives one line for each check.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "call `assert_passed`, or look at `failed`"]
pub struct Conformance {
    /// The checks that passed.
    pub passed: Vec<&'static str>,
    /// The checks of something optional that the runtime or the fixture does not offer.
    pub skipped: Vec<&'static str>,
    /// The checks that failed, each with what was seen.
    pub failed: Vec<(&'static str, String)>,
}

impl Conformance {
    /// Fails the test if a check failed.
    ///
    /// # Panics
    ///
    /// Then, with every check's result.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(
            self.failed.is_empty(),
            "the runtime breaks its contract:\n{self}"
        );
    }
}

impl fmt::Display for Conformance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for check in &self.passed {
            writeln!(f, "passed   {check}")?;
        }
        for check in &self.skipped {
            writeln!(f, "skipped  {check}")?;
        }
        for (check, seen) in &self.failed {
            writeln!(f, "FAILED   {check}: {seen}")?;
        }
        Ok(())
    }
}

/// Tries a runtime against the contract of [`ComputerUseRuntime`], by performing real actions.
///
/// It checks one writer at a time, one execution of each action id, one use of each approval,
/// release, resuming and pausing. Give it a runtime of its own: the last check pauses the session.
/// The runtime must keep the system's time.
pub async fn check_runtime(
    runtime: impl ComputerUseRuntime,
    fixture: &impl Fixture,
) -> Conformance {
    let mut found = Conformance::default();
    let trial = match Trial::open(runtime, fixture).await {
        Ok(trial) => trial,
        Err(error) => {
            found
                .failed
                .push(("admits_the_identity", error.to_string()));
            return found;
        }
    };
    macro_rules! run {
        ($($check:ident),*) => {$(
            let (name, result) = (stringify!($check), trial.$check().await);
            match result.and(trial.settle().await) {
                Ok(()) => found.passed.push(name),
                Err(Shortfall::NotOffered) => found.skipped.push(name),
                Err(Shortfall::Seen(what)) => found.failed.push((name, what)),
            }
        )*};
    }
    run![
        performs_only_on_execute,
        replays_a_finished_action,
        refuses_other_work_under_a_used_id,
        has_one_writer_at_a_time,
        releases_twice_without_error,
        refuses_a_released_lease,
        tells_an_old_lease_from_the_current_one,
        refuses_a_forged_approval,
        spends_an_approval_on_its_own_action,
        refuses_a_changed_checkpoint,
        resumes_to_the_recorded_outcome,
        refuses_a_lease_from_before_a_pause
    ];
    found
}
