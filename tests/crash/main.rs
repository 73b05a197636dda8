//! Real processes on one SQLite store: killed, contending, and short of disk.
//!
//! The children are this test binary, started again. Effects are counted in a journal that the
//! store knows nothing of.

mod child;
mod contention;
mod desk;
#[cfg(unix)]
mod full_disk;
mod kills;
mod privacy;
mod recovery;
mod refused_files;
mod scene;

use child::Order;
use desk::Task;
use scene::Scene;

/// The test that a child is told to run. It becomes the child in its first line.
const CHILD_ENTRY: &str = "another_process_replays_a_finished_action";

#[tokio::test]
async fn another_process_replays_a_finished_action() {
    child::serve_if_child().await;
    let (scene, task) = (Scene::new(), Task::allowed("once"));

    let first = scene.child().ask(Order::Run(task.clone())).ending();
    let second = scene.child().ask(Order::Run(task.clone())).ending();

    assert!(first.is_verified && !first.is_replay);
    assert!(second.is_verified && second.is_replay);
    assert_eq!(first.receipt, second.receipt);
    assert_eq!(scene.effects(&task), 1);
}
