mod history;
mod views;

use std::collections::HashSet;
use std::fmt;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

pub use views::{ActionSummary, ApprovalRequest, Pruned, Remember, Resolution, Status};

use super::rules::{Books, Decider, Ledger};
use super::store::Survives;
use crate::contracts::{Action, Approval, Halt, ReceiptStatus, RequestId, SessionId, shortened};
use crate::{Checkpoint, Result};

/// The person's handle on a [`LocalRuntime`](super::LocalRuntime). Do not give it to the agent.
///
/// Each decision is on disk, with its audit entry, before its method returns. A method that takes
/// a request's id fails with [`UnknownRequest`](crate::ComputerUseError::UnknownRequest),
/// [`AlreadyDecided`](crate::ComputerUseError::AlreadyDecided) or, past the deadline,
/// [`ApprovalExpired`](crate::contracts::Blocker::ApprovalExpired). Any method can fail with
/// [`Store`](crate::ComputerUseError::Store), and has then changed nothing.
#[derive(Clone)]
pub struct Supervisor {
    books: Books,
    decider: Decider,
}

impl Supervisor {
    pub(super) fn new(books: Books) -> Self {
        Self {
            books,
            decider: Decider {
                by: "supervisor".into(),
                channel: "library".into(),
            },
        }
    }

    /// Opens a SQLite store, creating it for its owner alone if it is missing.
    ///
    /// # Errors
    ///
    /// [`Store`](crate::ComputerUseError::Store), with the cause. A newer, foreign or damaged file
    /// is left untouched.
    #[cfg(feature = "sqlite")]
    pub async fn open(path: impl AsRef<std::path::Path>) -> Result<Self> {
        let store = super::store::Store::open(path.as_ref()).await?.into();
        Ok(Self::new(Books {
            store,
            clock: std::sync::Arc::new(crate::runtime::SystemClock),
        }))
    }

    /// The same supervisor, whose decisions the audit log credits to `name`, through `channel`.
    #[must_use]
    pub fn acting_as(&self, name: &str, channel: &str) -> Self {
        Self {
            books: self.books.clone(),
            decider: Decider {
                by: shortened(name.into()).into(),
                channel: shortened(channel.into()).into(),
            },
        }
    }

    /// The requests that wait for a person, oldest first.
    pub async fn pending(&self) -> Result<Vec<ApprovalRequest>> {
        let requests = self
            .look(|ledger| ledger.waiting_requests(&HashSet::new(), usize::MAX))
            .await?;
        Ok(requests.into_iter().map(ApprovalRequest::new).collect())
    }

    /// The waiting request that is due first and not among `seen`, waiting up to `limit` for one.
    pub async fn next_request(
        &self,
        seen: &[RequestId],
        limit: Duration,
    ) -> Result<Option<ApprovalRequest>> {
        let started = Instant::now();
        loop {
            let seen: HashSet<_> = seen.iter().cloned().collect();
            let look = self.look(move |ledger| {
                Ok((
                    ledger.waiting_requests(&seen, 1)?.pop(),
                    ledger.listen_for_requests(),
                ))
            });
            match (look.await?, limit.saturating_sub(started.elapsed())) {
                ((None, listener), left) if !left.is_zero() => listener.wait(left).await,
                ((request, _), _) => return Ok(request.map(ApprovalRequest::new)),
            }
        }
    }

    /// One waiting request.
    pub async fn request(&self, id: &RequestId) -> Result<ApprovalRequest> {
        let id = id.clone();
        self.look(move |ledger| {
            let record = ledger.undecided(&id)?;
            ledger
                .arguments_of(&record)
                .map(|action| ApprovalRequest::new((record, action)))
        })
        .await
    }

    /// The checkpoint of the session's open request for the same call as `action`, whatever its
    /// id. A request is open while it waits, once approved or edited until it is taken up, and while
    /// its outcome is unknown. The open request for a call that was edited is the edit's.
    ///
    /// It is for a host that keeps no checkpoints, and whose agent repeats the call.
    pub async fn checkpoint_for(
        &self,
        session: &SessionId,
        action: &Action,
    ) -> Result<Option<Checkpoint>> {
        let (session, digest) = (session.clone(), action.digest().clone());
        let Some((record, edit)) = self
            .look(move |ledger| ledger.open_request(&session, &digest))
            .await?
        else {
            return Ok(None);
        };
        let id = record.envelope().action_id.clone();
        let action = edit.map_or_else(|| action.to_builder().id(id).build(), Ok)?;
        Ok(Some(Checkpoint::new(action, record.facts.preview.clone())))
    }

