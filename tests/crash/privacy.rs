//! What the store's files give away. Children have the store open, and the test reads its bytes.

use std::time::{Duration, Instant};
use std::{fs, thread};

use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use crate::child::{Order, Said, Step};
use crate::desk::Task;
use crate::scene::Scene;

const SECRET: &str = "s3cr3t";

fn secret(task: Task, repeats: usize) -> Task {
    let text = SECRET.repeat(repeats);
    Task { text, ..task }
}

/// The suffixes of the store's files that hold `text`.
fn files_with(scene: &Scene, text: &str) -> Vec<&'static str> {
    let holds = |suffix: &&str| {
        let bytes = fs::read(scene.store_file(suffix)).unwrap();
        String::from_utf8_lossy(&bytes).contains(text)
    };
    ["", "-wal", "-shm"].into_iter().filter(holds).collect()
}

#[test]
fn no_file_holds_an_argument_once_its_action_has_ended() {
    let endings: [fn(&Task) -> Vec<Order>; 3] = [
        |task| vec![Order::Approve(task.id()), Order::Run(task.clone())],
        |task| vec![Order::Reject(task.id())],
        |_| vec![Order::EmergencyStop],
    ];
    for ending in endings {
        // The longer one spills over into pages of its own.
        for repeats in [1, 20_000] {
            let (scene, task) = (Scene::new(), secret(Task::asking("asks"), repeats));
            let (mut agent, mut approver) = (scene.child(), scene.child());
            let _ = agent.ask(Order::Run(task.clone())).checkpoint();
            assert_ne!(files_with(&scene, SECRET), [""; 0]);

            for order in ending(&task) {
                assert!(!matches!(approver.ask(order), Said::Failed(_)));
            }

            assert_eq!(files_with(&scene, SECRET), [""; 0]);
        }
    }
}

#[test]
fn an_allowed_actions_text_is_never_written() {
    let (scene, task) = (Scene::new(), secret(Task::allowed("allowed"), 1));
    let _running = scene.holding_at(Step::Performed, &Order::Run(task));

    assert_eq!(files_with(&scene, SECRET), [""; 0]);
}

#[test]
fn an_ended_actions_path_leaves_the_log_at_the_next_quiet_moment() {
    let (scene, mut task) = (Scene::new(), Task::allowed("allowed"));
    task.target = SECRET.to_owned();
    let (mut agent, started) = (scene.child(), Instant::now());

    agent.ask(Order::Run(task)).ending();

    while !files_with(&scene, &format!("{SECRET}.txt")).is_empty() {
        assert!(started.elapsed() < Duration::from_secs(60), "it stays");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn the_next_process_removes_what_a_killed_one_had_only_dropped() {
    let (scene, task) = (Scene::new(), secret(Task::asking("asks"), 1));
    let mut agent = scene.child();
    let _ = agent.ask(Order::Run(task.clone())).checkpoint();
    // A reader keeps the log from being cut before the kill.
    let reader = Connection::open(scene.desk.store()).unwrap();
    let keep_log = reader.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    keep_log.unwrap();
    reader.execute_batch("BEGIN; PRAGMA user_version").unwrap();
    agent.does(Order::Reject(task.id()));
    drop((agent, reader));
    assert_ne!(files_with(&scene, SECRET), [""; 0]);

    scene.child().ask(Order::Run(Task::allowed("any"))).ending();

    assert_eq!(files_with(&scene, SECRET), [""; 0]);
}

/// Rows move between pages as a table grows and shrinks, and could leave copies behind.
#[test]
fn no_copy_of_an_argument_is_left_by_many_requests_ending_out_of_order() {
    let (scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(7));
    let (mut agent, mut waiting) = (scene.child(), Vec::new());
    let text_of = |task: &Task| format!("<{}>", task.name);
    for number in 0..400 {
        if number < 200 {
            let mut task = Task::asking(number);
            task.text = text_of(&task).repeat(random.usize(1..150));
            let _ = agent.ask(Order::Run(task.clone())).checkpoint();
            waiting.push(task);
        }
        if (number >= 200 || random.u8(..4) == 0) && !waiting.is_empty() {
            let task = waiting.swap_remove(random.usize(..waiting.len()));
            agent.does(Order::Reject(task.id()));
            assert_eq!(files_with(&scene, &text_of(&task)), [""; 0], "{number}");
        }
    }
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_store_whatever_the_umask() {
    use std::os::unix::fs::PermissionsExt;
    let scene = Scene::new();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let modes = || ["", "-wal", "-shm"].map(|suffix| mode(scene.store_file(suffix)));

    scene
        .child_after("umask 0")
        .ask(Order::Run(Task::allowed("any")));

    assert_eq!(modes(), [0o600; 3]);
    assert_eq!(mode(scene.store_file("-owners")), 0o700);
    assert_eq!(mode(scene.desk.store().parent().unwrap().into()), 0o700);

    // As a copy from a backup might be.
    for suffix in ["", "-wal", "-shm"] {
        fs::set_permissions(scene.store_file(suffix), PermissionsExt::from_mode(0o644)).unwrap();
    }
    scene.child().does(Order::Open);
    assert_eq!(modes(), [0o600; 3]);
}
