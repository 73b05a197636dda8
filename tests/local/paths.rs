#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use deskgate::local::TouchedPath;

use crate::world::*;

#[test]
fn a_path_resolves_to_where_a_write_would_land() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    fs::create_dir_all(root.join("real/deep")).unwrap();
    symlink("real/deep", root.join("link")).unwrap();
    symlink("real/new", root.join("dangling")).unwrap();
    symlink("loop", root.join("loop")).unwrap();

    for (given, expected) in [
        ("link/a/b", Some("real/deep/a/b")),
        ("link/../a", Some("real/a")),
        ("dangling", Some("real/new")),
        ("dangling/a", Some("real/new/a")),
        ("missing/../a", None),
        ("loop/a", None),
    ] {
        let resolved = TouchedPath::resolve(root.join(given));
        assert_eq!(
            resolved.resolved(),
            expected.map(|path| root.join(path)).as_deref(),
            "{given}"
        );
    }
    let endless = root.join("a/".repeat(500_000));
    assert_eq!(TouchedPath::resolve(&endless).resolved(), Some(&*endless));
    assert_eq!(TouchedPath::resolve("relative").resolved(), None);
}

#[test]
fn only_not_found_reads_as_absent() {
    let folder = tempfile::tempdir().unwrap();
    let (file, content) = (folder.path().join("a"), vec![7; 200_000]);
    assert_eq!(Reading::of_file(&file).unwrap(), Reading::Absent);
    fs::write(&file, &content).unwrap();
    assert_eq!(Reading::of_file(&file).unwrap(), Reading::content(content));
    assert_eq!(Reading::of_file(folder.path()).unwrap(), Reading::Present);
    symlink("loop", folder.path().join("loop")).unwrap();
    assert!(Reading::of_file(folder.path().join("loop/a")).is_err());
}

#[tokio::test]
async fn a_link_that_is_turned_after_approval_makes_the_action_stale() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    symlink("harmless", &link).unwrap();
    let world = Setup::in_memory().open().await;
    let approved = world.approved(overwrite(link.to_str().unwrap(), "x")).await;
    fs::remove_file(&link).unwrap();
    symlink("precious", &link).unwrap();
    assert_fails!(approved.run().await, Error::StaleTarget);
}
