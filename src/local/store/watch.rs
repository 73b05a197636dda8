//! Wakes those who wait for one thing in the store, and nobody else.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch;

use crate::contracts::RequestId;
use crate::runtime::executor::wait_up_to;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::local) enum Topic {
    ClaimGone(u64),
    Decided(RequestId),
    NewRequest,
}

/// Listening happens inside a transaction, so no change can fall between a look and the wait.
#[derive(Default)]
pub(in crate::local) struct Watchers(HashMap<Topic, watch::Sender<()>>);

impl Watchers {
    pub(in crate::local) fn listen(&mut self, topic: Topic) -> Listener {
        Listener(self.0.entry(topic).or_default().subscribe())
    }

    pub(in crate::local) fn wake(&mut self, topic: &Topic) {
        if !self.0.is_empty() {
            self.0.remove(topic);
        }
    }

    /// Also forgets the topics that nobody listens to any more.
    pub(in crate::local) fn wake_if(&mut self, mut has_happened: impl FnMut(&Topic) -> bool) {
        self.0
            .retain(|topic, sender| !sender.is_closed() && !has_happened(topic));
    }

    #[cfg(feature = "sqlite")]
    pub(super) fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.0.keys()
    }
}

pub(in crate::local) struct Listener(watch::Receiver<()>);

impl Listener {
    /// Returns when the topic is woken, after `limit`, or when it is time to look again for what
    /// no commit announces: an expiry, or the death of a holder.
    pub(in crate::local) async fn wait(mut self, limit: Duration) {
        const LOOK_AGAIN: Duration = Duration::from_millis(500);
        wait_up_to(limit.min(LOOK_AGAIN), self.0.changed()).await;
    }
}
