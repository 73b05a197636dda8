//! The wire form of the contracts.

use std::fmt::Debug;

use deskgate::contracts::{
    ActionPostcondition, ActionPreview, ApprovalGrant, ContentDigest, ControlLease,
    ExecutionReceipt, TargetReservation, TargetSensitivity, Timestamp, from_value,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::*;

const EARLIER: &str = "2027-03-04T05:06:07.000Z";
const LATER: &str = "2027-03-04T05:06:37.250Z";

#[track_caller]
fn assert_round_trip<T: Serialize + DeserializeOwned>(wire: &Value) {
    assert_eq!(&json!(from_value::<T>(wire.clone()).unwrap()), wire);
}

#[track_caller]
fn assert_refused<T: DeserializeOwned + Debug>(wire: Value, member: &str) {
    let error = from_value::<T>(wire).unwrap_err();
    assert!(
        error.to_string().contains(&format!("`{member}")),
        "{member}: {error}"
    );
}

fn sensitivity() -> Value {
    json!({
        "assessment": "sensitive", "source": "accessibility", "signals": ["secure_role"],
        "fieldsChecked": 2, "observedAt": EARLIER,
    })
}

#[test]
fn a_preview_round_trips() {
    assert_round_trip::<ActionPreview>(&json!({
        "envelope": {
            "actionId": "a", "sessionId": "s", "principalId": "p", "agentId": "clerk",
            "tool": "type", "operation": "type", "actionClass": "secret_access",
            "requestedMode": "foreground", "dataLabels": ["credential"],
            "target": {
                "platform": "linux", "appId": "bank", "windowId": "w-1", "observationId": "o",
                "confidence": 0.5, "capturedAt": EARLIER,
            },
            "targetSensitivity": sensitivity(),
            "resource": { "targetAppId": "bank", "browserDomain": "bank.example" },
            "postcondition": { "kind": "window", "windowId": 3, "exists": false },
            "reversible": false, "externalSideEffect": true,
            "proposedAt": EARLIER, "expiresAt": LATER, "argsDigest": "opaque",
        },
        "capability": {
            "appId": "*", "operation": "type", "backend": "keys", "supportedModes": ["foreground"],
            "interference": "takes_focus", "confidence": 0.25, "verificationSource": "rule",
        },
        "policy": { "decision": "confirm", "policyDigest": "v3", "reasons": ["a secret"] },
        "executable": false, "blocker": "approval_required",
    }));
}

#[test]
fn a_reservation_a_lease_and_a_receipt_round_trip() {
    assert_round_trip::<TargetReservation>(&json!({
        "reservationId": "r", "revision": 2, "intentId": "a", "sessionId": "s", "principalId": "p",
        "scope": { "appId": "bank", "windowId": 3 }, "state": "cancelled",
        "acquiredAt": EARLIER, "expiresAt": LATER, "terminalReason": "paused",
    }));
    assert_round_trip::<ControlLease>(&json!({
        "leaseId": "l", "revision": 9, "sessionId": "s", "principalId": "p", "kind": "cooperative",
        "executionMode": "background", "state": "active", "acquiredAt": EARLIER, "expiresAt": LATER,
        "actionBudget": 3, "actionsUsed": 1, "boundaries": { "windowIds": [3, "3"] },
    }));
    assert_round_trip::<ExecutionReceipt>(&json!({
        "receiptId": "x", "sessionId": "s", "actionId": "a", "actionDigest": "opaque", "attempt": 1,
        "status": "rejected", "createdAt": EARLIER, "updatedAt": LATER,
        "error": { "code": "stale_target", "message": "it moved" },
    }));
}

#[test]
fn the_five_postconditions_round_trip_and_carry_digests_alone() {
    let digest = ContentDigest::of("hello");
    let [element, file, registry, process, window] = &[
        json!({ "kind": "ui_element", "label": "Total", "exists": true, "valueDigest": digest }),
        json!({ "kind": "filesystem", "path": "a.txt", "exists": true, "contentDigest": digest }),
        json!({ "kind": "registry", "path": "HKCU", "name": "Theme", "exists": false }),
        json!({ "kind": "process", "pid": 12, "running": false }),
        json!({ "kind": "window", "windowId": 0, "exists": true }),
    ];
    [element, file, registry, process, window]
        .into_iter()
        .for_each(assert_round_trip::<ActionPostcondition>);

    let hex = &digest.to_string()["sha256:".len()..];
    let table = [
        (element, "value", json!("hello"), "value"),
        (element, "label", json!(null), "role"),
        (element, "label", json!(""), "label"),
        (element, "contentDigest", json!(digest), "contentDigest"),
        (file, "exists", json!(false), "exists"),
        (file, "exists", json!(null), "exists"),
        (file, "path", json!(""), "path"),
        (file, "contentDigest", json!(hex), "contentDigest"),
        (
            file,
            "contentDigest",
            json!(format!("sha256:{}", hex.to_uppercase())),
            "contentDigest",
        ),
        (
            file,
            "contentDigest",
            json!(format!("{digest}0")),
            "contentDigest",
        ),
        (registry, "name", json!(null), "name"),
        (process, "running", json!(true), "running"),
        (process, "pid", json!(0), "pid"),
        (window, "valueDigest", json!(digest), "valueDigest"),
    ];
    for (base, member, value, name) in table {
        assert_refused::<ActionPostcondition>(with(base, member, value), name);
    }
}

#[test]
fn sensitivity_evidence_refuses_added_members_and_unsupported_conclusions() {
    let table = [
        ("value", json!("hunter2")),
        ("signals", json!([])),
        ("signals", json!(["secure_role", "secure_role"])),
        ("source", json!("unavailable")),
        ("fieldsChecked", json!(0)),
        ("fieldsChecked", json!(101)),
    ];
    for (member, value) in table {
        assert_refused::<TargetSensitivity>(with(sensitivity(), member, value), member);
    }
}

#[test]
fn a_grant_round_trips_and_refuses_added_members_and_values_out_of_bounds() {
    let grant = json!({
        "grantId": "g", "scope": "session_operation", "principalId": "p", "sessionId": "s",
        "actionDigest": "1".repeat(64), "scopeDigest": "f".repeat(64), "policyDigest": "v3",
        "tool": "type", "operation": "type", "actionClass": "navigate", "mode": "background",
        "issuedAt": EARLIER, "expiresAt": LATER, "remainingUses": 100, "consumedByActionIds": ["a"],
    });
    assert_round_trip::<ApprovalGrant>(&grant);
    let table = [
        ("arguments", json!({})),
        ("grantId", json!("")),
        ("scope", json!("everything")),
        ("actionDigest", json!("opaque")),
        ("tool", json!("")),
        ("remainingUses", json!(101)),
        ("consumedByActionIds", json!(["a", "a"])),
    ];
    for (member, value) in table {
        assert_refused::<ApprovalGrant>(with(&grant, member, value), member);
    }
}

#[test]
fn times_compare_as_moments_and_not_as_text() {
    let time = |text: &str| text.parse::<Timestamp>().unwrap();
    assert_eq!(time("2027-03-04T07:06:07+02:00"), time(EARLIER));
    assert!(time("2027-03-04T23:00:00+23:00") < time(EARLIER));
    assert_invalid("2027-03-04T05:06:07".parse::<Timestamp>(), "time");
}