    /// Approves one action, exactly as it was previewed, for one use. Approving runs nothing.
    pub async fn approve(&self, id: &RequestId) -> Result<Approval> {
        self.decide(id, |ledger, id, decider| ledger.approve(id, decider, None))
            .await
    }

    /// Approves, and lets later calls of the same tool on the same target, in the same session and
    /// under the same policy, each get an approval of their own without asking.
    ///
    /// It is only for reversible edits that involve no secret and no untrusted instruction. A
    /// pause or a stop ends it.
    pub async fn approve_and_remember(&self, id: &RequestId, bounds: Remember) -> Result<Approval> {
        self.decide(id, move |ledger, id, decider| {
            ledger.approve(id, decider, Some(bounds))
        })
        .await
    }

    /// Rejects for good. The agent is told the reason, and the audit log keeps it.
    pub async fn reject(&self, id: &RequestId, reason: &str) -> Result<()> {
        let reason = (!reason.is_empty()).then(|| reason.to_owned());
        self.decide(id, |ledger, id, decider| ledger.reject(id, decider, reason))
            .await
    }

    /// Replaces the action with a new one that has these arguments, and returns the new id.
    ///
    /// The edit is not approved by this. It is previewed, and gets its own decision, when the agent
    /// next waits or resumes. If the actuator refuses it then, the request is closed with the reason.
    pub async fn edit(&self, id: &RequestId, arguments: Map<String, Value>) -> Result<RequestId> {
        self.decide(id, |ledger, id, decider| {
            ledger.edit(id, decider, arguments)
        })
        .await
    }

    /// Closes a request because there is nobody to ask, which is neither a no nor an expiry.
    pub async fn mark_unanswerable(&self, id: &RequestId) -> Result<()> {
        self.decide(id, |ledger, id, decider| {
            ledger.mark_unanswerable(id, decider)
        })
        .await
    }

    /// Says how an action with an unknown outcome ended, and so opens its target again.
    pub async fn resolve(&self, id: &RequestId, resolution: Resolution) -> Result<()> {
        let status = match resolution {
            Resolution::Performed => ReceiptStatus::Committed,
            Resolution::NotPerformed => ReceiptStatus::Interrupted,
        };
        self.decide(id, move |ledger, id, decider| {
            ledger.settle(id, status, None, decider)
        })
        .await
    }

    /// Refuses the session's actions from their next step on: see [`Halt::Pause`].
    pub async fn pause(&self, session: &SessionId) -> Result<()> {
        self.decide(session, |ledger, session, decider| {
            ledger.halt(Some(session), Halt::Pause, decider)
        })
        .await
    }

    /// As [`pause`](Self::pause), and closes the session's requests.
    pub async fn stop(&self, session: &SessionId) -> Result<()> {
        self.decide(session, |ledger, session, decider| {
            ledger.halt(Some(session), Halt::Stop, decider)
        })
        .await
    }

    /// Lifts the session's pause or stop, and returns whether it had one.
    pub async fn resume(&self, session: &SessionId) -> Result<bool> {
        self.decide(session, |ledger, session, decider| {
            ledger.lift(Some(session), decider)
        })
        .await
    }

    /// Stops every session on the store, observations included, until it is lifted. It outlasts a
    /// restart. An action that is already running is not called back.
    pub async fn emergency_stop(&self) -> Result<()> {
        self.decide(&(), |ledger, (), decider| {
            ledger.halt(None, Halt::EmergencyStop, decider)
        })
        .await
    }

    /// Lifts the emergency stop, and returns whether it was on. What it revoked stays revoked.
    pub async fn lift_emergency_stop(&self) -> Result<bool> {
        self.decide(&(), |ledger, (), decider| ledger.lift(None, decider))
            .await
    }

    /// What is stopped, waiting, held, running and unknown.
    pub async fn status(&self) -> Result<Status> {
        self.look(|ledger| ledger.status()).await
    }

    async fn look<T: Send + 'static>(
        &self,
        rule: impl FnOnce(&mut Ledger<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.books.apply(Survives::Crash, rule).await
    }

    async fn decide<About: Clone + Send + 'static, T: Send + 'static>(
        &self,
        about: &About,
        rule: impl FnOnce(&mut Ledger<'_>, &About, &Decider) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (about, decider) = (about.clone(), self.decider.clone());
        self.books
            .apply(Survives::PowerLoss, move |ledger| {
                rule(ledger, &about, &decider)
            })
            .await
    }
}

impl fmt::Debug for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decider { by, channel } = &self.decider;
        f.debug_struct("Supervisor")
            .field("name", by)
            .field("channel", channel)
            .finish_non_exhaustive()
    }
}
