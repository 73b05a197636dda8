//! Governs a real browser: typing is allowed and verified, and submitting waits for a person, who
//! says no. Arguments are passed on to the server.
//!
//! ```sh
//! npm install --global @playwright/mcp
//! cargo run --example mcp_browser --features mcp -- --headless --isolated
//! ```

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::{env, io, thread};

use deskgate::local::PolicyFile;
use deskgate::mcp::McpActuator;
use deskgate::{Action, Governor, Identity, LocalRuntime, Route, Scope};
use serde_json::json;

const POLICY: &str = r#"
[[rule]]
class = ["navigate", "edit_reversible"]
decision = "allow"
"#;

const PAGE: &str =
    r#"<form method="post"><input id="name"><button id="order">Order</button></form>"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new("playwright-mcp");
    command.args(env::args_os().skip(1)).current_dir(&folder);

    let server = McpActuator::spawn(command).await?;
    let policy: PolicyFile = POLICY.parse()?;
    let (runtime, supervisor) = LocalRuntime::in_memory(server.clone(), policy);
    let identity = Identity::new("user", "shopping").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    let calls = [
        json!({"name": "browser_navigate", "arguments": {"url": serve_page()?}}),
        json!({"name": "browser_type", "arguments": {"target": "#name", "text": "Zoë"}}),
        json!({"name": "browser_click", "arguments": {"target": "#order"}}),
    ];
    for call in calls {
        let action: Action = serde_json::from_value(call)?;
        let tool = action.tool().clone();
        match governor.preview(action).await?.route() {
            Route::Allowed(approved) => {
                let report = approved.run().await?;
                println!("{tool}: {}", report.outcome());
                assert!(report.outcome().is_committed());
            }
            Route::NeedsApproval(pending) => {
                // In your program, a person decides here.
                supervisor.reject(&pending.id(), "not today").await?;
                println!("{tool}: {}, and rejected", pending.envelope().action_class);
            }
            Route::Blocked(blocked) => println!("{tool}: {}", blocked.blocker()),
        }
    }

    server.shutdown().await;
    Ok(())
}

/// Serves the page on a loopback port, and returns its address.
fn serve_page() -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                let mut head = BufReader::new(&stream).lines().map_while(Result::ok);
                head.find(String::is_empty);
                write!(
                    stream,
                    "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{PAGE}"
                )
            });
        }
    });
    Ok(url)
}
