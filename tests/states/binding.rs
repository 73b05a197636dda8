//! No reply is believed until it is tied to its request.

use deskgate::ComputerUseError::{BudgetSpent, Expired, Inactive};
use deskgate::contracts::Bounds;
use deskgate::testkit::Step::{self, Execute, Lease, Preview, Reserve, Verify};
use deskgate::{Action, Effect, Item, Report, Result};
use serde_json::{Value, json};

use crate::support::*;

fn detailed_action() -> Action {
    let mut target = action().target().unwrap().clone();
    let text = || Some("seen".to_owned());
    (target.pid, target.role, target.label_digest) = (Some(7), text(), text());
    (target.window_title_digest, target.screenshot_hash) = (text(), text());
    target.ui_tree_revision = text();
    target.bounds = Some(Bounds {
        x: 0.0,
        y: 0.0,
        width: 8.0,
        height: 6.0,
    });
    action().to_builder().target(target).build().unwrap()
}

async fn changing(step: Step, field: &str, value: Value) -> (World, Result<Report>) {
    let world = World::new().await;
    world.change(step, field, value);
    let result = world.run(detailed_action()).await;
    (world, result)
}

#[tokio::test]
async fn a_preview_of_anything_else_is_refused() {
    let other = json!("other");
    let table = [
        ("envelope.sessionId", &other, "session_id"),
        ("envelope.principalId", &other, "principal_id"),
        ("envelope.agentId", &other, "agent_id"),
        ("envelope.executionGroupId", &other, "execution_group_id"),
        ("envelope.actionId", &other, "action_id"),
        ("envelope.tool", &other, "tool"),
        (
            "envelope.requestedMode",
            &json!("foreground"),
            "requested_mode",
        ),
        ("envelope.postcondition.path", &other, "postcondition"),
        (
            "envelope.postcondition.contentDigest",
            &json!(null),
            "postcondition",
        ),
        ("envelope.argsDigest", &json!(""), "args_digest"),
        ("policy.policyDigest", &json!(""), "policy_digest"),
        ("envelope.target.platform", &other, "target.platform"),
        ("envelope.target.appId", &other, "target.app_id"),
        ("envelope.target.pid", &json!(8), "target.pid"),
        ("envelope.target.windowId", &json!("42"), "target.window_id"),
        (
            "envelope.target.windowTitleDigest",
            &other,
            "target.window_title_digest",
        ),
        ("envelope.target.displayId", &other, "target.display_id"),
        ("envelope.target.role", &other, "target.role"),
        ("envelope.target.labelDigest", &other, "target.label_digest"),
        ("envelope.target.bounds.x", &json!(1), "target.bounds"),
        (
            "envelope.target.observationId",
            &other,
            "target.observation_id",
        ),
        (
            "envelope.target.screenshotHash",
            &other,
            "target.screenshot_hash",
        ),
        (
            "envelope.target.uiTreeRevision",
            &other,
            "target.ui_tree_revision",
        ),
        (
            "envelope.target.confidence",
            &json!(0.5),
            "target.confidence",
        ),
        (
            "envelope.target.capturedAt",
            &json!(LONG_AGO),
            "target.captured_at",
        ),
    ];
    for (field, value, name) in table {
        let (world, result) = changing(Preview, field, value.clone()).await;
        assert_mismatch(&result.unwrap_err(), Item::Preview, name);
        world.assert_never(Reserve);
    }
}

#[tokio::test]
async fn a_preview_cannot_add_a_target() {
    let world = World::new().await;
    world.change(Preview, "envelope.target", action().target());
    let error = world.run(untargeted_action()).await.unwrap_err();
    assert_mismatch(&error, Item::Preview, "target");
}

#[tokio::test]
async fn a_reservation_for_anything_else_is_refused_and_released() {
    let table = [
        ("sessionId", json!("other"), "session_id"),
        ("principalId", json!("other"), "principal_id"),
        ("agentId", json!("other"), "agent_id"),
        ("executionGroupId", json!("other"), "execution_group_id"),
        ("intentId", json!("other"), "intent_id"),
        ("scope.appId", json!("other"), "scope.app_id"),
        ("scope.windowId", json!(43), "scope.window_id"),
        ("scope.windowId", json!("42"), "scope.window_id"),
        ("scope.windowId", json!(null), "scope.window_id"),
    ];
    for (field, value, name) in table {
        let (world, result) = changing(Reserve, field, value).await;
        assert_mismatch(&result.unwrap_err(), Item::Reservation, name);
        world.assert_never(Lease);
        world.assert_refused();
    }
}

#[tokio::test]
async fn a_lease_for_anything_else_is_refused() {
    let table = [
        ("sessionId", json!("other"), "session_id"),
        ("principalId", json!("other"), "principal_id"),
        ("agentId", json!("other"), "agent_id"),
        ("executionMode", json!("foreground"), "execution_mode"),
        ("boundaries.appIds", json!(["other"]), "boundaries.app_ids"),
        ("boundaries.windowIds", json!([43]), "boundaries.window_ids"),
        (
            "boundaries.windowIds",
            json!(["42"]),
            "boundaries.window_ids",
        ),
        (
            "boundaries.displayIds",
            json!(["other"]),
            "boundaries.display_ids",
        ),
    ];
    for (field, value, name) in table {
        let world = World::new().await;
        world.change(Lease, field, value);
        let refused = world.reserved().await.acquire_lease().await.unwrap_err();
        assert_mismatch(&refused.error, Item::Lease, name);
    }
}

