//! The runtime: it calls the actuator and the policy, and takes what they say to the rules.

mod assess;
mod builder;
mod execute;
mod queue;
mod read_back;

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use builder::LocalRuntimeBuilder;

use super::record::Claimed;
use super::rules::{Books, Ledger, Proposed};
use super::store::Survives;
use super::{Actuator, ActuatorError, Limits, Policy, Supervisor, TouchedPath};
use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, Blocker, ControlLease, Decision,
    ExecutionCapability, ExecutionMode, ExecutionReceipt, Halt, Identity, PolicyDigest, RequestId,
    ReservationScope, TargetReservation,
};
use crate::runtime::executor::Executor;
use crate::runtime::{Call, ComputerUseRuntime, Permit, Span, Standing, View};
use crate::{ComputerUseError, Result};

/// A [`ComputerUseRuntime`] that is its own authority, over an [`Actuator`] and a [`Policy`].
///
/// Clones share everything, so several governors can use one. It has no way to approve: that is
/// for the [`Supervisor`] that comes with it.
pub struct LocalRuntime<A>(Arc<Shared<A>>);

struct Shared<A> {
    actuator: A,
    backend: Arc<str>,
    policy: Box<dyn Policy>,
    policy_digest: PolicyDigest,
    policy_file: Option<TouchedPath>,
    other_store_files: Vec<PathBuf>,
    limits: Limits,
    books: Books,
}

impl<A: Actuator> LocalRuntime<A> {
    /// A runtime whose requests, receipts and audit log last as long as the process.
    pub fn in_memory(actuator: A, policy: impl Policy) -> (Self, Supervisor) {
        Self::builder(actuator, policy).in_memory()
    }

    /// A runtime on a SQLite file, which other processes may share.
    ///
    /// # Errors
    ///
    /// As [`Supervisor::open`].
    #[cfg(feature = "sqlite")]
    pub async fn open(
        path: impl AsRef<std::path::Path>,
        actuator: A,
        policy: impl Policy,
    ) -> Result<(Self, Supervisor)> {
        Self::builder(actuator, policy).open(path).await
    }

    /// Starts a runtime with limits or a clock of your own.
    pub fn builder(actuator: A, policy: impl Policy) -> LocalRuntimeBuilder<A> {
        LocalRuntimeBuilder::new(actuator, Box::new(policy))
    }
}

/// What the governed server needs beyond the trait.
#[cfg(feature = "mcp")]
impl<A: Actuator> LocalRuntime<A> {
    pub(crate) async fn halt_in_force(
        &self,
        session: &crate::contracts::SessionId,
    ) -> Result<Option<Halt>> {
        let session = session.clone();
        self.0
            .books
            .apply(Survives::Crash, move |ledger| {
                ledger.halt_in_force(&session)
            })
            .await
    }

    pub(crate) async fn lift_own_pause(&self, identity: &Identity) -> Result<()> {
        let identity = identity.clone();
        self.0
            .books
            .apply(Survives::PowerLoss, move |ledger| {
                ledger.lift_own_pause(&identity)
            })
            .await
    }

    pub(crate) fn clock(&self) -> Arc<dyn crate::runtime::Clock> {
        Arc::clone(&self.0.books.clock)
    }
}

impl<A: Actuator> Shared<A> {
    fn proposed(&self, identity: &Identity, action: &Action) -> Proposed {
        let (identity, action) = (identity.clone(), action.clone());
        Proposed {
            identity,
            action,
            backend: Arc::clone(&self.backend),
            limits: self.limits,
        }
    }

    async fn preview(
        &self,
        identity: &Identity,
        action: &Action,
        is_refresh: bool,
    ) -> Result<ActionPreview> {
        identity.validate()?;
        let assessment = self.assess(identity, action).await;
        // A host may hand out the checkpoint of a request, and a person may take days over it.
        let is_request = assessment
            .as_ref()
            .is_ok_and(|assessed| assessed.policy.decision == Decision::Confirm);
        let survives = if is_request {
            Survives::PowerLoss
        } else {
            Survives::Crash
        };
        let proposed = self.proposed(identity, action);
        self.books
            .apply(survives, move |ledger| {
                ledger.propose(&proposed, assessment, is_refresh)
            })
            .await
    }

