use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fault::Faults;
use super::{Fault, claim, lock};
use crate::contracts::{
    Action, ActionClass, ActionId, Approval, Authority, Decision, VerificationOutcome,
};
use crate::runtime::{Clock, Standing, SystemClock};
use crate::{Item, Pending, Result};

/// A runtime that gives valid replies and enforces nothing. Clones share one script and one record.
///
/// It grants every reservation and lease, confirms every approval, and performs an action as often
/// as it is given a permit. So whatever is refused in a test was refused by the code under test.
///
/// By default an action is an allowed, reversible edit, and its receipt is committed with evidence
/// for its postcondition. A call with no fault is ready at once, so it never meets a time limit.
#[derive(Clone)]
pub struct ScriptedRuntime {
    pub(super) clock: Arc<dyn Clock>,
    script: Arc<Mutex<Script>>,
}

pub(super) struct Script {
    pub(super) decision: Decision,
    pub(super) class: ActionClass,
    pub(super) verdict: Option<VerificationOutcome>,
    pub(super) standings: HashMap<ActionId, Standing>,
    pub(super) performed: Vec<Action>,
    is_yielding: bool,
    held: Vec<(Item, String)>,
    granted: usize,
    faults: HashMap<Step, Faults>,
    events: Vec<Event>,
}

/// A method of [`ComputerUseRuntime`](crate::ComputerUseRuntime).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// `admit`.
    Admit,
    /// `discover_capabilities`.
    Discover,
    /// `observe`, for the visual view.
    ObserveVisual,
    /// `observe`, for the semantic view.
    ObserveSemantic,
    /// `preview_action`.
    Preview,
    /// `refresh_action`.
    Refresh,
    /// `standing`.
    Standing,
    /// `confirm_approval`.
    Confirm,
    /// `reserve_target`.
    Reserve,
    /// `acquire_lease`.
    Lease,
    /// `execute_action`.
    Execute,
    /// `verify`.
    Verify,
    /// `release_lease`.
    ReleaseLease,
    /// `release_target`.
    ReleaseTarget,
    /// `halt`.
    Halt,
}

/// An entry in a [`ScriptedRuntime`]'s record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// A call was polled for the first time.
    Started(Step),
    /// It returned, panicked or was dropped.
    Ended(Step),
}

impl ScriptedRuntime {
    /// How long its previews, reservations and leases last.
    pub const LIFETIME: Duration = Duration::from_secs(30);

    /// A runtime on the system clock.
    pub fn new() -> Self {
        Self::with_clock(SystemClock)
    }

    /// A runtime that dates its replies by `clock`. Give the governor the same one.
    pub fn with_clock(clock: impl Clock) -> Self {
        let script = Script {
            decision: Decision::Allow,
            class: ActionClass::EditReversible,
            verdict: None,
            standings: HashMap::new(),
            performed: Vec::new(),
            is_yielding: false,
            held: Vec::new(),
            granted: 0,
            faults: HashMap::new(),
            events: Vec::new(),
        };
        Self {
            clock: Arc::new(clock),
            script: Arc::new(Mutex::new(script)),
        }
    }

    /// Sets the policy's decision in later previews.
    pub fn set_decision(&self, decision: Decision) {
        self.script().decision = decision;
    }

    /// Sets the action's class in later previews.
    pub fn set_class(&self, class: ActionClass) {
        self.script().class = class;
    }

    /// Makes each call yield before and after its work, as one over a network would, so that a
    /// test can drop a future between a request and its reply.
    pub fn set_yielding(&self, is_yielding: bool) {
        self.script().is_yielding = is_yielding;
    }

    /// Makes `verify` say this, whatever the receipt holds.
    pub fn set_verdict(&self, verdict: VerificationOutcome) {
        self.script().verdict = Some(verdict);
    }

    /// Sets what `standing` says of an action, until the action is performed. It never waits.
    pub fn set_standing(&self, action: &ActionId, standing: Standing) {
        self.script().standings.insert(action.clone(), standing);
    }

    /// Plays a person who says yes. The approval is returned, and is the action's standing.
    pub fn approve(&self, pending: &Pending) -> Approval {
        let approval = claim(pending, Authority::RuntimeHeld);
        self.set_standing(&approval.action_id, Standing::Approved(approval.clone()));
        approval
    }

    /// Makes `fault` strike the next call of `step`, together with any others that wait for it.
    ///
    /// # Panics
    ///
    /// If it is a [change](Fault::change), and the step's reply has no wire form to change.
    #[track_caller]
    pub fn inject(&self, step: Step, fault: Fault) {
        use Step::{
            Discover, Execute, Lease, ObserveSemantic, ObserveVisual, Preview, Refresh, Reserve,
        };
        let has_wire_form = matches!(
            step,
            Discover
                | ObserveVisual
                | ObserveSemantic
                | Preview
                | Refresh
                | Reserve
                | Lease
                | Execute
        );
        assert!(
            has_wire_form || !matches!(fault, Fault::Change { .. }),
            "the reply to {step:?} has no field to change"
        );
        self.script().faults.entry(step).or_default().add(fault);
    }

    /// The calls so far, in the order in which they started.
    pub fn calls(&self) -> Vec<Step> {
        let started = |event| match event {
            Event::Started(step) => Some(step),
            Event::Ended(_) => None,
        };
        self.events().into_iter().filter_map(started).collect()
    }

    /// The start and the end of each call, which show what overlapped.
    pub fn events(&self) -> Vec<Event> {
        self.script().events.clone()
    }

    /// Every action that it performed, once for each time.
    pub fn performed(&self) -> Vec<Action> {
        self.script().performed.clone()
    }

    /// The reservations and leases that it granted and has not freed, expired or not.
    pub fn held(&self) -> Vec<Item> {
        self.script().held.iter().map(|(item, _)| *item).collect()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }

    /// One call, whose reply has no wire form.
    pub(super) async fn call<T>(
        &self,
        step: Step,
        work: impl FnOnce(&mut Script) -> Result<T>,
    ) -> Result<T> {
        let (_running, mut faults) = self.start(step);
        faults.around(|| work(&mut self.script())).await
    }

    /// One call, whose reply can be changed.
    pub(super) async fn wire_call<T: Serialize + DeserializeOwned>(
        &self,
        step: Step,
        work: impl FnOnce(&mut Script) -> Result<T>,
    ) -> Result<T> {
        let (_running, mut faults) = self.start(step);
        let reply = faults.around(|| work(&mut self.script())).await?;
        faults.alter(reply)
    }

    fn start(&self, step: Step) -> (Running<'_>, Faults) {
        let mut script = self.script();
        script.events.push(Event::Started(step));
        let mut faults = script.faults.remove(&step).unwrap_or_default();
        faults.is_yielding = script.is_yielding;
        (Running(self, step), faults)
    }
}

struct Running<'a>(&'a ScriptedRuntime, Step);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.script().events.push(Event::Ended(self.1));
    }
}

impl Script {
    /// Returns the new reservation's or lease's id.
    pub(super) fn grant(&mut self, item: Item) -> String {
        self.granted += 1;
        let id = format!("{item}-{}", self.granted);
        self.held.push((item, id.clone()));
        id
    }

    pub(super) fn free(&mut self, id: &str) -> Result<()> {
        self.held.retain(|(_, held)| held != id);
        Ok(())
    }
}

impl Default for ScriptedRuntime {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ScriptedRuntime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedRuntime")
            .field("calls", &self.calls())
            .field("held", &self.held())
            .finish_non_exhaustive()
    }
}
