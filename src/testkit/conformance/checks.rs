use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use serde_json::json;

use super::Fixture;
use super::shared::{Handle, Shared};
use crate::contracts::{Authority, from_value};
use crate::runtime::{Call, Span};
use crate::testkit::claim;
use crate::{
    Action, Approved, ComputerUseError, ComputerUseRuntime, Effect, Governor, Halt, Leased,
    Outcome, Pending, Refused, Report, Result, Resumed, Route,
};

/// A runtime that hangs fails the check in this time, and not in the governor's usual minutes.
const CALL_LIMIT: Duration = Duration::from_secs(30);

/// How long a second writer is given to get in. A slow machine can only make this check lenient.
const SECOND_WRITER_WAIT: Duration = Duration::from_millis(250);

pub(super) enum Shortfall {
    NotOffered,
    Seen(String),
}

type Checked<T = ()> = Result<T, Shortfall>;

impl From<ComputerUseError> for Shortfall {
    fn from(error: ComputerUseError) -> Self {
        Self::Seen(error.to_string())
    }
}

impl<State> From<Refused<State>> for Shortfall {
    fn from(refused: Refused<State>) -> Self {
        refused.error.into()
    }
}

fn require(holds: bool, otherwise: &str) -> Checked {
    holds
        .then_some(())
        .ok_or_else(|| Shortfall::Seen(otherwise.to_owned()))
}

fn optional<T>(reply: Result<T>) -> Checked<T> {
    reply.map_err(|error| match error {
        ComputerUseError::Unsupported { .. } => Shortfall::NotOffered,
        error => error.into(),
    })
}

fn effect_of(ended: &Result<Report>) -> Effect {
    ended
        .as_ref()
        .map_or_else(ComputerUseError::effect, Report::effect)
}

pub(super) struct Trial<'a, R, F> {
    shared: Arc<Shared<R>>,
    governor: Governor,
    fixture: &'a F,
    actions_made: AtomicUsize,
}

/// The checks. Their names are shown to the user.
impl<R: ComputerUseRuntime, F: Fixture> Trial<'_, R, F> {
    pub(super) async fn performs_only_on_execute(&self) -> Checked {
        let leased = self.performing(0, self.leased(self.allowed())).await??;
        let ended = self.performing(1, finish(leased)).await??;
        require(ended.outcome().is_committed(), "the action did not commit")
    }

    pub(super) async fn replays_a_finished_action(&self) -> Checked {
        let action = self.allowed();
        let first = finish(self.leased(action.clone()).await?).await?;
        let replay = async || {
            let again = async { Checked::Ok(finish(self.leased(action.clone()).await?).await?) };
            let later = self.performing(0, again).await??;
            let is_same = first.receipt().receipt_id == later.receipt().receipt_id;
            require(is_same, "a later run got another receipt")
        };
        replay().await?;
        let _ = finish(self.leased(self.allowed()).await?).await?;
        replay().await
    }

    pub(super) async fn refuses_other_work_under_a_used_id(&self) -> Checked {
        let action = self.allowed();
        let other = self
            .allowed()
            .to_builder()
            .id(action.id().clone())
            .build()?;
        let _ = finish(self.leased(action).await?).await?;
        let Ok(leased) = self.leased(other).await else {
            return Ok(());
        };
        self.refuses(finish(leased)).await
    }

    pub(super) async fn has_one_writer_at_a_time(&self) -> Checked {
        let second = self.approved(self.allowed()).await?;
        let first = self.leased(self.allowed()).await?;
        let queue = Box::pin(async { Ok(second.reserve().await?.acquire_lease().await?) });
        let second = Call::new("acquire_lease", SECOND_WRITER_WAIT, &Span::current(), queue).await;
        require(second.is_err(), "two leases were held at once")?;
        first.release().await?;
        Ok(self.leased(self.allowed()).await?.release().await?)
    }

    pub(super) async fn releases_twice_without_error(&self) -> Checked {
        let leased = self.leased(self.allowed()).await?;
        self.release_behind_its_back(&leased).await?;
        Ok(leased.release().await?)
    }

    pub(super) async fn refuses_a_released_lease(&self) -> Checked {
        let leased = self.leased(self.allowed()).await?;
        self.release_lease_behind_its_back(&leased).await?;
        self.refuses(finish(leased)).await
    }

    pub(super) async fn tells_an_old_lease_from_the_current_one(&self) -> Checked {
        let old = self.leased(self.allowed()).await?;
        self.release_behind_its_back(&old).await?;
        let current = self.leased(self.allowed()).await?;
        // This releases the old one again, which must leave the current one held.
        self.refuses(finish(old)).await?;
        let _ = self.performing(1, finish(current)).await??;
        Ok(())
    }

    pub(super) async fn refuses_a_forged_approval(&self) -> Checked {
        for authority in [Authority::RuntimeHeld, Authority::Grant("forged".into())] {
            let pending = self.pending(self.needs_approval()?).await?;
            self.refuses_claim(pending, authority).await?;
        }
        Ok(())
    }

    pub(super) async fn spends_an_approval_on_its_own_action(&self) -> Checked {
        let action = self.needs_approval()?;
        let twin = self.pending(action.again()).await?;
        let pending = self.pending(action.clone()).await?;
        let approval = self.fixture.approve(&pending).await?;
        let authority = approval.authority.clone();

        let approved = pending.approve(approval).await?;
        let _ = self.performing(1, approved.run()).await??;
        self.refuses_claim(twin, authority.clone()).await?;
        let later = self.pending(action.again()).await?;
        self.refuses_claim(later, authority).await
    }

    pub(super) async fn refuses_a_changed_checkpoint(&self) -> Checked {
        let pending = self.pending(self.needs_approval()?).await?;
        let _ = optional(self.governor.resume(pending.checkpoint()).await)?;
        self.fixture.approve(&pending).await?;

        let mut changed = json!(pending.checkpoint());
        changed["action"]["arguments"] = json!(self.needs_approval()?.arguments());
        let resumed = self.governor.resume(from_value(changed)?).await;
        require(resumed.is_err(), "it resumed with other arguments")
    }

    pub(super) async fn resumes_to_the_recorded_outcome(&self) -> Checked {
        let pending = self.pending(self.needs_approval()?).await?;
        let resume = || self.governor.resume(pending.checkpoint());
        let is_waiting = matches!(optional(resume().await)?, Resumed::Waiting(_));
        require(is_waiting, "an undecided action did not go on waiting")?;
        self.fixture.approve(&pending).await?;

        let (first, at_once) = (resume().await?, resume().await?);
        let _ = self.performing(1, first.run()).await??;
        let _ = self.performing(0, at_once.run()).await?;
        let later = self.performing(0, resume().await?.run()).await??;
        let is_finished = matches!(later, Outcome::Finished(_));
        require(is_finished, "a finished action did not give its outcome")
    }

    pub(super) async fn refuses_a_lease_from_before_a_pause(&self) -> Checked {
        let leased = self.leased(self.allowed()).await?;
        // Not through the governor, which would refuse the action itself.
        let pause = self
            .shared
            .runtime
            .halt(self.governor.identity(), Halt::Pause);
        optional(pause.await)?;
        self.refuses(finish(leased)).await
    }
}

