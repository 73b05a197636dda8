//! A call that outlasts its limit is an error, and is still listened to.

use deskgate::ComputerUseError::{CleanupFailed, OutcomeUnknown, ReleaseFailed, TimedOut};
use deskgate::contracts::ActionClass;
use deskgate::testkit::Fault;
use deskgate::testkit::Step::{
    Execute, Lease, Preview, ReleaseLease, ReleaseTarget, Reserve, Standing,
};
use deskgate::{Effect, Item, Resumed};

use crate::support::*;

#[tokio::test]
async fn a_hang_before_dispatch_can_be_retried() {
    let table = [
        (Preview, "preview_action"),
        (Reserve, "reserve_target"),
        (Lease, "acquire_lease"),
    ];
    for (step, name) in table {
        let world = World::impatient().await;
        world.runtime.inject(step, Fault::Hang);
        let error = world.error().await;
        assert_matches!(error, TimedOut { call } if *call == name && error.is_retryable());
        world.assert_refused();
        assert!(world.run(action()).await.unwrap().is_verified());
    }
}

#[tokio::test]
async fn a_grant_that_comes_after_its_time_limit_is_released() {
    for step in [Reserve, Lease] {
        let world = World::impatient().await;
        let gate = world.delay(step, Fault::LateReply);
        world.error().await;
        assert_matches!(world.governor.shutdown().await, Err(CleanupFailed { .. }));
        gate.open();
        assert!(eventually(|| world.runtime.held().is_empty()).await);
    }
}

#[tokio::test]
async fn a_failure_to_release_such_a_grant_reaches_the_hook() {
    let world = World::impatient().await;
    let gate = world.delay(Reserve, Fault::LateReply);
    world.runtime.inject(ReleaseTarget, broken());
    world.error().await;
    gate.open();
    assert!(eventually(|| world.hooked() == ["the runtime failed: broken"]).await);
}

#[tokio::test]
async fn an_execution_past_its_limit_is_unknown_and_keeps_its_lease_until_it_ends() {
    let world = World::impatient().await;
    let gate = world.delay(Execute, Fault::LateReply);
    let error = world.error().await;
    assert_matches!(error, OutcomeUnknown { cause } if matches!(**cause, TimedOut { .. }));
    assert_eq!(
        (error.effect(), error.is_retryable()),
        (Effect::Unknown, false)
    );

    for _ in 0..2 {
        assert_matches!(
            world.governor.shutdown().await,
            Err(CleanupFailed { failures }) if matches!(failures[..], [OutcomeUnknown { .. }])
        );
        world.assert_holds(&[Item::Reservation, Item::Lease]);
    }
    gate.open();
    let is_clean = || pollster::block_on(world.governor.shutdown()).is_ok();
    assert!(eventually(is_clean).await);
    world.assert_holds(&[]);
}

#[tokio::test]
async fn an_observation_past_its_limit_is_listened_to_as_well() {
    let world = World::impatient().await;
    world.runtime.set_class(ActionClass::Observe);
    world.runtime.inject(Execute, Fault::Hang);
    world.error().await;
    assert_matches!(world.governor.shutdown().await, Err(CleanupFailed { .. }));
}

#[tokio::test]
async fn an_action_that_was_not_dispatched_in_time_never_starts() {
    let world = World::impatient().await;
    let gate = world.delay(Execute, Fault::LateStart);
    world.error().await;
    gate.open();
    assert!(eventually(|| world.runtime.held().is_empty()).await);
    assert_eq!(world.effects(), 0);
}

#[tokio::test]
async fn a_release_past_its_limit_is_reported_and_still_runs_to_its_end() {
    let world = World::impatient().await;
    let gate = world.delay(ReleaseLease, Fault::LateStart);
    assert_matches!(
        world.error().await,
        ReleaseFailed { failures, .. } if matches!(failures[..], [TimedOut { .. }])
    );
    world.assert_holds(&[Item::Lease]);
    gate.open();
    assert!(eventually(|| world.runtime.held().is_empty()).await);
}

#[tokio::test]
async fn the_time_spent_waiting_for_a_person_does_not_count_against_the_limit() {
    let world = World::impatient().await;
    let pending = world.pending(action()).await;
    let gate = world.delay(Standing, Fault::LateReply);
    let resumed = meanwhile(&gate, pending.wait(std::time::Duration::MAX), linger()).await;
    assert_matches!(resumed, Ok(Resumed::Waiting(_)));
}
