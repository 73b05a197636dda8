//! A governed call, against the same action and read-back made directly.
//!
//! `tests/live/run -- cargo bench --all-features --bench mcp` adds the real file server.

mod support;

use std::path::Path;
use std::process::Command;

use deskgate::local::PolicyFile;
use deskgate::mcp::profile::Files;
use deskgate::mcp::{Connection, McpActuator};
use deskgate::{Action, Governor, Identity, LocalRuntime, Report, Route, Scope};
use serde_json::{Map, Value, json};

use support::{compare, print_ratio};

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
    if std::env::var_os("DESKGATE_LIVE_NODE_MODULES").is_some() {
        let real = |folder: &Path| {
            let mut command = Command::new("mcp-server-filesystem");
            command.arg(folder);
            command
        };
        measure("real server", real, Files::Local, 100).await;
        measure("real server, remote files", real, Files::Remote, 50).await;
    } else {
        println!("(the real server is measured only under tests/live/run)");
    }
    measure("stand-in, 5 ms a call", stand_in("5"), Files::Local, 10).await;
    measure("stand-in, no delay", stand_in("0"), Files::Local, 300).await;
}

/// Both sides use one server process, and the same file.
async fn measure(name: &str, start: impl Fn(&Path) -> Command, files: Files, batch: u32) {
    let folder = tempfile::tempdir().unwrap();
    let connection = Connection::spawn(start(folder.path())).await.unwrap();
    let server = McpActuator::builder(connection.clone())
        .files(files)
        .build();
    let policy: PolicyFile = "[[rule]]\ntool = 'write_*'\ndecision = 'allow'"
        .parse()
        .unwrap();
    let (runtime, _) = LocalRuntime::in_memory(server, policy);
    let identity = Identity::new("user", "bench").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await.unwrap();

    let (path, content) = (folder.path().join("notes.txt"), "a line\n".repeat(150));
    let object = |value| serde_json::from_value::<Map<String, Value>>(value).unwrap();
    let write = object(json!({"path": path, "content": content}));
    let read = object(json!({"path": path}));
    let read_directly = async || {
        let reply = connection.call("read_text_file", read.clone()).await;
        assert_eq!(reply.unwrap().text(), content);
    };

    let writes = compare(
        batch,
        async || {
            connection.call("write_file", write.clone()).await.unwrap();
            read_directly().await;
        },
        async || assert!(run(&governor, "write_file", &write).await.is_verified()),
    );
    print_ratio(&format!("{name}: verified write of 1 KB"), writes.await);
    let reads = compare(batch, &read_directly, async || {
        let report = run(&governor, "read_text_file", &read).await;
        assert_eq!(report.output().unwrap()["content"][0]["text"], *content);
    });
    print_ratio(&format!("{name}: read"), reads.await);
    connection.shutdown().await;
}

async fn run(governor: &Governor, tool: &str, arguments: &Map<String, Value>) -> Report {
    let action = Action::builder(tool).arguments(arguments.clone()).build();
    match governor.preview(action.unwrap()).await.unwrap().route() {
        Route::Allowed(approved) => approved.run().await.unwrap(),
        other => panic!("the policy allows it: {other:?}"),
    }
}
