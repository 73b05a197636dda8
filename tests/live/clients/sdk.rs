use std::process::Command;

use serde_json::{Value, json};

use super::node_modules;
use super::site::{Answer, Site, assert_has, finish};

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/live/clients/sdk-client.cjs"
);

fn session(answer: &str, calls: Value, server: &[String]) -> Value {
    let mut node = Command::new("node");
    node.env("NODE_PATH", node_modules());
    let ended = finish(
        node.args([SCRIPT, answer, &calls.to_string()]).args(server),
        "",
    );
    assert!(ended.is_success, "{ended:?}");
    serde_json::from_str(&ended.stdout).unwrap()
}

fn write() -> Value {
    json!({"name": "write_file", "arguments": {"path": "a.txt", "content": "Zoë\n"}})
}

fn result(session: &Value, index: usize) -> Answer {
    Answer(session["results"][index].clone())
}

#[test]
#[ignore = "live"]
fn tools_and_observations_are_as_without_the_gateway() {
    let site = Site::new();
    site.write("files/a.txt", "hello");
    site.write("files/a.png", "not much of an image");
    let calls = json!([
        {"name": "read_text_file", "arguments": {"path": "a.txt"}},
        {"name": "read_media_file", "arguments": {"path": "a.png"}},
        {"name": "read_text_file", "arguments": {"path": "absent.txt"}},
    ]);
    let mut direct = session("none", calls.clone(), &site.file_server());
    assert_eq!(direct["results"][1]["content"][0]["type"], "image");
    // The gateway offers no tasks, which is what the server's `execution` says too.
    for tool in direct["tools"].as_array_mut().unwrap() {
        let execution = tool.as_object_mut().unwrap().remove("execution");
        assert_eq!(execution, Some(json!({"taskSupport": "forbidden"})));
    }
    assert_eq!(
        session("none", calls, &site.governed_file_server("45")),
        direct
    );
}

#[test]
#[ignore = "live"]
fn accepted_calls_run_and_are_verified() {
    let site = Site::new();
    let edits = json!([{"oldText": "Zoë", "newText": "Ada"}]);
    let calls = json!([
        write(),
        {"name": "edit_file", "arguments": {"path": "a.txt", "edits": edits}},
        {"name": "move_file", "arguments": {"source": "a.txt", "destination": "b.txt"}},
    ]);
    let seen = session("accept", calls, &site.governed_file_server("45"));
    for index in 0..3 {
        result(&seen, index).succeeds_with("deskgate: verified");
        assert_has(
            seen["questions"][index].as_str().unwrap(),
            &site.path("files/a.txt"),
        );
    }
    assert_eq!(site.read("files/b.txt").unwrap(), "Ada\n");
    assert_has(&site.run(&["audit", "verify"]), "Intact");
}

#[test]
#[ignore = "live"]
fn a_declined_call_does_not_run() {
    let site = Site::new();
    let seen = session(
        "decline",
        json!([write()]),
        &site.governed_file_server("45"),
    );
    result(&seen, 0).fails_with("a person rejected");
    assert_eq!((site.read("files/a.txt"), site.pending().len()), (None, 0));
}

#[test]
#[ignore = "live"]
fn an_unanswered_call_waits_for_the_terminal_and_runs_after_a_restart() {
    let site = Site::new();
    let gateway = site.governed_file_server("3");
    let seen = session("ignore", json!([write()]), &gateway);
    let id = result(&seen, 0).request();
    assert_has(seen["questions"][0].as_str().unwrap(), &id);

    site.run(&["approve", &id]);
    assert_eq!(site.read("files/a.txt"), None);
    let seen = session("none", json!([write()]), &gateway);
    result(&seen, 0).succeeds_with("deskgate: verified");
    assert_eq!(site.read("files/a.txt").unwrap(), "Zoë\n");
}
