//! What the scripted runtime replies when nothing goes wrong.

use std::time::Duration;

use serde_json::{Value, json};

use super::scripted::Script;
use super::{ScriptedRuntime, Step};
use crate::contracts::{
    Action, ActionDigest, ActionEnvelope, ActionPreview, Approval, ContentDigest, ControlLease,
    ExecutionCapability, ExecutionReceipt, Halt, Identity, PolicyDecision, ReceiptStatus,
    ReservationScope, TargetReservation, VerificationOutcome,
};
use crate::runtime::{Standing, View, evidence};
use crate::{ComputerUseRuntime, Item, Permit, Result};

impl ComputerUseRuntime for ScriptedRuntime {
    async fn admit(&self, _: &Identity) -> Result<()> {
        self.call(Step::Admit, |_| Ok(())).await
    }

    async fn discover_capabilities(
        &self,
        _: &Identity,
        action: &Action,
    ) -> Result<Vec<ExecutionCapability>> {
        let capability = ExecutionCapability::new(action.operation(), vec![action.mode()]);
        self.wire_call(Step::Discover, |_| Ok(vec![capability]))
            .await
    }

    async fn observe(&self, _: &Identity, _: &Action, view: View) -> Result<Option<Value>> {
        let (step, name) = match view {
            View::Visual => (Step::ObserveVisual, "visual"),
            View::Semantic => (Step::ObserveSemantic, "semantic"),
        };
        self.wire_call(step, |_| Ok(Some(json!({ "view": name }))))
            .await
    }

    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        self.describe(Step::Preview, identity, action).await
    }

    async fn refresh_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        self.describe(Step::Refresh, identity, action).await
    }

    async fn standing(
        &self,
        _: &Identity,
        action: &Action,
        _: &ActionPreview,
        _: Duration,
    ) -> Result<Standing> {
        self.call(Step::Standing, |script| {
            let standing = script.standings.get(action.id()).cloned();
            Ok(standing.unwrap_or(Standing::Waiting))
        })
        .await
    }

    async fn confirm_approval(&self, _: &ActionEnvelope, _: &Approval) -> Result<()> {
        self.call(Step::Confirm, |_| Ok(())).await
    }

    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        self.wire_call(Step::Reserve, |script| {
            let (id, now) = (script.grant(Item::Reservation), self.clock.now());
            Ok(TargetReservation::new(
                id,
                envelope,
                scope,
                now,
                Self::LIFETIME,
            ))
        })
        .await
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        self.wire_call(Step::Lease, |script| {
            let (id, now) = (script.grant(Item::Lease), self.clock.now());
            Ok(ControlLease::new(id, envelope, now, Self::LIFETIME))
        })
        .await
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        self.wire_call(Step::Execute, |script| self.perform(script, &permit))
            .await
    }

    async fn verify(
        &self,
        envelope: &ActionEnvelope,
        receipt: &ExecutionReceipt,
    ) -> Result<VerificationOutcome> {
        self.call(Step::Verify, |script| {
            let by_evidence = || evidence::evaluate(receipt, envelope.postcondition.as_ref());
            Ok(script.verdict.clone().unwrap_or_else(by_evidence))
        })
        .await
    }

    async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
        let id = lease.lease_id.as_str();
        self.call(Step::ReleaseLease, |script| script.free(id))
            .await
    }

    async fn release_target(&self, _: &Identity, reservation: &TargetReservation) -> Result<()> {
        let id = reservation.reservation_id.as_str();
        self.call(Step::ReleaseTarget, |script| script.free(id))
            .await
    }

    async fn halt(&self, _: &Identity, _: Halt) -> Result<()> {
        self.call(Step::Halt, |_| Ok(())).await
    }
}

impl ScriptedRuntime {
    async fn describe(
        &self,
        step: Step,
        identity: &Identity,
        action: &Action,
    ) -> Result<ActionPreview> {
        self.wire_call(step, |script| {
            let (digest, now) = (digest_of(action), self.clock.now());
            let envelope =
                ActionEnvelope::new(identity, action, script.class, digest, now, Self::LIFETIME);
            let policy = PolicyDecision::new(script.decision, "scripted-policy");
            Ok(ActionPreview::new(envelope, policy))
        })
        .await
    }

    fn perform(&self, script: &mut Script, permit: &Permit) -> Result<ExecutionReceipt> {
        let action = permit.action()?;
        script.performed.push(action.clone());

        let (id, now) = (
            format!("receipt-{}", script.performed.len()),
            self.clock.now(),
        );
        let mut receipt =
            ExecutionReceipt::new(id, permit.envelope(), ReceiptStatus::Committed, now);
        receipt.result = action.postcondition().map(|postcondition| {
            let digest = postcondition.expected().digest();
            json!({ "verification": { "satisfied": true, "observedDigest": digest } })
        });

        let mut recorded = Box::new(receipt.clone());
        recorded.result.get_or_insert_default()["replayed"] = true.into();
        script
            .standings
            .insert(action.id().clone(), Standing::Finished(recorded));
        Ok(receipt)
    }
}

/// Equal calls get equal digests, as they do from a real runtime.
fn digest_of(action: &Action) -> ActionDigest {
    let mut content = json!(action);
    content["actionId"].take();
    ContentDigest::of(content.to_string()).to_string().into()
}
