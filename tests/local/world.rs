//! A small desk to act on, and a runtime over it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deskgate::contracts::Subject;
pub(crate) use deskgate::contracts::{
    ActionClass, ActionPostcondition, Blocker, Expected, RequestId,
};
pub(crate) use deskgate::local::audit::{Entry, Event};
pub(crate) use deskgate::local::{
    ActuatorError, Classification, DefaultPolicy, Dispatch, Limits, Policy, Probe, Proposal,
    Reading, Ruling,
};
use deskgate::runtime::View;
use deskgate::testkit::ManualClock;
pub(crate) use deskgate::{
    Action, Actuator, Approved, Blocked, Checkpoint, ComputerUseError as Error, Effect, Governor,
    Identity, Item, Leased, LocalRuntime, Outcome, Pending, Report, Resumed, Route, Scope,
    Supervisor,
};
pub(crate) use serde_json::{Value, json};
use tokio::sync::Semaphore;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const LONG: Duration = Duration::from_secs(30);

/// Files are entries of a map. The argument `then` makes a call misbehave.
#[derive(Clone)]
pub(crate) struct Desk(pub(crate) Arc<DeskState>);

pub(crate) struct DeskState {
    pub(crate) files: Mutex<HashMap<String, String>>,
    pub(crate) performed: Mutex<Vec<Action>>,
    pub(crate) revisions: Mutex<Vec<Option<u64>>>,
    pub(crate) window_owner: Mutex<String>,
    pub(crate) is_unreadable: AtomicBool,
    pub(crate) read_backs: AtomicUsize,
    pub(crate) waiting: AtomicUsize,
    pub(crate) go_on: Semaphore,
}

impl Desk {
    async fn hold(&self) {
        self.0.waiting.fetch_add(1, SeqCst);
        self.0.go_on.acquire().await.unwrap().forget();
    }
}

impl Actuator for Desk {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        if action.text("then").is_ok_and(|then| then == "need_sight")
            && self.0.is_unreadable.load(SeqCst)
        {
            return Err(ActuatorError::failed("the screen is locked"));
        }
        let file = |name, expected| ActionPostcondition::file(action.text(name)?, expected);
        let mut classification = match action.tool().as_str() {
            "write" | "overwrite" => Classification::new(ActionClass::EditReversible)
                .expect(file("path", Expected::content(action.text("text")?))?),
            "delete" => Classification::new(ActionClass::Destructive)
                .expect(file("path", Expected::Absent)?),
            "move" => Classification::new(ActionClass::EditReversible)
                .expect(file("to", Expected::Present)?)
                .expect(file("path", Expected::Absent)?),
            "read" => Classification::new(ActionClass::Observe),
            "click" => Classification::new(ActionClass::Navigate).app(action.text("app")?),
            "password" => Classification::new(ActionClass::EditReversible)
                .app("Login")
                .secret("text"),
            "script" => Classification::new(ActionClass::PrivilegeChange),
            _ => return Err(ActuatorError::refused("no such tool")),
        };
        if let Ok(path) = action.text("path") {
            classification = classification.path(path);
        }
        if let Some(window) = action.arguments().get("window").and_then(Value::as_u64) {
            classification = classification.window(window);
        }
        Ok(classification)
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        let then = action.text("then").unwrap_or_default();
        if then == "refuse" {
            return Err(ActuatorError::refused("not today"));
        }
        self.0.performed.lock().unwrap().push(action.clone());
        self.0
            .revisions
            .lock()
            .unwrap()
            .push(dispatch.lease_revision());
        if then == "hang_first" {
            self.hold().await;
        }
        if !matches!(then, "lie" | "lose_undone") {
            let mut files = self.0.files.lock().unwrap();
            match action.tool().as_str() {
                "write" | "overwrite" => {
                    drop(files.insert(action.text("path")?.into(), action.text("text")?.into()))
                }
                "delete" => drop(files.remove(action.text("path")?)),
                "move" => drop(files.insert(action.text("to")?.into(), "copied, not moved".into())),
                _ => {}
            }
        }
        match then {
            "hang" => self.hold().await,
            "fail" => return Err(ActuatorError::failed("it broke").with_output(json!("partial"))),
            "lose" | "lose_undone" => return Err(ActuatorError::lost("the pipe closed")),
            "panic" => panic!("the actuator panics, as this test wants"),
            "blind" => self.0.is_unreadable.store(true, SeqCst),
            _ => {}
        }
        Ok(json!({"said": "ok", "verification": {"satisfied": true}}))
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        self.0.read_backs.fetch_add(1, SeqCst);
        if self.0.is_unreadable.load(SeqCst) {
            return Err(ActuatorError::failed("access denied"));
        }
        Ok(match probe.subject {
            Subject::Filesystem { path } => self
                .0
                .files
                .lock()
                .unwrap()
                .get(path)
                .map_or(Reading::Absent, Reading::content),
            _ => Reading::content(&*self.0.window_owner.lock().unwrap()),
        })
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        // The second is a mistake that the runtime has to catch.
        Some(if view == View::Visual {
            read("/desk/screen")
        } else {
            write("/desk/tree", "x")
        })
    }
}

