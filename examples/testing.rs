//! Testing an agent's own error handling, with no desktop, no server and no sleeping.
//!
//! `send` is the code under test. Each function after it would be a `#[tokio::test]` in your crate.

use deskgate::contracts::Decision;
use deskgate::testkit::{Fault, ManualClock, ScriptedRuntime, Step};
use deskgate::{
    Action, ComputerUseError, Effect, Governor, Identity, Item, Outcome, Result, Route, Scope,
};

/// Sends a message, and tries again only when the error shows that nothing was sent.
async fn send(governor: &Governor, text: &str) -> Result<Outcome> {
    let action = Action::builder("send").argument("text", text).build()?;
    match governor.run(action.clone()).await {
        Err(error) if error.is_retryable() => governor.run(action).await,
        first_try => first_try,
    }
}

async fn open(clock: &ManualClock) -> Result<(Governor, ScriptedRuntime)> {
    let runtime = ScriptedRuntime::with_clock(clock.clone());
    let identity = Identity::new("user", "testing").scope(Scope::Background);
    let governor = Governor::builder(runtime.clone(), identity).clock(clock.clone());
    Ok((governor.open().await?, runtime))
}

async fn a_busy_lease_is_tried_again() -> Result<()> {
    let (governor, runtime) = open(&ManualClock::new()).await?;
    runtime.inject(
        Step::Lease,
        Fault::Error(ComputerUseError::Busy { item: Item::Lease }),
    );

    assert!(matches!(send(&governor, "hi").await?, Outcome::Finished(_)));
    assert_eq!(runtime.performed().len(), 1);
    Ok(())
}

async fn a_lost_reply_is_not() -> Result<()> {
    let (governor, runtime) = open(&ManualClock::new()).await?;
    runtime.inject(Step::Execute, Fault::LostReply);

    let error = send(&governor, "hi").await.unwrap_err();
    assert_eq!(error.effect(), Effect::Unknown);
    // This runtime would have sent it twice, had it been asked to.
    assert_eq!(runtime.performed().len(), 1);
    assert_eq!(runtime.held(), []);
    Ok(())
}

async fn a_preview_of_another_tool_sends_nothing() -> Result<()> {
    let (governor, runtime) = open(&ManualClock::new()).await?;
    runtime.inject(Step::Preview, Fault::change("envelope.tool", "delete"));

    let error = send(&governor, "hi").await.unwrap_err();
    assert!(matches!(
        error,
        ComputerUseError::IdentityMismatch { field: "tool", .. }
    ));
    assert!(!runtime.calls().contains(&Step::Execute));
    Ok(())
}

async fn a_late_approval_needs_a_fresh_preview() -> Result<()> {
    let clock = ManualClock::new();
    let (governor, runtime) = open(&clock).await?;
    runtime.set_decision(Decision::Confirm);
    let preview = governor.preview(Action::builder("send").build()?).await?;
    let Route::NeedsApproval(pending) = preview.route() else {
        panic!("the runtime was told to ask");
    };

    clock.advance(ScriptedRuntime::LIFETIME);
    let approval = runtime.approve(&pending);
    let refused = pending.approve(approval).await.unwrap_err();
    assert!(matches!(refused.error, ComputerUseError::Expired { .. }));
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    a_busy_lease_is_tried_again().await?;
    a_lost_reply_is_not().await?;
    a_preview_of_another_tool_sends_nothing().await?;
    a_late_approval_needs_a_fresh_preview().await?;
    println!("A busy lease, a lost reply, a wrong preview and a late approval were all handled.");
    Ok(())
}
