//! Requests that are put to the client's user.

use serde_json::{Value, json};

use crate::support::{Answer, Client, Site, assert_has};

fn eliciting(site: &Site) -> Client {
    let mut gateway = Client::spawn(site.scripted_command(&[]));
    gateway.initialize(json!({"elicitation": {"form": {}}}));
    gateway
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

fn inline_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    })
}

/// A call under protocol 2026-07-28, with any further members.
fn call_inline(gateway: &mut Client, note: &str, mut call: Value) -> Answer {
    call["name"] = "effect".into();
    call["arguments"] = json!({"note": note});
    call["_meta"] = inline_meta();
    Answer(gateway.request("tools/call", call))
}

fn answering(question: &Answer, answer: Value) -> Value {
    assert_eq!(question.0["resultType"], "input_required", "{question:?}");
    json!({"requestState": question.0["requestState"], "inputResponses": {"approval": answer}})
}

#[test]
fn a_yes_runs_the_call_and_a_no_rejects_it() {
    let site = Site::new();
    let mut gateway = eliciting(&site);
    let mut ask = |answer: Value| {
        let call = gateway.begin(
            "effect",
            json!({"note": "a\u{1b}[2J", "password": "hunter2"}),
        );
        let question = gateway.hear("elicitation/create");
        let [id] = site.await_requests();
        let message = question["params"]["message"].as_str().unwrap();
        for part in [&id, "tool: effect", r"a\u001b[2J", "password = (a secret"] {
            assert_has(message, part);
        }
        gateway.send(json!({"id": question["id"], "result": answer}));
        gateway.answer(call)
    };
    ask(json!({"action": "decline"})).fails_with("rejected");
    let unticked = json!({"action": "accept", "content": {"approve": false, "reason": "too late"}});
    ask(unticked).fails_with("too late");
    assert_eq!(site.effects(), 0);
    ask(yes()).succeeds_with("performed");
    assert_eq!(site.effects(), 1);
    let approved = site.events().into_iter().find(|e| e["event"] == "approved");
    assert_eq!(approved.unwrap()["channel"], "elicitation");
}

#[test]
fn a_reason_with_the_box_left_out_rejects() {
    let site = Site::new();
    let mut gateway = eliciting(&site);
    let call = gateway.begin("effect", json!({}));
    let question = gateway.hear("elicitation/create");
    let answer = json!({"action": "accept", "content": {"reason": "wrong file"}});
    gateway.send(json!({"id": question["id"], "result": answer}));
    gateway.answer(call).fails_with("wrong file");
}

#[test]
fn a_dismissed_empty_or_failed_answer_leaves_it_to_another_channel() {
    let site = Site::new();
    let mut gateway = eliciting(&site);
    for (member, reply) in [
        ("result", json!({"action": "cancel"})),
        ("result", json!({"action": "accept", "content": {}})),
        ("error", json!({"code": -32603, "message": "no screen"})),
    ] {
        let call = gateway.begin("effect", json!({}));
        let question = gateway.hear("elicitation/create");
        gateway.send(json!({"id": question["id"], member: reply}));
        gateway.request("ping", json!({}));
        let [id] = site.await_requests();
        site.run(&["reject", &id, "--reason", "from the terminal"]);
        gateway.answer(call).fails_with("from the terminal");
    }
    assert_eq!(site.effects(), 0);
}

#[test]
fn an_unanswered_question_is_taken_down_when_the_terminal_decides() {
    let site = Site::new();
    let mut gateway = eliciting(&site);
    let call = gateway.begin("effect", json!({}));
    let question = gateway.hear("elicitation/create");
    let [id] = site.await_requests();
    site.run(&["approve", &id]);
    gateway.answer(call).succeeds_with("performed");
    let cancelled = gateway.hear("notifications/cancelled");
    assert_eq!(cancelled["params"]["requestId"], question["id"]);
}

#[test]
fn a_yes_after_the_call_was_cancelled_runs_nothing() {
    let site = Site::new();
    let mut gateway = eliciting(&site);
    let call = gateway.begin("effect", json!({}));
    let question = gateway.hear("elicitation/create");
    gateway.cancel(call);
    gateway.hear("notifications/cancelled");
    gateway.send(json!({"id": question["id"], "result": yes()}));
    gateway.close_input();
    gateway.exit();
    assert_eq!((site.effects(), site.pending().len()), (0, 1));
}

#[test]
fn under_the_newer_protocol_an_answer_counts_once_and_only_for_its_own_question() {
    let site = Site::new();
    let mut gateway = Client::spawn(site.scripted_command(crate::NO_WAIT));
    let gateway = &mut gateway;
    let question = call_inline(gateway, "a", json!({}));
    let form = &question.0["inputRequests"]["approval"];
    assert_eq!(form["method"], "elicitation/create");
    let [id] = site.await_requests();

    let other = call_inline(gateway, "b", answering(&question, yes()));
    let mut unasked = answering(&other, yes());
    unasked["requestState"] = id.into();
    let other = call_inline(gateway, "b", unasked);
    assert_eq!(site.effects(), 0);

    call_inline(gateway, "a", answering(&question, yes())).succeeds_with("performed");
    let again = call_inline(gateway, "a", answering(&question, yes()));
    call_inline(
        gateway,
        "a",
        answering(&again, json!({"action": "decline"})),
    )
    .fails_with("rejected");
    let dismissed = call_inline(gateway, "b", answering(&other, json!({"action": "cancel"})));
    assert_eq!([dismissed.request()], site.await_requests());
    assert_eq!(site.effects(), 1);
}

#[test]
fn under_the_newer_protocol_a_subscriber_hears_of_tool_changes() {
    let site = Site::with_policy(crate::ALLOW);
    let mut gateway = Client::spawn(site.scripted_command(&[]));
    let listen = json!({"notifications": {"toolsListChanged": true}, "_meta": inline_meta()});
    gateway.begin_request("subscriptions/listen", listen);
    gateway.hear("notifications/subscriptions/acknowledged");
    let add = json!({"name": "add_tool", "arguments": {"name": "a"}, "_meta": inline_meta()});
    gateway.request("tools/call", add);
    let notice = gateway.hear("notifications/tools/list_changed");
    assert!(notice["params"]["_meta"].is_object(), "{notice}");
}
