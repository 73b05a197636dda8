//! What others find after a process has died.

use std::fs;
use std::time::Duration;

use deskgate::local::Resolution;
use deskgate::local::audit::Event;
use deskgate::{ComputerUseError, Effect, Halt, Resumed};

use crate::child::{Order, Said, Step};
use crate::desk::{Promise, Task};
use crate::scene::Scene;

#[track_caller]
fn assert_closed_by(said: Said, task: &Task) {
    let Said::Failed(failure) = said else {
        panic!("the target is open: {said:?}");
    };
    let advice = format!("deskgate resolve {}", task.id());
    assert!(failure.message.contains(&advice), "{}", failure.message);
    assert_eq!(failure.effect, Effect::NotPerformed);
}

#[tokio::test]
async fn what_a_dead_holder_held_goes_to_the_next_in_the_queue() {
    for step in [Step::Reserved, Step::Leased, Step::Classifying] {
        let (scene, task) = (Scene::new(), Task::allowed("held"));
        let holder = scene.holding_at(step, &Order::Run(task.clone()));
        let (supervisor, mut next) = (scene.supervisor().await, scene.child());
        next.tell(&Order::Run(task.rival()));
        while supervisor.status().await.unwrap().queued == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        assert_eq!(scene.effects(&task.rival()), 0);

        drop(holder);

        assert!(next.hear().ending().is_verified);
        assert_eq!(scene.effects(&task), 0);
        scene.assert_sound().await;
    }
}

#[tokio::test]
async fn a_dead_holders_lease_is_free_at_once_and_a_stalled_ones_is_not() {
    let scene = Scene::new();
    let holder = scene.holding_at(Step::Leased, &Order::Run(Task::allowed("held")));
    let supervisor = scene.supervisor().await;
    let held = async || {
        let status = supervisor.status().await.unwrap();
        (status.reservations, status.leases)
    };

    assert_eq!(held().await, (1, 1));
    drop(holder);
    assert_eq!(held().await, (0, 0));
}

#[tokio::test]
async fn a_read_back_settles_a_death_after_the_effect() {
    for task in Task::both() {
        let scene = Scene::new();
        drop(scene.holding_at(Step::Performed, &scene.clear(&task)));
        let status = scene.supervisor().await.status().await.unwrap();
        assert_eq!(status.unknown[0].id, task.id());

        let rival = scene.child().ask(Order::Run(task.rival())).ending();

        assert!(rival.is_verified);
        let entries = scene.assert_sound().await;
        let settled = entries.iter().find(|entry| entry.event == Event::Settled);
        assert_eq!(settled.unwrap().channel.as_deref(), Some("read-back"));
        assert_eq!(scene.effects(&task), 1);
    }
}

#[tokio::test]
async fn without_evidence_the_target_stays_closed_until_a_person_resolves_it() {
    use Resolution::{NotPerformed, Performed};
    let cases = [
        (Promise::Nothing, Step::Performed, Performed),
        (Promise::Nothing, Step::Dispatched, NotPerformed),
        (Promise::Content, Step::Dispatched, NotPerformed),
    ];
    for (promise, step, resolution) in cases {
        let (scene, task) = (Scene::new(), Task::asking("lost").promising(promise));
        let order = scene.clear(&task);
        drop(scene.holding_at(step, &order));
        let mut heir = scene.child();

        assert_closed_by(heir.ask(Order::Run(task.rival())), &task);
        assert_eq!(heir.ask(order.clone()).ending().effect, Effect::Unknown);
        let elsewhere = Order::Run(Task::allowed("elsewhere"));
        assert!(heir.ask(elsewhere).ending().is_verified);

        let supervisor = scene.supervisor().await;
        supervisor.resolve(&task.id(), resolution).await.unwrap();

        let (ending, has_happened) = (heir.ask(order).ending(), resolution == Performed);
        assert_eq!(ending.effect == Effect::Performed, has_happened);
        assert!(ending.effect != Effect::Unknown && !ending.is_verified);
        assert!(heir.ask(Order::Run(task.rival())).ending().is_verified);
        assert_eq!(scene.effects(&task), usize::from(has_happened));
        scene.assert_sound().await;
    }
}

#[tokio::test]
async fn a_postcondition_that_held_before_dispatch_settles_nothing() {
    let scene = Scene::new();
    let task = Task::allowed("lost").promising(Promise::Existence);
    fs::write(scene.desk.file_of(&task), "there all along").unwrap();
    let order = Order::Run(task.clone());
    drop(scene.holding_at(Step::Dispatched, &order));
    let mut heir = scene.child();

    assert_eq!(heir.ask(order).ending().effect, Effect::Unknown);
    assert_closed_by(heir.ask(Order::Run(task.rival())), &task);
}

#[tokio::test]
async fn the_emergency_stop_outlasts_every_process() {
    let (scene, [allowed, approved]) = (Scene::new(), Task::both());
    let resume = scene.clear(&approved);
    scene.child().does(Order::EmergencyStop);

    let (governor, supervisor) = scene.desk.open().await.unwrap();
    let refusal = governor.run(allowed.action()).await.unwrap_err();
    let halt = Halt::EmergencyStop;
    assert!(matches!(refusal, ComputerUseError::Halted { halt: found } if found == halt));
    assert_eq!(scene.journal(), [""; 0]);

    assert!(supervisor.lift_emergency_stop().await.unwrap());
    let mut agent = scene.child();
    assert!(agent.ask(Order::Run(allowed)).ending().is_verified);
    assert_eq!(agent.ask(resume), Said::Blocked);
    assert_eq!(scene.effects(&approved), 0);
}

#[tokio::test]
async fn a_stop_from_another_process_reaches_an_action_that_is_already_leased() {
    let (scene, task) = (Scene::new(), Task::allowed("leased"));
    let (governor, _) = scene.desk.open().await.unwrap();
    let route = governor.preview(task.action()).await.unwrap().route();
    let Resumed::Approved(approved) = route.into() else {
        panic!("the task is allowed");
    };
    let reserved = approved.reserve().await.unwrap();
    let leased = reserved.acquire_lease().await.unwrap();

    scene.child().does(Order::EmergencyStop);

    let refusal = leased.execute_action().await.unwrap_err();
    assert!(matches!(refusal, ComputerUseError::Halted { .. }));
    assert_eq!(scene.effects(&task), 0);
}

#[tokio::test]
async fn a_waiting_action_hears_of_another_processs_approval() {
    let (scene, task) = (Scene::new(), Task::asking("waits"));
    let checkpoint = scene.child().ask(Order::Run(task.clone())).checkpoint();
    let (governor, _) = scene.desk.open().await.unwrap();
    let Resumed::Waiting(pending) = governor.resume(checkpoint).await.unwrap() else {
        panic!("nobody has decided");
    };
    let mut approver = scene.child();

    let approve = async { approver.tell(&Order::Approve(task.id())) };
    let (resumed, ()) = tokio::join!(pending.wait(Duration::from_secs(600)), approve);

    let Resumed::Approved(approved) = resumed.unwrap() else {
        panic!("it was approved");
    };
    assert!(approved.run().await.unwrap().is_verified());
}

#[test]
fn a_checkpoint_that_outlives_its_store_is_unknown_for_good() {
    let (scene, task) = (Scene::new(), Task::asking("orphan"));
    let resume = scene.clear(&task);
    fs::remove_dir_all(scene.desk.store().parent().unwrap()).unwrap();

    let said = scene.child().ask(resume);

    assert!(matches!(&said, Said::Failed(failure) if failure.message.contains("unknown request")));
    assert_eq!(scene.effects(&task), 0);
}
