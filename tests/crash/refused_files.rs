//! A file that is newer, foreign or damaged is refused with the cause, and left as it was.

use std::fs;

use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use crate::child::{Order, Said};
use crate::desk::Task;
use crate::scene::Scene;

const PAGE: usize = 4096;

/// A store with a history, as a killed process leaves it: its latest commits are in the log.
fn used_store() -> Scene {
    let scene = Scene::new();
    let mut child = scene.child();
    for number in 0..5 {
        child.ask(Order::Run(Task::allowed(number))).ending();
    }
    scene
}

/// The bytes of such a store, with its log folded in.
fn whole_file() -> Vec<u8> {
    let scene = used_store();
    let database = Connection::open(scene.desk.store()).unwrap();
    let fold = "PRAGMA wal_checkpoint(TRUNCATE)";
    database.execute_batch(fold).unwrap();
    drop(database);
    fs::read(scene.desk.store()).unwrap()
}

fn scene_with(bytes: &[u8]) -> Scene {
    let scene = Scene::new();
    fs::create_dir(scene.desk.store().parent().unwrap()).unwrap();
    fs::write(scene.desk.store(), bytes).unwrap();
    scene
}

/// Leaves the change in the log, if there is one, as another program's crash would.
fn change(scene: &Scene, sql: &str) {
    let database = Connection::open(scene.desk.store()).unwrap();
    let keep_log = database.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    keep_log.unwrap();
    database.execute_batch(sql).unwrap();
}

#[track_caller]
fn assert_refused(scene: &Scene, causes: &[&str]) {
    let contents = || ["", "-wal"].map(|end| fs::read(scene.store_file(end)).unwrap_or_default());
    let before = contents();

    let said = scene.child().ask(Order::Open);

    let Said::Failed(failure) = said else {
        panic!("a file of {} bytes was opened", before[0].len());
    };
    let message = failure.message;
    assert!(message.contains("store.db"), "{message}");
    assert!(causes.iter().any(|c| message.contains(c)), "{message}");
    assert!(contents() == before, "it was changed: {message}");
}

const DAMAGE: &[&str] = &["damaged", "malformed", "not a database", "not a deskgate"];

#[test]
fn a_newer_store_is_refused_untouched() {
    for scene in [used_store(), scene_with(&whole_file())] {
        change(&scene, "PRAGMA user_version = 2");
        assert_refused(&scene, &["format version 2"]);
    }
}

#[test]
fn another_programs_database_is_refused_untouched() {
    let programs = [
        "CREATE TABLE notes (text)",
        "PRAGMA user_version = 1; CREATE TABLE audit (line)",
        "PRAGMA application_id = 7",
        "PRAGMA journal_mode = WAL; CREATE TABLE notes (text); INSERT INTO notes VALUES ('a')",
    ];
    for sql in programs {
        let scene = scene_with(b"");
        change(&scene, sql);
        assert_refused(&scene, &["not a deskgate store"]);
    }
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    let notes = "default = \"confirm\"\n".repeat(500);
    for bytes in [b"\n", &b"{}"[..], notes.as_bytes(), &[0; 2 * PAGE]] {
        assert_refused(&scene_with(bytes), &["not a database", "not a deskgate"]);
    }
}

#[test]
fn a_truncated_store_is_refused_untouched() {
    let whole = whole_file();
    let near_the_end = [1, 100, PAGE - 1, PAGE].map(|cut| whole.len() - cut);
    for length in [1, 16, 100, PAGE, 3 * PAGE + 7].iter().chain(&near_the_end) {
        assert_refused(&scene_with(&whole[..*length]), DAMAGE);
    }
}

#[test]
fn an_emptied_store_is_not_taken_for_a_new_one_while_its_log_is_there() {
    let scene = used_store();
    fs::write(scene.desk.store(), b"").unwrap();
    assert_refused(&scene, DAMAGE);
}

#[test]
fn a_store_with_any_page_overwritten_is_refused_untouched() {
    let whole = whole_file();
    for start in (0..whole.len()).step_by(PAGE) {
        let mut bytes = whole.clone();
        bytes[start..start + PAGE].fill(0xa5);
        assert_refused(&scene_with(&bytes), DAMAGE);
    }
}

/// An index that has lost an id would let a finished action run again.
#[test]
fn one_changed_byte_in_an_actions_id_never_runs_it_again() {
    let (whole, task) = (whole_file(), Task::allowed(2));
    let id = task.id();
    let id = id.as_str().as_bytes();
    let places: Vec<_> = (0..whole.len())
        .filter(|&place| whole[place..].starts_with(id))
        .collect();
    assert!(places.len() >= 2, "it is in a table and in an index");
    for place in places {
        let mut bytes = whole.clone();
        bytes[place + id.len() - 1] ^= 1;
        let scene = scene_with(&bytes);

        let said = scene.child().ask(Order::Run(task.clone()));

        assert_eq!(scene.effects(&task), 0, "at byte {place}: {said:?}");
    }
}
