//! A governed call, against the same action and read-back made directly.
//!
//! `tests/live/run -- cargo bench --all-features --bench mcp` adds the real servers.

mod files;
mod screen;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use deskgate::local::PolicyFile;
use deskgate::mcp::profile::Files;
use deskgate::mcp::{Connection, McpActuator, Reply};
use deskgate::{Action, Governor, Identity, LocalRuntime, Report, Route, Scope};
use serde_json::{Map, Value};

#[tokio::main]
async fn main() {
    let stand_in = |delay: &'static str| {
        move |folder: &Path| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_deskgate-test-server"));
            command.arg("files").arg(folder).args(["--delay", delay]);
            command
        }
    };
    println!("{:<58} {:>10} -> {:>10}", "", "direct", "governed");
    files::measure("stand-in, 5 ms a call", stand_in("5"), Files::Local, 10).await;
    files::measure("stand-in, no delay", stand_in("0"), Files::Local, 300).await;
    if std::env::var_os("DESKGATE_LIVE_NODE_MODULES").is_none() {
        return println!("(the real servers are measured only under tests/live/run)");
    }
    let real = |folder: &Path| {
        let mut command = Command::new("mcp-server-filesystem");
        command.arg(folder);
        command
    };
    files::measure("real server", real, Files::Local, 100).await;
    files::measure("real server, remote files", real, Files::Remote, 50).await;
    screen::measure_browser().await;
    screen::measure_desktop().await;
}

/// One server process, reached directly and through a governor that allows every call.
struct Sides {
    connection: Connection,
    governor: Governor,
}

impl Sides {
    async fn of(server: Command, files: Files) -> Self {
        let connection = Connection::spawn(server).await.unwrap();
        let actuator = McpActuator::builder(connection.clone()).files(files);
        let policy: PolicyFile = "default = 'allow'".parse().unwrap();
        let (runtime, _) = LocalRuntime::in_memory(actuator.build(), policy);
        let identity = Identity::new("user", "bench").scope(Scope::Background);
        let governor = Governor::open(runtime, identity).await.unwrap();
        Self {
            connection,
            governor,
        }
    }

    async fn direct(&self, tool: &str, arguments: &Value) -> Reply {
        let reply = self.connection.call(tool, members(arguments)).await;
        reply.unwrap()
    }

    async fn governed(&self, tool: &str, arguments: &Value) -> Report {
        let action = Action::builder(tool).arguments(members(arguments)).build();
        let preview = self.governor.preview(action.unwrap()).await;
        match preview.unwrap().route() {
            Route::Allowed(approved) => approved.run().await.unwrap(),
            other => panic!("the policy allows it: {other:?}"),
        }
    }
}

fn members(arguments: &Value) -> Map<String, Value> {
    arguments.as_object().unwrap().clone()
}
