//! The server, called with bare JSON by a client that skips steps, changes its mind or vanishes.

use deskgate::mcp::Connection;
use deskgate::{Action, Governor};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::desk::{Desk, attach, call};
use crate::support::{PATIENCE, approved, eventually, finished, identity, leased};

struct Client(Connection);

impl Client {
    async fn open(desk: &Desk) -> Self {
        let client = Self(desk.connect().await.0);
        client.call("start_session", json!({})).await;
        client
    }

    /// In session `s`, unless the arguments name another.
    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let arguments = with(&json!({"session_id": "s"}), arguments);
        let reply = self
            .0
            .call(tool, serde_json::from_value(arguments).unwrap());
        let reply = reply.await.unwrap();
        let (is_error, body) = (reply.is_error(), reply.into_json().unwrap());
        assert_eq!(is_error, body["error"].is_string());
        body
    }

    /// Previews the action, takes a lease as the protocol has it, and gives the request to execute.
    async fn ready(&self, action: &Value) -> Value {
        self.call("preview_action", action.clone()).await;
        with(
            action,
            json!({"lease_id": self.lease().await["lease"]["leaseId"]}),
        )
    }

    async fn lease(&self) -> Value {
        let request = json!({"kind": "cooperative", "mode": "background", "ttl_ms": 30_000, "action_budget": 5});
        self.call("acquire_control_lease", request).await
    }

    async fn execute(&self, request: Value) -> Value {
        self.call("execute_action", request).await
    }
}

fn action(id: &str, tool: &str) -> Value {
    json!({"action_id": id, "tool": tool, "mode": "background", "arguments": {}})
}

fn with(base: &Value, changes: Value) -> Value {
    let members = base
        .as_object()
        .into_iter()
        .chain(changes.as_object())
        .flatten();
    members.map(|(name, value)| (name, value.clone())).collect()
}

fn target() -> Value {
    json!({"target": {
        "platform": "linux", "app_id": "org.example.Form", "observation_id": "seen-1",
        "confidence": 1, "captured_at": "2027-01-01T00:00:00Z",
    }})
}

#[tokio::test]
async fn a_shadow_observation_needs_no_preview_and_no_lease() {
    let client = Client::open(&Desk::new()).await;
    let reply = json!({"content": [], "structuredContent": {"windows": 1}});
    let look = json!({"mode": "shadow", "arguments": {"reply": reply}});

    let body = client.execute(with(&action("a", "look"), look)).await;
    assert_eq!(body["receipt"]["status"], "committed");
    assert_eq!(body["output"], json!({"windows": 1}));
}

#[tokio::test]
async fn a_mutation_that_skips_a_step_is_refused() {
    let desk = Desk::new();
    let client = Client::open(&desk).await;
    let plain = action("a", "type");

    assert_eq!(client.lease().await["error"], "preview_required");
    assert_eq!(
        client.execute(plain.clone()).await["error"],
        "lease_conflict"
    );
    let guessed = with(&plain, json!({"lease_id": "lease-1"}));
    assert_eq!(client.execute(guessed).await["error"], "lease_revoked");
    let shadow = with(&action("b", "type"), json!({"mode": "shadow"}));
    assert_eq!(client.execute(shadow).await["error"], "shadow_mutation");
    let foreground = with(&action("c", "type"), json!({"mode": "foreground"}));
    assert_eq!(client.execute(foreground).await["error"], "policy_denied");
    let unreserved = client.ready(&with(&action("d", "type"), target())).await;
    assert_eq!(
        client.execute(unreserved).await["error"],
        "reservation_not_active"
    );
    let elsewhere = with(&plain, json!({"session_id": "never-started"}));
    assert_eq!(
        client.execute(elsewhere).await["error"],
        "session_not_found"
    );
    assert_eq!(desk.mutations(), 0);
}

#[tokio::test]
async fn an_execution_that_differs_from_its_preview_is_refused() {
    let desk = Desk::new();
    let client = Client::open(&desk).await;
    for change in [
        json!({"arguments": {"more": 1}}),
        json!({"tool": "click"}),
        json!({"data_labels": ["public"]}),
        json!({"postcondition": {"kind": "process", "pid": 7, "running": false}}),
        target(),
    ] {
        let request = with(&client.ready(&action("a", "type")).await, change);
        assert_eq!(client.execute(request).await["error"], "action_id_conflict");
    }
    let as_agent = with(&action("b", "type"), json!({"agent_id": "one"}));
    client.call("preview_action", as_agent.clone()).await;
    let as_another = with(&as_agent, json!({"agent_id": "two"}));
    assert_eq!(client.execute(as_another).await["error"], "invalid_request");
    assert_eq!(desk.mutations(), 0);
}

