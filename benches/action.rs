//! One whole action over a runtime that takes no time, against the same calls made bare.

mod support;

use std::hint::black_box;
use std::time::Duration;

use deskgate::contracts::{
    ActionClass, ActionEnvelope, ActionPostcondition, ActionPreview, ControlLease, Decision,
    ExecutionReceipt, Expected, PolicyDecision, ReceiptStatus, ReservationScope, TargetEvidence,
    TargetReservation, Timestamp,
};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling, TouchedPath,
};
use deskgate::runtime::View;
use deskgate::{
    Action, Actuator, ComputerUseRuntime, Governor, Identity, LocalRuntime, Outcome, Permit,
    Result, Scope,
};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);

/// Grants everything at once, and makes a fresh copy of `screen` for each visual observation.
#[derive(Clone)]
struct Instant {
    screen: Value,
}

fn receipt(envelope: &ActionEnvelope) -> ExecutionReceipt {
    let mut receipt = ExecutionReceipt::new(
        "receipt",
        envelope,
        ReceiptStatus::Committed,
        Timestamp::now(),
    );
    receipt.result = Some(json!({"verification": {"satisfied": true}}));
    receipt
}

impl ComputerUseRuntime for Instant {
    async fn observe(&self, _: &Identity, _: &Action, view: View) -> Result<Option<Value>> {
        Ok((view == View::Visual).then(|| self.screen.clone()))
    }

    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        let class = ActionClass::EditReversible;
        let envelope = ActionEnvelope::new(
            identity,
            action,
            class,
            "digest".into(),
            Timestamp::now(),
            MINUTE,
        );
        Ok(ActionPreview::new(
            envelope,
            PolicyDecision::new(Decision::Allow, "policy"),
        ))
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
            MINUTE,
        ))
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        Ok(ControlLease::new(
            "lease",
            envelope,
            Timestamp::now(),
            MINUTE,
        ))
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        black_box(permit.action()?);
        Ok(receipt(permit.envelope()))
    }

    async fn release_lease(&self, _: &ControlLease) -> Result<()> {
        Ok(())
    }

    async fn release_target(&self, _: &Identity, _: &TargetReservation) -> Result<()> {
        Ok(())
    }
}

/// No permit can be made here, so the body of `execute_action` stands in for it.
async fn bare_calls(runtime: &Instant, identity: &Identity, action: &Action) -> Result<()> {
    let capabilities = runtime.discover_capabilities(identity, action).await?;
    let visual = runtime.observe(identity, action, View::Visual).await?;
    let semantic = runtime.observe(identity, action, View::Semantic).await?;
    let preview = runtime.preview_action(identity, action).await?;
    let envelope = &preview.envelope;
    let reservation = runtime
        .reserve_target(envelope, envelope.reservation_scope().expect("a target"))
        .await?;
    let lease = runtime.acquire_lease(envelope).await?;
    let receipt = receipt(envelope);
    let outcome = runtime.verify(envelope, &receipt).await?;
    runtime.release_lease(&lease).await?;
    runtime.release_target(identity, &reservation).await?;
    black_box((
        capabilities,
        visual,
        semantic,
        preview,
        reservation,
        lease,
        receipt,
        &outcome,
    ));
    Ok(())
}

/// An actuator that does no work, and whose read-back finds what was expected.
struct Idle;

impl Actuator for Idle {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let path = action.text("path")?;
        let mut classification = Classification::new(ActionClass::EditReversible);
        classification.paths.push(TouchedPath::unresolved(path));
        Ok(classification.expect(ActionPostcondition::file(path, Expected::Present)?))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        black_box(&dispatch);
        Ok(Value::Null)
    }

    async fn read_back(&self, _: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::Present)
    }
}

async fn run_verified(governor: &Governor, action: Action) {
    let outcome = governor.run(action).await.expect("it runs");
    assert!(matches!(outcome, Outcome::Finished(report) if report.is_verified()));
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let identity = Identity::new("user", "bench").scope(Scope::Background);
    let action = Action::builder("set_value")
        .argument("text", "hello")
        .target(TargetEvidence::new("Notes", "observation").window(42))
        .postcondition(ActionPostcondition::file("/notes.txt", Expected::Present)?)
        .build()?;
    let nodes = (0..10_000).map(|n| json!({"role": "button", "label": format!("Button {n}")}));
    for (name, batch, screen) in [
        ("small: bare calls -> governed", 5000, json!("small")),
        (
            "1 MiB screenshot: bare calls -> governed",
            200,
            json!("A".repeat(1 << 20)),
        ),
        (
            "10,000-node tree: bare calls -> governed",
            5,
            nodes.collect(),
        ),
    ] {
        // Keeps glibc from giving a copy's memory back to the system on one side and not the other.
        let room = (screen.clone(), screen.clone());
        let _above_it = black_box(screen.clone());
        drop(room);
        let runtime = Instant { screen };
        let governor = Governor::open(runtime.clone(), identity.clone()).await?;
        let bare = async || {
            bare_calls(&runtime, &identity, &action)
                .await
                .expect("it runs")
        };
        let governed = async || run_verified(&governor, action.clone()).await;
        support::print_ratio(name, support::compare(batch, bare, governed).await);
    }

    for (name, batch, length) in [("small", 2000, 5), ("1 MiB argument", 10, 1 << 20)] {
        let (runtime, _) = LocalRuntime::in_memory(Idle, |_: &Proposal<'_>| Ruling::allow("any"));
        let (governor, text) = (
            Governor::open(runtime, identity.clone()).await?,
            "a".repeat(length),
        );
        let build = || {
            Action::builder("write")
                .argument("path", "/notes.txt")
                .argument("text", &*text)
                .build()
                .expect("it is valid")
        };
        let times = support::compare(
            batch,
            async || drop(black_box(build())),
            async || run_verified(&governor, build()).await,
        );
        support::print_ratio(
            &format!("{name}: building it -> and the local runtime"),
            times.await,
        );
    }
    Ok(())
}
