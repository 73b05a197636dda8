//! The order of the steps, the three routes, and scopes.

use deskgate::ComputerUseError::{LimitExceeded, MissingScope, Panicked, Runtime, Unsupported};
use deskgate::contracts::{
    ActionClass, ActionEnvelope, ActionPreview, Blocker, ControlLease, Decision, ExecutionMode,
    ExecutionReceipt, ReservationScope, TargetReservation,
};
use deskgate::testkit::Step::*;
use deskgate::testkit::{Event, Fault, ScriptedRuntime};
use deskgate::{
    Action, ComputerUseRuntime, Governor, Halt, Identity, Outcome, Permit, Result, Route, Scope,
};
use serde_json::json;

use crate::support::*;

fn in_mode(mode: ExecutionMode) -> Action {
    action().to_builder().mode(mode).build().unwrap()
}

#[tokio::test]
async fn run_takes_every_step_once_and_in_order() {
    let world = World::new().await;
    let outcome = world.governor.run(action()).await.unwrap();

    assert_matches!(outcome, Outcome::Finished(report) if report.is_verified());
    let observing = [Admit, Discover, ObserveVisual, ObserveSemantic];
    let acting = [
        Preview,
        Reserve,
        Lease,
        Execute,
        Verify,
        ReleaseLease,
        ReleaseTarget,
    ];
    assert_eq!(world.runtime.calls(), [&observing[..], &acting].concat());
    world.assert_holds(&[]);
}

#[tokio::test]
async fn the_same_input_and_replies_give_the_same_calls_and_result() {
    let (first, second, action) = (World::new().await, World::new().await, action());
    second.clock.set(first.after(SECOND) - SECOND);

    let report = first.run(action.clone()).await.unwrap();
    assert_eq!(second.run(action.clone()).await.unwrap(), report);
    assert_eq!(first.runtime.events(), second.runtime.events());
    assert_eq!(first.runtime.performed(), [action]);
}

#[tokio::test]
async fn observations_overlap_and_are_joined_before_the_preview() {
    let world = World::new().await;
    world.runtime.set_yielding(true);
    let Outcome::Finished(report) = world.governor.run(action()).await.unwrap() else {
        panic!("it did not finish");
    };

    let looks = [Discover, ObserveVisual, ObserveSemantic];
    let events = world.runtime.events();
    assert_eq!(events[2..5], looks.map(Event::Started));
    assert_eq!(events[5..8], looks.map(Event::Ended));
    let seen = report.observations();
    assert_eq!(seen.capabilities.len(), 1);
    assert_eq!(seen.visual, Some(json!({ "view": "visual" })));
    assert_eq!(seen.semantic, Some(json!({ "view": "semantic" })));
}

#[tokio::test]
async fn of_two_failed_observations_the_first_in_order_is_reported() {
    let world = World::new().await;
    let gate = world.delay(ObserveVisual, Fault::LateStart);
    world.runtime.inject(ObserveVisual, broken());
    world.runtime.inject(ObserveSemantic, Fault::Panic);

    let result = meanwhile(&gate, world.governor.run(action()), async {}).await;
    assert_matches!(result, Err(Runtime(_)));
    world.assert_never(Preview);
}

#[tokio::test]
async fn needing_approval_and_being_blocked_are_values_that_hold_nothing() {
    let world = World::new().await;
    world.runtime.set_decision(Decision::Confirm);
    assert_matches!(
        world.governor.run(action()).await,
        Ok(Outcome::NeedsApproval(_))
    );

    world.runtime.set_decision(Decision::Deny);
    world.change(Preview, "policy.reasons", ["rule 7"]);
    let Ok(Outcome::Blocked(blocked)) = world.governor.run(action()).await else {
        panic!("it was not blocked");
    };
    assert_eq!(blocked.reasons(), ["rule 7"]);
    assert_eq!(blocked.to_string(), "policy denies the action (rule 7)");
    world.assert_never(Reserve);
}

#[tokio::test]
async fn only_a_consistent_preview_is_allowed() {
    use Blocker::{
        ApprovalRequired, ContradictoryPreview, ForegroundRequired, PolicyDenied, Unknown,
    };
    let asks = Some("approval_required");
    let table = [
        (true, None, "allow", None, None),
        (true, None, "allow", Some("grant"), None),
        (true, None, "confirm", Some("grant"), None),
        (false, asks, "confirm", None, Some(ApprovalRequired)),
        (false, asks, "allow", None, Some(ApprovalRequired)),
        (false, asks, "deny", None, Some(PolicyDenied)),
        (false, None, "deny", None, Some(PolicyDenied)),
        (
            false,
            Some("foreground_required"),
            "allow",
            None,
            Some(ForegroundRequired),
        ),
        (false, Some("a_new_blocker"), "allow", None, Some(Unknown)),
        (true, None, "deny", None, Some(ContradictoryPreview)),
        (
            true,
            None,
            "deny",
            Some("grant"),
            Some(ContradictoryPreview),
        ),
        (true, None, "confirm", None, Some(ContradictoryPreview)),
        (true, None, "confirm", Some(""), Some(ContradictoryPreview)),
        (
            true,
            None,
            "probably",
            Some("grant"),
            Some(ContradictoryPreview),
        ),
        (false, asks, "probably", None, Some(ContradictoryPreview)),
        (
            true,
            asks,
            "confirm",
            Some("grant"),
            Some(ContradictoryPreview),
        ),
        (
            true,
            Some("policy_denied"),
            "allow",
            None,
            Some(ContradictoryPreview),
        ),
        (false, None, "allow", None, Some(ContradictoryPreview)),
    ];
    for row @ (executable, blocker, decision, grant, expected) in table {
        let world = World::new().await;
        world.change(Preview, "executable", executable);
        world.change(Preview, "blocker", blocker);
        world.change(Preview, "policy.decision", decision);
        world.change(Preview, "policy.grantId", grant);
        let found = match world.route(action()).await.unwrap() {
            Route::Allowed(approved) => approved.run().await.map(|_| None).unwrap(),
            Route::NeedsApproval(_) => Some(ApprovalRequired),
            Route::Blocked(blocked) => {
                assert_ne!(blocked.blocker(), ApprovalRequired);
                Some(blocked.blocker())
            }
        };
        assert_eq!(found, expected, "{row:?}");
    }
}

