use std::future::poll_fn;
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::lock;

/// Holds a call up until the test lets it go, so that a race has one outcome. Clones are one gate.
#[derive(Debug, Clone, Default)]
pub struct Gate(Arc<Signals>);

#[derive(Debug, Default)]
struct Signals {
    reached: Signal,
    opened: Signal,
}

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens it for good.
    pub fn open(&self) {
        self.0.opened.raise();
    }

    /// Waits until a call has come to it.
    pub async fn reached(&self) {
        self.0.reached.wait().await;
    }

    /// Waits until it is open. Await this to hold up an actuator or a runtime of your own.
    pub async fn pass(&self) {
        self.0.reached.raise();
        self.0.opened.wait().await;
    }
}

#[derive(Debug, Default)]
struct Signal(Mutex<SignalState>);

#[derive(Debug, Default)]
struct SignalState {
    is_raised: bool,
    waiters: Vec<Waker>,
}

impl Signal {
    fn raise(&self) {
        let raised = SignalState {
            is_raised: true,
            waiters: Vec::new(),
        };
        let before = mem::replace(&mut *lock(&self.0), raised);
        before.waiters.into_iter().for_each(Waker::wake);
    }

    async fn wait(&self) {
        poll_fn(|context| {
            let mut state = lock(&self.0);
            if state.is_raised {
                return Poll::Ready(());
            }
            state.waiters.push(context.waker().clone());
            Poll::Pending
        })
        .await;
    }
}
