//! What passes through the gateway, and what it adds.

use std::process::Command;

use serde_json::json;

use crate::support::{Client, Site, assert_has};
use crate::{ALLOW, SERVER};

#[test]
fn tools_and_instructions_are_the_servers_own() {
    let site = Site::new();
    let mut gateway = Client::spawn(site.gateway_command(&[], &[SERVER, "--page-size", "4"]));
    let hello = gateway.initialize(json!({}));
    assert_eq!(hello["instructions"], "A server for tests.");
    assert_eq!(
        hello["capabilities"],
        json!({"tools": {"listChanged": true}})
    );

    let direct = Client::start(Command::new(SERVER)).request("tools/list", json!({}));
    assert_eq!(gateway.request("tools/list", json!({})), direct);
    let id = gateway.begin_request("resources/read", json!({"uri": "file:///a"}));
    assert_eq!(gateway.response(id)["error"]["code"], -32601);
}

#[test]
fn an_observation_passes_unchanged_and_a_screenshot_is_not_stored() {
    let site = Site::with_policy(ALLOW);
    let (mut gateway, mut direct) = (site.scripted(&[]), Client::start(Command::new(SERVER)));
    for (tool, arguments) in [
        ("echo", json!({"text": "Zoë\n", "list": [1.5, null]})),
        ("image", json!({"bytes": 12 << 20})),
    ] {
        let expected = direct.call(tool, arguments.clone()).0;
        assert!(gateway.call(tool, arguments).0 == expected, "{tool}");
    }
    assert!(!site.store_holds("AAAAAAAAAAAAAAAA") && !site.store_holds("Zoë"));
}

#[test]
fn a_mutation_is_followed_by_its_verdict() {
    let site = Site::with_policy(ALLOW);
    let written = json!({"path": "a.txt", "content": "hello"});
    let answer = site.files(&[]).call("write_file", written);
    answer.succeeds_with("deskgate: verified");
    assert_eq!(
        answer.0["content"][0]["text"],
        "Successfully wrote to a.txt"
    );
    assert_eq!(
        answer.0["structuredContent"]["content"],
        answer.0["content"][0]["text"]
    );
    assert_eq!(answer.meta()["verified"], true);

    let answer = site.scripted(&[]).call("effect", json!({}));
    answer.succeeds_with("performed, but not verified");
}

#[test]
fn a_tool_that_says_ok_and_changes_nothing_is_an_error() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = Client::start(site.gateway_command(&[], &[SERVER, "zavora"]));
    let field = json!({"role": "AXTextField", "label": "Absent", "value": "Ada"});
    let answer = gateway.call("fill_form", json!({"window_id": 42, "fields": [field]}));
    answer.fails_with("performed, but verification failed");
    assert_eq!(answer.meta()["effect"], "performed");
}

#[test]
fn progress_arrives_in_order_before_the_result() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = site.scripted(&[]);
    let call =
        json!({"name": "progress", "arguments": {"steps": 20}, "_meta": {"progressToken": "t"}});
    gateway.request("tools/call", call);
    assert_eq!(gateway.unread.len(), 20);
    for (message, step) in gateway.unread.iter().zip(1..) {
        let report = &message["params"];
        assert_eq!(report["progressToken"], "t");
        assert_eq!(report["progress"].as_f64(), Some(step.into()));
        assert_eq!(report["message"], format!("step {step}"));
    }
}

#[test]
fn a_change_to_the_tools_is_passed_on() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = site.scripted(&[]);
    gateway.call("add_tool", json!({"name": "fresh"}));
    gateway.hear("notifications/tools/list_changed");
    let listed = gateway.request("tools/list", json!({}));
    assert!(
        listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["name"] == "fresh")
    );
}

#[test]
fn a_server_that_announces_no_changes_is_asked_for_its_tools_each_time() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = Client::start(site.gateway_command(&[], &[SERVER, "--unannounced"]));
    gateway.call("add_tool", json!({"name": "fresh", "quietly": true}));
    assert_has(
        &gateway.request("tools/list", json!({})).to_string(),
        "fresh",
    );
}

#[test]
fn a_refusal_says_why_and_whether_to_try_again() {
    let site =
        Site::with_policy("[[rule]]\ntool = 'die'\ndecision = 'deny'\nreason = 'we need it'");
    let mut gateway = site.scripted(&[]);
    let denied = gateway.call("die", json!({}));
    denied.fails_with("we need it").fails_with("will not help");
    assert_eq!(denied.meta()["retryable"], false);

    gateway
        .call("efect", json!({}))
        .fails_with("the nearest is `effect`");
    gateway
        .call("sleep", json!({"ms": "long"}))
        .fails_with("arguments.ms");
    gateway
        .call("sleep", json!({"ms": u64::MAX}))
        .fails_with("send it as a string");
    gateway
        .call("approve", json!({}))
        .fails_with("no tool `approve`");
    assert_eq!((site.effects(), site.pending().len()), (0, 0));
}

#[test]
fn bad_lines_and_huge_calls_do_not_end_the_session() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = site.scripted(&[]);
    gateway.send_line("not json");
    let huge = gateway.begin("effect", json!({"note": "x".repeat(17 << 20)}));
    gateway.answer(huge).fails_with("bytes in an action");
    let too_deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for (note, cause) in [
        (r#""cut \ud83d""#, "escape"),
        (&too_deep, "levels of nesting"),
    ] {
        let call = format!(r#"{{"name":"effect","arguments":{{"note":{note}}}}}"#);
        gateway.send_line(&format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{call},"id":900}}"#
        ));
        assert_has(&gateway.response(900)["error"].to_string(), cause);
    }
    gateway.call("effect", json!({})).succeeds_with("performed");
    assert_eq!(site.effects(), 1);
}

#[test]
fn no_call_can_change_the_policy_or_the_store() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = Client::start(site.gateway_command(&[], &[SERVER, "files", "."]));
    for (path, why) in [
        ("policy.toml", "policy file"),
        ("store/store.db", "own store"),
    ] {
        let answer = gateway.call("write_file", json!({"path": path, "content": ""}));
        answer.fails_with(why);
    }
    assert_eq!(site.read("policy.toml").unwrap(), ALLOW);
}

#[cfg(unix)]
#[test]
fn a_call_that_names_the_home_folder_is_asked_about_and_not_refused() {
    let site = Site::with_policy(ALLOW);
    let mut command = site.scripted_command(crate::NO_WAIT);
    command.env("HOME", site.path("."));
    let mut gateway = Client::start(command);
    let id = gateway.call("effect", json!({"path": "~"})).request();
    site.run(&["approve", &id]);
    gateway
        .call("effect", json!({"path": "~"}))
        .succeeds_with("performed");
    gateway
        .call("effect", json!({"path": "~/store"}))
        .fails_with("own store");
}
