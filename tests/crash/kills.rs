//! SIGKILL at every step, and at random moments.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use deskgate::Effect;
use deskgate::local::Resolution;
use deskgate::local::audit::Event;

use crate::child::{Order, Said, Step};
use crate::desk::{Promise, Task};
use crate::scene::{Child, Scene};

#[tokio::test]
async fn a_kill_at_any_step_never_repeats_an_action_or_loses_its_approval() {
    for step in Step::ALL {
        for task in Task::both() {
            let scene = Scene::new();
            let order = scene.clear(&task);
            drop(scene.holding_at(step, &order));
            let had_happened = step >= Step::Performed;
            assert_eq!(scene.effects(&task), usize::from(had_happened));

            let ending = scene.child().ask(order).ending();

            // At this one step, nothing can show that the effect is not yet to come.
            let expected = match step {
                Step::Dispatched => (Effect::Unknown, false, 0),
                _ => (Effect::Performed, true, 1),
            };
            let found = (ending.effect, ending.is_verified, scene.effects(&task));
            assert_eq!(found, expected, "{} at {step:?}", task.name);
            assert_eq!(ending.is_replay, step >= Step::Dispatched, "{step:?}");
            scene.assert_sound().await;
        }
    }
}

#[tokio::test]
async fn kills_at_200_random_moments_break_no_promise() {
    const STORES: u64 = 20;
    const KILLS_A_STORE: usize = 10;
    for seed in 0..STORES {
        let (scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(seed));
        // With a survivor the log's index outlives the kill. Without one it has to be rebuilt.
        let _survivor = (seed % 2 == 0).then(|| {
            let mut survivor = scene.child();
            survivor.does(Order::Open);
            survivor
        });
        let mut stories = Vec::new();
        for kill in 0..KILLS_A_STORE {
            let told = kill_at_random(&scene, &mut random, kill);
            let mut heir = scene.child();
            heir.does(Order::Open);
            stories.extend(told.into_iter().map(|story| story.check(&scene, &mut heir)));
        }
        settle_and_compare_with_the_log(&scene, &stories).await;
    }
}

/// One task, what was ordered for it, and what the victim acknowledged.
#[derive(Debug)]
struct Story {
    task: Task,
    orders: Vec<Order>,
    heard: Vec<Said>,
}

/// Gives a victim three tasks, and kills it some way into one of their orders.
fn kill_at_random(scene: &Scene, random: &mut fastrand::Rng, kill: usize) -> Vec<Story> {
    let mut stories: Vec<_> = (0..3)
        .map(|number| Story::random(format!("{kill}-{number}"), random))
        .collect();
    let orders: Vec<_> = stories.iter().flat_map(|story| &story.orders).collect();
    let mut victim = scene.child();
    orders.iter().for_each(|order| victim.tell(order));

    // The delay is a share of what an order takes, so the moments spread on any machine.
    let (started, spared) = (Instant::now(), random.u32(..orders.len() as u32));
    let mut heard: Vec<_> = (0..spared).map(|_| victim.hear()).collect();
    let one_order = started.elapsed().checked_div(spared);
    let one_order = one_order.unwrap_or(Duration::from_millis(10));
    thread::sleep(one_order.mul_f64(random.f64()));
    heard.extend(victim.kill());

    let mut heard = heard.into_iter();
    for story in &mut stories {
        story.heard = heard.by_ref().take(story.orders.len()).collect();
    }
    stories
}

impl Story {
    fn random(name: String, random: &mut fastrand::Rng) -> Self {
        let promise = [Promise::Nothing, Promise::Content][random.usize(..2)];
        let task = Task {
            needs_approval: random.bool(),
            ..Task::allowed(name).promising(promise)
        };
        let run = Order::Run(task.clone());
        let orders = match (task.needs_approval, random.u8(..4)) {
            (false, _) => vec![run],
            (true, 0) => vec![run.clone(), Order::Reject(task.id()), run],
            (true, _) => vec![run.clone(), Order::Approve(task.id()), run],
        };
        let heard = Vec::new();
        Self {
            task,
            orders,
            heard,
        }
    }

    /// Has the heir take the task up again, and returns the effect that it was told of.
    fn check(self, scene: &Scene, heir: &mut Child) -> (Task, Effect) {
        let order = match self.heard.first() {
            Some(Said::Waiting(checkpoint)) => Order::Resume(checkpoint.clone()),
            _ => Order::Run(self.task.clone()),
        };
        let (now, effects) = (heir.ask(order), scene.effects(&self.task));
        let story = format!("{self:?}, and then {now:?} with {effects} effects");
        let has_failed = |said: &Said| matches!(said, Said::Failed(_));
        assert!(!self.heard.iter().any(has_failed), "{story}");

        // The victim starts on a decision only once it has said that the request waits.
        let decision = self.orders.get(1).filter(|_| !self.heard.is_empty());
        let effect = match (&now, decision) {
            (Said::Waiting(_), _) => {
                assert!(self.heard.len() < 2, "a decision was lost: {story}");
                Effect::NotPerformed
            }
            (Said::Blocked, Some(Order::Reject(_))) => Effect::NotPerformed,
            (Said::Ended(ending), Some(Order::Approve(_))) => ending.effect,
            (Said::Ended(ending), None) if !self.task.needs_approval => ending.effect,
            _ => panic!("nobody decided that: {story}"),
        };
        if let Some(Said::Ended(acknowledged)) = self.heard.last() {
            let replay = now.ending();
            assert_eq!(replay.receipt, acknowledged.receipt, "{story}");
            assert_eq!(replay.effect, Effect::Performed, "{story}");
        }
        match effect {
            Effect::NotPerformed => assert_eq!(effects, 0, "{story}"),
            Effect::Performed => assert_eq!(effects, 1, "{story}"),
            Effect::Unknown => assert!(effects <= 1, "{story}"),
        }
        (self.task, effect)
    }
}

async fn settle_and_compare_with_the_log(scene: &Scene, stories: &[(Task, Effect)]) {
    let supervisor = scene.supervisor().await;
    let unknown = supervisor.status().await.unwrap().unknown;
    let unknown: BTreeSet<_> = unknown.into_iter().map(|action| action.id).collect();
    for (task, effect) in stories {
        assert_eq!(unknown.contains(&task.id()), *effect == Effect::Unknown);
        let resolution = match (effect, scene.effects(task)) {
            (Effect::Unknown, 0) => Resolution::NotPerformed,
            (Effect::Unknown, _) => Resolution::Performed,
            _ => continue,
        };
        supervisor.resolve(&task.id(), resolution).await.unwrap();
    }

    let entries = scene.assert_sound().await;
    for (task, _) in stories {
        let id = Some(task.id());
        let about = || entries.iter().filter(|entry| entry.request == id);
        let logged = about().filter(|entry| entry.effect == Some(Effect::Performed));
        assert_eq!(logged.count(), scene.effects(task), "{task:?}");
        let place = |event| about().position(|entry| entry.event == event);
        if let Some(dispatch) = place(Event::Dispatched).filter(|_| task.needs_approval) {
            assert!(place(Event::Approved).is_some_and(|approval| approval < dispatch));
        }
    }
}