    /// Puts the edit of request `id` on record as an action of its own, and closes that request.
    async fn take_up_edit(
        &self,
        identity: &Identity,
        id: RequestId,
        edit: Action,
    ) -> Result<Standing> {
        let previewed = self.preview(identity, &edit, false).await;
        if let Err(error @ ComputerUseError::InvalidInput { .. }) = previewed {
            let reason = format!("the edit cannot be run: {error}");
            let close = move |ledger: &mut Ledger<'_>| {
                ledger.refuse_edit(&id, reason.clone())?;
                Ok(Standing::Closed {
                    blocker: Blocker::Superseded,
                    reason: Some(reason),
                })
            };
            return self.books.apply(Survives::Crash, close).await;
        }
        previewed?;
        let close = move |ledger: &mut Ledger<'_>| {
            ledger
                .supersede(&id, &edit)
                .map(|()| Standing::Edited(edit))
        };
        self.books.apply(Survives::Crash, close).await
    }

    /// Calls the actuator, under the time limit and with its panics caught.
    fn ask<'a, T>(
        &self,
        name: &'static str,
        call: impl Future<Output = Result<T, ActuatorError>> + Send + 'a,
    ) -> Call<'a, Result<T, ActuatorError>> {
        Call::new(
            name,
            self.limits.action_time,
            &Span::current(),
            Box::pin(async { Ok(call.await) }),
        )
    }
}

impl<A: Actuator> ComputerUseRuntime for LocalRuntime<A> {
    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        self.0.preview(identity, action, false).await
    }

    async fn refresh_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        self.0.preview(identity, action, true).await
    }

    async fn confirm_approval(&self, envelope: &ActionEnvelope, approval: &Approval) -> Result<()> {
        let (envelope, approval) = (envelope.clone(), approval.clone());
        self.0
            .books
            .apply(Survives::Crash, move |ledger| {
                ledger.confirm(&envelope, &approval)
            })
            .await
    }

    async fn standing(
        &self,
        identity: &Identity,
        action: &Action,
        preview: &ActionPreview,
        wait: Duration,
    ) -> Result<Standing> {
        let started = Instant::now();
        let id = RequestId::of(&identity.session_id, action.id());
        self.0.settle_by_read_back(&id).await?;
        loop {
            let (proposed, preview) = (self.0.proposed(identity, action), preview.clone());
            let policy = self.0.policy_digest.clone();
            let look = self.0.books.apply(Survives::Crash, move |ledger| {
                ledger.standing(&proposed, preview, &policy)
            });
            match (look.await?, wait.saturating_sub(started.elapsed())) {
                (Break(Standing::Edited(edit)), _) => {
                    return self.0.take_up_edit(identity, id, edit).await;
                }
                (Break(standing), _) => return Ok(standing),
                (Continue(_), Duration::ZERO) => return Ok(Standing::Waiting),
                (Continue(listener), left) => listener.wait(left).await,
            }
        }
    }

    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        let Limits {
            queue_wait,
            lease_lifetime,
            ..
        } = self.0.limits;
        let lifetime = queue_wait.saturating_add(lease_lifetime);
        let (number, at) = self
            .0
            .claim(envelope, Claimed::Target(scope.clone()), lifetime)
            .await?;
        let mut reservation = TargetReservation::new(
            format!("reservation-{number}"),
            envelope,
            scope,
            at,
            lifetime,
        );
        reservation.revision = number;
        Ok(reservation)
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        let lifetime = self.0.limits.lease_lifetime;
        let (number, at) = self.0.claim(envelope, Claimed::Lease, lifetime).await?;
        let mut lease = ControlLease::new(format!("lease-{number}"), envelope, at, lifetime);
        lease.revision = number;
        Ok(lease)
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        // A wrapping runtime may drop this future, and a dispatch must still get its outcome.
        let execution = Box::pin(Arc::clone(&self.0).execute(permit));
        Call::new("execute", Duration::MAX, &Span::current(), execution)
            .finishing_on(&Executor::current())
            .await
    }

    async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
        self.0
            .release(lease.revision, &lease.session_id, &lease.principal_id)
            .await
    }

    async fn release_target(
        &self,
        identity: &Identity,
        reservation: &TargetReservation,
    ) -> Result<()> {
        self.0
            .release(
                reservation.revision,
                &identity.session_id,
                &identity.principal_id,
            )
            .await
    }

    async fn halt(&self, identity: &Identity, halt: Halt) -> Result<()> {
        let identity = identity.clone();
        self.0
            .books
            .apply(Survives::PowerLoss, move |ledger| {
                ledger.halt_self(&identity, halt)
            })
            .await
    }

    async fn discover_capabilities(
        &self,
        _: &Identity,
        action: &Action,
    ) -> Result<Vec<ExecutionCapability>> {
        use ExecutionMode::{Background, Foreground, Shadow};
        let mut capability =
            ExecutionCapability::new(action.operation(), vec![Shadow, Background, Foreground]);
        "local".clone_into(&mut capability.backend);
        Ok(vec![capability])
    }

    async fn observe(
        &self,
        identity: &Identity,
        action: &Action,
        view: View,
    ) -> Result<Option<Value>> {
        let Some(observation) = self.0.actuator.observation(view, action) else {
            return Ok(None);
        };
        Box::pin(self.0.observe(identity, &observation)).await
    }
}

impl<A> Clone for LocalRuntime<A> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<A> fmt::Debug for LocalRuntime<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalRuntime")
            .field("limits", &self.0.limits)
            .finish_non_exhaustive()
    }
}
