use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::lock;
use crate::contracts::Timestamp;
use crate::runtime::Clock;

/// A [`Clock`] that moves only when it is told to. Clones show the same time.
///
/// Give one clone to the governor and one to the runtime.
#[derive(Debug, Clone)]
pub struct ManualClock(Arc<Mutex<Timestamp>>);

impl ManualClock {
    /// A clock that has stopped at the present moment.
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Timestamp::now())))
    }

    /// Moves it forward.
    pub fn advance(&self, duration: Duration) {
        let mut now = lock(&self.0);
        *now = *now + duration;
    }

    /// Moves it to any moment, also an earlier one.
    pub fn set(&self, now: Timestamp) {
        *lock(&self.0) = now;
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *lock(&self.0)
    }
}