#[tokio::test]
async fn a_client_that_never_releases_or_reserves_runs_one_action_after_another() {
    let desk = Desk::new();
    let client = Client::open(&desk).await;
    let in_an_app = with(
        &action("b", "type"),
        json!({"arguments": {"app": "org.example.Form"}}),
    );

    for request in [
        action("a", "type"),
        in_an_app.clone(),
        with(&in_an_app, json!({"action_id": "c"})),
    ] {
        let body = client.execute(client.ready(&request).await).await;
        assert_eq!(
            (&body["receipt"]["status"], &body["replay"]),
            (&json!("committed"), &json!(false)),
            "{body}"
        );
    }
    assert_eq!(client.execute(action("a", "type")).await["replay"], true);
    assert_eq!(desk.mutations(), 3);
}

#[tokio::test]
async fn a_lease_that_names_no_action_serves_any_one_that_was_previewed() {
    let desk = Desk::new();
    let client = Client::open(&desk).await;
    client.call("preview_action", action("older", "type")).await;
    let newer = client.ready(&action("newer", "type")).await;

    let older = with(&newer, json!({"action_id": "older"}));
    assert_eq!(client.execute(older).await["receipt"]["actionId"], "older");
    assert_eq!(client.execute(newer).await["error"], "lease_revoked");
    assert_eq!(desk.mutations(), 1);
}

#[tokio::test]
async fn only_a_supervisor_approves_and_its_grant_stays_off_the_wire() {
    let desk = Desk::new();
    let client = Client::open(&desk).await;
    let ask = action("a", "ask");
    let tools = client.0.list_tools().await.unwrap();
    assert!(tools.iter().all(|tool| !tool.name.contains("approve")));

    assert_eq!(
        client.call("preview_action", ask.clone()).await["blocker"],
        "approval_required"
    );
    assert_eq!(
        client
            .call("approve_action", json!({"action_id": "a"}))
            .await["error"],
        "unknown_tool"
    );
    for grant in [json!(null), json!("runtime-held"), json!("made-up")] {
        // A lease for an allowed action, so that the request gets as far as it can.
        let lease = client.ready(&action("b", "type")).await["lease_id"].take();
        let request = with(&ask, json!({"approval_grant_id": grant, "lease_id": lease}));
        assert_eq!(client.execute(request).await["error"], "approval_required");
    }
    assert_eq!(desk.mutations(), 0);

    let request = &desk.supervisor.pending().await.unwrap()[0];
    let approval = desk.supervisor.approve(&request.id).await.unwrap();
    let preview = client.call("preview_action", ask.clone()).await;
    let executed = client.execute(client.ready(&ask).await).await;
    let events = client.call("get_session_events", json!({})).await;
    assert_eq!(
        (&preview["executable"], desk.mutations()),
        (&json!(true), 1)
    );
    let wire = json!([preview, executed, events]).to_string();
    assert!(!wire.contains(approval.authority.grant_id().unwrap().as_str()));
}

#[tokio::test]
async fn nobody_frees_or_uses_what_another_connection_holds() {
    let desk = Desk::new();
    let (_, governor) = desk.attach("s").await;
    let in_an_app = Action::builder("type").argument("app", "org.example.Form");
    let held = leased(&governor, in_an_app.build().unwrap()).await;
    let (lease, reservation) = (held.lease().unwrap(), held.reservation().unwrap());
    let ids = json!({"lease_id": lease.lease_id, "reservation_id": reservation.reservation_id});

    let client = Client::open(&desk).await;
    assert_eq!(
        client.call("release_control_lease", ids.clone()).await["error"],
        "lease_not_active"
    );
    assert_eq!(
        client.call("release_target_reservation", ids).await["error"],
        "reservation_not_active"
    );
    let borrowed = with(&action("a", "type"), json!({"lease_id": lease.lease_id}));
    assert_eq!(client.execute(borrowed).await["error"], "lease_revoked");

    let report = held.execute_action().await.unwrap().verify().await.unwrap();
    assert!(report.outcome().is_committed());
}

#[tokio::test]
async fn a_malformed_request_is_refused_by_the_name_of_its_member() {
    let client = Client::open(&Desk::new()).await;
    for (change, named) in [
        (json!({"mode": "loudly"}), "mode"),
        (json!({"mode": null}), "mode"),
        (json!({"session_id": 7}), "session_id"),
        (json!({"principal_id": "root"}), "principal_id"),
        (json!({"post_condition": {}}), "post_condition"),
        (
            json!({"arguments": {"n": 9_007_199_254_740_993_u64}}),
            "arguments.n",
        ),
        (json!({"agent_id": "x".repeat(257)}), "256 bytes in an id"),
    ] {
        let body = client
            .call("preview_action", with(&action("a", "type"), change))
            .await;
        assert_eq!(body["error"], "invalid_request", "{body}");
        assert!(body["message"].as_str().unwrap().contains(named), "{body}");
    }
    assert_eq!(
        client.call("preview_action", action("a", "type")).await["executable"],
        true
    );
}

