//! Spawning and sleeping, on Tokio or on no executor in particular.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_timer::Delay;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Runs tasks that must finish: on the Tokio runtime that was current when it was made, and on a
/// thread if there was none or it has shut down.
#[derive(Clone)]
pub(crate) struct Executor {
    #[cfg(feature = "tokio")]
    tokio: Option<tokio::runtime::Handle>,
}

impl Executor {
    pub(crate) fn current() -> Self {
        Self {
            #[cfg(feature = "tokio")]
            tokio: tokio::runtime::Handle::try_current().ok(),
        }
    }

    /// Neither blocks nor panics, so `Drop` can call it.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let task = FinishOnThread(Some(Box::pin(task)));
        #[cfg(feature = "tokio")]
        if let Some(tokio) = &self.tokio {
            tokio.spawn(task);
            return;
        }
        drop(task);
    }
}

/// A task that moves to a thread of its own if it is dropped unfinished.
struct FinishOnThread(Option<BoxFuture<'static, ()>>);

impl Future for FinishOnThread {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        // Taken out while it is polled, so that one that panics is not polled again.
        if let Some(mut task) = self.0.take()
            && task.as_mut().poll(context).is_pending()
        {
            self.0 = Some(task);
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}

impl Drop for FinishOnThread {
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            // With no thread to be had, what the task would have released is left to expire.
            let thread = std::thread::Builder::new().name("deskgate-cleanup".to_owned());
            let _ = thread.spawn(|| pollster::block_on(task));
        }
    }
}

/// A timer on a shared thread. Tokio's would panic in a runtime built without its time driver.
pub(crate) fn sleep(duration: Duration) -> Delay {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    Delay::new(duration.min(YEAR))
}

/// Waits for `event`, or for `limit` if that comes first.
pub(crate) async fn wait_up_to(limit: Duration, event: impl Future) {
    let (mut event, mut timer) = (pin!(event), sleep(limit));
    poll_fn(|context| match event.as_mut().poll(context) {
        Poll::Ready(_) => Poll::Ready(()),
        Poll::Pending => Pin::new(&mut timer).poll(context),
    })
    .await;
}
