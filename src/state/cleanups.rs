//! Keeps track of the releases that drops have left to the background.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::ComputerUseError;
use crate::runtime::executor::{Executor, wait_up_to};

/// A governor that is never shut down must not grow. The hook still sees every failure.
const MAX_FAILURES_KEPT: usize = 64;

pub(crate) type FailureHook = Box<dyn Fn(&ComputerUseError) + Send + Sync>;

pub(crate) struct Cleanups {
    executor: Executor,
    hook: Option<FailureHook>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    begun: u64,
    /// Clean-ups within their time limits, each with those who wait for it.
    running: BTreeMap<u64, Vec<Waker>>,
    /// Clean-ups that still listen for a reply past its time limit. Nobody waits for these.
    overdue: BTreeMap<u64, &'static str>,
    failures: Vec<ComputerUseError>,
}

impl Cleanups {
    pub(crate) fn new(hook: Option<FailureHook>) -> Self {
        Self {
            executor: Executor::current(),
            hook,
            ledger: Mutex::default(),
        }
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.executor
    }

    pub(super) fn begin(self: &Arc<Self>) -> Cleanup {
        let mut ledger = self.ledger();
        ledger.begun += 1;
        let number = ledger.begun;
        ledger.running.insert(number, Vec::new());
        Cleanup {
            cleanups: Arc::clone(self),
            number,
        }
    }

    /// Waits for the clean-ups that have begun so far. Later ones cannot starve the caller.
    pub(crate) async fn settled(&self) {
        let mut begun_so_far = None;
        poll_fn(|context| {
            let mut ledger = self.ledger();
            let last = *begun_so_far.get_or_insert(ledger.begun);
            let Some((_, waiters)) = ledger.running.range_mut(..=last).next_back() else {
                return Poll::Ready(());
            };
            if !waiters
                .iter()
                .any(|waiter| waiter.will_wake(context.waker()))
            {
                waiters.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }

    pub(super) async fn settled_within(&self, limit: Duration) {
        if !self.ledger().running.is_empty() {
            wait_up_to(limit, self.settled()).await;
        }
    }

    /// The failures so far, and a time-out for each call that is still unanswered.
    pub(crate) fn take_failures(&self) -> Vec<ComputerUseError> {
        let mut ledger = self.ledger();
        let mut failures = mem::take(&mut ledger.failures);
        failures.extend(ledger.overdue.values().map(|&call| match call {
            "execute_action" => ComputerUseError::TimedOut { call }.during_execution(),
            _ => ComputerUseError::TimedOut { call },
        }));
        failures
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One clean-up. It ends when this is dropped.
pub(super) struct Cleanup {
    cleanups: Arc<Cleanups>,
    number: u64,
}

impl Cleanup {
    pub(super) fn mark_overdue(&mut self, call: &'static str) {
        self.cleanups.ledger().overdue.insert(self.number, call);
        self.wake_waiters();
    }

    pub(super) fn report(&mut self, failures: impl IntoIterator<Item = ComputerUseError>) {
        for failure in failures {
            if let Some(hook) = &self.cleanups.hook {
                // A hook that panics must not hide the failure from `shutdown`.
                let _ = catch_unwind(AssertUnwindSafe(|| hook(&failure)));
            }
            let kept = &mut self.cleanups.ledger().failures;
            if kept.len() < MAX_FAILURES_KEPT {
                kept.push(failure);
            }
        }
    }

    fn wake_waiters(&self) {
        let waiters = self.cleanups.ledger().running.remove(&self.number);
        waiters.into_iter().flatten().for_each(Waker::wake);
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.cleanups.ledger().overdue.remove(&self.number);
        self.wake_waiters();
    }
}
