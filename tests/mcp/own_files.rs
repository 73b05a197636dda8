//! The policy file and the store stay out of reach when a path cannot be resolved.

#![cfg(feature = "sqlite")]

use std::fs;

use deskgate::contracts::Decision::{self, Allow, Confirm, Deny};
use deskgate::local::PolicyFile;
use deskgate::mcp::McpActuator;
use deskgate::mcp::profile::Files;
use deskgate::{Governor, Identity, LocalRuntime, Scope};
use serde_json::json;

use crate::desk::action;
use crate::support::Scene;

/// What is decided of `effect`, or the observation `echo`, for each path.
async fn assert_decisions(scene: &Scene, cases: &[(&str, &str, Decision)]) {
    let file = scene.path("home/conf/policy.toml");
    fs::create_dir_all(scene.path("home/conf")).unwrap();
    fs::write(
        &file,
        "default = 'allow'\n[[tool]]\nname = 'echo'\nclass = 'observe'",
    )
    .unwrap();
    let policy = PolicyFile::load(file).unwrap();
    let server = McpActuator::builder(scene.connect(&[]).await).files(Files::Remote);
    let runtime = LocalRuntime::builder(server.tool_classes(&policy).build(), policy);
    let (runtime, _supervisor) = runtime
        .open(scene.path("home/kept/store.db"))
        .await
        .unwrap();
    let identity = Identity::new("user", "session").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await.unwrap();
    for &(tool, path, expected) in cases {
        let preview = governor.preview(action(tool, json!({"path": path}))).await;
        let decision = preview.unwrap().policy().decision;
        assert_eq!(decision, expected, "{tool} {path}");
    }
}

#[tokio::test]
async fn a_path_that_ends_as_a_protected_file_does_is_refused() {
    let cases = [
        ("effect", "~/conf/policy.toml", Deny),
        ("effect", "./Policy.toml", Deny),
        ("effect", "../conf/other/../policy.toml", Deny),
        ("echo", "~/kept/store.db", Deny),
        ("echo", "kept/store.db-wal", Deny),
        ("echo", "~/conf/policy.toml", Allow),
        ("effect", "other/policy.toml", Allow),
        ("effect", "/conf/policy.toml", Allow),
        ("effect", "conf", Allow),
        ("effect", ".", Allow),
    ];
    assert_decisions(&Scene::new(), &cases).await;
}

#[cfg(unix)]
#[tokio::test]
async fn an_unresolved_path_is_also_followed_on_this_machine() {
    let scene = Scene::new();
    std::os::unix::fs::symlink("home/conf", scene.path("link")).unwrap();
    let linked = scene.path("link/policy.toml");
    let up = "../".repeat(std::env::home_dir().unwrap().components().count());
    let from_home = format!("~/{up}.{}", scene.path("home/conf").display());
    let cases = [
        ("effect", linked.to_str().unwrap(), Deny),
        ("effect", &from_home, Confirm),
    ];
    assert_decisions(&scene, &cases).await;
}