impl<'a, R: ComputerUseRuntime, F: Fixture> Trial<'a, R, F> {
    pub(super) async fn open(runtime: R, fixture: &'a F) -> Result<Self> {
        let shared = Arc::new(Shared {
            runtime,
            is_credulous: AtomicBool::new(false),
        });
        let governor = Governor::builder(Handle(Arc::clone(&shared)), fixture.identity());
        Ok(Self {
            shared,
            governor: governor.call_limit(CALL_LIMIT).open().await?,
            fixture,
            actions_made: AtomicUsize::new(0),
        })
    }

    /// Waits for the release of whatever a check has dropped.
    pub(super) async fn settle(&self) -> Checked {
        Ok(self.governor.shutdown().await?)
    }

    fn allowed(&self) -> Action {
        self.fixture.allowed(self.actions_made.fetch_add(1, SeqCst))
    }

    fn needs_approval(&self) -> Checked<Action> {
        let n = self.actions_made.fetch_add(1, SeqCst);
        self.fixture.needs_approval(n).ok_or(Shortfall::NotOffered)
    }

    async fn approved(&self, action: Action) -> Checked<Approved> {
        match self.governor.preview(action).await?.route() {
            Route::Allowed(approved) => Ok(approved),
            other => Err(Shortfall::Seen(format!("not allowed: {other:?}"))),
        }
    }

    async fn pending(&self, action: Action) -> Checked<Pending> {
        match self.governor.preview(action).await?.route() {
            Route::NeedsApproval(pending) => Ok(pending),
            other => Err(Shortfall::Seen(format!("nobody was asked: {other:?}"))),
        }
    }

    async fn leased(&self, action: Action) -> Checked<Leased> {
        let reserved = self.approved(action).await?.reserve().await?;
        Ok(reserved.acquire_lease().await?)
    }

    async fn release_behind_its_back(&self, leased: &Leased) -> Checked {
        self.release_lease_behind_its_back(leased).await?;
        if let Some(reservation) = leased.reservation() {
            let (runtime, identity) = (&self.shared.runtime, self.governor.identity());
            runtime.release_target(identity, reservation).await?;
        }
        Ok(())
    }

    async fn release_lease_behind_its_back(&self, leased: &Leased) -> Checked {
        let not_a_mutation = || Shortfall::Seen("the action is not a mutation".to_owned());
        let lease = leased.lease().ok_or_else(not_a_mutation)?;
        Ok(self.shared.runtime.release_lease(lease).await?)
    }

    /// Awaits `work`, which must have exactly `expected` effects.
    async fn performing<T>(&self, expected: usize, work: impl Future<Output = T>) -> Checked<T> {
        let before = self.fixture.effects();
        let output = work.await;
        let seen = self.fixture.effects().saturating_sub(before);
        let complaint = format!("performed {seen} times, not {expected}");
        require(seen == expected, &complaint).map(|()| output)
    }

    async fn refuses(&self, attempt: impl Future<Output = Result<Report>>) -> Checked {
        let effect = effect_of(&self.performing(0, attempt).await?);
        let complaint = format!("nothing ran, yet the effect is {effect:?}");
        require(effect == Effect::NotPerformed, &complaint)
    }

    /// The claim must fail when it is presented, and again if it gets as far as execution.
    async fn refuses_claim(&self, pending: Pending, authority: Authority) -> Checked {
        let approval = claim(&pending, authority);
        let Err(Refused { state, .. }) = pending.approve(approval.clone()).await else {
            return require(
                false,
                "it confirmed an approval that nobody gave this action",
            );
        };
        self.shared.is_credulous.store(true, SeqCst);
        let approved = state.approve(approval).await;
        self.shared.is_credulous.store(false, SeqCst);
        self.refuses(approved?.run()).await
    }
}

async fn finish(leased: Leased) -> Result<Report> {
    leased.execute_action().await?.verify().await
}
