//! Where deskgate sits in an agent's tool loop: a tool call goes in as JSON, and a result, a
//! refusal or a pending request comes out. The model is scripted, so it needs no key.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use deskgate::contracts::{ActionClass, ActionPostcondition, Expected};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, PolicyFile, Probe, Reading, TouchedPath,
};
use deskgate::{
    Action, Actuator, Checkpoint, Governor, Identity, LocalRuntime, Outcome, Result, Scope,
};
use serde_json::{Value, json};

const POLICY: &str = r#"
[[rule]]
tool = "save_note"
path = "./drafts/**"
decision = "allow"

[[rule]]
path = "./private"
decision = "deny"
reason = "those notes are not for the agent"
"#;

/// What the model says, turn by turn, in the shapes that providers use.
const MODEL: [&str; 5] = [
    r#"{"type": "tool_use", "name": "save_note", "input": {"name": "drafts/plan", "text": "Ship it"}}"#,
    r#"{"type": "function", "function": {"name": "read_note", "arguments": "{\"name\": \"drafts/plan\"}"}}"#,
    r#"{"name": "read_note", "arguments": {"name": "drafts/../private/diary"}}"#,
    r#"{"name": "save_note", "arguments": {"name": "plan"}}"#,
    r#"{"name": "save_note", "arguments": {"name": "plan", "text": "Ship it"}}"#,
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let notes = folder.path();
    fs::create_dir(notes.join("drafts"))?;
    fs::write(notes.join("policy.toml"), POLICY)?;

    let policy = PolicyFile::load(notes.join("policy.toml"))?;
    let (runtime, supervisor) = LocalRuntime::in_memory(Notes(notes.into()), policy);
    let identity = Identity::new("user", "chat-1").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    let mut waiting = Vec::new();
    for tool_call in MODEL {
        println!("model: {tool_call}");
        let outcome = async { governor.run(tool_call.parse()?).await }.await;
        println!(" tool: {}\n", tool_result(outcome, &mut waiting));
    }

    // The loop did not block on the person. They answer later, through a handle of their own.
    for request in supervisor.pending().await? {
        println!(
            "The user approves {} ({}).",
            request.id,
            request.action.tool()
        );
        supervisor.approve(&request.id).await?;
    }
    for checkpoint in std::mem::take(&mut waiting) {
        let outcome = async { governor.resume(checkpoint).await?.run().await }.await;
        println!(" tool: {}", tool_result(outcome, &mut waiting));
    }
    Ok(governor.shutdown().await?)
}

/// Every way that a call can end becomes something that the model can act on.
fn tool_result(outcome: Result<Outcome>, waiting: &mut Vec<Checkpoint>) -> Value {
    match outcome {
        Ok(Outcome::Finished(report)) => {
            json!({"output": report.output(), "status": report.outcome().status()})
        }
        Ok(Outcome::Blocked(blocked)) => json!({"refused": blocked.to_string()}),
        Ok(Outcome::NeedsApproval(checkpoint)) => {
            let result = json!({"pending": checkpoint.id()});
            waiting.push(checkpoint);
            result
        }
        Err(error) => json!({
            "error": error.to_string(),
            "effect": error.effect(),
            "retryable": error.is_retryable(),
        }),
    }
}

/// The agent's two tools.
struct Notes(PathBuf);

impl Actuator for Notes {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let note = self.0.join(action.text("name")?);
        let classification = match action.tool().as_str() {
            "read_note" => Classification::new(ActionClass::Observe),
            "save_note" => {
                let text = Expected::content(action.text("text")?);
                let saved = ActionPostcondition::file(&note, text)?;
                Classification::new(ActionClass::EditReversible).expect(saved)
            }
            _ => return Err(ActuatorError::refused("there is no such tool")),
        }
        .path(&note);
        // With no rule against it an observation is allowed, so the tool keeps to its own folder.
        let folder = TouchedPath::resolve(&self.0);
        match classification.paths[0].resolved() {
            Some(real) if real.starts_with(folder.as_path()) => Ok(classification),
            _ => Err(ActuatorError::refused("that is not in the notes folder")),
        }
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        let note = self.0.join(action.text("name")?);
        if action.tool() == "read_note" {
            return Ok(fs::read_to_string(note)?.into());
        }
        fs::write(note, action.text("text")?)?;
        Ok("saved".into())
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::of_file(probe.path()?)?)
    }
}
