//! A pause or a stop revokes first and interrupts second, whatever the runtime does.

use std::cell::Cell;

use deskgate::ComputerUseError::{Inactive, Panicked, Runtime, TimedOut};
use deskgate::contracts::Decision;
use deskgate::runtime::Standing;
use deskgate::testkit::{Event, Fault, Step};
use deskgate::{Effect, Halt};

use crate::support::*;

#[tokio::test]
async fn every_kind_of_halt_revokes_and_then_interrupts() {
    for halt in [Halt::Pause, Halt::Stop, Halt::EmergencyStop] {
        let world = World::new().await;
        world.runtime.set_yielding(true);
        let mut seen = None;
        let interrupt = || seen = world.runtime.events().pop();
        world.governor.halt(halt, interrupt).await.unwrap();
        assert_eq!(seen, Some(Event::Ended(Step::Halt)));
    }
}

#[tokio::test]
async fn the_agent_is_interrupted_even_if_revoking_fails_panics_or_hangs() {
    let (world, interrupts) = (World::impatient().await, Cell::new(0));
    let halt_despite = |fault| {
        world.runtime.inject(Step::Halt, fault);
        world
            .governor
            .halt(Halt::Stop, || interrupts.set(interrupts.get() + 1))
    };
    assert_matches!(halt_despite(broken()).await, Err(Runtime(_)));
    assert_matches!(
        halt_despite(Fault::Panic).await,
        Err(Panicked { call: "halt" })
    );
    assert_matches!(
        halt_despite(Fault::Hang).await,
        Err(TimedOut { call: "halt" })
    );
    assert_eq!(interrupts.get(), 3);
}

#[tokio::test]
async fn a_halt_that_is_dropped_midway_interrupts_and_goes_on_revoking() {
    let (world, mut is_interrupted) = (World::new().await, false);
    let gate = world.delay(Step::Halt, Fault::LateStart);
    drop_at(
        &gate,
        world.governor.halt(Halt::Stop, || is_interrupted = true),
    )
    .await;
    assert!(is_interrupted);

    let has_ended = || world.runtime.events().contains(&Event::Ended(Step::Halt));
    assert!(!has_ended());
    gate.open();
    assert!(eventually(has_ended).await);
}

#[tokio::test]
async fn a_halt_stops_a_leased_action_even_if_the_runtime_never_hears_of_it() {
    let world = World::new().await;
    let (approved, leased) = (world.approved().await, world.leased().await);
    world.runtime.inject(Step::Halt, broken());
    let _ = world.governor.clone().halt(Halt::Stop, || {}).await;

    assert_matches!(approved.reserve().await, Err(_));
    let error = leased.execute_action().await.unwrap_err();
    assert_eq!(error.effect(), Effect::NotPerformed);
    world.assert_refused();
}

#[tokio::test]
async fn a_halt_stops_a_run_that_is_observing_previewing_or_about_to_dispatch() {
    for step in [Step::ObserveVisual, Step::Preview, Step::Execute] {
        let world = World::new().await;
        let gate = world.delay(step, Fault::LateStart);
        let halt = async { world.governor.halt(Halt::Pause, || {}).await.unwrap() };
        assert_matches!(
            meanwhile(&gate, world.governor.run(action()), halt).await,
            Err(Inactive { .. })
        );
        assert_eq!(world.effects(), 0);
    }
}

#[tokio::test]
async fn an_answer_that_arrives_after_a_halt_does_not_revive_the_action() {
    for answer in [
        None,
        Some(Standing::Outdated),
        Some(Standing::Edited(action())),
    ] {
        let world = World::new().await;
        let pending = world.pending(action()).await;
        world.runtime.inject(Step::Halt, broken());
        let _ = world.governor.halt(Halt::Stop, || {}).await;

        world.runtime.set_decision(Decision::Allow);
        let standing = answer.unwrap_or(Standing::Approved(world.runtime.approve(&pending)));
        world.runtime.set_standing(pending.action().id(), standing);
        assert_matches!(
            pending.wait(SECOND).await.unwrap_err().error,
            Inactive { .. }
        );
    }
}

#[tokio::test]
async fn after_a_halt_that_the_runtime_has_lifted_new_actions_run() {
    let world = World::new().await;
    for _ in 0..2 {
        world.governor.halt(Halt::Pause, || {}).await.unwrap();
        assert!(world.run(action()).await.unwrap().is_verified());
    }
}
