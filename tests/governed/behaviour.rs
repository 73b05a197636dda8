//! One suite, on `LocalRuntime` and on `ComputerUseMcpRuntime` through a `deskgate serve` process.

use std::fs;

use deskgate::contracts::{Blocker, ExecutionMode, from_value};
use deskgate::testkit::{Fixture, check_runtime};
use deskgate::{Action, Checkpoint, ComputerUseError, Effect, Halt, Outcome, Resumed, Route};
use serde_json::json;

use crate::support::{PATIENCE, approved, assert_matches, finished, leased, pending};
use crate::world::{Directly, Reach, ThroughServe, World};

macro_rules! both_ways {
    ($($test:ident,)*) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn directly() {
                $test::<Directly>(World::new().await).await;
            }

            #[tokio::test]
            async fn through_serve() {
                $test::<ThroughServe>(World::new().await).await;
            }
        }
    )*};
}

both_ways! {
    keeps_the_contract_of_a_runtime,
    a_write_is_verified_and_its_repeat_is_a_replay,
    an_observation_holds_nothing_and_runs_beside_a_lease,
    what_is_denied_or_in_shadow_ends_at_its_preview,
    a_checkpoint_resumes_in_new_processes_at_most_once,
    a_waiting_action_hears_of_the_command_that_approves_it,
    a_rejection_and_an_edit_reach_the_agent,
    a_changed_or_voided_checkpoint_is_refused,
    a_file_that_changed_after_approval_is_not_overwritten,
    a_tools_error_is_a_receipt_with_its_words,
    a_stop_reaches_an_action_that_is_already_leased,
    a_dropped_state_frees_its_target_for_another_process,
    bad_arguments_are_named_and_the_next_call_works,
}

async fn keeps_the_contract_of_a_runtime<R: Reach>(world: World) {
    let found = check_runtime(R::runtime(&world, &world.identity()).await, &world).await;
    found.assert_passed();
    assert!(found.skipped.is_empty(), "{found}");
}

async fn a_write_is_verified_and_its_repeat_is_a_replay<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let action = world.write("a.txt", "free Zoë");

    let first = finished(governor.run(action.clone()).await);
    assert!(first.is_verified() && !first.is_replay(), "{first:?}");
    assert!(first.output().unwrap()["content"][0]["text"].is_string());
    assert_eq!(first.observations().capabilities.len(), 1);
    assert_eq!(fs::read_to_string(world.file("a.txt")).unwrap(), "free Zoë");

    let again = finished(governor.run(action.clone()).await);
    assert!(again.is_verified() && again.is_replay() && again.output().is_none());
    let other = world.write("b.txt", "free").to_builder();
    let other = other.id(action.id().clone()).build().unwrap();
    assert_matches!(
        governor.run(other).await,
        Err(ComputerUseError::ActionIdReused)
    );
    assert_eq!(world.effects(), 1);
}

async fn an_observation_holds_nothing_and_runs_beside_a_lease<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    fs::write(world.file("a.txt"), "to be read").unwrap();
    let writer = leased(&governor, world.write("b.txt", "free")).await;

    for mode in [ExecutionMode::Shadow, ExecutionMode::Background] {
        let read = Action::builder("read_text_file").argument("path", world.file("a.txt").to_str());
        let reader = leased(&governor, read.mode(mode).build().unwrap()).await;
        assert!(reader.lease().is_none() && reader.reservation().is_none());
        let executed = reader.execute_action().await.unwrap();
        let output = executed.verify().await.unwrap().into_output().unwrap();
        assert_eq!(output["content"][0]["text"], "to be read");
    }
    writer.release().await.unwrap();
}

async fn what_is_denied_or_in_shadow_ends_at_its_preview<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let shadow = world.write("a.txt", "free").to_builder();
    for (action, blocker) in [
        (world.write("a.txt", "never"), Blocker::PolicyDenied),
        (
            shadow.mode(ExecutionMode::Shadow).build().unwrap(),
            Blocker::ShadowMutation,
        ),
    ] {
        match governor.preview(action).await.unwrap().route() {
            Route::Blocked(blocked) => assert_eq!(blocked.blocker(), blocker),
            other => panic!("not blocked: {other:?}"),
        }
    }
    assert_eq!(world.effects(), 0);
}

async fn a_checkpoint_resumes_in_new_processes_at_most_once<R: Reach>(world: World) {
    let saved = {
        let governor = world.governor::<R>("s").await;
        let pending = pending(&governor, world.write("a.txt", "ask")).await;
        pending.checkpoint().to_json()
    };
    let checkpoint = || Checkpoint::from_json(&saved).unwrap();
    world.supervisor.approve(&checkpoint().id()).await.unwrap();

    let stranger = world.governor::<R>("another").await;
    let refused = stranger.resume(checkpoint()).await;
    assert_matches!(
        refused,
        Err(ComputerUseError::IdentityMismatch {
            field: "session_id",
            ..
        })
    );

    let resume = async || {
        let governor = world.governor::<R>("s").await;
        finished(governor.resume(checkpoint()).await.unwrap().run().await)
    };
    let (a, b, c) = tokio::join!(resume(), resume(), resume());
    let later = resume().await;
    assert_eq!(
        [&a, &b, &c]
            .iter()
            .filter(|report| !report.is_replay())
            .count(),
        1
    );
    assert!(later.is_replay() && later.is_verified());
    assert_eq!(world.effects(), 1);
}

