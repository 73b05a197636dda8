//! The steps of an action, each checked at this boundary as the states will check it again.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::holding::{lease_request, reservation_request};
use super::{ComputerUseMcpRuntime, Dialect, answer};
use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, Blocker, ControlLease, Decision, Effect,
    ExecutionCapability, ExecutionReceipt, Halt, Identity, ReservationScope, TargetReservation,
};
use crate::mcp::governed::wire::{
    Failure, Members, Reply, Tool, action_request, take_output, take_receipt,
};
use crate::runtime::{Standing, View, binding};
use crate::{ComputerUseError, ComputerUseRuntime, Item, Permit, Result};

/// A call is never cancelled, so a wait that its caller drops goes on at the server this long.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

impl ComputerUseRuntime for ComputerUseMcpRuntime {
    async fn admit(&self, identity: &Identity) -> Result<()> {
        self.check_identity(identity)
    }

    async fn discover_capabilities(
        &self,
        identity: &Identity,
        action: &Action,
    ) -> Result<Vec<ExecutionCapability>> {
        self.check_identity(identity)?;
        let app = action.target().map(|target| &target.app_id);
        self.capabilities(action.tool(), app).await
    }

    async fn observe(
        &self,
        identity: &Identity,
        action: &Action,
        view: View,
    ) -> Result<Option<Value>> {
        self.check_identity(identity)?;
        match self.dialect {
            Dialect::Deskgate => {
                let request = action_request(identity, action).with("view", view);
                let reply = self.ask(Tool::ObserveSurroundings, request).await?;
                Ok(take_output(reply))
            }
            Dialect::Foreign => self.observe_in_shadow(identity, action, view).await,
        }
    }

    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        let preview = self.fresh_preview(identity, action, Members::default());
        let preview = preview.await?;
        self.keep(identity, action, &preview.envelope);
        Ok(preview)
    }

    async fn refresh_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        let preview = self.fresh_preview(identity, action, Members::of("refresh", true));
        let preview = preview.await?;
        self.memory().previews.remove(action.id());
        self.keep(identity, action, &preview.envelope);
        Ok(preview)
    }

    async fn confirm_approval(&self, envelope: &ActionEnvelope, approval: &Approval) -> Result<()> {
        let known = self.previewed(envelope)?;
        let grant = Members::of("approval_grant_id", approval.authority.grant_id());
        // Only a question: the envelope that is kept stays the one that the person saw.
        let now = self.preview(&known.identity, &known.action, grant).await?;
        binding::validate_approval(approval, &now)?;
        match (now.executable, now.blocker) {
            (true, None) if now.policy.decision <= Decision::Confirm => Ok(()),
            (_, blocker) => Err(blocker.unwrap_or(Blocker::ContradictoryPreview).into()),
        }
    }

    async fn standing(
        &self,
        identity: &Identity,
        action: &Action,
        preview: &ActionPreview,
        wait: Duration,
    ) -> Result<Standing> {
        self.check_identity(identity)?;
        binding::validate_preview(preview, identity, action)?;
        let standing = match self.dialect {
            Dialect::Deskgate => self.ask_standing(identity, action, preview, wait).await?,
            Dialect::Foreign => self.poll_standing(identity, action, preview, wait).await?,
        };
        match &standing {
            Standing::Waiting => self.keep(identity, action, &preview.envelope),
            Standing::Approved(approval) => {
                binding::validate_approval(approval, preview)?;
                self.keep(identity, action, &preview.envelope);
            }
            Standing::Finished(receipt) => binding::validate_receipt(receipt, &preview.envelope)?,
            _ => {}
        }
        Ok(standing)
    }

    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        self.acquire(envelope, reservation_request(envelope, scope))
            .await
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        self.acquire(envelope, lease_request(envelope)).await
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        let (envelope, action) = (permit.envelope(), permit.action()?);
        let known = self.previewed(envelope)?;
        binding::agree(Item::Preview, [("arguments", *action == known.action)])?;
        let lease = permit.lease().map(|lease| &lease.lease_id);
        let grant = permit.approval().and_then(|a| a.authority.grant_id());
        let request = action_request(&known.identity, action)
            .with("lease_id", lease)
            .with("approval_grant_id", grant);
        // With no limit, so that the lease is not released while the action may be running.
        let call = self.call(Tool::ExecuteAction, request).time_limit(None);
        let reply = answer(Tool::ExecuteAction, call).await;
        let reply = reply.map_err(ComputerUseError::during_execution)?;
        if reply.body.0.get("lease_released") == Some(&Value::Bool(true)) {
            self.memory().spent_lease = lease.cloned();
        }
        let receipt = self.receipt_in(reply, envelope).await?;
        self.memory().previews.mark_executed(action.id());
        binding::validate_receipt(&receipt, envelope)?;
        Ok(receipt)
    }

    async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
        let is_spent = self.memory().spent_lease.as_ref() == Some(&lease.lease_id);
        let owner = self.check_ours(&lease.session_id, Some(&lease.principal_id));
        if is_spent || owner.is_err() {
            return Ok(());
        }
        self.release::<ControlLease>(lease.lease_id.as_str()).await
    }

    async fn release_target(&self, _: &Identity, reservation: &TargetReservation) -> Result<()> {
        self.release::<TargetReservation>(reservation.reservation_id.as_str())
            .await
    }

    async fn halt(&self, identity: &Identity, halt: Halt) -> Result<()> {
        self.check_identity(identity)?;
        match halt {
            Halt::Pause => self.pause(None).await.map(drop),
            Halt::Stop => self.stop(None).await.map(drop),
            Halt::EmergencyStop => self.emergency_stop(None).await,
        }
    }
}

