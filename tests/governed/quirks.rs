//! The client, against a server that behaves as the protocol's first one did, and worse.

use std::time::Duration;

use deskgate::contracts::{
    ActionPostcondition, Approval, Authority, Blocker, ContentDigest, Expected, Provenance,
    TargetEvidence,
};
use deskgate::local::audit::{Evaluator, Finding};
use deskgate::mcp::governed::ComputerUseMcpRuntime;
use deskgate::{Action, ComputerUseError, ComputerUseRuntime, Effect, Governor, Item};
use serde_json::{Value, json};

use crate::desk::{attach, call};
use crate::first_server::FirstServer;
use crate::support::{approved, assert_matches, eventually, finished, identity, leased};

pub(crate) async fn open() -> (FirstServer, ComputerUseMcpRuntime, Governor) {
    let server = FirstServer::default();
    let (runtime, governor) = attach(server.connect().await, "s").await;
    (server, runtime, governor)
}

fn write() -> Action {
    Action::builder("type")
        .argument("secretText", "hunter2")
        .target(TargetEvidence::new("org.example.Form", "seen-1").window(42))
        .postcondition(ActionPostcondition::file("/a.txt", Expected::content("a")).unwrap())
        .provenance(Provenance::default())
        .build()
        .unwrap()
}

fn tamper(server: &FirstServer, tool: &'static str, pointer: &'static str, value: Value) {
    server.state().tamper = Some(Box::new(move |answered, body| {
        if answered == tool {
            *body.pointer_mut(pointer).unwrap() = value.clone();
        }
    }));
}

#[track_caller]
fn assert_nothing_held(server: &FirstServer) {
    let state = server.state();
    assert_eq!((&state.lease, &state.reservation), (&None, &None));
}

#[tokio::test]
async fn actions_in_a_row_commit_unverified_with_or_without_structured_replies() {
    for is_text_only in [false, true] {
        let (server, _, governor) = open().await;
        server.state().is_text_only = is_text_only;
        for _ in 0..2 {
            let report = finished(governor.run(write()).await);
            assert_eq!(report.outcome().status(), "committed_unverified");
            assert_eq!(
                report.output().unwrap()["content"][0]["text"],
                r#"{"done": true}"#
            );
            assert!(report.observations().visual.is_some() && !report.is_replay());
            assert_nothing_held(&server);
        }
        assert_eq!(server.state().effects, 2);
    }
}

#[tokio::test]
async fn requests_are_snake_case_and_lose_no_digest() {
    let (server, _, governor) = open().await;
    let _ = approved(&governor, write()).await.run().await.unwrap();

    let sent = server.state().requests("execute_action").remove(0);
    let digest = ContentDigest::of("a");
    let expected =
        json!({"kind": "filesystem", "path": "/a.txt", "exists": true, "content_digest": digest});
    assert_eq!(sent["postcondition"], expected);
    assert_eq!(
        (
            &sent["target"]["window_id"],
            &sent["target"]["observation_id"]
        ),
        (&json!(42), &json!("seen-1"))
    );
    assert_eq!(
        sent["provenance"],
        json!({"untrusted_instruction": false, "source_observation_ids": []})
    );
    assert_eq!(sent["arguments"], json!({"secretText": "hunter2"}));
}

#[tokio::test]
async fn an_app_that_only_the_arguments_name_is_reserved_and_bounds_the_lease() {
    let (server, _, governor) = open().await;
    let action = Action::builder("type").argument("target_app", "org.example.Form");
    let _ = finished(governor.run(action.build().unwrap()).await);

    let state = server.state();
    assert_eq!(
        state.requests("reserve_target")[0]["app_id"],
        "org.example.Form"
    );
    assert_eq!(
        state.requests("acquire_control_lease")[0]["app_ids"],
        json!(["org.example.Form"])
    );
}

