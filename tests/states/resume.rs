//! A checkpoint carries no authority, and resuming checks all of it again.

use deskgate::ComputerUseError::{MissingScope, Runtime};
use deskgate::contracts::{Blocker, Decision, from_value};
use deskgate::runtime::Standing;
use deskgate::testkit::Fault;
use deskgate::testkit::Step::{self, Confirm, Refresh, Reserve};
use deskgate::{Checkpoint, Identity, Item, Outcome, Pending, Result, Resumed, Scope};
use serde_json::{Map, Value, json};

use crate::support::*;

async fn approved_meanwhile() -> (World, Pending) {
    let world = World::new().await;
    let pending = world.pending(action()).await;
    world.runtime.approve(&pending);
    (world, pending)
}

async fn resume(world: &World, checkpoint: Value) -> Result<Resumed> {
    world.governor.resume(from_value(checkpoint)?).await
}

fn input(name: &str, value: &Value) -> Map<String, Value> {
    Map::from_iter([(name.to_owned(), value.clone())])
}

#[tokio::test]
async fn a_checkpoint_resumes_from_text_under_another_governor() {
    let (world, pending) = approved_meanwhile().await;
    let text = format!("\u{feff}{}\r\n", pending.checkpoint().to_json());
    let checkpoint = Checkpoint::from_json(&text).unwrap();
    assert_eq!(checkpoint, pending.checkpoint());
    assert_eq!(
        (checkpoint.id(), checkpoint.action()),
        (pending.id(), pending.action())
    );

    let governor = world.another_governor(identity()).await;
    let resumed = governor.resume(checkpoint).await.unwrap();
    world.assert_never(Reserve);
    assert_matches!(resumed.run().await, Ok(Outcome::Finished(it)) if it.is_verified());
    assert_eq!(world.runtime.performed(), [pending.action().clone()]);
}

#[tokio::test]
async fn resuming_a_finished_action_gives_its_outcome_and_no_new_call() {
    let (world, pending) = approved_meanwhile().await;
    for is_replay in [false, true] {
        let outcome = world
            .governor
            .resume(pending.checkpoint())
            .await
            .unwrap()
            .run()
            .await;
        assert_matches!(
            outcome,
            Ok(Outcome::Finished(it)) if it.is_verified() && it.is_replay() == is_replay
        );
        world.clock.advance(10 * LIFETIME);
    }
    assert_eq!((world.effects(), world.count(Reserve)), (1, 1));
}

#[tokio::test]
async fn an_undecided_action_goes_on_waiting() {
    let world = World::new().await;
    let pending = world.pending(action()).await;
    let outcome = world
        .governor
        .resume(pending.checkpoint())
        .await
        .unwrap()
        .run()
        .await;
    assert_matches!(outcome, Ok(Outcome::NeedsApproval(it)) if *it == pending.checkpoint());

    world.runtime.inject(Step::Standing, broken());
    let refused = pending.wait(SECOND).await.unwrap_err();
    assert_matches!(refused.error, Runtime(_));
    assert_matches!(refused.state.wait(SECOND).await, Ok(Resumed::Waiting(_)));
}

#[tokio::test]
async fn rejected_expired_and_unasked_stay_distinct() {
    use Blocker::{ApprovalExpired, ApprovalRejected, ApproverUnavailable};
    let world = World::new().await;
    for blocker in [ApprovalRejected, ApprovalExpired, ApproverUnavailable] {
        let (pending, reason) = (world.pending(action()).await, Some("not today".to_owned()));
        world
            .runtime
            .set_standing(pending.action().id(), Standing::Closed { blocker, reason });
        assert_matches!(
            pending.wait(SECOND).await.unwrap().run().await,
            Ok(Outcome::Blocked(it)) if it.blocker() == blocker && it.reasons() == ["not today"]
        );
    }
    world.assert_refused();
}

#[tokio::test]
async fn an_edit_is_a_new_action_with_its_own_decision() {
    let (world, pending) = approved_meanwhile().await;
    let edit = action()
        .to_builder()
        .argument("text", "bye")
        .build()
        .unwrap();
    world
        .runtime
        .set_standing(pending.action().id(), Standing::Edited(edit.clone()));

    let resume = || world.governor.resume(pending.checkpoint());
    assert_matches!(resume().await, Ok(Resumed::Waiting(it)) if *it.action() == edit);
    world.runtime.set_decision(Decision::Deny);
    assert_matches!(resume().await, Ok(Resumed::Blocked(_)));
    world.runtime.set_decision(Decision::Allow);
    assert_matches!(resume().await, Ok(Resumed::Approved(it)) if *it.action() == edit);
}

#[tokio::test]
async fn an_approval_given_after_the_envelope_expired_is_carried_to_a_fresh_one() {
    let (world, pending) = approved_meanwhile().await;
    world.clock.advance(10 * LIFETIME);
    let outcome = pending.wait(SECOND).await.unwrap().run().await;
    assert_matches!(outcome, Ok(Outcome::Finished(_)));
    assert_eq!((world.count(Refresh), world.count(Confirm)), (1, 1));
}

