//! The `deskgate gateway` process, with its durable store, against the same server called directly.
//!
//! The store is in the temporary folder, so set `TMPDIR` to choose the disk.

#[path = "../tests/cli/support/mod.rs"]
mod site;
mod support;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use site::{Answer, Client, Site};

const SERVER: &str = env!("CARGO_BIN_EXE_deskgate-test-server");
const POLICY: &str = "default = 'allow'\n[[tool]]\nname = ['echo', 'image']\nclass = 'observe'";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let site = Site::with_policy(POLICY);
    let commands = || [Command::new(SERVER), site.gateway_command(&[], &[SERVER])];

    let [mut direct, mut gateway] = commands().map(Client::start);
    for (name, batch, tool, arguments) in [
        ("a 5 ms mutation", 40, "sleep", json!({"ms": 5})),
        ("a 5 ms observation", 40, "echo", json!({"ms": 5})),
        ("an instant mutation", 100, "effect", json!({})),
        ("an instant observation", 100, "echo", json!({})),
        (
            "a 12 MiB screenshot",
            1,
            "image",
            json!({"bytes": 12 << 20}),
        ),
    ] {
        let times = support::compare(
            batch,
            async || call(&mut direct, tool, &arguments),
            async || call(&mut gateway, tool, &arguments),
        );
        support::print_ratio(&format!("{name}, direct -> gateway"), times.await);
    }
    assert!(
        !site.store_holds("AAAAAAAAAAAAAAAA"),
        "the screenshot was stored"
    );
    drop(gateway);

    let start = |which: usize| {
        let command = commands().into_iter().nth(which).unwrap();
        Client::start(command).request("tools/list", json!({}));
    };
    let times = support::compare(1, async || start(0), async || start(1)).await;
    support::print_ratio("start-up and tools/list, direct -> gateway", times);

    let mut gateway = Client::start(site.gateway_command(&[], &[SERVER]));
    for calls in 1..=100_000 {
        call(&mut gateway, ["effect", "echo"][calls % 2], &json!({}));
        if [1000, 10_000, 50_000, 100_000].contains(&calls) {
            let memory = resident(gateway.pid());
            let memory = memory.as_deref().unwrap_or("known on Linux only");
            println!("resident memory after {calls:>6} calls, half of them mutations: {memory}");
        }
    }
}

fn call(client: &mut Client, tool: &str, arguments: &Value) {
    let Answer(result) = client.call(tool, arguments.clone());
    assert_ne!(result["isError"], true, "{result}");
}

fn resident(pid: u32) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let size = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim().to_owned())
}
