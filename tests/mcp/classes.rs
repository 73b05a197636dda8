//! What the profiles make of tools and arguments. The live tests cover what they read back.

use std::path::{Path, PathBuf};

use deskgate::contracts::ActionClass::{self, *};
use deskgate::mcp::McpActuator;
use deskgate::mcp::profile::{Builtin, Files};
use serde_json::{Value, json};

use crate::desk::Desk;
use crate::support::Scene;

async fn assert_classes(server: &str, cases: &[(&str, Value, ActionClass)]) {
    let scene = Scene::new();
    let desk = scene.desk(&["--name", server]).await;
    for (tool, arguments, class) in cases {
        let call = desk.classify(tool, arguments.clone()).await;
        assert_eq!(call.class, *class, "{tool} {arguments}");
    }
}

#[tokio::test]
async fn playwright() {
    let go = |url: &str, class| ("browser_navigate", json!({"url": url}), class);
    let cases = [
        ("browser_snapshot", json!({}), Observe),
        ("browser_snapshot", json!({"filename": "a.md"}), Destructive),
        (
            "browser_network_requests",
            json!({"filename": "a.md"}),
            Destructive,
        ),
        ("browser_tabs", json!({"action": "list"}), Observe),
        ("browser_tabs", json!({"action": "close"}), Destructive),
        (
            "browser_tabs",
            json!({"action": "new", "url": "data:,a"}),
            PrivilegeChange,
        ),
        (
            "browser_type",
            json!({"target": "e1", "text": "a"}),
            EditReversible,
        ),
        (
            "browser_type",
            json!({"target": "e1", "text": "a", "submit": true}),
            CommunicateExternal,
        ),
        (
            "browser_press_key",
            json!({"key": "Control+Enter"}),
            CommunicateExternal,
        ),
        (
            "browser_run_code_unsafe",
            json!({"code": "1"}),
            PrivilegeChange,
        ),
        go("HTTPS://example.test/a", Navigate),
        go("example.test/a:b", Navigate),
        go("localhost:3000", Navigate),
        go("about:blank", Navigate),
        go("javascript:1", PrivilegeChange),
        go(" Java\tScript:void(0)", PrivilegeChange),
        go("file:///tmp/a", PrivilegeChange),
        ("effect", json!({}), Destructive),
    ];
    assert_classes("Playwright", &cases).await;
}

#[tokio::test]
async fn an_address_gives_its_real_host_and_its_password_is_secret() {
    let scene = Scene::new();
    let desk = scene.desk(&["--name", "Playwright"]).await;
    let cases = [
        ("https://Bank.test:8443/a?b@c", "bank.test", false),
        ("https://bank.test:pw@other.test/", "other.test", true),
        (r"https://other.test\@bank.test/", "other.test", false),
    ];
    for (url, host, is_secret) in cases {
        let call = desk.classify("browser_navigate", json!({"url": url})).await;
        assert_eq!(call.resource.browser_domain.unwrap(), host);
        assert_eq!(call.secret_arguments == ["url"], is_secret, "{url}");
    }
}

#[tokio::test]
async fn cua_driver() {
    let click = json!([{"tool": "click", "args": {}}]);
    let cases = [
        ("get_window_state", json!({"pid": 1}), Observe),
        (
            "get_window_state",
            json!({"pid": 1, "screenshot_out_file": "/a"}),
            Destructive,
        ),
        (
            "get_desktop_state",
            json!({"screenshot_out_file": "/a"}),
            Destructive,
        ),
        ("page", json!({"action": "get_text"}), Observe),
        (
            "page",
            json!({"action": "execute_javascript"}),
            PrivilegeChange,
        ),
        ("browser_dialog", json!({"action": "inspect"}), Observe),
        ("browser_dialog", json!({"action": "accept"}), Destructive),
        ("run_steps", json!({"steps": click}), Destructive),
        ("press_key", json!({"key": "a"}), EditReversible),
        (
            "hotkey",
            json!({"keys": ["ctrl", "Return"]}),
            CommunicateExternal,
        ),
        ("type_text", json!({"text": "ls\n"}), CommunicateExternal),
        ("run_script", json!({"script": ""}), PrivilegeChange),
        ("launch_app", json!({"name": "sh"}), PrivilegeChange),
    ];
    assert_classes("cua-driver", &cases).await;
}

#[tokio::test]
async fn computer_use_mcp() {
    let call = |action: &str, class| ("computer", json!({"action": action}), class);
    let cases = [
        call("get_screenshot", Observe),
        call("left_click", Navigate),
        call("type", EditReversible),
        (
            "computer",
            json!({"action": "key", "text": "Return"}),
            CommunicateExternal,
        ),
        call("something_new", Destructive),
    ];
    assert_classes("computer-use-mcp", &cases).await;
}

