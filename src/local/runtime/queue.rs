//! Waits, for a bounded time, for a claim's turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Shared;
use crate::contracts::{ActionEnvelope, PrincipalId, SessionId, Timestamp};
use crate::local::Actuator;
use crate::local::record::Claimed;
use crate::local::rules::{Turn, Want};
use crate::local::store::Survives;
use crate::{ComputerUseError, Result};

impl<A: Actuator> Shared<A> {
    /// Returns the claim's number, and when it was granted.
    pub(super) async fn claim(
        &self,
        envelope: &ActionEnvelope,
        on: Claimed,
        lifetime: Duration,
    ) -> Result<(u64, Timestamp)> {
        let want = Arc::new(Want {
            envelope: envelope.clone(),
            on,
            lifetime,
            limits: self.limits,
        });
        let (started, mut place) = (Instant::now(), None);
        loop {
            let left = self.limits.queue_wait.saturating_sub(started.elapsed());
            let want = Arc::clone(&want);
            match self
                .books
                .apply(Survives::Crash, move |ledger| {
                    ledger.claim(&want, place, !left.is_zero())
                })
                .await
            {
                Ok(Turn::Granted { number, at }) => return Ok((number, at)),
                Ok(Turn::Queued { number, listener }) => {
                    place = Some(number);
                    listener.wait(left).await;
                }
                Err(ComputerUseError::TargetClosed { request }) => {
                    if !Box::pin(self.settle_by_read_back(&request)).await? {
                        return Err(ComputerUseError::TargetClosed { request });
                    }
                    place = None;
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) async fn release(
        &self,
        number: u64,
        session: &SessionId,
        principal: &PrincipalId,
    ) -> Result<()> {
        let (session, principal) = (session.clone(), principal.clone());
        self.books
            .apply(Survives::Crash, move |ledger| {
                ledger.release(number, &session, &principal)
            })
            .await
    }
}
