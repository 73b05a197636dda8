//! What a dropped state or future held is released in the background.

use std::panic::resume_unwind;
use std::thread;

use deskgate::ComputerUseError::CleanupFailed;
use deskgate::contracts::ActionClass;
use deskgate::testkit::Step::{Execute, Lease, ReleaseLease, ReleaseTarget, Reserve};
use deskgate::testkit::{Event, Fault};
use deskgate::{Item, Leased};
use tokio::runtime::{Builder, Runtime};

use crate::support::*;

const BOTH: [Item; 2] = [Item::Reservation, Item::Lease];

#[tokio::test]
async fn dropping_any_state_releases_what_it_held() {
    let world = World::new().await;
    let executed = world.leased().await.execute_action().await.unwrap();
    let approved = allowed(world.route(untargeted_action()).await.unwrap());
    let lease_alone = approved
        .reserve()
        .await
        .unwrap()
        .acquire_lease()
        .await
        .unwrap();
    let states = (
        executed,
        lease_alone,
        world.leased().await,
        world.reserved().await,
    );
    assert_eq!(world.runtime.held().len(), 6);

    drop(states);
    world.governor.shutdown().await.unwrap();
    world.assert_holds(&[]);
}

#[tokio::test]
async fn a_panic_in_the_callers_task_releases() {
    let world = World::new().await;
    let leased = world.leased().await;
    let task = tokio::spawn(async move {
        let _held = leased;
        resume_unwind(Box::new(()))
    });
    assert!(task.await.unwrap_err().is_panic());
    world.governor.shutdown().await.unwrap();
    world.assert_refused();
}

#[tokio::test]
async fn a_future_dropped_at_any_poll_leaves_nothing_held_and_frees_no_lease_early() {
    for polls in 0.. {
        let world = World::new().await;
        world.runtime.set_yielding(true);
        let finished = drop_after(polls, world.governor.run(action())).await;
        let effects_at_the_drop = world.effects();
        world.governor.shutdown().await.unwrap();

        world.assert_holds(&[]);
        assert_eq!(
            world.effects(),
            effects_at_the_drop,
            "it started after drop {polls}"
        );
        let events = world.runtime.events();
        let at = |event| events.iter().position(|it| *it == event);
        assert!(
            at(Event::Ended(Execute)) <= at(Event::Started(ReleaseLease)),
            "{events:?}"
        );
        if finished.is_some() {
            assert_eq!(polls, 17, "two yields in each of eight rounds of calls");
            break;
        }
    }
}

#[tokio::test]
async fn a_grant_that_comes_after_the_caller_has_gone_is_released() {
    for (step, release) in [(Reserve, ReleaseTarget), (Lease, ReleaseLease)] {
        for lateness in [Fault::LateStart, Fault::LateReply] {
            let world = World::new().await;
            let gate = world.delay(step, lateness);
            drop_at(&gate, world.run(action())).await;
            gate.open();
            world.governor.shutdown().await.unwrap();
            assert_eq!(world.count(release), 1);
            world.assert_refused();
        }
    }
}

#[tokio::test]
async fn a_caller_that_left_the_queue_for_the_lease_does_not_keep_its_reservation() {
    let world = World::new().await;
    let gate = world.delay(Lease, Fault::LateStart);
    drop_at(&gate, world.run(action())).await;
    assert!(eventually(|| world.runtime.held().is_empty()).await);
}

#[tokio::test]
async fn a_running_action_keeps_its_lease_and_shutdown_waits_for_it() {
    let world = World::new().await;
    let gate = world.delay(Execute, Fault::LateReply);
    drop_at(&gate, world.run(action())).await;
    linger().await;
    world.assert_holds(&BOTH);

    let (shutdown, ()) = tokio::join!(world.governor.shutdown(), async { gate.open() });
    shutdown.unwrap();
    world.assert_holds(&[]);
}

#[tokio::test]
async fn an_action_that_was_not_yet_dispatched_does_not_start_after_the_drop() {
    let world = World::new().await;
    let gate = world.delay(Execute, Fault::LateStart);
    drop_at(&gate, world.run(action())).await;
    gate.open();
    world.governor.shutdown().await.unwrap();
    assert_eq!(world.effects(), 0);
    world.assert_holds(&[]);
}

#[tokio::test]
async fn a_governor_waits_for_its_own_releases_before_it_reserves_but_not_before_it_looks() {
    let world = World::new().await;
    let (reserved, next) = (world.reserved().await, world.approved().await);
    let gate = world.delay(ReleaseTarget, Fault::LateStart);
    drop(reserved);

    world.runtime.set_class(ActionClass::Observe);
    let _ = world.run(action()).await.unwrap();
    let still_waits = async {
        linger().await;
        assert_eq!(world.count(Reserve), 1);
    };
    assert_matches!(meanwhile(&gate, next.reserve(), still_waits).await, Ok(_));
}

