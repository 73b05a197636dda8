//! A desk in memory, and a runtime over it on either store. The limits and formats use it too.

#![allow(dead_code, reason = "each suite uses a part of this")]

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use deskgate::contracts::{
    ActionBuilder, ActionClass, ActionId, ActionPostcondition, Decision, Expected, PolicyDigest,
};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, Limits, Policy, Probe, Proposal, Reading, Ruling,
    TouchedPath,
};
use deskgate::testkit::{Gate, ManualClock};
use deskgate::{Action, Actuator, Governor, Identity, LocalRuntime, Scope, Supervisor};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

/// What the tool does when it is called.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fate {
    Works,
    Refuses,
    LostBeforeEffect,
    LostAfterEffect,
    /// It waits at the desk's gate, and then works.
    Stalls,
}

/// Writes its own id to `target`. The policy will give it `decision`.
pub(crate) fn write(id: &str, target: &str, decision: Decision, fate: Fate) -> ActionBuilder {
    Action::builder("write")
        .id(id)
        .argument("target", target)
        .argument("decision", json!(decision))
        .argument("fate", json!(fate))
}

#[derive(Clone, Default)]
pub(crate) struct Desk {
    contents: Arc<Mutex<HashMap<String, String>>>,
    effects: Arc<Mutex<Vec<ActionId>>>,
    pub(crate) gate: Gate,
}

impl Desk {
    pub(crate) fn put(&self, target: &str, content: &str) {
        let mut contents = self.contents.lock().unwrap();
        contents.insert(path_of(target), content.to_owned());
    }

    pub(crate) fn effects(&self) -> Vec<String> {
        let effects = self.effects.lock().unwrap();
        effects.iter().map(ToString::to_string).collect()
    }
}

fn path_of(target: &str) -> String {
    format!("/desk/{target}")
}

impl Actuator for Desk {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let target = action.text("target")?;
        let content = Expected::content(action.id().as_str());
        let mut write = Classification::new(ActionClass::EditReversible).app(target);
        write.paths.push(TouchedPath::unresolved(path_of(target)));
        Ok(write.expect(ActionPostcondition::file(path_of(target), content)?))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        let fate = Fate::deserialize(&action.arguments()["fate"])?;
        match fate {
            Fate::Refuses => return Err(ActuatorError::refused("no")),
            Fate::LostBeforeEffect => return Err(ActuatorError::lost("gone")),
            Fate::Stalls => self.gate.pass().await,
            Fate::Works | Fate::LostAfterEffect => {}
        }
        self.put(action.text("target")?, action.id().as_str());
        self.effects.lock().unwrap().push(action.id().clone());
        match fate {
            Fate::LostAfterEffect => Err(ActuatorError::lost("gone")),
            _ => Ok(Value::Null),
        }
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        let (path, contents) = (probe.path()?, self.contents.lock().unwrap());
        let content = contents.get(&*path.to_string_lossy());
        Ok(content.map_or(Reading::Absent, Reading::content))
    }
}

struct AsTheActionSays;

impl Policy for AsTheActionSays {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        match proposal.action.text("decision") {
            Ok("allow") => Ruling::allow("it says allow"),
            Ok("confirm") => Ruling::confirm("it says confirm"),
            _ => Ruling::deny("it says deny"),
        }
    }

    fn digest(&self) -> PolicyDigest {
        "as-the-action-says".into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Store {
    Memory,
    Sqlite,
}

impl Store {
    pub(crate) const BOTH: [Self; 2] = [Self::Memory, Self::Sqlite];
}

/// A runtime, and all that outlasts it.
pub(crate) struct Rig {
    pub(crate) desk: Desk,
    pub(crate) clock: ManualClock,
    pub(crate) supervisor: Supervisor,
    runtime: LocalRuntime<Desk>,
    limits: Limits,
    folder: Option<TempDir>,
}

impl Rig {
    pub(crate) async fn new(store: Store, limits: Limits) -> Self {
        let folder = (store == Store::Sqlite).then(|| TempDir::new().unwrap());
        Self::on(folder, Desk::default(), ManualClock::new(), limits).await
    }

    /// On the file `store.db` in `folder` or, with no folder, in memory.
    pub(crate) async fn on(
        folder: Option<TempDir>,
        desk: Desk,
        clock: ManualClock,
        limits: Limits,
    ) -> Self {
        let builder = LocalRuntime::builder(desk.clone(), AsTheActionSays);
        let builder = builder.limits(limits).clock(clock.clone());
        let (runtime, supervisor) = match &folder {
            Some(folder) => builder.open(Self::file_in(folder)).await.unwrap(),
            None => builder.in_memory(),
        };
        Self {
            desk,
            clock,
            supervisor,
            runtime,
            limits,
            folder,
        }
    }

    pub(crate) fn file_in(folder: &TempDir) -> PathBuf {
        folder.path().join("store.db")
    }

    /// Opens the file afresh. A store in memory has no restart, and goes on as it is.
    pub(crate) async fn restart(&mut self) {
        if let Some(folder) = self.folder.take() {
            let (desk, clock) = (self.desk.clone(), self.clock.clone());
            *self = Self::on(Some(folder), desk, clock, self.limits).await;
        }
    }

    pub(crate) async fn governor(&self, session: &str) -> Governor {
        self.admit(Identity::new("user", session)).await.unwrap()
    }

    pub(crate) async fn admit(&self, identity: Identity) -> deskgate::Result<Governor> {
        let builder = Governor::builder(self.runtime.clone(), identity.scope(Scope::Background));
        builder.clock(self.clock.clone()).open().await
    }
}