/// Runs an action in the same app from this process, in less time than anything takes to lapse.
async fn assert_free(desk: &Desk) {
    let governor = Governor::open(desk.runtime.clone(), identity("next"))
        .await
        .unwrap();
    let action = Action::builder("type").argument("app", "org.example.Form");
    let ran = tokio::time::timeout(PATIENCE, governor.run(action.build().unwrap()));
    assert!(finished(ran.await.unwrap()).outcome().is_committed());
}

#[tokio::test]
async fn what_a_vanished_client_held_is_freed() {
    for server_is_dropped in [false, true] {
        let desk = Desk::new();
        let (connection, serving) = desk.connect().await;
        let (_, governor) = attach(connection.clone(), "s").await;
        let action = Action::builder("type").argument("app", "org.example.Form");
        std::mem::forget(leased(&governor, action.build().unwrap()).await);

        if server_is_dropped {
            serving.abort();
        } else {
            connection.shutdown().await;
            serving.await.unwrap().unwrap();
        }
        assert_free(&desk).await;
    }
}

#[tokio::test]
async fn a_grant_that_comes_after_its_client_has_gone_is_freed() {
    let desk = Desk::new();
    let (_, holder) = desk.attach("holder").await;
    let held = leased(&holder, call("type")).await;
    let (connection, serving) = desk.connect().await;
    let (runtime, governor) = attach(connection.clone(), "s").await;
    let reserved = approved(&governor, call("type"))
        .await
        .reserve()
        .await
        .unwrap();

    let vanish = async {
        // Calls are read in order, so the server has the acquire once it has answered this.
        runtime.session().await.unwrap();
        connection.shutdown().await;
    };
    let (acquired, ()) = tokio::join!(biased; reserved.acquire_lease(), vanish);
    assert!(acquired.is_err());
    held.release().await.unwrap();
    serving.await.unwrap().unwrap();
    assert_free(&desk).await;
}

#[tokio::test]
async fn an_action_whose_client_has_gone_is_let_finish_and_can_be_replayed() {
    let desk = Desk::new();
    let (connection, serving) = desk.connect().await;
    let (_, governor) = attach(connection.clone(), "s").await;
    let slow = call("slow");

    let vanish = async {
        eventually(|| desk.mutations() == 1).await;
        connection.shutdown().await;
    };
    let (lost, ()) = tokio::join!(governor.run(slow.clone()), vanish);
    assert_eq!(lost.unwrap_err().effect(), deskgate::Effect::Unknown);
    assert!(!serving.is_finished());
    desk.hands.gate.open();
    serving.await.unwrap().unwrap();

    let report = finished(desk.attach("s").await.1.run(slow).await);
    assert!(report.is_replay() && report.outcome().is_committed());
    assert_eq!(desk.mutations(), 1);
}

#[tokio::test]
async fn a_line_that_is_not_json_does_not_end_the_connection() {
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(theirs);
    let server = deskgate::mcp::governed::GovernedServer::new(Desk::new().runtime, "p", []);
    tokio::spawn(server.serve(input, output));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        "{ not json".to_owned(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "start_session"}}).to_string(),
    ];
    let mut ours = BufReader::new(ours);
    ours.write_all((lines.join("\r\n") + "\r\n").as_bytes())
        .await
        .unwrap();

    let mut replies = ours.lines();
    let result = loop {
        let line = tokio::time::timeout(PATIENCE, replies.next_line())
            .await
            .unwrap();
        let mut reply: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        if reply["id"] == 2 {
            break reply["result"].take();
        }
    };
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text["session"]["state"], "running");
    assert_eq!(text, result["structuredContent"]);
}

fn assert_past_limit(reply: &Value, max: usize) {
    let message = reply["message"].as_str().unwrap_or_default();
    assert!(message.contains(&format!("limit of {max} ")), "{reply}");
}

#[tokio::test]
async fn past_a_limit_comes_a_refusal_that_names_it_and_the_next_call_works() {
    let client = Client::open(&Desk::new()).await;
    let objective = json!({"session_id": "wordy", "objective": "a".repeat(1 << 20)});
    assert_past_limit(&client.call("start_session", objective).await, 64 << 10);
    let huge = with(
        &action("huge", "look"),
        json!({"arguments": {"text": "a".repeat(17 << 20)}}),
    );
    assert_past_limit(&client.call("preview_action", huge).await, 16 << 20);

    for n in 1..=1000 {
        let reply = client
            .call("start_session", json!({"session_id": n.to_string()}))
            .await;
        match n {
            1000 => assert_past_limit(&reply, 1000),
            _ => assert_eq!(reply["session"]["state"], "running"),
        }
    }
    let reply = client
        .execute(client.ready(&action("a", "click")).await)
        .await;
    assert_eq!(reply["receipt"]["status"], "committed");
}