/// Asks about `overwrite`, deletes and scripts, denies `/desk/forbidden`, and allows the rest.
pub(crate) fn desk_policy(proposal: &Proposal<'_>) -> Ruling {
    match proposal.action.tool().as_str() {
        _ if proposal
            .action
            .text("path")
            .is_ok_and(|path| path == "/desk/forbidden") =>
        {
            Ruling::deny("forbidden")
        }
        "overwrite" | "delete" | "script" => Ruling::confirm("it is risky"),
        _ => Ruling::allow("it is harmless"),
    }
}

pub(crate) struct Setup {
    folder: Option<tempfile::TempDir>,
    limits: Limits,
}

impl Setup {
    pub(crate) fn in_memory() -> Self {
        Self {
            folder: None,
            limits: Limits::default(),
        }
    }

    pub(crate) fn on_sqlite() -> Self {
        Self {
            folder: Some(tempfile::tempdir().unwrap()),
            ..Self::in_memory()
        }
    }

    pub(crate) fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    pub(crate) async fn open(self) -> World {
        self.open_with(desk_policy).await
    }

    pub(crate) async fn open_with(self, policy: impl Policy) -> World {
        let desk = Desk(Arc::new(DeskState {
            files: Mutex::default(),
            performed: Mutex::default(),
            revisions: Mutex::default(),
            window_owner: Mutex::default(),
            is_unreadable: AtomicBool::new(false),
            read_backs: AtomicUsize::new(0),
            waiting: AtomicUsize::new(0),
            go_on: Semaphore::new(0),
        }));
        World::open(self, desk, ManualClock::new(), policy).await
    }
}

pub(crate) struct World {
    setup: Setup,
    pub(crate) desk: Desk,
    pub(crate) clock: ManualClock,
    pub(crate) runtime: LocalRuntime<Desk>,
    pub(crate) supervisor: Supervisor,
    pub(crate) governor: Governor,
}

pub(crate) fn identity(session: &str) -> Identity {
    Identity::new("user", session)
        .scope(Scope::Background)
        .scope(Scope::Plan)
}

impl World {
    async fn open(setup: Setup, desk: Desk, clock: ManualClock, policy: impl Policy) -> Self {
        let builder = LocalRuntime::builder(desk.clone(), policy)
            .limits(setup.limits)
            .clock(clock.clone());
        let (runtime, supervisor) = match &setup.folder {
            Some(folder) => builder.open(folder.path().join("store.db")).await.unwrap(),
            None => builder.in_memory(),
        };
        let governor = Governor::builder(runtime.clone(), identity("main"))
            .clock(clock.clone())
            .open()
            .await
            .unwrap();
        Self {
            setup,
            desk,
            clock,
            runtime,
            supervisor,
            governor,
        }
    }

    /// Opens the SQLite store again, as a new process would.
    pub(crate) async fn restart(self, policy: impl Policy) -> Self {
        Self::open(self.setup, self.desk, self.clock, policy).await
    }

    pub(crate) fn folder(&self) -> &std::path::Path {
        self.setup.folder.as_ref().unwrap().path()
    }

    pub(crate) async fn governor_for(&self, identity: Identity) -> Governor {
        Governor::builder(self.runtime.clone(), identity)
            .clock(self.clock.clone())
            .open()
            .await
            .unwrap()
    }

    pub(crate) async fn allowed(&self, action: Action) -> Approved {
        allowed(&self.governor, action).await
    }

    pub(crate) async fn leased(&self, action: Action) -> Leased {
        self.allowed(action)
            .await
            .reserve()
            .await
            .unwrap()
            .acquire_lease()
            .await
            .unwrap()
    }

