//! Committed is not verified.

use deskgate::VerificationOutcome::{CommittedUnverified, Failed, Verified};
use deskgate::contracts::{ActionPostcondition, ContentDigest, Expected};
use deskgate::testkit::Step::{Execute, Preview};
use deskgate::{Effect, Report};
use serde_json::{Value, json};

use crate::support::*;

const VERIFIED: &str = "completed";
const UNVERIFIED: &str = "committed_unverified";
const FAILED: &str = "verification_failed";

/// The report, when the runtime's own `verify` always says `Verified`.
async fn judged(expected: Option<Expected>, field: &str, value: Value) -> Report {
    let world = World::new().await;
    world.runtime.set_verdict(Verified);
    world.change(Execute, field, value);
    let mut action = untargeted_action().to_builder();
    if let Some(expected) = expected {
        action = action.postcondition(ActionPostcondition::file("notes.txt", expected).unwrap());
    }
    world.run(action.build().unwrap()).await.unwrap()
}

#[tokio::test]
async fn the_evidence_decides_and_no_runtime_can_raise_the_outcome() {
    let (right, wrong) = (ContentDigest::of("hello"), ContentDigest::of("bye"));
    let (digest, exists) = (Some(Expected::Digest(right)), Some(Expected::Present));
    let table = [
        (digest, json!({ "observedDigest": right }), VERIFIED),
        (
            digest,
            json!({ "observedDigest": right, "satisfied": false }),
            FAILED,
        ),
        (
            digest,
            json!({ "observedDigest": wrong, "satisfied": true }),
            FAILED,
        ),
        (
            digest,
            json!({ "observedDigest": "", "satisfied": true }),
            FAILED,
        ),
        (digest, json!({ "satisfied": true }), UNVERIFIED),
        (digest, json!(null), UNVERIFIED),
        (exists, json!({ "satisfied": true }), VERIFIED),
        (
            Some(Expected::Absent),
            json!({ "satisfied": true }),
            VERIFIED,
        ),
        (exists, json!({ "satisfied": false }), FAILED),
        (exists, json!({ "satisfied": "true" }), UNVERIFIED),
        (exists, json!({ "satisfied": 1 }), UNVERIFIED),
        (exists, json!({ "observedDigest": right }), UNVERIFIED),
        (exists, json!(true), UNVERIFIED),
        (None, json!({ "satisfied": true }), UNVERIFIED),
        (None, json!({ "satisfied": false }), FAILED),
    ];
    for (expected, evidence, status) in table {
        let report = judged(expected, "result.verification", evidence.clone()).await;
        assert_eq!(report.outcome().status(), status, "{expected:?} {evidence}");
        assert_eq!(report.effect(), Effect::Performed);
    }
    for result in [json!(null), json!("ok"), json!([true])] {
        assert_eq!(
            judged(exists, "result", result).await.outcome().status(),
            UNVERIFIED
        );
    }
}

#[tokio::test]
async fn a_receipt_that_is_not_committed_fails_whatever_its_evidence() {
    let table = [
        ("rejected", Effect::NotPerformed),
        ("interrupted", Effect::NotPerformed),
        ("indeterminate", Effect::Unknown),
        ("pending", Effect::Unknown),
        ("Committed", Effect::Unknown),
    ];
    for (status, effect) in table {
        let report = judged(Some(Expected::Present), "status", json!(status)).await;
        assert_eq!(
            (report.outcome().status(), report.effect()),
            (FAILED, effect)
        );
    }
}

#[tokio::test]
async fn a_runtime_can_lower_the_outcome() {
    let reason = || "it looked wrong".to_owned();
    let (doubt, denial) = (
        CommittedUnverified { reason: reason() },
        Failed { reason: reason() },
    );
    for (action, verdict) in [
        (action(), &doubt),
        (action(), &denial),
        (untargeted_action(), &denial),
    ] {
        let world = World::new().await;
        world.runtime.set_verdict(verdict.clone());
        assert_eq!(world.run(action).await.unwrap().outcome(), verdict);
    }

    let world = World::new().await;
    world.runtime.set_verdict(doubt);
    world.change(Execute, "result.verification.satisfied", false);
    assert_eq!(
        world.run(action()).await.unwrap().outcome().status(),
        FAILED
    );
}

#[tokio::test]
async fn the_proposed_postcondition_counts_even_if_the_envelope_leaves_it_out() {
    let world = World::new().await;
    world.change(Preview, "envelope.postcondition", ());
    world.change(
        Execute,
        "result.verification.observedDigest",
        ContentDigest::of("bye"),
    );
    assert_eq!(
        world.run(action()).await.unwrap().outcome().status(),
        FAILED
    );
}

#[tokio::test]
async fn a_postcondition_that_the_runtime_derives_counts_too() {
    let world = World::new().await;
    world.change(Preview, "envelope.postcondition", action().postcondition());
    world.change(
        Execute,
        "result.verification.observedDigest",
        ContentDigest::of("hello"),
    );
    assert!(world.run(untargeted_action()).await.unwrap().is_verified());
}

#[tokio::test]
async fn a_report_serialises_its_outcome_with_a_detail_unless_it_is_verified() {
    let table = [
        (json!(true), true, true, VERIFIED),
        (json!(null), false, true, UNVERIFIED),
        (json!(false), false, false, FAILED),
    ];
    for (satisfied, verified, committed, status) in table {
        let report = judged(
            Some(Expected::Present),
            "result.verification.satisfied",
            satisfied,
        )
        .await;
        let outcome = report.outcome();
        assert_eq!(
            (outcome.is_verified(), outcome.is_committed()),
            (verified, committed)
        );
        assert_eq!(outcome.reason().is_some_and(|it| !it.is_empty()), !verified);

        let mut result = json!({ "status": status, "receiptId": "receipt-1" });
        if let Some(reason) = outcome.reason() {
            result["verificationDetail"] = json!(reason);
        }
        let expected = json!({
            "verified": verified, "committed": committed, "effect": "performed", "result": result,
        });
        assert_eq!(json!(report), expected);
    }
}
