//! The actuator that every process uses, and the work that it is given.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use deskgate::contracts::{ActionClass, ActionPostcondition, Expected, RequestId};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, Limits, Policy, Probe, Proposal, Reading, Ruling,
};
use deskgate::{Action, Actuator, Governor, Identity, LocalRuntime, Scope, Supervisor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::child::{Step, reach};

const SESSION: &str = "session";

/// One write to one file. Its name is its action's id.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) name: String,
    pub(crate) target: String,
    pub(crate) text: String,
    pub(crate) needs_approval: bool,
    pub(crate) promise: Promise,
}

/// The postcondition of a task.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Promise {
    Nothing,
    Existence,
    Content,
}

impl Task {
    pub(crate) fn allowed(name: impl ToString) -> Self {
        let name = name.to_string();
        Self {
            target: format!("target-{name}"),
            text: format!("the text of {name}"),
            name,
            needs_approval: false,
            promise: Promise::Content,
        }
    }

    pub(crate) fn asking(name: impl ToString) -> Self {
        Self {
            needs_approval: true,
            ..Self::allowed(name)
        }
    }

    /// One on each route.
    pub(crate) fn both() -> [Self; 2] {
        [Self::allowed("allowed"), Self::asking("asking")]
    }

    pub(crate) fn promising(self, promise: Promise) -> Self {
        Self { promise, ..self }
    }

    /// Another task, allowed, on the same target.
    pub(crate) fn rival(&self) -> Self {
        Self {
            target: self.target.clone(),
            ..Self::allowed(format!("rival-of-{}", self.name))
        }
    }

    pub(crate) fn action(&self) -> Action {
        let task = serde_json::to_value(self).unwrap();
        let action = Action::builder("write").id(&*self.name);
        action.argument("task", task).build().unwrap()
    }

    pub(crate) fn id(&self) -> RequestId {
        RequestId::of(&SESSION.into(), &self.name.as_str().into())
    }

    fn of(action: &Action) -> Self {
        Self::deserialize(&action.arguments()["task"]).unwrap()
    }
}

/// A folder with the store, the targets and the journal of effects.
#[derive(Clone)]
pub(crate) struct Desk(pub(crate) PathBuf);

impl Desk {
    pub(crate) fn store(&self) -> PathBuf {
        self.0.join("state").join("store.db")
    }

    pub(crate) fn file_of(&self, task: &Task) -> PathBuf {
        self.0.join(format!("{}.txt", task.target))
    }

    /// Every effect is a line `+NAME` when it starts, and `-NAME` when it ends.
    pub(crate) fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub(crate) async fn open(&self) -> deskgate::Result<(Governor, Supervisor)> {
        let mut limits = Limits::default();
        // A crowded machine must not turn a wait into a refusal.
        limits.queue_wait *= 4;
        let builder = LocalRuntime::builder(self.clone(), AsTheTaskSays).limits(limits);
        let (runtime, supervisor) = builder.open(self.store()).await?;
        let identity = Identity::new("user", SESSION).scope(Scope::Background);
        Ok((Governor::open(runtime, identity).await?, supervisor))
    }
}

fn append(journal: &Path, line: String) -> std::io::Result<()> {
    let mut journal = File::options().create(true).append(true).open(journal)?;
    journal.write_all(line.as_bytes())
}

impl Actuator for Desk {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        reach(Step::Classifying);
        let task = Task::of(action);
        let path = self.file_of(&task);
        let write = Classification::new(ActionClass::EditReversible)
            .app(task.target)
            .path(&path);
        let expected = match task.promise {
            Promise::Nothing => return Ok(write),
            Promise::Existence => Expected::Present,
            Promise::Content => Expected::content(task.text),
        };
        Ok(write.expect(ActionPostcondition::file(path, expected)?))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let task = Task::of(dispatch.action());
        reach(Step::Dispatched);
        append(&self.journal(), format!("+{}\n", task.name))?;
        fs::write(self.file_of(&task), &task.text)?;
        // Gives an overlap, if one is possible, the time to happen.
        std::thread::yield_now();
        append(&self.journal(), format!("-{}\n", task.name))?;
        reach(Step::Performed);
        Ok(dispatch.lease_revision().into())
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        reach(Step::ReadingBack);
        Ok(Reading::of_file(probe.path()?)?)
    }
}

struct AsTheTaskSays;

impl Policy for AsTheTaskSays {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        if Task::of(proposal.action).needs_approval {
            Ruling::confirm("the task asks")
        } else {
            Ruling::allow("the task does not ask")
        }
    }
}
