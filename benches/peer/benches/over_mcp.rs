//! Whole actions through deskgate's client and the peer's, each to a process of the same server.
//!
//! Both observe, preview, reserve, lease, execute and release. The times include the server's; the
//! allocations are the client's alone.

use std::env;

use deskgate::mcp::Connection;
use deskgate::mcp::governed::{ComputerUseMcpRuntime, GovernedServer};
use deskgate::{Action, Governor, LocalRuntime, Scope};
use deskgate_peer::desk::{Desk, hundred_rules, screenshot};
use deskgate_peer::ours;
use deskgate_peer::peer::{self, Graph};
use deskgate_peer::race::{entrant, race};
use deskgate_peer::served::{Installation, peer_client};
use serde_json::{Value, json};
use tokio::process::Command;

/// Makes this program the server, with screenshots of that many bytes.
const SERVE: &str = "DESKGATE_PEER_SERVE";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if let Ok(bytes) = env::var(SERVE) {
        let screenshot = Some(screenshot(bytes.parse().expect("a screenshot's size")));
        let (runtime, _supervisor) = LocalRuntime::in_memory(Desk { screenshot }, hundred_rules());
        let server = GovernedServer::new(runtime, "local-user", Scope::ALL);
        return server.serve_stdio().await.unwrap();
    }
    for (title, bytes) in [("Small", 16), ("1 MiB screenshot", 1 << 20)] {
        let server = || {
            let mut command = Command::new(env::current_exe().unwrap());
            command.env(SERVE, bytes.to_string());
            command
        };
        let title = format!("{title}, GovernedServer on an in-memory store");
        compare(&title, server, peer::action()).await;
    }
    let installation = Installation::new("default = 'allow'");
    let mut action = peer::action();
    action["tool"] = "set_value".into();
    action["arguments"] =
        json!({"window_id": 42, "role": "AXTextField", "label": "Name", "value": "hello"});
    let title = "Small, `deskgate serve` on SQLite and a stand-in desktop";
    compare(title, || installation.serve(), action).await;
}

async fn compare(title: &str, server: impl Fn() -> Command, action: Value) {
    let (connection, identity) = (Connection::spawn(server()).await.unwrap(), ours::identity());
    let runtime = ComputerUseMcpRuntime::attach(connection.clone(), &identity).await;
    let governor = Governor::open(runtime.unwrap(), identity).await.unwrap();
    let graph = Graph::new(peer_client(server(), Some(42)).await, false);
    let parsed = || Action::try_from(action.clone()).unwrap();
    let seen = governor.observe(&parsed()).await.unwrap();
    assert!(
        seen.visual.is_some() && seen.semantic.is_some(),
        "the work differs"
    );

    let deskgate = async || ours::assert_committed(governor.run(parsed()).await);
    let peer = async || peer::assert_committed(graph.run(action.clone()).await);
    race(
        title,
        &[entrant("deskgate", &deskgate), entrant("the peer", &peer)],
    )
    .await;
    connection.shutdown().await;
}
