use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use deskgate::contracts::{
    ActionPostcondition, ActionPreview, Decision, Expected, TargetEvidence, Timestamp,
};
use deskgate::runtime::Clock;
use deskgate::testkit::{Fault, Gate, ManualClock, ScriptedRuntime, Step};
use deskgate::{
    Action, Approved, ComputerUseError, ComputerUseRuntime, Governor, GovernorBuilder, Identity,
    Item, Leased, Pending, Report, Reserved, Result, Route, Scope,
};
use serde::Serialize;
use serde_json::{Value, json};

macro_rules! assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)? $(,)?) => {
        match &$value {
            $pattern $(if $guard)? => {}
            other => panic!("{other:?} does not match `{}`", stringify!($pattern)),
        }
    };
}

/// Passes all that a runtime must have, but `execute_action`, on to `self.0`.
macro_rules! forward_the_required_methods {
    () => {
        async fn preview_action(&self, who: &Identity, action: &Action) -> Result<ActionPreview> {
            self.0.preview_action(who, action).await
        }

        async fn reserve_target(
            &self,
            envelope: &ActionEnvelope,
            scope: ReservationScope,
        ) -> Result<TargetReservation> {
            self.0.reserve_target(envelope, scope).await
        }

        async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
            self.0.acquire_lease(envelope).await
        }

        async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
            self.0.release_lease(lease).await
        }

        async fn release_target(&self, who: &Identity, held: &TargetReservation) -> Result<()> {
            self.0.release_target(who, held).await
        }
    };
}

pub(crate) const LIFETIME: Duration = ScriptedRuntime::LIFETIME;
pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const LONG_AGO: &str = "2001-01-01T00:00:00Z";
pub(crate) const FAR_AHEAD: &str = "2999-01-01T00:00:00Z";

pub(crate) fn identity() -> Identity {
    Identity::new("ada", "session-1")
        .agent("clerk")
        .execution_group("office")
        .scope(Scope::Background)
}

/// A mutation with a target and a postcondition, so that it takes every step.
pub(crate) fn action() -> Action {
    let mut target = TargetEvidence::new("editor", "look-1").window(42);
    target.display_id = Some("main".into());
    let saved = ActionPostcondition::file("notes.txt", Expected::content("hello")).unwrap();
    let save = Action::builder("save").argument("text", "hello");
    save.target(target).postcondition(saved).build().unwrap()
}

pub(crate) fn untargeted_action() -> Action {
    Action::builder("save").build().unwrap()
}

pub(crate) fn broken() -> Fault {
    Fault::Error(ComputerUseError::runtime("broken"))
}

/// A governor, its runtime, and their clock.
pub(crate) struct World {
    pub(crate) governor: Governor,
    pub(crate) runtime: ScriptedRuntime,
    pub(crate) clock: ManualClock,
    pub(crate) hooked: Arc<Mutex<Vec<String>>>,
}

impl World {
    pub(crate) async fn new() -> Self {
        Self::of(identity()).await
    }

    pub(crate) async fn of(identity: Identity) -> Self {
        Self::build(identity, |builder| builder).await
    }

    /// Any call that is held up outlasts its time limit.
    pub(crate) async fn impatient() -> Self {
        let limit = Duration::from_millis(1);
        Self::build(identity(), |builder| builder.call_limit(limit)).await
    }

    pub(crate) async fn build(
        identity: Identity,
        configure: impl FnOnce(GovernorBuilder) -> GovernorBuilder,
    ) -> Self {
        let (clock, hooked) = (ManualClock::new(), Arc::<Mutex<Vec<_>>>::default());
        let (runtime, seen) = (ScriptedRuntime::with_clock(clock.clone()), hooked.clone());
        let builder = Governor::builder(runtime.clone(), identity)
            .clock(clock.clone())
            .on_cleanup_failure(move |error| seen.lock().unwrap().push(error.to_string()));
        Self {
            governor: configure(builder).open().await.unwrap(),
            runtime,
            clock,
            hooked,
        }
    }

    /// Another governor on the same runtime, as another process would have.
    pub(crate) async fn another_governor(&self, identity: Identity) -> Governor {
        let builder = Governor::builder(self.runtime.clone(), identity);
        builder.clock(self.clock.clone()).open().await.unwrap()
    }

    pub(crate) fn after(&self, duration: Duration) -> Timestamp {
        self.clock.now() + duration
    }

    pub(crate) fn change(&self, step: Step, field: &str, value: impl Serialize) {
        self.runtime
            .inject(step, Fault::change(field, json!(value)));
    }

    /// Injects a fault that waits at the returned gate.
    pub(crate) fn delay(&self, step: Step, fault: fn(Gate) -> Fault) -> Gate {
        let gate = Gate::new();
        self.runtime.inject(step, fault(gate.clone()));
        gate
    }

    pub(crate) async fn route(&self, action: Action) -> Result<Route> {
        Ok(self.governor.preview(action).await?.route())
    }