#[tokio::test]
async fn an_observation_takes_no_reservation_and_no_lease() {
    let world = World::of(identity().scope(Scope::Plan)).await;
    world.runtime.set_class(ActionClass::Observe);
    let _ = world.run(in_mode(ExecutionMode::Shadow)).await.unwrap();
    assert_eq!(world.runtime.calls(), [Admit, Preview, Execute, Verify]);
}

#[tokio::test]
async fn an_action_with_no_target_takes_a_lease_and_no_reservation() {
    let world = World::new().await;
    let approved = allowed(world.route(untargeted_action()).await.unwrap());
    let reserved = approved.reserve().await.unwrap();
    assert_eq!(reserved.reservation(), None);

    let _ = reserved
        .acquire_lease()
        .await
        .unwrap()
        .execute_action()
        .await
        .unwrap();
    assert_eq!(world.runtime.calls()[..4], [Admit, Preview, Lease, Execute]);
}

#[tokio::test]
async fn a_shadow_mutation_ends_at_its_preview_whatever_the_runtime_says() {
    let world = World::of(identity().scope(Scope::Plan)).await;
    world.change(Preview, "executable", true);
    world.change(Preview, "blocker", ());
    let route = world.route(in_mode(ExecutionMode::Shadow)).await.unwrap();
    assert_matches!(route, Route::Blocked(it) if it.blocker() == Blocker::ShadowMutation);
}

#[tokio::test]
async fn each_mode_needs_its_own_scope_before_the_runtime_hears_of_it() {
    let needs = [
        (ExecutionMode::Shadow, "computer:plan"),
        (ExecutionMode::Background, "computer:execute:background"),
        (ExecutionMode::Foreground, "computer:execute:foreground"),
    ];
    for (mode, name) in needs {
        let needed: Scope = name.parse().unwrap();
        let mut others = Identity::new("ada", "session-1");
        others.scopes = Scope::ALL.into_iter().filter(|s| *s != needed).collect();
        let world = World::of(others).await;
        let lacks = |error| matches!(error, MissingScope { scope } if scope == needed);
        assert!(lacks(world.governor.run(in_mode(mode)).await.unwrap_err()));
        assert!(lacks(world.route(in_mode(mode)).await.unwrap_err()));
        assert_eq!(world.runtime.calls(), [Admit]);

        let world = World::of(Identity::new("ada", "session-1").scope(needed)).await;
        assert_matches!(world.route(in_mode(mode)).await, Ok(_));
    }
}

#[tokio::test]
async fn a_governor_opens_only_for_a_named_and_admitted_identity() {
    let runtime = ScriptedRuntime::new();
    let open = |identity| Governor::open(runtime.clone(), identity);
    assert_invalid(open(Identity::new("", "session")).await, "principal_id");
    assert_invalid(open(Identity::new("ada", "")).await, "session_id");
    assert_matches!(
        open(identity().agent("a".repeat(257))).await,
        Err(LimitExceeded { max: 256, .. })
    );

    runtime.inject(Admit, Fault::Panic);
    assert_matches!(open(identity()).await, Err(Panicked { call: "admit" }));
}

/// Has the required methods and no others.
struct Minimal(ScriptedRuntime);

impl ComputerUseRuntime for Minimal {
    forward_the_required_methods!();

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        self.0.execute_action(permit).await
    }
}

#[tokio::test]
async fn a_runtime_with_the_default_methods_verifies_and_confirms_no_approval() {
    let runtime = ScriptedRuntime::new();
    let governor = Governor::open(Minimal(runtime.clone()), identity())
        .await
        .unwrap();
    assert_matches!(governor.run(action()).await, Ok(Outcome::Finished(it)) if it.is_verified());
    assert_matches!(
        governor.halt(Halt::Pause, || {}).await,
        Err(Unsupported { .. })
    );

    runtime.set_decision(Decision::Confirm);
    let pending = waiting(governor.preview(action()).await.unwrap().route());
    assert_matches!(
        governor.resume(pending.checkpoint()).await,
        Err(Unsupported { .. })
    );
    let approval = runtime.approve(&pending);
    assert_matches!(pending.approve(approval).await, Err(_));
}
