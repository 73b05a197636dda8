//! Requests that are decided at the command line.

use serde_json::{Value, json};

use crate::NO_WAIT;
use crate::support::{Site, assert_has, eventually};

fn note(text: &str) -> Value {
    json!({"note": text, "ms": 0})
}

#[test]
fn with_no_policy_a_mutation_waits_and_runs_when_approved() {
    let site = Site::new();
    let mut gateway = site.scripted(&[]);
    let call = gateway.begin("effect", note("tangerine"));
    let [id] = site.await_requests();
    assert_eq!(site.pending()[0]["tool"], "effect");
    assert_has(&site.run(&["pending"]), r#"note = "tangerine""#);
    assert_eq!(site.effects(), 0);

    site.run(&["approve", &format!(" {} ", id.to_uppercase())]);
    gateway.answer(call).succeeds_with("performed");
    assert_eq!(site.effects(), 1);
    assert_has(
        &site.refuse(&["approve", &id]),
        "already decided: it has finished",
    );
    assert!(!site.run(&["audit", "export"]).contains("tangerine"));
}

#[test]
fn an_approval_alone_runs_nothing_and_a_repeat_runs_once() {
    let site = Site::new();
    let mut gateway = site.scripted(NO_WAIT);
    let id = gateway.call("effect", note("a")).request();
    assert_eq!(gateway.call("effect", note("a")).request(), id);
    site.run(&["approve", &id]);

    assert_ne!(gateway.call("effect", note("b")).request(), id);
    assert_ne!(gateway.call("sleep", note("a")).request(), id);
    assert_eq!(site.effects(), 0);

    gateway.send_line(
        r#"{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{"arguments":{"note":"a","ms":0.0},"name":"effect"}}"#,
    );
    gateway.answer(99).succeeds_with("performed");
    assert_ne!(gateway.call("effect", note("a")).request(), id);
    assert_eq!(site.effects(), 1);
}

#[test]
fn a_request_outlasts_a_killed_gateway() {
    let site = Site::new();
    let mut gateway = site.scripted(&[]);
    gateway.begin("effect", note("a"));
    let [id] = site.await_requests();
    drop(gateway);

    site.run(&["approve", &id]);
    let mut gateway = site.scripted(NO_WAIT);
    assert_eq!(site.effects(), 0);
    let answer = gateway.call("effect", note("a"));
    assert_eq!(answer.succeeds_with("performed").meta()["requestId"], id);
    assert_eq!(site.effects(), 1);
    assert_has(
        &site.refuse(&["approve", "0123456789ab"]),
        "unknown request",
    );
}

#[test]
fn a_repeat_after_a_crash_under_the_tool_hears_that_the_outcome_is_unknown() {
    let site = Site::new();
    let mut gateway = site.scripted(&[]);
    gateway.begin("hang", json!({}));
    let [id] = site.await_requests();
    site.run(&["approve", &id]);
    eventually(|| (site.effects() == 1).then_some(()));
    drop(gateway);

    let mut gateway = site.scripted(NO_WAIT);
    let answer = gateway.call("hang", json!({}));
    answer.fails_with(&format!("deskgate resolve {id}"));
    assert_eq!(answer.meta()["effect"], "unknown");
    assert_eq!((site.pending().len(), site.effects()), (0, 1));

    site.run(&["resolve", &id, "--not-performed"]);
    assert_ne!(gateway.call("hang", json!({})).request(), id);
}

#[test]
fn an_approval_does_not_carry_over_to_another_policy() {
    let site = Site::new();
    let id = site.scripted(NO_WAIT).call("effect", note("a")).request();
    site.run(&["approve", &id]);
    site.write("policy.toml", "[[rule]]\ntool = 'die'\ndecision = 'deny'");
    assert_ne!(
        site.scripted(NO_WAIT).call("effect", note("a")).request(),
        id
    );
    assert_eq!(site.effects(), 0);
}

#[test]
fn a_rejection_reaches_the_repeat_with_its_reason() {
    let site = Site::new();
    let mut gateway = site.scripted(NO_WAIT);
    let id = gateway.call("effect", note("a")).request();
    site.run(&["reject", &id, "--reason", "not on a Friday"]);
    assert_has(&site.refuse(&["approve", &id]), "it was rejected");

    let answer = gateway.call("effect", note("a"));
    answer.fails_with("rejected").fails_with("not on a Friday");
    assert_ne!(gateway.call("effect", note("a")).request(), id);
    assert_eq!(site.effects(), 0);
}

#[test]
fn equal_calls_that_wait_together_are_decided_apart() {
    for approve_first in [true, false] {
        let site = Site::new();
        let mut gateway = site.scripted(&[]);
        let first = gateway.begin("effect", note("same"));
        site.await_requests::<1>();
        let second = gateway.begin("effect", note("same"));
        let [a, b] = site.await_requests();
        let mut decisions = [["reject", &a], ["approve", &b]];
        decisions.rotate_left(approve_first.into());
        for decision in decisions {
            site.run(&decision);
        }
        gateway.answer(first).fails_with("rejected");
        gateway.answer(second).succeeds_with("performed");
        assert_eq!(site.effects(), 1);
    }
}

#[test]
fn a_cancelled_call_is_not_run_by_its_approval() {
    let site = Site::new();
    let mut gateway = site.scripted(&[]);
    let call = gateway.begin("effect", note("a"));
    let [id] = site.await_requests();
    gateway.cancel(call);
    site.run(&["approve", &id]);

    // A later approval has been noticed and run, so the first has had its chance.
    let later = gateway.begin("effect", note("b"));
    let [other] = site.await_requests();
    site.run(&["approve", &other]);
    gateway.answer(later).succeeds_with("performed");
    assert_eq!(site.effects(), 1);

    let answer = gateway.call("effect", note("a"));
    assert_eq!(answer.succeeds_with("performed").meta()["requestId"], id);
}

#[test]
fn a_request_that_another_gateway_ran_gives_its_recorded_outcome() {
    let site = Site::new();
    let (mut first, mut second) = (site.scripted(NO_WAIT), site.scripted(NO_WAIT));
    let id = first.call("effect", note("a")).request();
    site.run(&["approve", &id]);
    second.call("effect", note("a")).succeeds_with("performed");
    first
        .call("effect", note("a"))
        .succeeds_with("not run again");
    assert_eq!(site.effects(), 1);
}

#[test]
fn of_two_equal_requests_a_repeat_takes_up_the_approved_one() {
    let site = Site::new();
    let mut gateway = site.scripted(&[]);
    gateway.begin("effect", note("same"));
    gateway.begin("effect", note("same"));
    let [_, younger] = site.await_requests();
    drop(gateway);
    site.run(&["approve", &younger]);
    let answer = site.scripted(NO_WAIT).call("effect", note("same"));
    assert_eq!(
        answer.succeeds_with("performed").meta()["requestId"],
        younger
    );
}

#[test]
fn an_approved_overwrite_does_not_destroy_a_later_edit() {
    let site = Site::new();
    site.write("files/a.txt", "old");
    let (mut gateway, write) = (site.files(&[]), json!({"path": "a.txt", "content": "new"}));
    let call = gateway.begin("write_file", write);
    let [id] = site.await_requests();
    site.write("files/a.txt", "a person's edit");
    site.run(&["approve", &id]);
    gateway.answer(call).fails_with("stale_target");
    assert_eq!(site.read("files/a.txt").unwrap(), "a person's edit");
    assert!(site.pending().is_empty());
}

#[test]
fn a_stop_closes_requests_and_refuses_calls_until_resumed() {
    let site = Site::with_policy("[[rule]]\ntool = 'sleep'\ndecision = 'allow'");
    let mut gateway = site.scripted(&[]);
    let waiting = gateway.begin("effect", note("a"));
    let [id] = site.await_requests();
    site.run(&["stop"]);
    gateway
        .answer(waiting)
        .fails_with("a stop closed the request");
    gateway
        .call("sleep", json!({"ms": 0}))
        .fails_with("deskgate resume");
    assert_has(&site.run(&["status"]), "stopped");
    assert_has(&site.refuse(&["approve", &id]), "closed by a stop");
    assert_eq!(site.effects(), 0);

    assert_has(&site.run(&["resume"]), "Resumed");
    gateway
        .call("sleep", json!({"ms": 0}))
        .succeeds_with("performed");
    assert_has(&site.run(&["resume"]), "Nothing was stopped");
}
