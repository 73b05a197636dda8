//! Governs a real desktop. cua-driver 0.37 drops the end of text that is not ASCII and reports no
//! error; deskgate reads the field back, so the agent learns of it and sets the value instead.
//!
//! It needs Linux with X11, and zenity.
//!
//! ```sh
//! pip install cua-driver
//! cargo run --example mcp_desktop --features mcp
//! ```

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Duration;

use deskgate::local::PolicyFile;
use deskgate::mcp::McpActuator;
use deskgate::{Action, Governor, Identity, LocalRuntime, Report, Route, Scope};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const GREETING: &str = "Hello Zoë 42!";

const POLICY: &str = r#"
default = "deny"

[[rule]]
app = "Zenity"
tool = ["type_text", "set_value", "click"]
decision = "allow"
"#;

#[tokio::main]
async fn main() -> Result<()> {
    let mut command = Command::new("cua-driver");
    command.args(["mcp", "--direct", "--no-overlay"]);
    command.env("CUA_DRIVER_RS_TELEMETRY_ENABLED", "false");
    command.env("CUA_DRIVER_RS_UPDATE_CHECK", "false");

    let server = McpActuator::spawn(command).await?;
    let (runtime, _) = LocalRuntime::in_memory(server.clone(), POLICY.parse::<PolicyFile>()?);
    let identity = Identity::new("user", "greeting").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    let mut zenity = tokio::process::Command::new("zenity");
    let zenity = zenity
        .args(["--forms", "--add-entry=Greeting"])
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let pid = zenity.id();
    let (field, ok) = find_dialog(&governor, pid).await?;

    let typing = json!({"pid": pid, "element_token": field, "text": GREETING});
    let typed = call(&governor, "type_text", typing).await?;
    println!("type_text: {}", typed.outcome());
    if !typed.is_verified() {
        let setting = json!({"pid": pid, "element_token": field, "value": GREETING});
        println!(
            "set_value: {}",
            call(&governor, "set_value", setting).await?.outcome()
        );
    }
    let clicked = call(&governor, "click", json!({"pid": pid, "element_token": ok})).await?;
    println!("click: {}", clicked.outcome());
    assert!(clicked.outcome().is_committed());

    let printed = String::from_utf8(zenity.wait_with_output().await?.stdout)?;
    print!("zenity printed: {printed}");
    assert_eq!(printed.trim_end(), GREETING);
    server.shutdown().await;
    Ok(())
}

async fn call(governor: &Governor, tool: &str, arguments: Value) -> Result<Report> {
    let action: Action = serde_json::from_value(json!({"name": tool, "arguments": arguments}))?;
    match governor.preview(action).await?.route() {
        Route::Allowed(approved) => Ok(approved.run().await?),
        Route::NeedsApproval(_) => Err(format!("`{tool}` needs a person").into()),
        Route::Blocked(blocked) => Err(blocked.blocker().to_string().into()),
    }
}

/// Waits for the dialog, and returns the tokens of its field and its OK button.
async fn find_dialog(governor: &Governor, pid: Option<u32>) -> Result<(Value, Value)> {
    let read = json!({"pid": pid, "include_screenshot": false, "tree_format": "elements"});
    for _ in 0..100 {
        let state = call(governor, "get_window_state", read.clone()).await?;
        let state = state.into_output().unwrap_or_default();
        let token = |member: &str, name: &str| {
            let elements = state["structuredContent"]["elements"].as_array()?;
            let element = elements.iter().find(|element| element[member] == name)?;
            Some(element["element_token"].clone())
        };
        if let Some(tokens) = token("role", "text").zip(token("label", "OK")) {
            return Ok(tokens);
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    Err("the dialog did not appear".into())
}
