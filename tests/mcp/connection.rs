use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deskgate::mcp::rmcp::ServiceExt;
use deskgate::mcp::rmcp::transport::TokioChildProcess;
use deskgate::mcp::{CallError, CallFailure, Connection, Delivery, Reply};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::desk::object;
use crate::support::Scene;

async fn call(server: &Connection, tool: &str, arguments: Value) -> Result<Reply, CallError> {
    server.call(tool, object(arguments)).await
}

#[tokio::test]
async fn a_reply_keeps_its_images_and_structure() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let result = json!({
        "content": [
            {"type": "text", "text": "Zoë", "annotations": {"audience": ["user"]}},
            {"type": "image", "data": "AAAA", "mimeType": "image/png"},
            {"type": "resource_link", "uri": "file:///a", "name": "a"},
        ],
        "structuredContent": {"deep": [1, {"er": null}]},
        "_meta": {"own": true},
    });
    let newer = json!({"content": [{"type": "hologram", "data": "AAAA"}]});
    for result in [result, newer] {
        let reply = call(&server, "reply", json!({"result": result})).await;
        assert_eq!(reply.unwrap().into_result(), result);
    }
}

#[tokio::test]
async fn json_is_found_in_a_text_block_and_its_absence_names_the_tool() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let blocks =
        ["Here it is:", "42", r#"{"a": 1}"#].map(|text| json!({"type": "text", "text": text}));
    let reply = call(&server, "reply", json!({"result": {"content": blocks}})).await;
    assert_eq!(reply.unwrap().into_json().unwrap(), json!({"a": 1}));

    for prose in ["All done.", ""] {
        let reply = call(&server, "text", json!({"text": prose})).await.unwrap();
        let error = reply.into_json().unwrap_err();
        assert_eq!(
            error.to_string(),
            "the call of `text` was answered without JSON"
        );
    }
    let error = call(&server, "reply", json!({"result": {}}))
        .await
        .unwrap_err();
    assert!(matches!(error.failure, CallFailure::Unreadable));
    assert_eq!(error.delivery(), Delivery::Answered);
}

#[tokio::test]
async fn a_request_for_input_is_not_answered_with_a_second_call() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let result = json!({"resultType": "input_required", "requestState": "again"});
    let error = call(&server, "reply", json!({"result": result})).await;
    assert_eq!(error.unwrap_err().delivery(), Delivery::Answered);
    assert_eq!(scene.lines("log"), ["reply"]);
}

#[tokio::test]
async fn errors_tell_answered_from_lost_from_not_sent() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let rejected = call(&server, "reject", json!({"note": "hunter2"}))
        .await
        .unwrap_err();
    assert_eq!(rejected.delivery(), Delivery::Answered);
    assert!(!format!("{rejected} {rejected:?}").contains("hunter2"));

    let hang = server.call("hang", object(json!({})));
    let late = hang
        .time_limit(Duration::from_millis(200))
        .await
        .unwrap_err();
    assert!(matches!(late.failure, CallFailure::TimedOut { .. }));
    assert_eq!(late.delivery(), Delivery::Lost);

    let died = call(&server, "die", json!({})).await.unwrap_err();
    assert_eq!(died.delivery(), Delivery::Lost);
    server.closed().await;
    let after = call(&server, "effect", json!({})).await.unwrap_err();
    assert_eq!(after.delivery(), Delivery::NotSent);
    assert_eq!(scene.lines("effects"), ["reject", "hang", "die"]);
}

#[tokio::test]
async fn progress_comes_in_order_and_before_the_reply() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let watch = async |steps: u32| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&seen);
        let call = server.call("progress", object(json!({"steps": steps, "ms": 1})));
        let call = call.on_progress(move |report| sink.lock().unwrap().push(report.progress));
        call.await.unwrap();
        assert_eq!(
            *seen.lock().unwrap(),
            Vec::from_iter((1..=steps).map(f64::from))
        );
    };
    tokio::join!(watch(50), watch(7));
}

#[tokio::test]
async fn a_reply_may_outgrow_rmcps_default_limit() {
    let scene = Scene::new();
    let server = scene.connect(&[]).await;
    let reply = call(&server, "image", json!({"bytes": 17 << 20})).await;
    let result = reply.unwrap().into_result();
    assert_eq!(
        result["content"][0]["data"].as_str().unwrap().len(),
        17 << 20
    );
}

#[tokio::test]
async fn an_oversized_reply_names_the_limit_and_the_next_call_works() {
    let scene = Scene::new();
    let limits = Connection::builder().max_reply_bytes(50_000);
    let server = limits.spawn(scene.command(&[])).await.unwrap();
    let error = call(&server, "image", json!({"bytes": 60_000}))
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("limit of 50000 bytes"),
        "{error}"
    );
    assert_eq!(error.delivery(), Delivery::Answered);
    call(&server, "effect", json!({})).await.unwrap();
}

#[tokio::test]
async fn a_noisy_stderr_holds_nothing_up() {
    let scene = Scene::new();
    let server = scene.connect(&["--noisy"]).await;
    for _ in 0..3 {
        call(&server, "effect", json!({})).await.unwrap();
    }
    assert_eq!(scene.lines("effects").len(), 3);
}

#[tokio::test]
async fn a_paged_list_is_read_to_its_end() {
    let scene = Scene::new();
    let whole = scene.connect(&[]).await.list_tools().await.unwrap();
    let paged = scene
        .connect(&["--page-size", "2"])
        .await
        .list_tools()
        .await;
    assert!(whole.len() > 4);
    assert_eq!(paged.unwrap(), whole);
}

#[tokio::test]
async fn a_transport_or_a_peer_of_the_users_own_works() {
    let scene = Scene::new();
    let mut command = Command::from(scene.command(&[]));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let streams = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let over = Connection::over(streams).await.unwrap();

    let transport = TokioChildProcess::new(Command::from(scene.command(&[]))).unwrap();
    let client = ().serve(transport).await.unwrap();
    let peer = Connection::builder().peer(client.peer().clone());

    for server in [over, peer] {
        let reply = call(&server, "echo", json!({"a": 1})).await.unwrap();
        assert_eq!(reply.into_json().unwrap(), json!({"a": 1}));
        server.shutdown().await;
    }
    assert!(child.wait().await.unwrap().success());
    assert!(
        !client.is_transport_closed(),
        "a peer is the user's to close"
    );
    client.cancel().await.unwrap();
}