async fn a_waiting_action_hears_of_the_command_that_approves_it<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let pending = pending(&governor, world.write("a.txt", "ask")).await;
    let mut approve = tokio::process::Command::from(world.deskgate());
    approve.args(["approve", pending.id().as_str()]);

    let (resumed, command) = tokio::join!(pending.wait(PATIENCE), approve.output());
    assert!(command.unwrap().status.success());
    assert!(finished(resumed.unwrap().run().await).is_verified());
}

async fn a_rejection_and_an_edit_reach_the_agent<R: Reach>(world: World) {
    let (governor, supervisor) = (world.governor::<R>("s").await, &world.supervisor);
    let rejected = pending(&governor, world.write("a.txt", "ask")).await;
    supervisor
        .reject(&rejected.id(), "not today")
        .await
        .unwrap();
    let Resumed::Blocked(blocked) = rejected.wait(PATIENCE).await.unwrap() else {
        panic!("not blocked");
    };
    assert_eq!(blocked.blocker(), Blocker::ApprovalRejected);
    assert_eq!(blocked.reasons(), ["not today"]);

    let write = Action::builder("write_file").argument("path", world.file("b.txt").to_str());
    let edited = pending(&governor, write.argument("content", "ask").build().unwrap()).await;
    let mut arguments = edited.action().arguments().clone();
    arguments["content"] = "free now".into();
    supervisor.edit(&edited.id(), arguments).await.unwrap();
    assert!(finished(edited.wait(PATIENCE).await.unwrap().run().await).is_verified());
    assert_eq!(fs::read_to_string(world.file("b.txt")).unwrap(), "free now");
    assert_eq!(world.effects(), 1);
}

async fn a_changed_or_voided_checkpoint_is_refused<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let pending = pending(&governor, world.write("a.txt", "ask")).await;
    let checkpoint = pending.checkpoint();
    world.supervisor.approve(&pending.id()).await.unwrap();

    let mut changed = json!(checkpoint);
    changed["previews"][0]["envelope"]["actionClass"] = "observe".into();
    let refused = governor.resume(from_value(changed).unwrap()).await;
    assert_matches!(
        refused,
        Err(ComputerUseError::IdentityMismatch {
            field: "action_class",
            ..
        })
    );

    let Route::Allowed(approved) = pending.refresh().await.unwrap().route() else {
        panic!("the approval did not carry over");
    };
    assert_matches!(
        governor.resume(checkpoint).await,
        Err(ComputerUseError::IdentityMismatch { .. })
    );
    assert_eq!(world.effects(), 0);
    assert!(approved.run().await.unwrap().is_verified());
}

async fn a_file_that_changed_after_approval_is_not_overwritten<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let pending = pending(&governor, world.write("a.txt", "ask")).await;
    let approval = world.supervisor.approve(&pending.id()).await.unwrap();
    fs::write(world.file("a.txt"), "a person's edit").unwrap();

    let error = pending
        .approve(approval)
        .await
        .unwrap()
        .run()
        .await
        .unwrap_err();
    assert_matches!(error, ComputerUseError::StaleTarget);
    assert_eq!(world.effects(), 0);
}

async fn a_tools_error_is_a_receipt_with_its_words<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let action = world.write("no/such/folder.txt", "free");

    let report = finished(governor.run(action).await);
    assert!(!report.outcome().is_committed() && !report.is_replay());
    assert_eq!(report.effect(), Effect::Unknown);
    assert_eq!(report.output().unwrap()["isError"], true);
    assert!(finished(governor.run(world.write("a.txt", "free")).await).is_verified());
}

async fn a_stop_reaches_an_action_that_is_already_leased<R: Reach>(world: World) {
    let (governor, other) = (
        world.governor::<R>("s").await,
        world.governor::<R>("t").await,
    );
    let leased = leased(&governor, world.write("a.txt", "free")).await;
    other.halt(Halt::EmergencyStop, || {}).await.unwrap();

    let error = leased.execute_action().await.unwrap_err();
    assert_matches!(
        error,
        ComputerUseError::Halted {
            halt: Halt::EmergencyStop
        }
    );
    assert_eq!(world.effects(), 0);
    world.supervisor.lift_emergency_stop().await.unwrap();
    assert_matches!(
        governor.run(world.write("a.txt", "free")).await,
        Ok(Outcome::Finished(_))
    );
}

async fn a_dropped_state_frees_its_target_for_another_process<R: Reach>(world: World) {
    let (first, second) = (
        world.governor::<R>("s").await,
        world.governor::<R>("t").await,
    );
    let next = approved(&second, world.write("b.txt", "free")).await;
    drop(leased(&first, world.write("a.txt", "free")).await);

    let report = tokio::time::timeout(PATIENCE, next.run()).await.unwrap();
    assert!(report.unwrap().is_verified());
    first.shutdown().await.unwrap();
}

async fn bad_arguments_are_named_and_the_next_call_works<R: Reach>(world: World) {
    let governor = world.governor::<R>("s").await;
    let action = Action::builder("write_file").argument("content", "hunter2");

    let error = governor.preview(action.build().unwrap()).await.unwrap_err();
    assert_matches!(&error, ComputerUseError::InvalidInput { .. });
    let text = format!("{error} {error:?}");
    assert!(text.contains("path") && !text.contains("hunter2"), "{text}");
    assert!(finished(governor.run(world.write("a.txt", "free")).await).is_verified());
}
