//! Calls that name their window in a roundabout way, or not at all.

use std::process::Stdio;
use std::time::Duration;

use deskgate::local::{Limits, PolicyFile};
use deskgate::{ComputerUseError, Route};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{Dialog, PATIENCE};
use crate::desk::{Desk, UNVERIFIED, action};

fn typing(mut arguments: Value) -> Value {
    arguments["text"] = "a".into();
    json!({"type_text": arguments})
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_rule_for_an_app_sees_a_batch_however_it_names_the_window() {
    let dialog = Dialog::open(&["--entry", "--title=Your name"]).await;
    let policy = "default = 'allow'\n[[rule]]\napp = 'zenity'\ndecision = 'deny'";
    let policy: PolicyFile = policy.parse().unwrap();
    let desk = Desk::with(dialog.desk.server.clone(), policy, Limits::default()).await;
    let (pid, token) = (dialog.zenity.id().unwrap(), &dialog.tokens("OK")[0]);
    let (named, unnamed) = (typing(dialog.aimed(json!({}))), typing(json!({})));
    let drag = json!({"session": "a", "window_id": dialog.window});
    let batches = [
        json!({"steps": [named, unnamed]}),
        json!({"steps": [{"tool": "click", "args": {"element_token": token}}]}),
        json!({"steps": [typing(json!({"pid": pid.to_string()}))]}),
        json!({"steps": [typing(json!({"target": dialog.aimed(json!({"kind": "window"}))}))]}),
        json!({"steps": [typing(json!({"app": " NITY"}))]}),
        json!({"steps": [{"wait_for": {"window": "your", "role": "button"}}]}),
        json!({"app": "zenity", "steps": [unnamed]}),
        json!({"window": "your", "steps": [unnamed]}),
    ];
    let others = [
        ("parallel_mouse_drag", json!({"drags": [drag, drag]})),
        (
            "click",
            dialog.aimed(json!({"scope": "desktop", "x": 1, "y": 1})),
        ),
    ];
    for (tool, arguments) in batches
        .map(|batch| ("run_steps", batch))
        .into_iter()
        .chain(others)
    {
        let route = desk.route(tool, arguments.clone()).await;
        assert!(matches!(route, Route::Blocked(_)), "{arguments}");
    }
    let click = json!({"click": {"element_token": token}});
    let batch = json!({"steps": [named, unnamed, click]});
    assert_eq!(dialog.desk.status("run_steps", batch).await, UNVERIFIED);
    assert_eq!(dialog.printed().await, "aa\n");
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_batch_for_several_apps_or_an_unknown_one_is_refused() {
    let dialog = Dialog::open(&["--entry"]).await;
    let mut other = tokio::process::Command::new("zenity");
    other
        .args(["--entry", "--class=Other", "--name=other"])
        .kill_on_drop(true);
    let mut other = other.stderr(Stdio::null()).spawn().unwrap();
    let second = json!({"pid": other.id()});
    let appears = async {
        while dialog.read("list_windows", second.clone()).await["windows"] == json!([]) {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(PATIENCE, appears).await.unwrap();

    let (named, unnamed) = (typing(dialog.aimed(json!({}))), typing(json!({})));
    let by_token = typing(json!({"element_token": dialog.tokens("text")[0]}));
    let (several, unknown) = ("more than one app", "cannot be told");
    let cases = [
        (json!({"steps": [named, typing(second)]}), several),
        (json!({"app": "other", "steps": [named]}), several),
        (
            json!({"steps": [typing(json!({"app": "closed"}))]}),
            unknown,
        ),
        (
            json!({"steps": [typing(json!({"element_token": "sffffffff:0"}))]}),
            unknown,
        ),
        (json!({"steps": [unnamed, named]}), unknown),
        (json!({"steps": [{"tool": "click"}, named]}), unknown),
        (json!({"steps": [by_token, unnamed]}), unknown),
        (
            json!({"steps": [named, typing(json!({"scope": "desktop"}))]}),
            unknown,
        ),
    ];
    for (batch, reason) in cases {
        let preview = dialog
            .desk
            .governor
            .preview(action("run_steps", batch.clone()));
        let error = preview.await.expect_err(&batch.to_string());
        assert!(matches!(error, ComputerUseError::InvalidInput { .. }));
        let message = error.to_string();
        assert!(
            message.contains(reason) && message.contains("split"),
            "{batch}: {message}"
        );
    }
    other.kill().await.unwrap();
    dialog.desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn input_that_may_go_to_a_password_field_is_secret() {
    let dialog = Dialog::open(&["--password"]).await;
    let steps = json!([{"type": {"text": "a"}}]);
    let cases = [
        (
            "type_text",
            json!({"text": "a", "scope": "desktop"}),
            "text",
        ),
        ("type_text", json!({"text": "a"}), "text"),
        ("type_text", json!({"text": "a", "pid": 1}), "text"),
        (
            "set_value",
            json!({"value": "a", "element_token": "sffffffff:0"}),
            "value",
        ),
        (
            "press_key",
            dialog.at("password text", json!({"key": "a"})),
            "key",
        ),
        ("run_steps", dialog.aimed(json!({"steps": steps})), "steps"),
    ];
    for (tool, arguments, secret) in cases {
        let call = dialog.desk.classify(tool, arguments.clone()).await;
        assert_eq!(call.secret_arguments, [secret], "{arguments}");
    }
    dialog.desk.server.shutdown().await;
}
