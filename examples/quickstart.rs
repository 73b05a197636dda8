//! Governs real file changes in a temporary folder.
//!
//! Four actions go the four ways that an action can go: allowed and verified, held for approval,
//! blocked, and caught claiming a success that it did not have.

use std::error::Error;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use deskgate::contracts::ActionClass::{Destructive, EditReversible};
use deskgate::contracts::{ActionPostcondition, Expected};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling, TouchedPath,
};
use deskgate::{Action, Actuator, Governor, Identity, LocalRuntime, Route, Scope, Supervisor};
use serde_json::Value;

/// The hands. They say what a call means, make it, and take a fresh look afterwards.
struct Files(PathBuf);

impl Actuator for Files {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let path = self.0.join(action.text("path")?);
        let (class, expected) = match action.tool().as_str() {
            "delete" => (Destructive, Expected::Absent),
            _ => (EditReversible, Expected::content(action.text("text")?)),
        };
        let afterwards = ActionPostcondition::file(&path, expected)?;
        Ok(Classification::new(class).path(path).expect(afterwards))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        let path = self.0.join(action.text("path")?);
        match action.tool().as_str() {
            "write" => fs::write(path, action.text("text")?)?,
            "buggy_write" => fs::write(path, "")?,
            "delete" => fs::remove_file(path)?,
            _ => return Err(ActuatorError::refused("no such tool")),
        }
        Ok("ok".into())
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::of_file(probe.path()?)?)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let root = TouchedPath::resolve(folder.path());

    // The policy sees paths with `..` and links already followed.
    let policy = move |proposal: &Proposal<'_>| {
        let Classification { class, paths, .. } = proposal.classification;
        let is_inside = |path: &TouchedPath| {
            path.resolved()
                .is_some_and(|real| real.starts_with(root.as_path()))
        };
        match class {
            _ if !paths.iter().all(is_inside) => Ruling::deny("outside the folder"),
            EditReversible => Ruling::allow("writes are fine"),
            _ => Ruling::confirm("a delete cannot be undone"),
        }
    };

    // The agent gets the governor. The supervisor stays with you.
    let (runtime, supervisor) = LocalRuntime::in_memory(Files(folder.path().into()), policy);
    let identity = Identity::new("user", "quickstart").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    for call in [
        r#"{"tool": "write", "arguments": {"path": "notes.txt", "text": "hello"}}"#,
        r#"{"tool": "delete", "arguments": {"path": "notes.txt"}}"#,
        r#"{"tool": "write", "arguments": {"path": "../escape.txt", "text": "hello"}}"#,
        r#"{"tool": "buggy_write", "arguments": {"path": "report.txt", "text": "hello"}}"#,
    ] {
        println!("\n{call}");
        govern(&governor, &supervisor, Action::from_json(call)?).await?;
    }
    Ok(governor.shutdown().await?)
}

async fn govern(
    governor: &Governor,
    supervisor: &Supervisor,
    action: Action,
) -> Result<(), Box<dyn Error>> {
    let approved = match governor.preview(action).await?.route() {
        Route::Allowed(approved) => approved,
        Route::NeedsApproval(pending) => {
            println!("  needs approval: {}", pending.policy().reasons.join("; "));
            if !ask()? {
                supervisor
                    .reject(&pending.id(), "declined at the terminal")
                    .await?;
                println!("  rejected");
                return Ok(());
            }
            let approval = supervisor.approve(&pending.id()).await?;
            pending.approve(approval).await?
        }
        Route::Blocked(blocked) => {
            println!("  blocked: {blocked}");
            return Ok(());
        }
    };

    // Each step consumes the one before it. Leave one out, and this does not compile.
    let reserved = approved.reserve().await?;
    let leased = reserved.acquire_lease().await?;
    let executed = leased.execute_action().await?;
    let report = executed.verify().await?;

    println!(
        "  the tool said {}; {}",
        report.output().unwrap_or(&Value::Null),
        report.outcome()
    );
    Ok(())
}

fn ask() -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        println!("  there is no terminal to ask at, so a script answers: yes");
        return Ok(true);
    }
    println!("  approve? [y/N]");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
