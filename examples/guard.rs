//! However an agent leaves an action, what it held is released.
//!
//! There is one lease, so a leak would stop every later action. This leaves in three ways: by an
//! early `?`, by a panic, and by a timeout while the action runs. None has any clean-up code.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use deskgate::contracts::ActionClass;
use deskgate::local::{ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling};
use deskgate::{
    Action, Actuator, Governor, Identity, Leased, LocalRuntime, Route, Scope, Supervisor,
};
use serde_json::Value;
use tokio::sync::Notify;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// A printer whose job runs until this program says that it is done.
#[derive(Clone, Default)]
struct Printer {
    started: Arc<Notify>,
    done: Arc<Notify>,
}

impl Actuator for Printer {
    async fn classify(&self, _: &Action) -> Result<Classification, ActuatorError> {
        Ok(Classification::new(ActionClass::EditReversible).app("printer"))
    }

    async fn perform(&self, _: Dispatch) -> Result<Value, ActuatorError> {
        self.started.notify_one();
        self.done.notified().await;
        Ok("printed".into())
    }

    async fn read_back(&self, _: Probe<'_>) -> Result<Reading, ActuatorError> {
        Err(ActuatorError::refused("paper cannot be read back"))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let printer = Printer::default();
    let policy = |_: &Proposal<'_>| Ruling::allow("printing is fine");
    let (runtime, supervisor) = LocalRuntime::in_memory(printer.clone(), policy);
    let identity = Identity::new("user", "guard").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    println!("An early return");
    let returned = print_copies(lease(&governor).await?, "two").await;
    assert!(returned.is_err());
    show_released(&governor, &supervisor).await?;

    println!("A panic (its message is expected)");
    let leased = lease(&governor).await?;
    let task = tokio::spawn(async move {
        let _held = leased;
        panic!("a bug in the agent");
    });
    assert!(task.await.is_err());
    show_released(&governor, &supervisor).await?;

    println!("A timeout while the action runs");
    let mut execution = Box::pin(lease(&governor).await?.execute_action());
    tokio::select! {
        ended = &mut execution => panic!("it should still be printing: {ended:?}"),
        () = printer.started.notified() => {}
    }
    let waited = tokio::time::timeout(Duration::from_millis(50), execution).await;
    assert!(waited.is_err());

    // The future has gone, and the printer is still going. A second writer must not get in now.
    assert!(is_held(&supervisor).await?);
    println!("  held, for as long as the action runs");
    printer.done.notify_one();
    show_released(&governor, &supervisor).await
}

async fn lease(governor: &Governor) -> Result<Leased> {
    let preview = governor.preview(Action::builder("print").build()?).await?;
    let Route::Allowed(approved) = preview.route() else {
        return Err("the policy allows everything".into());
    };
    Ok(approved.reserve().await?.acquire_lease().await?)
}

async fn print_copies(leased: Leased, copies: &str) -> Result<()> {
    let copies: u32 = copies.parse()?; // Fails, and drops `leased`.
    let report = leased.execute_action().await?.verify().await?;
    println!("  {copies} copies: {}", report.outcome());
    Ok(())
}

async fn is_held(supervisor: &Supervisor) -> Result<bool> {
    let status = supervisor.status().await?;
    Ok(status.leases + status.reservations > 0)
}

async fn show_released(governor: &Governor, supervisor: &Supervisor) -> Result<()> {
    // `Drop` cannot await, so it releases in the background. `shutdown` waits for that.
    governor.shutdown().await?;
    assert!(!is_held(supervisor).await?);
    println!("  released");
    Ok(())
}
