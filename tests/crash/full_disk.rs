//! A limit on the size of files stands in for a full disk, and fails each commit in turn.

use std::collections::BTreeSet;
use std::fs;

use deskgate::Effect;
use rusqlite::Connection;

use crate::child::{Order, Said, Step};
use crate::desk::Task;
use crate::scene::{Child, Scene};

/// The unit of `ulimit -f`.
const BLOCK: u64 = 512;

/// Odd, so that writes are also cut in the middle of a page.
const STRIDE: usize = 11;

fn child_with_room_for(scene: &Scene, blocks: u64) -> Child {
    scene.child_after(&format!("trap '' XFSZ; ulimit -f {blocks}"))
}

#[test]
fn a_store_whose_creation_failed_is_created_at_the_next_try() {
    for blocks in (0..).step_by(STRIDE) {
        let scene = Scene::new();
        if child_with_room_for(&scene, blocks).ask(Order::Open) == Said::Done {
            return assert!(blocks > 0);
        }
        let ending = scene.child().ask(Order::Run(Task::allowed(1))).ending();
        assert!(ending.is_verified);
    }
}

#[tokio::test]
async fn a_failed_commit_before_dispatch_runs_nothing_and_a_later_one_is_not_denied() {
    for task in Task::both() {
        let mut failed_after = BTreeSet::new();
        for spare in (0..).step_by(STRIDE) {
            let scene = Scene::new();
            let order = scene.clear(&task);
            // A reader keeps the log from being cut, so it is the file that meets the limit.
            scene.child().does(Order::Open);
            let reader = Connection::open(scene.desk.store()).unwrap();
            reader.execute_batch("BEGIN; PRAGMA user_version").unwrap();
            scene.child().ask(Order::Run(Task::allowed("earlier")));
            let blocks = fs::metadata(scene.store_file("-wal")).unwrap().len() / BLOCK + spare;
            let failure = match child_with_room_for(&scene, blocks).ask(order.clone()) {
                Said::Failed(failure) => failure,
                Said::Ended(ending) if ending.is_verified => break,
                other => panic!("with {blocks} blocks: {other:?}"),
            };

            assert!(failure.message.contains("the store failed"), "{failure:?}");
            let has_run = failure.after >= Some(Step::Dispatched);
            assert_eq!(scene.effects(&task), usize::from(has_run), "{failure:?}");
            assert_eq!(failure.effect != Effect::NotPerformed, has_run);
            failed_after.insert(failure.after);
            drop(reader);

            // With room again the store opens, and the approval has not been spent for nothing.
            let ending = scene.child().ask(order).ending();
            assert!(ending.is_verified, "{failure:?}");
            assert_eq!((ending.is_replay, scene.effects(&task)), (has_run, 1));
            scene.assert_sound().await;
        }
        let dispatch_failed = failed_after.contains(&Some(Step::Classifying));
        assert!(dispatch_failed, "{failed_after:?}");
        let receipt_failed = failed_after.contains(&Some(Step::ReadingBack));
        assert!(receipt_failed, "{failed_after:?}");
    }
}
