//! How large and how deep one action may be.

use deskgate::contracts::Decision;
use deskgate::local::Limits;
use deskgate::{Action, Checkpoint};
use serde_json::{Value, json};

use crate::desk::{Rig, Store};
use crate::{action, ask, assert_past, assert_the_next_call_works, assert_verified};

const ACTION_BYTES: usize = 16 << 20;
const JSON_BYTES: usize = 64 << 20;
const LEVELS: usize = 64;

fn with_payload(payload: impl Into<Value>) -> deskgate::Result<Action> {
    let action = action("large", Decision::Confirm);
    action.argument("payload", payload).build()
}

fn nested(levels: usize) -> Value {
    (1..levels).fold(json!(0), |inner, _| Value::Array(vec![inner]))
}

/// What is accepted must also fit everything that later holds it.
async fn assert_survives_approval(store: Store, action: Action) {
    let mut rig = Rig::new(store, Limits::default()).await;
    let checkpoint = ask(&rig.governor("session").await, action.clone()).await;
    let checkpoint = Checkpoint::from_json(&checkpoint.unwrap().to_json()).unwrap();
    rig.restart().await;

    let shown = rig.supervisor.request(&checkpoint.id()).await.unwrap();
    assert_eq!(shown.action, action);
    rig.supervisor.approve(&shown.id).await.unwrap();
    let resumed = rig.governor("session").await.resume(checkpoint).await;
    assert_verified(resumed.unwrap().run().await);
    assert_the_next_call_works(&rig).await;
}

#[tokio::test]
async fn an_action_just_below_16_mib_is_stored_approved_and_run() {
    let action = with_payload("x".repeat(ACTION_BYTES - 200)).unwrap();
    assert_survives_approval(Store::Sqlite, action).await;
}

#[test]
fn a_larger_action_is_refused() {
    for bytes in [ACTION_BYTES, 3 * ACTION_BYTES] {
        assert_past(with_payload("x".repeat(bytes)), "bytes", ACTION_BYTES);
    }
    // It is the JSON that counts, in which each of these takes six bytes.
    let controls = "\u{1}".repeat(ACTION_BYTES / 6 + 1);
    assert_past(with_payload(controls), "bytes", ACTION_BYTES);
    assert!(with_payload("x").is_ok());
}

#[tokio::test]
async fn arguments_64_levels_deep_are_stored_approved_and_run() {
    for store in Store::BOTH {
        assert_survives_approval(store, with_payload(nested(LEVELS)).unwrap()).await;
    }
}

#[test]
fn deeper_arguments_are_refused() {
    for levels in [LEVELS + 1, 10 * LEVELS] {
        assert_past(with_payload(nested(levels)), "nesting", LEVELS);
    }
    let call = json!({ "tool": "write", "arguments": { "payload": nested(LEVELS + 1) } });
    assert_past(Action::from_json(&call.to_string()), "nesting", LEVELS);
    assert!(with_payload(nested(2)).is_ok());
}

#[test]
fn json_a_million_levels_deep_is_refused_by_name_without_overflowing_the_stack() {
    let abyss = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    let errors = [
        Action::from_json(&format!(r#"{{"tool":"t","arguments":{{"a":{abyss}}}}}"#)).err(),
        Checkpoint::from_json(&format!(r#"{{"version":1,"data":{{"a":{abyss}}}}}"#)).err(),
    ];
    for error in errors {
        let message = error.unwrap().to_string();
        assert!(message.contains("levels of nesting"), "{message}");
    }
    // A provider's own members are passed over, however deep.
    assert!(Action::from_json(&format!(r#"{{"tool":"t","_meta":{abyss}}}"#)).is_ok());
}

#[test]
fn json_text_may_have_64_mib_and_no_more() {
    let call = r#"{"tool":"write"}"#;
    let padded = |bytes: usize| call.to_owned() + &" ".repeat(bytes - call.len());
    for text in [JSON_BYTES + 1, 4 * JSON_BYTES].map(padded) {
        assert_past(Action::from_json(&text), "bytes of JSON", JSON_BYTES);
        assert_past(Checkpoint::from_json(&text), "bytes of JSON", JSON_BYTES);
    }
    assert!(Action::from_json(&padded(JSON_BYTES)).is_ok());
}

#[test]
fn names_and_ids_have_limits_of_their_own() {
    type Build = fn(String) -> deskgate::Result<Action>;
    let names: [(&str, usize, Build); 3] = [
        ("tool", 128, |name| Action::builder(name).build()),
        ("operation", 128, |name| {
            Action::builder("t").operation(name).build()
        }),
        ("id", 256, |id| Action::builder("t").id(id).build()),
    ];
    for (what, most, build) in names {
        for bytes in [most + 1, 1 << 20] {
            assert_past(build("x".repeat(bytes)), what, most);
        }
        assert!(build("x".repeat(most)).is_ok());
    }
}
