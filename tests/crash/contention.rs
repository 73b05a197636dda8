//! Several processes at once.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use deskgate::{Effect, Outcome};
use tokio::task::JoinSet;

use crate::child::{Order, Said};
use crate::desk::Task;
use crate::scene::{Child, Scene};

/// Gives each child its order before hearing any.
fn all_at_once(children: &mut [Child], order: impl Fn(usize) -> Order) -> Vec<Said> {
    for (number, child) in children.iter_mut().enumerate() {
        child.tell(&order(number));
    }
    children.iter_mut().map(Child::hear).collect()
}

fn children(scene: &Scene, count: usize) -> Vec<Child> {
    (0..count).map(|_| scene.child()).collect()
}

#[tokio::test]
async fn four_processes_contend_for_2000_actions_and_no_effects_overlap() {
    const ACTIONS: usize = 2000;
    let scene = Scene::new();
    // Each has a target of its own, so nothing but the lease keeps them apart.
    let work = |(first, mut child): (usize, Child)| {
        let run = |number| {
            let ending = child.ask(Order::Run(Task::allowed(number))).ending();
            assert!(ending.is_verified && !ending.is_replay);
            (ending.lease_revision.unwrap(), number)
        };
        (first..ACTIONS).step_by(4).map(run).collect::<Vec<_>>()
    };
    let by_revision: BTreeMap<u64, usize> = thread::scope(|scope| {
        let workers = children(&scene, 4).into_iter().enumerate();
        let workers: Vec<_> = workers.map(|job| scope.spawn(move || work(job))).collect();
        let done = workers.into_iter().map(|worker| worker.join().unwrap());
        done.flatten().collect()
    });

    assert_eq!(by_revision.len(), ACTIONS, "a revision was given out twice");
    let order: Vec<_> = by_revision.into_values().collect();
    let one_at_a_time = order
        .iter()
        .flat_map(|n| [format!("+{n}"), format!("-{n}")]);
    assert!(scene.journal().into_iter().eq(one_at_a_time));
    let handovers = order.windows(2).filter(|pair| pair[0] % 4 != pair[1] % 4);
    assert!(handovers.count() > 3, "the processes never met");
    scene.assert_sound().await;
}

#[tokio::test]
async fn eight_processes_that_run_or_resume_one_action_give_one_effect() {
    let scene = Scene::new();
    let mut children = children(&scene, 8);
    for round in 0..5 {
        for task in [Task::asking(round), Task::allowed(round + 100)] {
            let order = scene.clear(&task);

            let said = all_at_once(&mut children, |_| order.clone());

            let endings: Vec<_> = said.into_iter().map(Said::ending).collect();
            assert!(endings.iter().all(|ending| ending.is_verified));
            let receipts: BTreeSet<_> = endings.iter().map(|ending| &ending.receipt).collect();
            let firsts = endings.iter().filter(|ending| !ending.is_replay).count();
            assert_eq!((receipts.len(), firsts, scene.effects(&task)), (1, 1, 1));
        }
    }
    scene.assert_sound().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn eight_tasks_that_resume_one_checkpoint_give_one_effect() {
    let (scene, task) = (Scene::new(), Task::asking("shared"));
    let Order::Resume(checkpoint) = scene.clear(&task) else {
        panic!("the task asks");
    };
    let (governor, _) = scene.desk.open().await.unwrap();

    let resumes = (0..8).map(|_| {
        let (governor, checkpoint) = (governor.clone(), checkpoint.clone());
        async move { governor.resume(checkpoint).await?.run().await }
    });

    for outcome in resumes.collect::<JoinSet<_>>().join_all().await {
        let outcome = outcome.unwrap();
        assert!(matches!(outcome, Outcome::Finished(r) if r.effect() == Effect::Performed));
    }
    assert_eq!(scene.effects(&task), 1);
    scene.assert_sound().await;
}

#[tokio::test]
async fn of_eight_deciders_at_once_exactly_one_decides() {
    let scene = Scene::new();
    let mut children = children(&scene, 8);
    for round in 0..10 {
        let task = Task::asking(round);
        let checkpoint = children[0].ask(Order::Run(task.clone())).checkpoint();
        let approves = |number| (number + round) % 2 == 0;

        let said = all_at_once(&mut children, |number| match approves(number) {
            true => Order::Approve(task.id()),
            false => Order::Reject(task.id()),
        });

        let deciders: Vec<_> = (0..8).filter(|&n| said[n] == Said::Done).collect();
        assert_eq!(deciders.len(), 1, "{said:?}");
        children[0].ask(Order::Resume(checkpoint));
        assert_eq!(scene.effects(&task), usize::from(approves(deciders[0])));
    }
    scene.assert_sound().await;
}

#[tokio::test]
async fn twelve_processes_create_one_store_at_once() {
    for _ in 0..8 {
        let scene = Scene::new();

        let said = all_at_once(&mut children(&scene, 12), |n| Order::Run(Task::allowed(n)));

        assert!(said.into_iter().all(|said| said.ending().is_verified));
        let proposed_dispatched_committed = 3;
        let entries = scene.assert_sound().await;
        assert_eq!(entries.len(), 12 * proposed_dispatched_committed);
    }
}
