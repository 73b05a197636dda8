//! The policy file and the store stay out of reach when a path cannot be resolved.

#![cfg(feature = "sqlite")]

use std::fs;

use deskgate::contracts::Decision;
use deskgate::local::PolicyFile;
use deskgate::mcp::McpActuator;
use deskgate::mcp::profile::Files;
use deskgate::{Governor, Identity, LocalRuntime, Scope};
use serde_json::json;

use crate::desk::action;
use crate::support::Scene;

/// Whether `effect`, or the observation `echo`, is refused for each path.
async fn assert_refusals(scene: &Scene, cases: &[(&str, &str, bool)]) {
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
    for &(tool, path, is_refused) in cases {
        let preview = governor.preview(action(tool, json!({"path": path}))).await;
        let decision = preview.unwrap().policy().decision;
        assert_eq!(decision == Decision::Deny, is_refused, "{tool} {path}");
    }
}

#[tokio::test]
async fn a_path_that_ends_as_a_protected_file_does_is_refused() {
    let cases = [
        ("effect", "~/conf/policy.toml", true),
        ("effect", "./Policy.toml", true),
        ("effect", "../conf/other/../policy.toml", true),
        ("echo", "~/kept/store.db", true),
        ("echo", "kept/store.db-wal", true),
        ("echo", "~/conf/policy.toml", false),
        ("effect", "other/policy.toml", false),
        ("effect", "/conf/policy.toml", false),
        ("effect", "conf", false),
        ("effect", ".", false),
    ];
    assert_refusals(&Scene::new(), &cases).await;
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
        ("effect", linked.to_str().unwrap(), true),
        ("effect", &from_home, true),
    ];
    assert_refusals(&scene, &cases).await;
}
