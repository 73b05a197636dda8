//! The binding checks, as the author of a runtime calls them.

use deskgate::ComputerUseError::Expired;
use deskgate::Item;
use deskgate::contracts::{
    ActionEnvelope, ActionPreview, ControlLease, ExecutionReceipt, ReceiptStatus,
    TargetReservation, Timestamp, from_value,
};
use deskgate::runtime::binding::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_public_validators_judge_by_the_system_clock() {
    let mut envelope = World::new().await.wire_preview(&action()).await.envelope;
    let (now, long_ago): (_, Timestamp) = (Timestamp::now(), LONG_AGO.parse().unwrap());
    let hour = 3600 * SECOND;
    let scope = envelope.reservation_scope().unwrap();
    let reserved = |at| TargetReservation::new("r", &envelope, scope.clone(), at, hour);
    let leased = |at| ControlLease::new("l", &envelope, at, hour);
    assert_matches!(validate_reservation(&reserved(now), &envelope), Ok(()));
    assert_matches!(
        validate_reservation(&reserved(long_ago), &envelope),
        Err(Expired { .. })
    );
    assert_matches!(validate_lease(&leased(now), &envelope), Ok(()));
    assert_matches!(
        validate_lease(&leased(long_ago), &envelope),
        Err(Expired { .. })
    );

    envelope.expires_at = now + hour;
    assert_matches!(validate_envelope_freshness(&envelope), Ok(()));
    (envelope.proposed_at, envelope.expires_at) = (long_ago, long_ago + hour);
    assert_matches!(validate_envelope_freshness(&envelope), Err(Expired { .. }));
}

#[tokio::test]
async fn an_action_with_no_target_can_have_no_reservation() {
    let leased = World::new().await.leased().await;
    let mut envelope = leased.envelope().clone();
    envelope.target = None;
    let error = validate_reservation(leased.reservation().unwrap(), &envelope).unwrap_err();
    assert_mismatch(&error, Item::Reservation, "scope");
}

#[tokio::test]
async fn an_empty_digest_does_not_even_match_an_empty_digest() {
    let mut envelope = World::new().await.wire_preview(&action()).await.envelope;
    envelope.args_digest = "".into();
    let receipt = ExecutionReceipt::new("r", &envelope, ReceiptStatus::Committed, Timestamp::now());
    let error = validate_receipt(&receipt, &envelope).unwrap_err();
    assert_mismatch(&error, Item::Receipt, "action_digest");
}

#[tokio::test]
async fn a_runtime_can_tell_any_change_to_the_preview_that_it_gave_out() {
    let known = World::new().await.wire_preview(&action()).await;
    assert_matches!(validate_same_preview(&known, &known), Ok(()));
    let table = [
        ("envelope.operation", json!("other"), "operation"),
        ("envelope.actionClass", json!("observe"), "action_class"),
        ("envelope.agentId", json!(null), "agent_id"),
        ("envelope.reversible", json!(false), "reversible"),
        ("envelope.expiresAt", json!(FAR_AHEAD), "expires_at"),
        ("policy.policyDigest", json!("other"), "policy_digest"),
        ("policy.grantId", json!("grant"), "policy"),
        ("capability.backend", json!("other"), "capability"),
        ("executable", json!(false), "executable"),
        ("blocker", json!("policy_denied"), "blocker"),
    ];
    for (field, value, name) in table {
        let given: ActionPreview = from_value(with(&known, field, value)).unwrap();
        let error = validate_same_preview(&given, &known).unwrap_err();
        assert_mismatch(&error, Item::Preview, name);
        let envelope: &ActionEnvelope = &given.envelope;
        let is_same = validate_same_envelope(envelope, &known.envelope).is_ok();
        assert_eq!(is_same, !field.starts_with("envelope"));
    }
}
