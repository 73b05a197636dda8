//! Where the store is, and what each command does when it is not there.

use std::path::Path;

use crate::support::{Site, assert_has, finish};

#[cfg(target_os = "linux")]
#[test]
fn the_default_is_in_the_data_folder_and_private() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    let mut command = site.command(&["stop"]);
    command
        .env_remove("DESKGATE_STORE")
        .env("XDG_DATA_HOME", site.path("data"));
    let store = site.path("data/deskgate/store.db");
    assert_has(&finish(&mut command, "").stdout, &store);
    assert_eq!(
        std::fs::metadata(store).unwrap().permissions().mode() & 0o077,
        0
    );
}

#[test]
fn a_mistyped_store_is_reported_and_not_made() {
    let site = Site::new();
    for look in [&["status"][..], &["pending"], &["pending", "--json"]] {
        let ended = finish(&mut site.command(look), "");
        assert!(ended.is_success, "{ended:?}");
        assert_has(&ended.stderr, "there is no store");
    }
    assert_has(&site.run(&["status"]), "state       absent");
    let id = "3f9c2a71b0de";
    let decisions = [
        &["approve", id][..],
        &["reject", id],
        &["resolve", id, "--performed"],
        &["resume"],
    ];
    for decision in decisions {
        assert_has(&site.refuse(decision), "there is no store");
    }
    assert!(!Path::new(&site.path("store")).exists());
}

#[test]
fn stop_and_review_say_when_they_make_the_store() {
    const WARNING: &str = "is new, so no running gateway uses it";
    for command in ["stop", "review"] {
        let site = Site::new();
        assert_has(&site.run(&[command]), WARNING);
        assert!(!site.run(&[command]).contains(WARNING));
    }
}

#[test]
fn a_stop_takes_effect_though_nobody_reads_its_output() {
    let site = Site::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let stopped = site.command(&["stop"]).stdout(writer).status().unwrap();
    assert!(stopped.success());
    assert_has(&site.run(&["status"]), "state       stopped");
}
