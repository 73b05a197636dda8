//! No process is left, alive or unreaped.
#![cfg(unix)]

use std::process::{Command, Stdio};
use std::time::Duration;

use deskgate::ComputerUseError;
use deskgate::mcp::Connection;

use crate::support::{SERVER, Scene};

/// Starts the server as the child of a shell, as `npx` does. Both record their ids.
fn launcher(scene: &Scene, options: &str) -> Command {
    let mut command = Command::new("sh");
    let script = format!(r#"echo $$ >> pids; trap : TERM; "$0" --pid-file pids {options}; true"#);
    command
        .args(["-c", &script, SERVER])
        .current_dir(scene.path("."));
    command
}

/// Signal 0 also finds a process that has ended and is not reaped.
fn survivors(scene: &Scene) -> Vec<String> {
    let exists = |pid: &String| {
        let mut probe = Command::new("sh");
        probe
            .args(["-c", r#"kill -0 "$0""#, pid])
            .stderr(Stdio::null());
        probe.status().unwrap().success()
    };
    scene.lines("pids").into_iter().filter(exists).collect()
}

#[tokio::test]
async fn five_failed_handshakes_through_a_launcher_leave_no_process() {
    let scene = Scene::new();
    for how in ["exit", "error", "hang", "error", "error --linger"] {
        let patience = if how == "hang" { 2 } else { 60 };
        let limits = Connection::builder().time_limit(Duration::from_secs(patience));
        let command = launcher(&scene, &format!("--handshake {how}"));
        let error = limits.spawn(command).await.unwrap_err();
        assert!(matches!(error, ComputerUseError::Unavailable(_)));
        assert!(error.to_string().contains("handshake"), "{error}");
        assert_eq!(survivors(&scene), [""; 0], "after `{how}`");
    }
    assert_eq!(scene.lines("pids").len(), 10);
}

#[tokio::test]
async fn shutdown_ends_a_server_that_ignores_its_closed_input() {
    let scene = Scene::new();
    let server = Connection::spawn(launcher(&scene, "--linger"))
        .await
        .unwrap();
    assert_eq!(survivors(&scene).len(), 2);
    server.shutdown().await;
    assert_eq!(survivors(&scene), [""; 0]);
}

#[tokio::test]
async fn dropping_the_last_clone_ends_the_server() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let mut changes = server.tool_changes();
    drop(server);
    assert!(!changes.changed().await);
    assert_eq!(survivors(&scene), [""; 0]);
}

#[tokio::test]
async fn a_missing_program_is_named_and_its_arguments_are_not() {
    let mut command = Command::new("deskgate-no-such-program");
    command.arg("--token=hunter2");
    let message = Connection::spawn(command).await.unwrap_err().to_string();
    assert!(message.contains("`deskgate-no-such-program` could not be started"));
    assert!(!message.contains("hunter2"));
}
