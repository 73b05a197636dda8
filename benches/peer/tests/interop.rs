//! The published adk-computer-use, with its own MCP runtime and graph, against `deskgate serve`.

use deskgate::contracts::{ContentDigest, RequestId};
use deskgate_peer::peer::{self, Graph};
use deskgate_peer::served::{Installation, peer_client};
use serde_json::{Value, json};

const POLICY: &str = "[[rule]]\nargs.value = 'free*'\ndecision = 'allow'";

fn set_name(value: &str) -> Value {
    let arguments =
        json!({"window_id": 42, "role": "AXTextField", "label": "Name", "value": value});
    json!({"tool": "set_value", "mode": "background", "arguments": arguments})
}

fn with_target(mut action: Value) -> Value {
    action["target"] = peer::action()["target"].take();
    action
}

#[tokio::test]
async fn actions_run_in_a_row_though_the_peer_never_releases_a_lease() {
    let installation = Installation::new(POLICY);
    let graph = Graph::new(peer_client(installation.serve(), None).await, false);

    for action in [
        set_name("free 1"),
        with_target(set_name("free 2")),
        set_name("free 3"),
    ] {
        let end = graph.run(action).await.unwrap();
        assert_eq!(end["committed"], true);
        assert!(end["visual_evidence"]["inline_data"][0]["data"].is_array());
    }
    assert_eq!(installation.calls_of("set_value"), 3);
    assert_eq!(installation.calls_of("snapshot"), 3);
}

#[tokio::test]
async fn an_action_with_a_postcondition_reaches_verified() {
    let installation = Installation::new(POLICY);
    let graph = Graph::new(peer_client(installation.serve(), Some(42)).await, false);
    let expecting = |value: &str| {
        let mut action = with_target(set_name("free Zoë"));
        action["postcondition"] = json!({
            "kind": "ui_element", "role": "AXTextField", "label": "Name", "exists": true,
            "value_digest": ContentDigest::of(value),
        });
        action
    };

    let end = graph.run(expecting("free Zoë")).await.unwrap();
    assert_eq!(
        (&end["verified"], &end["result"]["status"]),
        (&json!(true), &json!("completed"))
    );
    let end = graph.run(expecting("something else")).await.unwrap();
    assert_eq!(end["result"]["status"], "verification_failed");
}

#[tokio::test]
async fn an_action_runs_once_a_person_has_approved_it_and_only_once() {
    let installation = Installation::new(POLICY);
    let graph = Graph::new(peer_client(installation.serve(), Some(42)).await, true);
    let stop = graph
        .run_to_approval(with_target(set_name("ask first")))
        .await;
    let unapproved = graph
        .run_to_approval(with_target(set_name("ask second")))
        .await;

    let refused = graph.resume(&stop).await.unwrap_err().to_string();
    assert!(refused.contains("approval_required"), "{refused}");
    assert_eq!(installation.calls_of("set_value"), 0);

    let name = |member: &str| stop.preview["envelope"][member].as_str().unwrap();
    let request = RequestId::of(&name("sessionId").into(), &name("actionId").into());
    let approve = installation
        .deskgate()
        .args(["approve", request.as_str()])
        .output()
        .await;
    assert!(approve.unwrap().status.success());

    assert!(graph.resume(&unapproved).await.is_err());
    let (first, again) = (
        graph.resume(&stop).await.unwrap(),
        graph.resume(&stop).await.unwrap(),
    );
    assert_eq!(first["verified"], true);
    assert_eq!(first["result"], again["result"]);
    assert_eq!(installation.calls_of("set_value"), 1);
}

#[tokio::test]
async fn the_peer_reads_follow_ups() {
    let installation = Installation::new(POLICY);
    let client = peer_client(installation.serve(), None).await;

    let submitted = client.submit_follow_up("use the other form").await.unwrap();
    assert_eq!(
        client.get_follow_ups(0, 10).await.unwrap().follow_ups,
        [submitted]
    );
}
