//! A real browser and a real dialog.

use std::process::{Command, Stdio};
use std::time::Duration;

use deskgate::mcp::profile::Files;
use serde_json::{Value, json};

use crate::Sides;
use crate::support::{compare, print_ratio};

/// The answer is thrown, as the profile's is: the server waits for half a second after a return.
const READ_VALUE: &str = "(field) => { throw field.value }";

pub(crate) async fn measure_browser() {
    let folder = tempfile::tempdir().unwrap();
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/playwright.json");
    let mut server = Command::new("playwright-mcp");
    server.args(["--no-webmcp", "--config", config]);
    server.current_dir(&folder).env("HOME", folder.path());
    let sides = Sides::of(server, Files::Local).await;
    let page = json!({"url": "data:text/html,<input id=name><button id=next>Next</button>"});
    assert!(!sides.direct("browser_navigate", &page).await.is_error());

    let typing = json!({"target": "#name", "text": "Ada"});
    let reading = json!({"target": "#name", "function": READ_VALUE});
    let fills = compare(
        3,
        async || {
            sides.direct("browser_type", &typing).await;
            let value = sides.direct("browser_evaluate", &reading).await;
            assert!(value.text().contains("Ada"));
        },
        async || assert!(sides.governed("browser_type", &typing).await.is_verified()),
    );
    print_ratio("browser: verified fill", fills.await);
    measure_call(
        &sides,
        "browser",
        "browser_click",
        json!({"target": "#next"}),
    )
    .await;
    measure_call(&sides, "browser", "browser_snapshot", json!({})).await;
    sides.connection.shutdown().await;
}

pub(crate) async fn measure_desktop() {
    let home = tempfile::tempdir().unwrap();
    let mut server = Command::new("cua-driver");
    server.args(["mcp", "--direct", "--no-overlay"]);
    server.env("HOME", home.path());
    let sides = Sides::of(server, Files::Local).await;
    let mut zenity = tokio::process::Command::new("zenity");
    zenity.args(["--forms", "--add-entry=Name"]);
    zenity.env("HOME", home.path()).stderr(Stdio::null());
    let zenity = zenity.kill_on_drop(true).spawn().unwrap();

    let look = json!({"pid": zenity.id(), "include_screenshot": false, "tree_format": "elements"});
    let field = tokio::time::timeout(Duration::from_secs(60), field_token(&sides, &look));
    let field = field.await.expect("the dialog appears");
    let typing = json!({"pid": zenity.id(), "element_token": field, "text": "a"});
    measure_call(&sides, "desktop", "type_text", typing).await;
    measure_call(&sides, "desktop", "get_window_state", look).await;
    sides.connection.shutdown().await;
}

/// Read through the governor, so that the profile knows the token.
async fn field_token(sides: &Sides, look: &Value) -> Value {
    loop {
        let state = sides.governed("get_window_state", look).await;
        let state = state.into_output().unwrap_or_default();
        let elements = state["structuredContent"]["elements"].as_array();
        let mut elements = elements.into_iter().flatten();
        if let Some(field) = elements.find(|element| element["role"] == "text") {
            return field["element_token"].clone();
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// A call that has nothing to read back.
async fn measure_call(sides: &Sides, server: &str, tool: &str, arguments: Value) {
    let calls = compare(
        2,
        async || assert!(!sides.direct(tool, &arguments).await.is_error()),
        async || {
            assert!(
                sides
                    .governed(tool, &arguments)
                    .await
                    .outcome()
                    .is_committed()
            )
        },
    );
    print_ratio(&format!("{server}: {tool}"), calls.await);
}