impl ComputerUseMcpRuntime {
    /// A preview that is bound to the action, and fresh or not.
    pub(super) async fn preview(
        &self,
        identity: &Identity,
        action: &Action,
        mut extra: Members,
    ) -> Result<ActionPreview> {
        self.check_identity(identity)?;
        extra.0.append(&mut action_request(identity, action).0);
        let preview = self.ask(Tool::PreviewAction, extra).await?.body.parse()?;
        binding::validate_preview(&preview, identity, action)?;
        Ok(preview)
    }

    async fn fresh_preview(
        &self,
        identity: &Identity,
        action: &Action,
        extra: Members,
    ) -> Result<ActionPreview> {
        let mut preview = self.preview(identity, action, extra).await?;
        binding::freshness_at(&preview.envelope, self.clock.now())?;
        let policy = &preview.policy;
        // This is how the protocol says that the server holds an approval. It is only a claim, so
        // the action waits, and `standing` or `confirm_approval` lets it through.
        if policy.decision == Decision::Confirm
            && policy.grant_id.is_none()
            && preview.executable
            && preview.blocker.is_none()
        {
            (preview.executable, preview.blocker) = (false, Some(Blocker::ApprovalRequired));
        }
        Ok(preview)
    }

    async fn ask_standing(
        &self,
        identity: &Identity,
        action: &Action,
        preview: &ActionPreview,
        wait: Duration,
    ) -> Result<Standing> {
        let began = Instant::now();
        loop {
            let left = wait.saturating_sub(began.elapsed());
            let request = action_request(identity, action)
                .with("preview", preview)
                .with("wait_ms", left.min(LONGEST_WAIT).as_millis());
            let call = self.call(Tool::GetStanding, request).time_limit(None);
            let mut reply = answer(Tool::GetStanding, call).await?.success()?;
            match reply.body.required("standing")? {
                Standing::Waiting if left > LONGEST_WAIT => {}
                standing => return Ok(standing),
            }
        }
    }

    /// The receipt in the answer to an execution, or an error whose `effect` is right.
    async fn receipt_in(
        &self,
        reply: Reply,
        envelope: &ActionEnvelope,
    ) -> Result<ExecutionReceipt> {
        if reply.error_code().is_none() || reply.body.0.contains_key("receipt") {
            return take_receipt(reply).map_err(ComputerUseError::during_execution);
        }
        let failure: Failure = reply.body.parse()?;
        match failure.effect() {
            Some(effect) => Err(with_effect(failure.into(), effect)),
            None => self.explain_failure(failure, envelope).await,
        }
    }
}

/// Puts `error` so that it will be read as having `effect`, when it comes out of an execution.
pub(super) fn with_effect(error: ComputerUseError, effect: Effect) -> ComputerUseError {
    match (effect, error) {
        (Effect::NotPerformed, ComputerUseError::OutcomeUnknown { cause }) => {
            cause.before_dispatch()
        }
        (Effect::NotPerformed, error) => error.before_dispatch(),
        (_, error @ ComputerUseError::OutcomeUnknown { .. }) => error,
        (_, error) => ComputerUseError::OutcomeUnknown {
            cause: Box::new(error),
        },
    }
}
