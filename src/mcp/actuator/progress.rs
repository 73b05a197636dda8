use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc;

use crate::contracts::ActionId;
use crate::mcp::Progress;

/// Reports that wait unread. Later ones are dropped, so a slow reader cannot hold up the server.
const BACKLOG: usize = 256;

/// The progress of one action, from [`McpActuator::progress`](super::McpActuator::progress).
///
/// Every report is here before the action's result is. Dropping this stops the collecting.
#[derive(Debug)]
pub struct ProgressReports(mpsc::Receiver<Progress>);

impl ProgressReports {
    /// Waits for the next report. Returns `None` once the call has ended.
    ///
    /// An action that is never dispatched has no end, so wait for its outcome at the same time.
    pub async fn next(&mut self) -> Option<Progress> {
        self.0.recv().await
    }

    /// The next report, if one has already come.
    pub fn try_next(&mut self) -> Option<Progress> {
        self.0.try_recv().ok()
    }
}

#[derive(Default)]
pub(super) struct Listeners(Mutex<HashMap<ActionId, mpsc::Sender<Progress>>>);

impl Listeners {
    pub(super) fn listen(&self, action: &ActionId) -> ProgressReports {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let mut listeners = self.lock();
        listeners.retain(|_, listener| !listener.is_closed());
        listeners.insert(action.clone(), sender);
        ProgressReports(receiver)
    }

    pub(super) fn of(&self, action: &ActionId) -> Option<impl Fn(Progress) + use<>> {
        let listener = self.lock().remove(action)?;
        Some(move |progress| drop(listener.try_send(progress)))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ActionId, mpsc::Sender<Progress>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
