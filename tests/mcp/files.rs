use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use deskgate::ComputerUseError;
use deskgate::contracts::ActionClass::{Destructive, EditReversible};
use deskgate::mcp::profile::Files;
use serde_json::json;

use crate::desk::{UNVERIFIED, VERIFIED, action};
use crate::file_cases::{Site, file_cases};
use crate::support::{SERVER, Scene};

fn stand_in(folder: &Path) -> Command {
    let mut command = Command::new(SERVER);
    command.arg("files").arg(folder);
    command
}

file_cases!(stand_in);

#[tokio::test]
async fn a_write_costs_one_call_more_than_itself() {
    let scene = Scene::new();
    fs::create_dir(scene.path("files")).unwrap();
    let desk = scene.desk(&["files", "files"]).await;
    assert_eq!(
        desk.status("list_directory", json!({"path": "."})).await,
        UNVERIFIED
    );
    let before = scene.lines("log").len();
    let write = json!({"path": "a.txt", "content": "a"});
    assert_eq!(desk.status("write_file", write).await, VERIFIED);
    assert_eq!(
        scene.lines("log")[before..],
        ["write_file", "read_text_file"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_folder_of_the_same_name_here_is_not_taken_for_a_containers() {
    let scene = Scene::new();
    let ours = scene.path("files");
    let theirs = scene
        .path("container")
        .join(ours.strip_prefix("/").unwrap());
    fs::create_dir(&ours)
        .and(fs::create_dir_all(&theirs))
        .unwrap();
    let yesterday = SystemTime::now() - Duration::from_secs(86_400);
    fs::File::open(&ours)
        .unwrap()
        .set_modified(yesterday)
        .unwrap();
    let desk = scene
        .desk(&["files", ours.to_str().unwrap(), "--root", "container"])
        .await;

    let write = json!({"path": "a.txt", "content": "agent"});
    let paths = desk.classify("write_file", write.clone()).await.paths;
    assert_eq!(paths[0].resolved(), None);
    let pending = desk.pending("write_file", write.clone()).await;
    fs::write(theirs.join("a.txt"), "person").unwrap();
    let error = desk.approve(pending).await.unwrap_err();
    assert!(matches!(error, ComputerUseError::StaleTarget));
    assert_eq!(desk.status("write_file", write).await, VERIFIED);
    assert!(!ours.join("a.txt").exists());
}

#[tokio::test]
async fn a_file_too_large_to_read_is_still_watched_and_moved() {
    let site = Site::new(stand_in, Files::Local).await;
    let file = fs::File::create(site.folder.path("inside/film.mp4")).unwrap();
    file.set_len(20 << 20).unwrap();
    let rename = json!({"source": "film.mp4", "destination": "kept.mp4"});
    let pending = site.desk.pending("move_file", rename.clone()).await;
    file.set_len(21 << 20).unwrap();
    drop(file);
    let error = site.desk.approve(pending).await.unwrap_err();
    assert!(matches!(error, ComputerUseError::StaleTarget));
    assert_eq!(site.desk.status("move_file", rename).await, VERIFIED);
}

#[tokio::test]
async fn an_edit_is_reversible_only_if_it_loses_nothing() {
    let site = Site::new(stand_in, Files::Local).await;
    let cases: [(&[u8], _); 3] = [
        (b"old\n", EditReversible),
        (b"old\r\n", Destructive),
        (b"no exact match", Destructive),
    ];
    for (content, class) in cases {
        site.put("a.txt", content);
        let edit = json!({"path": "a.txt", "edits": [{"oldText": "old", "newText": "new"}]});
        assert_eq!(site.desk.classify("edit_file", edit).await.class, class);
    }
}

#[tokio::test]
async fn an_absurdly_long_path_is_unresolved() {
    let site = Site::new(stand_in, Files::Local).await;
    let read = json!({"path": "é/".repeat(500_000)});
    let paths = site.desk.classify("read_text_file", read).await.paths;
    assert_eq!(paths[0].resolved(), None);
}

#[tokio::test]
async fn a_file_too_large_to_hold_is_still_checked_for_its_encoding() {
    let site = Site::new(stand_in, Files::Local).await;
    let text = "€".repeat(6 << 20);
    let edit = json!({"path": "a.csv", "edits": [{"oldText": "€", "newText": "$"}]});
    site.put("a.csv", &text);
    assert_eq!(
        site.desk.classify("edit_file", edit.clone()).await.class,
        Destructive
    );
    site.put("a.csv", [text.as_bytes(), b"caf\xe9"].concat());
    let error = site
        .desk
        .try_run(action("edit_file", edit))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("not UTF-8"), "{error}");
}
