//! An approval is a claim about one action, and counts only if the runtime confirms it.

use deskgate::ComputerUseError::{Blocked, Expired};
use deskgate::contracts::{Approval, Authority, Blocker, from_value};
use deskgate::testkit::Fault;
use deskgate::testkit::Step::{Confirm, Preview, Refresh, Reserve};
use deskgate::{Effect, Item, Refused};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_confirmed_approval_runs_the_action_and_nothing_is_held_while_it_waits() {
    let world = World::new().await;
    let pending = world.pending(action()).await;
    world.assert_never(Reserve);

    let approval = world.runtime.approve(&pending);
    let approved = pending.approve(approval).await.unwrap();
    assert!(approved.run().await.unwrap().is_verified());
    assert_eq!((world.count(Confirm), world.effects()), (1, 1));
}

#[tokio::test]
async fn an_approval_must_name_the_action_its_digest_and_the_policy() {
    let world = World::new().await;
    let table = [
        ("actionId", "action_id"),
        ("actionDigest", "action_digest"),
        ("policyDigest", "policy_digest"),
    ];
    for (member, name) in table {
        for value in ["other", ""] {
            let pending = world.pending(action()).await;
            let approval = with(world.runtime.approve(&pending), member, value);
            let refused = pending
                .approve(from_value(approval).unwrap())
                .await
                .unwrap_err();
            assert_mismatch(&refused.error, Item::Approval, name);
        }
    }
    world.assert_never(Confirm);
}

#[tokio::test]
async fn an_approval_does_not_serve_another_action_with_equal_arguments() {
    let (world, action) = (World::new().await, action());
    let (twin, pending) = (
        world.pending(action.again()).await,
        world.pending(action).await,
    );
    assert_eq!(twin.envelope().args_digest, pending.envelope().args_digest);
    assert_ne!(twin.id(), pending.id());

    let refused = twin
        .approve(world.runtime.approve(&pending))
        .await
        .unwrap_err();
    assert_mismatch(&refused.error, Item::Approval, "action_id");
}

#[tokio::test]
async fn an_approval_that_the_runtime_denies_is_worth_nothing_and_the_action_still_waits() {
    let world = World::new().await;
    let pending = world.pending(action()).await;
    let approval = world.runtime.approve(&pending);
    world
        .runtime
        .inject(Confirm, Fault::Error(Blocker::ApprovalRequired.into()));

    let refused = pending.approve(approval.clone()).await.unwrap_err();
    assert_matches!(
        refused.error,
        Blocked {
            blocker: Blocker::ApprovalRequired
        }
    );
    assert_eq!(refused.to_string(), refused.error.to_string());
    assert_eq!(refused.effect(), Effect::NotPerformed);
    assert_matches!(refused.state.approve(approval).await, Ok(_));
}

#[tokio::test]
async fn a_late_approval_is_expired_before_anything_is_reserved_and_survives_a_refresh() {
    let world = World::new().await;
    let pending = world.pending(action()).await;
    let approval = world.runtime.approve(&pending);
    world.clock.advance(LIFETIME + SECOND);

    let Refused { error, state } = pending.approve(approval.clone()).await.unwrap_err();
    assert_matches!(
        error,
        Expired {
            item: Item::Preview
        }
    );
    world.assert_never(Reserve);

    let refreshed = waiting(state.refresh().await.unwrap().route());
    assert_eq!(refreshed.action().id(), &approval.action_id);
    let _ = refreshed
        .approve(approval)
        .await
        .unwrap()
        .run()
        .await
        .unwrap();
    assert_eq!(
        (world.count(Preview), world.count(Refresh), world.effects()),
        (1, 1, 1)
    );
}

#[tokio::test]
async fn an_approval_does_not_survive_a_refresh_that_changes_a_digest() {
    let table = [
        ("envelope.argsDigest", "action_digest"),
        ("policy.policyDigest", "policy_digest"),
    ];
    for (field, name) in table {
        let world = World::new().await;
        let pending = world.pending(action()).await;
        let approval = world.runtime.approve(&pending);
        world.change(Refresh, field, "other");
        let refreshed = waiting(pending.refresh().await.unwrap().route());
        let refused = refreshed.approve(approval).await.unwrap_err();
        assert_mismatch(&refused.error, Item::Approval, name);
    }
}

#[tokio::test]
async fn a_refreshed_preview_is_bound_like_the_first() {
    let world = World::new().await;
    world.change(Refresh, "envelope.tool", "other");
    let refused = world.pending(action()).await.refresh().await.unwrap_err();
    assert_mismatch(&refused.error, Item::Preview, "tool");
}

#[test]
fn an_approval_is_parsed_only_with_exactly_one_authority() {
    let bare = json!({ "actionId": "a", "actionDigest": "d", "policyDigest": "p" });
    let (granted, held) = (
        with(&bare, "grantId", "g"),
        with(&bare, "runtimeHeld", true),
    );
    let good = [
        (&granted, Authority::Grant("g".into())),
        (&held, Authority::RuntimeHeld),
    ];
    for (wire, authority) in good {
        let approval: Approval = from_value(wire.clone()).unwrap();
        assert_eq!(approval.authority, authority);
        assert_eq!(&json!(approval), wire);
    }

    let bad = [
        with(&granted, "runtimeHeld", true),
        with(&bare, "runtimeHeld", false),
        with(&bare, "grantId", ""),
        with(&held, "grantId", ""),
        bare,
    ];
    for wire in bad {
        let error = from_value::<Approval>(wire).unwrap_err();
        assert!(error.to_string().contains("exactly one"), "{error}");
    }
    assert_invalid(from_value::<Approval>(with(&held, "scope", "all")), "scope");
}

#[tokio::test]
async fn an_approved_action_whose_preview_has_expired_is_decided_again_by_a_refresh() {
    let world = World::new().await;
    let approved = world.approved().await;
    world.clock.advance(LIFETIME);
    let expired = approved.reserve().await.unwrap_err().state;

    world.runtime.inject(Refresh, broken());
    let expired = expired.refresh().await.unwrap_err().state;
    let refreshed = allowed(expired.refresh().await.unwrap().route());
    assert!(refreshed.run().await.unwrap().is_verified());
}
