//! Events as a server wrote them, read and evaluated.

use deskgate::contracts::{ActionClass, RequestId};
use deskgate::local::audit::{Evaluator, Finding};
use deskgate::mcp::governed::{EventKind, SessionEvent};
use serde_json::{Map, Value, json};

fn on_the_wire(kind: &str, payload: Value) -> Value {
    json!({
        "schemaVersion": 1, "eventId": "event", "sequence": 1, "sessionId": "session",
        "actionId": "action", "type": kind, "at": "2026-01-01T00:00:00.000Z", "payload": payload,
    })
}

fn read(kind: &str, payload: Value) -> SessionEvent {
    serde_json::from_value(on_the_wire(kind, payload)).unwrap()
}

fn findings(events: &[SessionEvent]) -> Vec<Finding> {
    let mut evaluator = Evaluator::new();
    events.iter().for_each(|event| evaluator.step(event));
    evaluator.finish()
}

fn request() -> RequestId {
    RequestId::of(&"session".into(), &"action".into())
}

#[test]
fn known_members_are_typed_and_the_rest_are_kept() {
    let payload = json!({"actionClass": "financial", "mode": "dreaming", "method": "look"});
    let event = read("action.started", payload);
    assert_eq!(event.kind, EventKind::Started);
    assert_eq!(event.payload.action_class, Some(ActionClass::Financial));
    assert_eq!(event.payload.mode, None);
    let other = Value::from(event.payload.other);
    assert_eq!(other, json!({"mode": "dreaming", "method": "look"}));

    let newer = read("action.undone", json!({}));
    assert_eq!(newer.kind, EventKind::Other("action.undone".to_owned()));
}

#[test]
fn any_event_is_written_back_as_it_was_read() {
    let names = "tool actionClass mode actionDigest leaseId receiptId verified checks code";
    let kinds = ["action.started", "session.created", "Started", "", "é"];
    let values = json!([null, true, 0, -1, 2.5, "", "observe", "shadow", ["x"], {"a": 1}]);
    let (values, mut random) = (values.as_array().unwrap(), fastrand::Rng::with_seed(6));
    for _ in 0..2000 {
        let mut payload = Map::new();
        for name in names.split(' ') {
            if random.bool() {
                payload.insert(name.to_owned(), random.choice(values).unwrap().clone());
            }
        }
        let (kind, payload) = (random.choice(kinds).unwrap(), Value::from(payload));
        let event = read(kind, payload.clone());
        assert_eq!(json!(event), on_the_wire(kind, payload));
    }
}

#[test]
fn a_start_needs_a_lease_unless_it_is_known_to_be_an_observation() {
    for (payload, is_mutation) in [
        (json!({"mode": "shadow"}), false),
        (
            json!({"mode": "background", "actionClass": "observe"}),
            false,
        ),
        (json!({"mode": "background", "leaseId": null}), true),
        (json!({"mode": "shadow", "actionClass": "navigate"}), true),
        (json!({"mode": "shadow", "actionClass": "newer"}), true),
        (json!({}), true),
    ] {
        let expected = is_mutation.then(|| Finding::MutationWithoutLease(request()));
        let found = findings(&[read("action.started", payload.clone())]);
        assert_eq!(found, Vec::from_iter(expected), "{payload}");
    }
}

#[test]
fn a_verdict_counts_only_if_it_is_true_and_something_was_checked() {
    for (verdict, counts) in [
        (json!({"verified": true}), true),
        (json!({"verified": true, "checks": 2}), true),
        (json!({"verified": true, "checks": 0}), false),
        (json!({"verified": false, "checks": 2}), false),
        (json!({"verified": "true"}), false),
    ] {
        let found = findings(&[
            read("action.started", json!({"leaseId": "lease"})),
            read("action.verified", verdict.clone()),
            read("action.committed", json!({"receiptId": "receipt"})),
        ]);
        let expected = (!counts).then(|| Finding::CommitWithoutVerification(request()));
        assert_eq!(found, Vec::from_iter(expected), "{verdict}");
    }
}
