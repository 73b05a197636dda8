//! An action that pauses in one process, is approved in a second, and resumes in a third.
//!
//! ```text
//! cargo run --example durable_approval --features sqlite
//! ```
//!
//! No two of the processes are alive together. They share a store, and the agent keeps a checkpoint.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use deskgate::contracts::{ActionClass, ActionPostcondition, Expected, Visible};
use deskgate::local::audit::Entry;
use deskgate::local::{ActuatorError, Classification, DefaultPolicy, Dispatch, Probe, Reading};
use deskgate::{
    Action, Actuator, Checkpoint, Governor, Identity, LocalRuntime, Outcome, Scope, Supervisor,
};
use serde_json::Value;

type Result<T = (), E = Box<dyn Error>> = std::result::Result<T, E>;

const STORE: &str = "store.db";
const CHECKPOINT: &str = "checkpoint.json";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    match env::args().nth(1).as_deref() {
        None => run_each_in_a_process().await,
        Some("propose") => propose().await,
        Some("approve") => approve().await,
        Some("resume") => resume().await,
        Some(_) => Err("give no argument, or `propose`, `approve` or `resume`".into()),
    }
}

/// The agent proposes, learns that a person must decide, and exits holding nothing.
async fn propose() -> Result {
    let action = Action::builder("write_file")
        .argument("path", std::path::absolute("invoice.txt")?.to_str())
        .argument("content", "Total: 120 EUR")
        .build()?;
    let Outcome::NeedsApproval(checkpoint) = agent().await?.run(action).await? else {
        return Err("the default policy asks about every mutation".into());
    };
    fs::write(CHECKPOINT, checkpoint.to_json())?;
    println!("  request {} waits for a person", checkpoint.id());
    Ok(())
}

/// The person needs only the store. They see what will be sent, and approving runs nothing.
async fn approve() -> Result {
    let supervisor = Supervisor::open(STORE).await?.acting_as("you", "example");
    for request in supervisor.pending().await? {
        let action = &request.action;
        let arguments = serde_json::to_string(action.arguments())?;
        println!("  {} {}", action.tool(), Visible(&arguments));
        supervisor.approve(&request.id).await?;
        println!("  approved {}", request.id);
    }
    Ok(())
}

/// The checkpoint carries no authority: all of it is checked against the store.
async fn resume() -> Result {
    let checkpoint = Checkpoint::from_json(&fs::read_to_string(CHECKPOINT)?)?;
    match agent().await?.resume(checkpoint).await?.run().await? {
        Outcome::Finished(report) if report.is_replay() => {
            println!(
                "  nothing ran; the recorded outcome is: {}",
                report.outcome()
            );
        }
        Outcome::Finished(report) => println!("  performed: {}", report.outcome()),
        Outcome::NeedsApproval(checkpoint) => println!("  {} still waits", checkpoint.id()),
        Outcome::Blocked(blocked) => println!("  {blocked}"),
    }
    Ok(())
}

async fn agent() -> Result<Governor> {
    let (runtime, _) = LocalRuntime::open(STORE, Files, DefaultPolicy).await?;
    // A checkpoint resumes only for the same principal, in the same session.
    let identity = Identity::new("user", "invoicing").scope(Scope::Background);
    Ok(Governor::open(runtime, identity).await?)
}

async fn run_each_in_a_process() -> Result {
    let folder = tempfile::tempdir()?;
    // The second resume stands for a host that crashed before it noted the outcome.
    for step in ["propose", "approve", "resume", "resume"] {
        println!("{step}, in a new process");
        let mut command = Command::new(env::current_exe()?);
        if !command.arg(step).current_dir(&folder).status()?.success() {
            return Err(format!("`{step}` failed").into());
        }
    }
    print_audit_log(&folder.path().join(STORE)).await
}

async fn print_audit_log(store: &Path) -> Result {
    let supervisor = Supervisor::open(store).await?;
    let head = supervisor.verify_audit(None).await?;
    println!("the audit log verifies, and has {} entries", head.sequence);
    let mut log = Vec::new();
    supervisor.export_audit(&mut log).await?;
    for entry in serde_json::Deserializer::from_slice(&log).into_iter::<Entry>() {
        let Entry { at, event, .. } = entry?;
        println!("  {at} {event:?}");
    }
    Ok(())
}

/// An actuator with one tool, `write_file`.
struct Files;

impl Actuator for Files {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        if action.tool() != "write_file" {
            return Err(ActuatorError::refused("there is no such tool"));
        }
        let (path, content) = (action.text("path")?, action.text("content")?);
        let written = ActionPostcondition::file(path, Expected::content(content))?;
        let write = Classification::new(ActionClass::EditReversible);
        Ok(write.path(path).expect(written))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        fs::write(action.text("path")?, action.text("content")?)?;
        Ok(Value::Null)
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::of_file(probe.path()?)?)
    }
}