    pub(crate) async fn pending(&self, action: Action) -> Pending {
        match self.governor.preview(action).await.unwrap().route() {
            Route::NeedsApproval(pending) => pending,
            other => panic!("expected a request: {other:?}"),
        }
    }

    pub(crate) async fn approved(&self, action: Action) -> Approved {
        let pending = self.pending(action).await;
        let approval = self.supervisor.approve(&pending.id()).await.unwrap();
        pending.approve(approval).await.unwrap()
    }

    pub(crate) async fn blocked(&self, action: Action) -> Blocked {
        match self.governor.preview(action).await.unwrap().route() {
            Route::Blocked(blocked) => blocked,
            other => panic!("expected a block: {other:?}"),
        }
    }

    pub(crate) async fn run(&self, action: Action) -> Report {
        self.allowed(action).await.run().await.unwrap()
    }

    /// Resumes from JSON, and goes as far as it can.
    pub(crate) async fn resume(&self, checkpoint: &Checkpoint) -> deskgate::Result<Outcome> {
        self.governor
            .resume(Checkpoint::from_json(&checkpoint.to_json())?)
            .await?
            .run()
            .await
    }

    pub(crate) async fn resume_to_end(&self, checkpoint: &Checkpoint) -> Report {
        match self.resume(checkpoint).await.unwrap() {
            Outcome::Finished(report) => *report,
            other => panic!("expected a report: {other:?}"),
        }
    }

    pub(crate) async fn resume_to_block(&self, checkpoint: &Checkpoint) -> Blocked {
        match self.resume(checkpoint).await.unwrap() {
            Outcome::Blocked(blocked) => blocked,
            other => panic!("expected a block: {other:?}"),
        }
    }

    pub(crate) fn effects(&self) -> usize {
        self.desk.0.performed.lock().unwrap().len()
    }

    pub(crate) fn file(&self, path: &str) -> Option<String> {
        self.desk.0.files.lock().unwrap().get(path).cloned()
    }

    pub(crate) fn edit_by_hand(&self, path: &str, text: &str) {
        self.desk
            .0
            .files
            .lock()
            .unwrap()
            .insert(path.into(), text.into());
    }

    pub(crate) async fn export(&self) -> String {
        let mut log = Vec::new();
        self.supervisor.export_audit(&mut log).await.unwrap();
        String::from_utf8(log).unwrap()
    }

    pub(crate) async fn entries(&self) -> Vec<Entry> {
        self.export()
            .await
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub(crate) async fn events(&self) -> Vec<Event> {
        self.entries()
            .await
            .iter()
            .map(|entry| entry.event)
            .collect()
    }

    pub(crate) async fn until(&self, holds: impl Fn(&deskgate::local::Status) -> bool) {
        for _ in 0..5000 {
            if holds(&self.supervisor.status().await.unwrap()) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
        panic!("it never came about");
    }

    pub(crate) async fn until_hanging(&self) {
        self.until(|_| self.desk.0.waiting.load(SeqCst) > 0).await;
    }

    pub(crate) async fn assert_nothing_held(&self) {
        let status = self.supervisor.status().await.unwrap();
        assert_eq!(
            (status.leases, status.reservations, status.queued),
            (0, 0, 0)
        );
    }
}

pub(crate) async fn allowed(governor: &Governor, action: Action) -> Approved {
    match governor.preview(action).await.unwrap().route() {
        Route::Allowed(approved) => approved,
        other => panic!("expected it to be allowed: {other:?}"),
    }
}

pub(crate) fn call(tool: &str, arguments: Value) -> Action {
    Action::try_from(json!({"tool": tool, "arguments": arguments})).unwrap()
}

pub(crate) fn write(path: &str, text: &str) -> Action {
    call("write", json!({"path": path, "text": text}))
}

/// A write that needs approval.
pub(crate) fn overwrite(path: &str, text: &str) -> Action {
    call("overwrite", json!({"path": path, "text": text}))
}

pub(crate) fn read(path: &str) -> Action {
    call("read", json!({"path": path}))
}

pub(crate) fn click(app: &str) -> Action {
    call("click", json!({"app": app}))
}

pub(crate) fn then(action: Action, misbehaviour: &str) -> Action {
    action
        .to_builder()
        .argument("then", misbehaviour)
        .build()
        .unwrap()
}

pub(crate) fn id_of(action: &Action) -> RequestId {
    RequestId::of(&"main".into(), action.id())
}
