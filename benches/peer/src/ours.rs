//! A runtime for deskgate that answers at once. `peer.rs` has its equal.

use std::hint::black_box;
use std::time::Duration;

use deskgate::contracts::{
    ActionClass, ActionEnvelope, ActionPreview, Approval, Authority, ControlLease, Decision,
    ExecutionCapability, ExecutionMode, ExecutionReceipt, PolicyDecision, ReceiptStatus,
    ReservationScope, TargetEvidence, TargetReservation, Timestamp,
};
use deskgate::runtime::{Standing, View};
use deskgate::{Action, ComputerUseRuntime, Identity, Outcome, Permit, Result, Scope};
use serde_json::Value;

const LIFETIME: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Immediate {
    pub visual: Value,
    pub semantic: Value,
    /// It then holds the approval by the time that it is asked.
    pub needs_approval: bool,
}

pub fn identity() -> Identity {
    Identity::new("local-user", "session").scope(Scope::Background)
}

pub fn action() -> Action {
    Action::builder("type_text")
        .argument("text", "hello")
        .target(TargetEvidence::new("org.example.Form", "seen").window(42))
        .build()
        .expect("it is within the limits")
}

#[track_caller]
pub fn assert_committed(outcome: Result<Outcome>) {
    match outcome {
        Ok(Outcome::Finished(report)) if report.outcome().is_committed() && !report.is_replay() => {
        }
        other => panic!("not committed: {other:?}"),
    }
}

fn receipt(envelope: &ActionEnvelope) -> ExecutionReceipt {
    ExecutionReceipt::new(
        "receipt",
        envelope,
        ReceiptStatus::Committed,
        Timestamp::now(),
    )
}

impl Immediate {
    /// The runtime's calls in order, with no governance.
    pub async fn bare_calls(&self, identity: &Identity) -> Result<()> {
        let action = action();
        let seen = (
            self.discover_capabilities(identity, &action).await?,
            self.observe(identity, &action, View::Visual).await?,
            self.observe(identity, &action, View::Semantic).await?,
        );
        let preview = self.preview_action(identity, &action).await?;
        let envelope = &preview.envelope;
        let scope = envelope
            .reservation_scope()
            .expect("the action has a target");
        let reservation = self.reserve_target(envelope, scope).await?;
        let lease = self.acquire_lease(envelope).await?;
        // The body of `execute_action`, for which only the states can make a permit.
        let receipt = receipt(envelope);
        let outcome = self.verify(envelope, &receipt).await?;
        self.release_lease(&lease).await?;
        self.release_target(identity, &reservation).await?;
        black_box((&seen, &preview, &reservation, &lease, &receipt, &outcome));
        Ok(())
    }
}

impl ComputerUseRuntime for Immediate {
    async fn discover_capabilities(
        &self,
        _: &Identity,
        action: &Action,
    ) -> Result<Vec<ExecutionCapability>> {
        Ok(vec![ExecutionCapability::new(
            action.operation(),
            vec![ExecutionMode::Background],
        )])
    }

    async fn observe(&self, _: &Identity, _: &Action, view: View) -> Result<Option<Value>> {
        Ok(Some(match view {
            View::Visual => self.visual.clone(),
            View::Semantic => self.semantic.clone(),
        }))
    }

    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        let (class, now) = (ActionClass::EditReversible, Timestamp::now());
        let envelope = ActionEnvelope::new(identity, action, class, "digest".into(), now, LIFETIME);
        let decision = if self.needs_approval {
            Decision::Confirm
        } else {
            Decision::Allow
        };
        Ok(ActionPreview::new(
            envelope,
            PolicyDecision::new(decision, "policy"),
        ))
    }

    async fn standing(
        &self,
        _: &Identity,
        _: &Action,
        preview: &ActionPreview,
        _: Duration,
    ) -> Result<Standing> {
        Ok(Standing::Approved(Approval::new(
            preview,
            Authority::RuntimeHeld,
        )))
    }

    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        Ok(TargetReservation::new(
            "reservation",
            envelope,
            scope,
            Timestamp::now(),
            LIFETIME,
        ))
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        Ok(ControlLease::new(
            "lease",
            envelope,
            Timestamp::now(),
            LIFETIME,
        ))
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        permit.action()?;
        Ok(receipt(permit.envelope()))
    }

    async fn release_lease(&self, _: &ControlLease) -> Result<()> {
        Ok(())
    }

    async fn release_target(&self, _: &Identity, _: &TargetReservation) -> Result<()> {
        Ok(())
    }
}
