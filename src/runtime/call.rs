use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_timer::Delay;

use super::Span;
use super::executor::{BoxFuture, Executor, sleep};
use crate::{ComputerUseError, Result};

/// One call into code that is not ours, which may panic or never return.
///
/// Waiting borrows the call, so a wait that is dropped or times out can be taken up again.
pub(crate) struct Call<'a, T> {
    name: &'static str,
    /// Never locked: the mutex only makes the states that own a call `Sync`.
    future: Mutex<Option<BoxFuture<'a, Result<T>>>>,
    limit: Duration,
    /// Started at the first wait, so a call that is ready at once costs no timer.
    timer: Option<Delay>,
    span: Span,
}

impl<'a, T> Call<'a, T> {
    pub(crate) fn new(
        name: &'static str,
        limit: Duration,
        parent: &Span,
        future: BoxFuture<'a, Result<T>>,
    ) -> Self {
        let future = Mutex::new(Some(future));
        Self {
            name,
            future,
            limit,
            timer: None,
            span: parent.of_call(name),
        }
    }

    /// The reply, or `None` if the time limit comes first.
    pub(crate) async fn in_time(&mut self) -> Option<Result<T>> {
        poll_fn(|context| self.poll_in_time(context)).await
    }

    /// The reply, however late.
    pub(crate) async fn eventually(&mut self) -> Result<T> {
        poll_fn(|context| self.poll_reply(context)).await
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn timed_out(&self) -> ComputerUseError {
        ComputerUseError::TimedOut { call: self.name }
    }

    fn poll_in_time(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        if let Poll::Ready(reply) = self.poll_reply(context) {
            return Poll::Ready(Some(reply));
        }
        if self.limit == Duration::MAX {
            return Poll::Pending;
        }
        let timer = self.timer.get_or_insert_with(|| sleep(self.limit));
        Pin::new(timer).poll(context).map(|()| None)
    }

    fn poll_reply(&mut self, context: &mut Context<'_>) -> Poll<Result<T>> {
        let slot = self
            .future
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // Taken out while it is polled, so that one that panics is not polled again.
        let polled = catch_unwind(AssertUnwindSafe(|| {
            let mut future = slot.take().expect("a call is not awaited after its reply");
            let reply = self.span.in_scope(|| future.as_mut().poll(context));
            *slot = reply.is_pending().then_some(future);
            reply
        }));
        polled.unwrap_or_else(|_| Poll::Ready(Err(ComputerUseError::Panicked { call: self.name })))
    }
}

/// For a call that can safely be abandoned at its time limit.
impl<T> Future for Call<'_, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let reply = ready!(self.poll_in_time(context));
        Poll::Ready(reply.unwrap_or_else(|| Err(self.timed_out())))
    }
}

impl<T: 'static> Call<'static, T> {
    /// Leaves the call, if it is unanswered, to run to its end in the background.
    pub(crate) fn finish_on(mut self, executor: &Executor) {
        if self.future.get_mut().is_ok_and(|future| future.is_some()) {
            executor.spawn(async move { drop(self.eventually().await) });
        }
    }

    /// Awaits the reply. If the wait times out or is dropped, the call still runs to its end.
    pub(crate) async fn finishing_on(self, executor: &Executor) -> Result<T> {
        let mut unfinished = Unfinished {
            call: None,
            executor,
        };
        unfinished.call.insert(self).await
    }
}

struct Unfinished<'a, T: 'static> {
    call: Option<Call<'static, T>>,
    executor: &'a Executor,
}

impl<T> Drop for Unfinished<'_, T> {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            call.finish_on(self.executor);
        }
    }
}

/// Runs three calls concurrently, each to its end.
pub(crate) async fn join<A, B, C>(
    mut a: Call<'_, A>,
    mut b: Call<'_, B>,
    mut c: Call<'_, C>,
) -> (Result<A>, Result<B>, Result<C>) {
    fn advance<T>(
        call: &mut Call<'_, T>,
        reply: &mut Option<Result<T>>,
        context: &mut Context<'_>,
    ) {
        if reply.is_none()
            && let Poll::Ready(ready) = Pin::new(call).poll(context)
        {
            *reply = Some(ready);
        }
    }
    let mut replies = (None, None, None);
    poll_fn(|context| {
        advance(&mut a, &mut replies.0, context);
        advance(&mut b, &mut replies.1, context);
        advance(&mut c, &mut replies.2, context);
        match std::mem::take(&mut replies) {
            (Some(a), Some(b), Some(c)) => Poll::Ready((a, b, c)),
            unfinished => {
                replies = unfinished;
                Poll::Pending
            }
        }
    })
    .await
}
