//! Approving and resuming, on a server that cannot be asked what became of a request.

use deskgate::contracts::{Approval, Authority, from_value};
use deskgate::mcp::governed::ComputerUseMcpRuntime;
use deskgate::{ComputerUseError, Effect, Resumed, Route};
use serde_json::json;

use crate::desk::{attach, call};
use crate::first_server::FirstServer;
use crate::quirks::open;
use crate::support::{PATIENCE, assert_matches, eventually, finished, identity, pending};

#[tokio::test]
async fn an_approval_counts_once_the_server_holds_it_whatever_its_new_envelopes() {
    let (server, _, governor) = open().await;
    let pending = pending(&governor, call("ask")).await;
    let approval = Approval {
        action_id: pending.action().id().clone(),
        action_digest: pending.envelope().args_digest.clone(),
        policy_digest: pending.policy().policy_digest.clone(),
        authority: Authority::RuntimeHeld,
    };
    let pending = pending.approve(approval.clone()).await.unwrap_err().state;

    server.state().approve(pending.action().id().as_str());
    // Executable, `confirm` and no grant: that is no route to execution by itself.
    let Route::NeedsApproval(pending) = pending.refresh().await.unwrap().route() else {
        panic!("the preview was taken at its word");
    };
    let report = pending
        .approve(approval)
        .await
        .unwrap()
        .run()
        .await
        .unwrap();
    assert_eq!(
        (report.effect(), server.state().effects),
        (Effect::Performed, 1)
    );
}

#[tokio::test]
async fn a_waiting_action_hears_of_its_approval() {
    let (server, _, governor) = open().await;
    let pending = pending(&governor, call("ask")).await;
    let id = pending.action().id().clone();
    let approve = async {
        eventually(|| server.state().requests("preview_action").len() == 2).await;
        server.state().approve(id.as_str());
    };
    let (resumed, ()) = tokio::join!(pending.wait(PATIENCE), approve);
    assert_eq!(
        finished(resumed.unwrap().run().await).effect(),
        Effect::Performed
    );
}

#[tokio::test]
async fn a_checkpoint_resumes_in_a_new_client_and_then_gives_its_outcome() {
    let (server, _, governor) = open().await;
    let checkpoint = pending(&governor, call("ask")).await.checkpoint();
    let resume = async |checkpoint| {
        attach(server.connect().await, "s")
            .await
            .1
            .resume(checkpoint)
            .await
    };
    assert_matches!(resume(checkpoint.clone()).await, Ok(Resumed::Waiting(_)));
    server.state().approve(checkpoint.action().id().as_str());

    let mut changed = json!(checkpoint);
    changed["previews"][0]["envelope"]["reversible"] = false.into();
    let refused = resume(from_value(changed).unwrap()).await;
    assert_matches!(
        refused,
        Err(ComputerUseError::IdentityMismatch {
            field: "reversible",
            ..
        })
    );

    let first = resume(checkpoint.clone()).await.unwrap();
    let at_once = resume(checkpoint.clone()).await.unwrap();
    assert!(!finished(first.run().await).is_replay());
    // The server now answers `approval_required`, its approval being spent.
    assert!(finished(at_once.run().await).is_replay());
    assert_matches!(resume(checkpoint.clone()).await, Ok(Resumed::Finished(_)));
    assert_eq!(server.state().effects, 1);

    let unknown = open().await.2.resume(checkpoint).await;
    assert_matches!(unknown, Err(ComputerUseError::UnknownRequest { .. }));
}

#[tokio::test]
async fn a_session_that_the_server_does_not_know_is_not_attached() {
    let connection = FirstServer::default().connect().await;
    let attached = ComputerUseMcpRuntime::attach(connection, &identity("another")).await;
    assert_matches!(attached, Err(ComputerUseError::InvalidInput { .. }));
}