#[tokio::test]
async fn a_clean_up_that_never_ends_does_not_hold_up_the_next_action_for_good() {
    let world = World::new().await;
    let gate = world.delay(Execute, Fault::LateReply);
    drop_at(&gate, world.run(action())).await;
    let next = tokio::time::timeout(60 * SECOND, world.approved().await.reserve());
    assert_matches!(next.await, Ok(Ok(_)));
}

#[tokio::test]
async fn shutdown_waits_for_every_earlier_release_and_wakes_every_waiter() {
    let world = World::new().await;
    let (slow, quick) = (world.reserved().await, world.reserved().await);
    let gate = world.delay(ReleaseTarget, Fault::LateStart);
    drop(slow);
    gate.reached().await;
    drop(quick);

    let waiters = [(); 2].map(|()| {
        let governor = world.governor.clone();
        tokio::spawn(async move { governor.shutdown().await })
    });
    linger().await;
    assert!(!waiters.iter().any(|waiter| waiter.is_finished()));
    gate.open();
    for waiter in waiters {
        waiter.await.unwrap().unwrap();
    }
    world.assert_holds(&[]);
}

#[tokio::test]
async fn a_release_that_fails_after_a_drop_reaches_the_hook_and_shutdown_once() {
    let world = World::new().await;
    world.runtime.inject(ReleaseLease, broken());
    world.runtime.inject(ReleaseTarget, Fault::Panic);
    drop(world.leased().await);

    let told = ["the runtime failed: broken", "`release_target` panicked"];
    let error = world.governor.shutdown().await.unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("cleaning up failed: {}", told.join("; "))
    );
    assert_eq!(world.hooked(), told);
    world.governor.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_hook_that_panics_does_not_hide_the_failure_from_shutdown() {
    let panicking = |_: &_| resume_unwind(Box::new(()));
    let world = World::build(identity(), |it| it.on_cleanup_failure(panicking)).await;
    world.runtime.inject(ReleaseTarget, broken());
    drop(world.reserved().await);
    assert_matches!(world.governor.shutdown().await, Err(CleanupFailed { .. }));
}

#[tokio::test]
async fn shutdown_keeps_a_bounded_number_of_failures_and_the_hook_sees_all() {
    let world = World::new().await;
    for _ in 0..70 {
        let reserved = world.reserved().await;
        world.runtime.inject(ReleaseTarget, broken());
        drop(reserved);
    }
    let result = world.governor.shutdown().await;
    assert_matches!(result, Err(CleanupFailed { failures }) if failures.len() == 64);
    assert_eq!(world.hooked().len(), 70);
}

async fn leased_world() -> (World, Leased) {
    let world = World::new().await;
    world.runtime.set_yielding(true);
    let leased = world.leased().await;
    (world, leased)
}

#[track_caller]
fn assert_released_without_tokio(world: &World) {
    pollster::block_on(world.governor.shutdown()).unwrap();
    world.assert_refused();
}

/// It has no timers and no I/O, which deskgate must not need.
fn bare_tokio() -> Runtime {
    Builder::new_current_thread().build().unwrap()
}

#[test]
fn a_drop_releases_when_there_never_was_a_tokio_runtime() {
    let (world, leased) = pollster::block_on(leased_world());
    drop(leased);
    assert_released_without_tokio(&world);
}

#[test]
fn a_drop_releases_after_the_tokio_runtime_has_shut_down() {
    let (world, leased) = bare_tokio().block_on(leased_world());
    drop(leased);
    assert_released_without_tokio(&world);
}

#[test]
fn a_release_that_is_under_way_when_tokio_shuts_down_is_finished() {
    let tokio = bare_tokio();
    let (world, leased) = tokio.block_on(leased_world());
    let gate = world.delay(ReleaseLease, Fault::LateStart);
    drop(leased);
    tokio.block_on(gate.reached());
    drop(tokio);
    gate.open();
    assert_released_without_tokio(&world);
}

#[test]
fn a_state_in_a_task_that_tokio_drops_as_it_shuts_down_is_released() {
    let tokio = bare_tokio();
    let (world, leased) = tokio.block_on(leased_world());
    tokio.spawn(async move {
        let _held = leased;
        std::future::pending::<()>().await;
    });
    drop(tokio);
    assert_released_without_tokio(&world);
}

#[tokio::test]
async fn a_drop_on_another_thread_releases_even_when_the_governor_has_gone() {
    let (
        World {
            governor, runtime, ..
        },
        leased,
    ) = leased_world().await;
    drop(governor);
    thread::spawn(|| drop(leased)).join().unwrap();
    assert!(eventually(|| runtime.held().is_empty()).await);
}