#[tokio::test]
async fn zavora() {
    let cases = [
        ("filesystem", json!({"mode": "info", "path": "a"}), Observe),
        (
            "filesystem",
            json!({"mode": "delete", "path": "a"}),
            Destructive,
        ),
        ("registry", json!({"mode": "get", "path": "a"}), Observe),
        (
            "registry",
            json!({"mode": "set", "path": "a"}),
            PrivilegeChange,
        ),
        ("process_kill", json!({"mode": "list"}), Observe),
        (
            "process_kill",
            json!({"mode": "kill", "pid": 7}),
            Destructive,
        ),
        ("left_click", json!({}), Navigate),
        ("left_click", json!({"force": true}), Destructive),
        (
            "type",
            json!({"text": "a", "press_enter": true}),
            CommunicateExternal,
        ),
        ("set_target", json!({}), Navigate),
        ("web_search", json!({}), CommunicateExternal),
        ("run_steps", json!({"steps": []}), Destructive),
        ("run_script", json!({}), PrivilegeChange),
    ];
    assert_classes("computer-use", &cases).await;
}

#[test]
fn profiles_are_chosen_by_name() {
    for profile in Builtin::ALL {
        assert_eq!(
            profile
                .to_string()
                .to_uppercase()
                .parse::<Builtin>()
                .unwrap(),
            *profile
        );
    }
    let error = "playwrite".parse::<Builtin>().unwrap_err();
    assert!(error.to_string().contains("filesystem, playwright"));
}

async fn places(desk: &Desk, arguments: Value) -> Vec<Option<PathBuf>> {
    let paths = desk.classify("echo", arguments).await.paths;
    let resolved = paths.iter().map(|path| path.resolved().map(Path::to_owned));
    resolved.collect()
}

#[tokio::test]
async fn an_unknown_servers_paths_are_the_arguments_with_the_usual_names() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let (a, b) = (scene.path("a"), scene.path("b"));
    let cases = [
        (
            json!({"source": a, "xpath": "//a", "profile": "x"}),
            vec![Some(a.clone())],
        ),
        (
            json!({"paths": [a, b]}),
            vec![Some(a.clone()), Some(b.clone())],
        ),
        (json!({"edits": [{"filePath": b}]}), vec![Some(b.clone())]),
        (json!({"file": "~/a"}), vec![Some(scene.path("home/a"))]),
        (json!({"dir": "a"}), vec![None, Some(a.clone())]),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            places(&desk, arguments.clone()).await,
            expected,
            "{arguments}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn dots_after_a_link_are_judged_both_ways() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    std::fs::create_dir_all(scene.path("far/away")).unwrap();
    std::os::unix::fs::symlink("far/away", scene.path("link")).unwrap();
    let found = places(&desk, json!({"path": scene.path("link/../a")})).await;
    assert_eq!(found, [Some(scene.path("far/a")), Some(scene.path("a"))]);
}

#[tokio::test]
async fn paths_on_another_machine_are_not_resolved_here() {
    let scene = Scene::new();
    let told = McpActuator::builder(scene.connect(&[]).await).files(Files::Remote);
    let told = Desk::new(told.build()).await;
    let inferred = scene
        .desk(&["--name", "exec /usr/bin/ssh host server"])
        .await;
    for desk in [told, inferred] {
        assert_eq!(
            places(&desk, json!({"path": scene.path("a")})).await,
            [None]
        );
    }
}

#[tokio::test]
async fn a_folder_or_file_named_like_a_launcher_is_none() {
    let scene = Scene::new();
    for folder in ["docker", "home/ssh", "my docker files"] {
        std::fs::create_dir_all(scene.path(folder)).unwrap();
    }
    let (docker, spaced) = (scene.path("docker"), scene.path("my docker files"));
    let cases = [
        (docker.to_str().unwrap(), true),
        (spaced.to_str().unwrap(), true),
        ("./docker", true),
        ("~/ssh", true),
        ("--root=./docker", true),
        ("docker.json", true),
        ("serve '~/ssh' quietly", true),
        ("sudo docker run", false),
        ("npx mcp-remote@0.1.2 address", false),
        (r"C:\bin\wsl.EXE server", false),
    ];
    for (word, is_local) in cases {
        let desk = scene.desk(&["--name", word]).await;
        let found = places(&desk, json!({"path": scene.path("a")})).await;
        assert_eq!(found[0].is_some(), is_local, "{word}");
    }
    for (last, is_local) in [("docker", true), ("docker.sh", false)] {
        let mut command = scene.command(&[]);
        command.args(["--name", last]);
        let desk = Desk::new(McpActuator::spawn(command).await.unwrap()).await;
        let found = places(&desk, json!({"path": scene.path("a")})).await;
        assert_eq!(found[0].is_some(), is_local, "{last}");
    }
}
