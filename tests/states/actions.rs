//! Reading what a model emits: bad input gets an error that names its field.

use deskgate::ComputerUseError::LimitExceeded;
use deskgate::contracts::{DataLabel, ExecutionMode, TargetEvidence};
use deskgate::{Action, Scope};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn each_shape_of_tool_call_gives_the_same_call() {
    let texts = [
        r#"{"tool": "write", "arguments": {"path": "café.txt"}}"#,
        r#"{"type": "tool_use", "id": "t1", "name": "write", "input": {"path": "caf\u00e9.txt"}}"#,
        r#"{"name": "write", "args": {"path": "café.txt"}}"#,
        r#"{"id": "t1", "function": {"name": "write", "arguments": "{\"path\": \"café.txt\"}"}}"#,
        "\u{feff}{\r\n\"tool\": \"write\",\r\n\"arguments\": {\"path\": \"café.txt\"}\r\n}\r\n",
    ];
    let built = Action::builder("write").argument("path", "café.txt");
    for text in texts {
        let parsed: Action = text.parse().unwrap();
        assert_ne!(parsed.id().as_str(), "t1", "models repeat their call ids");
        assert_eq!(
            parsed,
            built.clone().id(parsed.id().clone()).build().unwrap()
        );
    }
}

#[test]
fn every_member_of_a_call_is_kept() {
    let call = json!({
        "actionId": "a-1", "tool": "files", "operation": "write", "arguments": { "n": 1 },
        "mode": "foreground", "target": action().target(), "dataLabels": ["payment"],
        "postcondition": action().postcondition(),
        "provenance": { "untrustedInstruction": true, "sourceObservationIds": ["look-1"] },
    });
    let parsed = Action::try_from(call.clone()).unwrap();
    assert_eq!(parsed.mode(), ExecutionMode::Foreground);
    assert_eq!(parsed.data_labels(), [DataLabel::Payment]);
    assert_eq!(json!(parsed), call);
}

#[test]
fn a_malformed_call_names_its_field() {
    let table = [
        ("tool", json!(null), "tool"),
        ("tool", json!(""), "tool"),
        ("tool", json!(7), "tool"),
        ("actionId", json!(""), "action_id"),
        ("operation", json!(""), "operation"),
        ("arguments", json!([1]), "arguments"),
        ("arguments", json!("{broken"), "arguments"),
        (
            "arguments.n",
            json!([9_007_199_254_740_993_u64]),
            "arguments.n",
        ),
        ("function", json!({ "name": "other" }), "function"),
        ("mode", json!("turbo"), "mode"),
        ("dataLabels", json!(["gossip"]), "dataLabels[0]"),
        ("target", json!({ "platform": "linux" }), "target.appId"),
        ("target.capturedAt", json!("yesterday"), "target.capturedAt"),
        ("target.confidence", json!(1.5), "target.confidence"),
        ("target.windowId", json!(-1), "target.windowId"),
        ("target.windowId", json!(u64::MAX), "target.window_id"),
        ("postcondition.kind", json!("mood"), "postcondition.kind"),
        (
            "postcondition.contentDigest",
            json!("hello"),
            "postcondition.contentDigest",
        ),
    ];
    for (path, value, field) in table {
        assert_invalid(Action::try_from(with(action(), path, value)), field);
    }
    for text in [
        "",
        "   ",
        "save the file",
        "null",
        r#"{"tool": "a"} {"tool": "b"}"#,
    ] {
        assert_invalid(Action::from_json(text), ".");
    }
    assert_invalid(action().text("missing"), "arguments.missing");
    assert_invalid("computer:execute".parse::<Scope>(), "scope");
}

#[test]
fn a_call_cannot_name_a_principal_a_scope_or_an_approval() {
    for member in [
        "principalId",
        "tenantId",
        "sessionId",
        "scopes",
        "grantId",
        "approval",
    ] {
        assert_invalid(Action::try_from(with(action(), member, "root")), member);
    }
}

#[test]
fn a_number_that_json_cannot_write_is_refused() {
    let mut target: TargetEvidence = action().target().unwrap().clone();
    target.bounds = Some(deskgate::contracts::Bounds {
        x: f64::NAN,
        y: 0.0,
        width: 1.0,
        height: 1.0,
    });
    assert_invalid(
        Action::builder("click").target(target).build(),
        "target.bounds",
    );
}

#[test]
fn each_limit_admits_its_maximum_and_names_itself_just_past_it() {
    let nested = |depth| (1..depth).fold(json!(0), |inner, _| Value::Array(vec![inner]));
    let call = || Action::builder("t");
    let envelope_bytes = r#"{"tool":"t","arguments":{"x":""},"mode":"background"}"#.len();
    let table: [(usize, &dyn Fn(usize) -> deskgate::contracts::ActionBuilder); 5] = [
        (128, &|n| Action::builder("t".repeat(n))),
        (128, &|n| call().operation("o".repeat(n))),
        (256, &|n| call().id("i".repeat(n))),
        (64, &|n| call().argument("x", nested(n))),
        (16 << 20, &|n| {
            call().argument("x", "x".repeat(n - envelope_bytes))
        }),
    ];
    for (limit, of_size) in table {
        assert_matches!(of_size(limit + 1).build(), Err(LimitExceeded { max, .. }) if *max == limit);
        assert_matches!(of_size(limit).build(), Ok(_));
    }
}

#[test]
fn text_far_past_a_limit_is_refused_without_exhausting_the_stack() {
    let too_long = " ".repeat((64 << 20) + 1);
    assert_matches!(Action::from_json(&too_long), Err(LimitExceeded { .. }));

    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for member in ["arguments", "postcondition"] {
        let call = format!(r#"{{"tool": "t", "{member}": {{"x": {deep}}}}}"#);
        assert_matches!(Action::from_json(&call), Err(LimitExceeded { .. }));
    }
}

#[cfg(feature = "local")]
#[test]
fn the_digest_is_sha256_over_canonical_json_of_all_but_the_id() {
    let digest = |text: &str| Action::from_json(text).unwrap().digest().clone();
    let canonical = r#"{"arguments":{"a":1,"b":[0.5,"é"]},"mode":"background","tool":"t"}"#;
    let expected = deskgate::contracts::ContentDigest::of(canonical).to_string();
    let respelt = digest(r#"{"tool": "t", "arguments": {"b": [5e-1, "\u00e9"], "a": 1.0}}"#);
    assert_eq!(format!("sha256:{respelt}"), expected);

    let base = action();
    let changes = [
        ("tool", json!("other")),
        ("operation", json!("other")),
        ("arguments.text", json!("other")),
        ("mode", json!("foreground")),
        ("target.windowId", json!("42")),
        ("postcondition.path", json!("other")),
        ("provenance.untrustedInstruction", json!(true)),
        ("dataLabels", json!(["credential"])),
    ];
    for (path, value) in changes {
        assert_ne!(
            &digest(&with(&base, path, value).to_string()),
            base.digest(),
            "{path}"
        );
    }
    assert_eq!(base.again().digest(), base.digest());
}