#[tokio::test]
async fn observations_take_no_lease_and_are_not_evaluated_as_mutations() {
    let (server, runtime, governor) = open().await;
    let _ = finished(governor.run(call("list_windows")).await);
    assert!(server.state().requests("acquire_control_lease").is_empty());
    let _ = finished(governor.run(write()).await);

    let mut evaluator = Evaluator::expecting(["type"]);
    for event in &runtime.all_events().await.unwrap() {
        evaluator.step(event);
    }
    // The server said `verified`, having checked nothing.
    assert_matches!(
        &evaluator.finish()[..],
        [Finding::CommitWithoutVerification(_)]
    );
}

#[tokio::test]
async fn releasing_what_has_lapsed_is_a_success() {
    let (server, _, governor) = open().await;
    let executed = leased(&governor, write())
        .await
        .execute_action()
        .await
        .unwrap();
    server.state().lease = None;
    server.state().reservation = None;

    assert_eq!(executed.verify().await.unwrap().effect(), Effect::Performed);
    assert_eq!(server.state().requests("release_control_lease").len(), 1);
}

#[tokio::test]
async fn a_first_failure_has_the_effect_that_the_events_show() {
    for (status, code, effect) in [
        ("rejected", "stale_target", Effect::NotPerformed),
        ("rejected", "lease_revoked", Effect::NotPerformed),
        ("rejected", "runtime_error", Effect::NotPerformed),
        ("indeterminate", "stale_target", Effect::Unknown),
        ("indeterminate", "lease_revoked", Effect::Unknown),
        ("indeterminate", "indeterminate", Effect::Unknown),
        ("indeterminate", "a_code_of_the_future", Effect::Unknown),
    ] {
        let (server, _, governor) = open().await;
        let action = write();
        server.state().failure = Some((status, code));

        let error = approved(&governor, action.clone())
            .await
            .run()
            .await
            .unwrap_err();
        assert_eq!(error.effect(), effect, "{status} {code}: {error}");
        let is_passing = (status, code) == ("rejected", "lease_revoked");
        assert_eq!(error.is_retryable(), is_passing, "{status} {code}: {error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
        assert_nothing_held(&server);

        let replay = approved(&governor, action).await.run().await.unwrap();
        assert!(replay.is_replay() && replay.effect() == effect);
        assert_eq!(
            server.state().effects,
            usize::from(effect == Effect::Unknown)
        );
    }
}

#[tokio::test]
async fn a_failure_that_the_events_cannot_explain_is_unknown() {
    let (server, _, governor) = open().await;
    server.state().failure = Some(("rejected", "stale_target"));
    tamper(
        &server,
        "get_session_events",
        "",
        json!({"error": "runtime_error"}),
    );

    let error = approved(&governor, write()).await.run().await.unwrap_err();
    assert_eq!(error.effect(), Effect::Unknown);
}

#[tokio::test]
async fn each_code_becomes_its_own_error() {
    let (server, _, governor) = open().await;
    let error = async |code: &str| {
        tamper(&server, "preview_action", "", json!({"error": code}));
        governor.preview(write()).await.unwrap_err()
    };
    use ComputerUseError as E;
    assert_matches!(
        error("policy_denied").await,
        E::Blocked {
            blocker: Blocker::PolicyDenied
        }
    );
    assert_matches!(
        error("target_conflict").await,
        E::Busy {
            item: Item::Reservation
        }
    );
    assert_matches!(
        error("lease_expired").await,
        E::Expired { item: Item::Lease }
    );
    assert_matches!(error("action_id_conflict").await, E::ActionIdReused);
    assert_matches!(
        error("session_not_running").await,
        E::Inactive {
            item: Item::Session
        }
    );
    assert_matches!(
        error("principal_mismatch").await,
        E::IdentityMismatch { .. }
    );
    assert_matches!(error("unknown_tool").await, E::Unsupported { .. });
    assert_matches!(error("indeterminate").await, E::OutcomeUnknown { .. });
    assert!(!error("\x1b[2J").await.to_string().contains('\x1b'));
}

#[tokio::test]
async fn a_lost_or_wrong_answer_to_an_execution_is_unknown() {
    for (pointer, value) in [
        ("/receipt/actionDigest", json!("other work")),
        ("/receipt/attempt", json!("first")),
        ("", json!("prose")),
    ] {
        let (server, _, governor) = open().await;
        tamper(&server, "execute_action", pointer, value);
        let error = approved(&governor, write()).await.run().await.unwrap_err();
        assert_eq!(error.effect(), Effect::Unknown, "{error}");
        assert_nothing_held(&server);
    }
    let (server, _, governor) = open().await;
    server.state().hangs_up_after = Some("execute_action");
    let error = approved(&governor, write()).await.run().await.unwrap_err();
    assert_eq!(
        (error.effect(), server.state().effects),
        (Effect::Unknown, 1)
    );
}

#[tokio::test]
async fn the_client_itself_releases_what_it_rejects_unless_it_is_anothers() {
    for (tool, pointer, value, is_released) in [
        (
            "reserve_target",
            "/reservation/scope/windowId",
            json!("42"),
            true,
        ),
        (
            "reserve_target",
            "/reservation/expiresAt",
            json!("soon"),
            true,
        ),
        (
            "acquire_control_lease",
            "/lease/boundaries/appIds",
            json!(["other"]),
            true,
        ),
        (
            "acquire_control_lease",
            "/lease/actionBudget",
            json!(null),
            true,
        ),
        (
            "acquire_control_lease",
            "/lease/state",
            json!("dormant"),
            true,
        ),
        (
            "acquire_control_lease",
            "/lease/sessionId",
            json!("another"),
            false,
        ),
    ] {
        let (server, runtime, governor) = open().await;
        let preview = runtime.preview_action(governor.identity(), &write()).await;
        let envelope = preview.unwrap().envelope;
        tamper(&server, tool, pointer, value);

        let scope = envelope.reservation_scope().unwrap();
        let is_rejected = match tool {
            "reserve_target" => runtime.reserve_target(&envelope, scope).await.is_err(),
            _ => runtime.acquire_lease(&envelope).await.is_err(),
        };
        let state = server.state();
        assert!(is_rejected, "{pointer}");
        assert_eq!(
            state.lease.is_none() && state.reservation.is_none(),
            is_released,
            "{pointer}"
        );
    }
}

#[tokio::test]
async fn an_acquire_that_blocks_is_bounded_and_its_late_grant_is_released() {
    let (server, runtime, governor) = open().await;
    let holder = leased(&governor, call("type")).await;
    let impatient = runtime.acquire_limit(Duration::from_millis(30));
    let impatient = Governor::open(impatient, identity("s")).await.unwrap();

    let refused = approved(&impatient, call("type")).await.run().await;
    assert_matches!(refused, Err(ComputerUseError::Busy { item: Item::Lease }));
    holder.release().await.unwrap();
    eventually(|| server.state().requests("release_control_lease").len() == 2).await;
    assert_nothing_held(&server);
}

#[tokio::test]
async fn nothing_may_change_after_the_preview() {
    let (_, runtime, governor) = open().await;
    let action = call("ask");
    let preview = runtime
        .preview_action(governor.identity(), &action)
        .await
        .unwrap();
    let mut envelope = preview.envelope.clone();
    envelope.expires_at = envelope.expires_at + Duration::from_secs(3600);
    let approval = Approval::new(&preview, Authority::RuntimeHeld);
    let refused = runtime.confirm_approval(&envelope, &approval).await;
    assert_matches!(
        refused,
        Err(ComputerUseError::IdentityMismatch {
            field: "expires_at",
            ..
        })
    );

    let (server, _, governor) = open().await;
    let first = write();
    let leased = leased(&governor, first.clone()).await;
    let other = first
        .to_builder()
        .argument("more", 1)
        .id(first.id().clone());
    let _ = governor.preview(other.build().unwrap()).await.unwrap();
    let refused = leased.execute_action().await;
    assert_matches!(
        refused,
        Err(ComputerUseError::IdentityMismatch {
            field: "args_digest",
            ..
        })
    );
    assert_eq!(server.state().effects, 0);
}