    pub(crate) async fn run(&self, action: Action) -> Result<Report> {
        allowed(self.route(action).await?).run().await
    }

    pub(crate) async fn error(&self) -> ComputerUseError {
        self.run(action()).await.unwrap_err()
    }

    pub(crate) async fn approved(&self) -> Approved {
        allowed(self.route(action()).await.unwrap())
    }

    pub(crate) async fn reserved(&self) -> Reserved {
        self.approved().await.reserve().await.unwrap()
    }

    pub(crate) async fn leased(&self) -> Leased {
        self.reserved().await.acquire_lease().await.unwrap()
    }

    pub(crate) async fn pending(&self, action: Action) -> Pending {
        self.runtime.set_decision(Decision::Confirm);
        waiting(self.route(action).await.unwrap())
    }

    /// The runtime's reply as it is, unchecked.
    pub(crate) async fn wire_preview(&self, action: &Action) -> ActionPreview {
        let preview = self
            .runtime
            .preview_action(self.governor.identity(), action);
        preview.await.unwrap()
    }

    pub(crate) fn count(&self, step: Step) -> usize {
        let calls = self.runtime.calls();
        calls.into_iter().filter(|call| *call == step).count()
    }

    pub(crate) fn effects(&self) -> usize {
        self.runtime.performed().len()
    }

    /// What the clean-up hook has been told.
    pub(crate) fn hooked(&self) -> Vec<String> {
        self.hooked.lock().unwrap().clone()
    }

    #[track_caller]
    pub(crate) fn assert_holds(&self, items: &[Item]) {
        assert_eq!(self.runtime.held(), items, "{:?}", self.runtime);
    }

    #[track_caller]
    pub(crate) fn assert_never(&self, step: Step) {
        assert_eq!(self.count(step), 0, "{step:?} in {:?}", self.runtime);
    }

    /// The runtime was never asked to execute, and nothing is held.
    #[track_caller]
    pub(crate) fn assert_refused(&self) {
        self.assert_never(Step::Execute);
        self.assert_holds(&[]);
    }
}

#[track_caller]
pub(crate) fn allowed(route: Route) -> Approved {
    match route {
        Route::Allowed(approved) => approved,
        other => panic!("not allowed: {other:?}"),
    }
}

#[track_caller]
pub(crate) fn waiting(route: Route) -> Pending {
    match route {
        Route::NeedsApproval(pending) => pending,
        other => panic!("not waiting: {other:?}"),
    }
}

#[track_caller]
pub(crate) fn assert_mismatch(error: &ComputerUseError, of: Item, name: &str) {
    assert_matches!(
        error,
        ComputerUseError::IdentityMismatch { item, field } if (*item, *field) == (of, name)
    );
    assert!(error.to_string().contains(&format!("`{name}`")), "{error}");
    assert!(!error.is_retryable(), "{error}");
}

#[track_caller]
pub(crate) fn assert_invalid<T: Debug>(result: Result<T>, name: &str) {
    assert_matches!(result, Err(ComputerUseError::InvalidInput { field, .. }) if field == name);
}

/// `json` with the member at a dotted path set to `value`.
pub(crate) fn with(json: impl Serialize, path: &str, value: impl Serialize) -> Value {
    let mut json = json!(json);
    let member = path
        .split('.')
        .fold(&mut json, |parent, name| match name.parse::<usize>() {
            Ok(index) => &mut parent[index],
            Err(_) => &mut parent[name],
        });
    *member = json!(value);
    json
}

/// Drops `future` as soon as it has been polled `polls` times, unless it finishes first.
pub(crate) async fn drop_after<T>(polls: usize, future: impl Future<Output = T>) -> Option<T> {
    let (mut future, mut left) = (Box::pin(future), polls);
    poll_fn(|context| {
        if left > 0 {
            left -= 1;
            if let Poll::Ready(output) = future.as_mut().poll(context) {
                return Poll::Ready(Some(output));
            }
        }
        if left == 0 {
            Poll::Ready(None)
        } else {
            Poll::Pending
        }
    })
    .await
}

/// Drops `future` while its call waits at `gate`.
pub(crate) async fn drop_at(gate: &Gate, future: impl Future<Output: Debug>) {
    tokio::select! {
        output = future => panic!("it ended before the gate: {output:?}"),
        () = gate.reached() => {}
    }
}

/// Runs `event` while `future` waits at `gate`.
pub(crate) async fn meanwhile<T: Debug>(
    gate: &Gate,
    future: impl Future<Output = T>,
    event: impl Future<Output = ()>,
) -> T {
    let mut future = pin!(future);
    drop_at(gate, &mut future).await;
    let event = async {
        event.await;
        gate.open();
    };
    tokio::join!(future, event).0
}

/// Whether background work makes `condition` true. The deadline only bounds a failing test.
pub(crate) async fn eventually(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + 10 * SECOND;
    while !condition() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    condition()
}

/// Gives background work the chance to do what it should not.
pub(crate) async fn linger() {
    tokio::time::sleep(Duration::from_millis(20)).await;
}