#[tokio::test]
async fn it_is_not_carried_past_a_new_digest_a_new_decision_or_its_own_expiry() {
    let (world, pending) = approved_meanwhile().await;
    world.clock.advance(10 * LIFETIME);
    let resume = || world.governor.resume(pending.checkpoint());

    world.change(Refresh, "policy.policyDigest", "other");
    assert_matches!(resume().await, Ok(Resumed::Waiting(_)));
    world
        .runtime
        .inject(Confirm, Fault::Error(Blocker::ApprovalExpired.into()));
    assert!(!matches!(resume().await, Ok(Resumed::Approved(_))));
    world.runtime.set_decision(Decision::Deny);
    assert_matches!(resume().await, Ok(Resumed::Blocked(_)));
}

#[tokio::test]
async fn a_standing_that_belongs_to_another_action_is_refused() {
    let (world, other) = approved_meanwhile().await;
    let approval = world.runtime.approve(&other);
    let report = other
        .approve(approval.clone())
        .await
        .unwrap()
        .run()
        .await
        .unwrap();
    let table = [
        (Standing::Approved(approval), Item::Approval),
        (
            Standing::Finished(Box::new(report.receipt().clone())),
            Item::Receipt,
        ),
    ];
    for (standing, item) in table {
        let pending = world.pending(action()).await;
        world.runtime.set_standing(pending.action().id(), standing);
        assert_mismatch(
            &pending.wait(SECOND).await.unwrap_err().error,
            item,
            "action_id",
        );
    }
}

#[tokio::test]
async fn identity_and_scopes_come_from_the_host_and_not_from_the_checkpoint() {
    let (world, pending) = approved_meanwhile().await;
    let resume_as = async |identity| {
        let governor = world.another_governor(identity).await;
        governor.resume(pending.checkpoint()).await.unwrap_err()
    };
    let table = [
        ("eve", "session-1", "principal_id"),
        ("ada", "session-2", "session_id"),
    ];
    for (principal, session, name) in table {
        let error = resume_as(Identity::new(principal, session).scope(Scope::Background)).await;
        assert_mismatch(&error, Item::Preview, name);
    }
    assert_matches!(
        resume_as(Identity::new("ada", "session-1")).await,
        MissingScope { .. }
    );
    world.assert_never(Step::Standing);
}

#[tokio::test]
async fn input_adds_host_data_and_cannot_replace_the_preview() {
    let (world, pending) = approved_meanwhile().await;
    let mut checkpoint = pending.checkpoint();
    let ticket = input("ticket", &json!(12));
    checkpoint.add_input(ticket.clone()).unwrap();
    assert_eq!(
        Checkpoint::from_json(&checkpoint.to_json()).unwrap().data(),
        &ticket
    );
    assert_matches!(
        world.governor.resume(checkpoint.clone()).await,
        Ok(Resumed::Approved(_))
    );

    let preview = &json!(checkpoint)["previews"][0];
    for replacement in [
        input("preview", preview),
        input("previews", &json!([preview])),
    ] {
        let mut tampered = checkpoint.clone();
        tampered.add_input(replacement).unwrap();
        let error = resume(&world, json!(tampered)).await.unwrap_err();
        assert_mismatch(&error, Item::Checkpoint, "previews");
    }

    let before = checkpoint.clone();
    let mut malformed = input("previews", &json!(5));
    malformed.extend(input("preview", preview));
    assert_matches!(checkpoint.add_input(malformed), Err(_));
    assert_eq!(checkpoint, before);
}

#[tokio::test]
async fn a_checkpoint_cannot_be_rewritten_into_another_route_or_tool() {
    let (world, pending) = approved_meanwhile().await;
    let allowed = with(pending.checkpoint(), "previews.0.policy.decision", "allow");
    let allowed = with(
        with(allowed, "previews.0.executable", true),
        "previews.0.blocker",
        (),
    );
    assert_mismatch(
        &resume(&world, allowed).await.unwrap_err(),
        Item::Checkpoint,
        "blocker",
    );

    let retooled = with(pending.checkpoint(), "action.tool", "delete");
    assert_mismatch(
        &resume(&world, retooled).await.unwrap_err(),
        Item::Preview,
        "tool",
    );
    world.assert_never(Step::Standing);
}

#[tokio::test]
async fn a_malformed_checkpoint_is_refused_by_field() {
    let (world, pending) = approved_meanwhile().await;
    let table = [
        ("version", json!(2), "version"),
        ("previews", json!([]), "previews"),
        (
            "previews.0.envelope.expiresAt",
            json!("soon"),
            "previews[0].envelope.expiresAt",
        ),
        ("action.mode", json!("turbo"), "action.mode"),
        ("scopes", json!(["computer:execute:foreground"]), "scopes"),
    ];
    for (path, value, field) in table {
        assert_invalid(
            resume(&world, with(pending.checkpoint(), path, value)).await,
            field,
        );
    }
}

#[tokio::test]
async fn a_request_from_before_a_change_of_policy_is_decided_again() {
    let (world, pending) = approved_meanwhile().await;
    world
        .runtime
        .set_standing(pending.action().id(), Standing::Outdated);
    world.runtime.set_decision(Decision::Deny);
    assert_matches!(pending.wait(SECOND).await, Ok(Resumed::Blocked(_)));
}