#[tokio::test]
async fn a_receipt_for_anything_else_is_refused_and_its_effect_is_unknown() {
    let table = [
        ("sessionId", "other", "session_id"),
        ("actionId", "other", "action_id"),
        ("actionDigest", "other", "action_digest"),
        ("actionDigest", "", "action_digest"),
    ];
    for (field, value, name) in table {
        let (world, result) = changing(Execute, field, json!(value)).await;
        let error = result.unwrap_err();
        assert_mismatch(&error, Item::Receipt, name);
        assert_eq!(error.effect(), Effect::Unknown);
        world.assert_never(Verify);
        world.assert_holds(&[]);
    }
}

#[tokio::test]
async fn absent_optional_fields_added_members_and_wider_boundaries_pass() {
    let table = [
        (Preview, "envelope.agentId", json!(null)),
        (Preview, "envelope.executionGroupId", json!(null)),
        (Preview, "envelope.target.pid", json!(null)),
        (Preview, "envelope.target.bounds", json!(null)),
        (Preview, "envelope.postcondition.added", json!(1)),
        (Preview, "envelope.added", json!(1)),
        (Reserve, "agentId", json!(null)),
        (Reserve, "executionGroupId", json!(null)),
        (Reserve, "scope.added", json!(1)),
        (Lease, "agentId", json!(null)),
        (Lease, "boundaries", json!(null)),
        (
            Lease,
            "boundaries",
            json!({ "appIds": [], "windowIds": null }),
        ),
        (Lease, "boundaries.appIds", json!(["other", "editor"])),
        (Lease, "added", json!(1)),
        (Execute, "added", json!(1)),
    ];
    for (step, field, value) in table {
        let (_, result) = changing(step, field, value).await;
        assert!(result.expect(field).is_verified(), "{field}");
    }
}

#[tokio::test]
async fn lapsed_grants_are_errors_of_their_own_kinds_and_can_be_retried() {
    for (step, of) in [(Reserve, Item::Reservation), (Lease, Item::Lease)] {
        for state in [
            "released",
            "expired",
            "revoked",
            "cancelled",
            "Active",
            "a_new_state",
        ] {
            let (world, result) = changing(step, "state", json!(state)).await;
            assert_matches!(result, Err(it @ Inactive { item }) if *item == of && it.is_retryable());
            world.assert_refused();
        }
        let (_, result) = changing(step, "expiresAt", json!(LONG_AGO)).await;
        assert_matches!(result, Err(it @ Expired { item }) if *item == of && it.is_retryable());
    }
    for (field, value) in [("actionsUsed", 1), ("actionsUsed", 2), ("actionBudget", 0)] {
        let (_, result) = changing(Lease, field, json!(value)).await;
        assert_matches!(result, Err(it @ BudgetSpent) if it.is_retryable());
    }
}

#[tokio::test]
async fn a_mismatch_is_reported_before_an_expiry() {
    let world = World::new().await;
    world.change(Lease, "expiresAt", LONG_AGO);
    world.change(Lease, "agentId", "other");
    assert_mismatch(&world.error().await, Item::Lease, "agent_id");
}

#[tokio::test]
async fn an_unreadable_time_is_refused_by_name() {
    let table = [
        (Preview, "envelope.proposedAt"),
        (Preview, "envelope.expiresAt"),
        (Reserve, "expiresAt"),
        (Lease, "expiresAt"),
    ];
    for (step, field) in table {
        for time in [
            json!("tomorrow"),
            json!("2999-01-01"),
            json!(""),
            json!(4_000_000_000_u64),
        ] {
            let (world, result) = changing(step, field, time).await;
            assert_invalid(result, field);
            world.assert_never(Execute);
        }
    }
}

#[tokio::test]
async fn an_envelope_must_be_proposed_before_it_expires() {
    let world = World::new().await;
    for proposed_at in [world.after(LIFETIME), world.after(2 * LIFETIME)] {
        world.change(Preview, "envelope.proposedAt", proposed_at);
        assert_invalid(world.route(action()).await, "expires_at");
    }
}

#[tokio::test]
async fn a_lease_must_cover_the_app_and_window_named_in_the_resource() {
    let table = [
        (
            "targetAppId",
            json!("bank"),
            "appIds",
            json!(["editor"]),
            "boundaries.app_ids",
        ),
        (
            "targetWindowId",
            json!(7),
            "windowIds",
            json!([42]),
            "boundaries.window_ids",
        ),
    ];
    for (member, named, list, covered, name) in table {
        for action in [action(), untargeted_action()] {
            let world = World::new().await;
            world.change(Preview, &format!("envelope.resource.{member}"), &named);
            world.change(Lease, &format!("boundaries.{list}"), &covered);
            assert_mismatch(&world.run(action).await.unwrap_err(), Item::Lease, name);
            world.assert_refused();
        }
    }
}

#[tokio::test]
async fn an_action_that_names_nothing_is_outside_app_and_window_lists_but_not_display_lists() {
    let world = World::new().await;
    for (list, name) in [("appIds", "app_ids"), ("windowIds", "window_ids")] {
        world.change(Lease, &format!("boundaries.{list}"), ["editor"]);
        let error = world.run(untargeted_action()).await.unwrap_err();
        assert_mismatch(&error, Item::Lease, &format!("boundaries.{name}"));
    }
    world.change(Lease, "boundaries.displayIds", ["main"]);
    assert_matches!(world.run(untargeted_action()).await, Ok(_));
}
