//! A server in this process, over an actuator that answers as it is told.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use deskgate::contracts::ActionClass;
use deskgate::local::{ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling};
use deskgate::mcp::Connection;
use deskgate::mcp::governed::{ComputerUseMcpRuntime, GovernedServer};
use deskgate::runtime::View;
use deskgate::testkit::Gate;
use deskgate::{Action, Actuator, Governor, LocalRuntime, Result, Scope, Supervisor};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::{PRINCIPAL, identity};

/// `look` observes, `ask` needs approval, `slow` waits at the gate, and any other tool is allowed.
/// Each answers with its argument `reply`, and works on its `app`, `path` or `pid`.
#[derive(Clone, Default)]
pub(crate) struct Hands {
    mutations: Arc<AtomicUsize>,
    pub(crate) gate: Gate,
}

impl Actuator for Hands {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let mut classification = Classification::new(match action.tool().as_str() {
            "look" => ActionClass::Observe,
            _ => ActionClass::EditReversible,
        });
        if let Ok(path) = action.text("path") {
            classification = classification.path(path);
        }
        if let Some(pid) = action.arguments().get("pid").and_then(Value::as_u64) {
            classification = classification.process(pid as u32);
        }
        let app = action.text("app").ok();
        Ok(app.into_iter().fold(classification, Classification::app))
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        self.mutations
            .fetch_add(usize::from(action.tool() != "look"), SeqCst);
        if action.tool() == "slow" {
            self.gate.pass().await;
        }
        Ok(action.arguments().get("reply").cloned().unwrap_or_default())
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::of_file(probe.path()?)?)
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        let image =
            json!({"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]});
        let look = Action::builder("look").argument("reply", image);
        look.build().ok().filter(|_| view == View::Visual)
    }
}

pub(crate) struct Desk {
    pub(crate) hands: Hands,
    pub(crate) runtime: LocalRuntime<Hands>,
    pub(crate) supervisor: Supervisor,
}

impl Desk {
    pub(crate) fn new() -> Self {
        let policy = |proposal: &Proposal<'_>| match proposal.action.tool().as_str() {
            "ask" => Ruling::confirm("it asks"),
            _ => Ruling::allow("it need not ask"),
        };
        let hands = Hands::default();
        let (runtime, supervisor) = LocalRuntime::in_memory(hands.clone(), policy);
        Self {
            hands,
            runtime,
            supervisor,
        }
    }

    pub(crate) fn mutations(&self) -> usize {
        self.hands.mutations.load(SeqCst)
    }

    pub(crate) async fn connect(&self) -> (Connection, JoinHandle<Result<()>>) {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(theirs);
        let scopes = [Scope::Plan, Scope::Background];
        let server = GovernedServer::new(self.runtime.clone(), PRINCIPAL, scopes);
        let serving = tokio::spawn(server.serve(input, output));
        (Connection::over(ours).await.unwrap(), serving)
    }

    pub(crate) async fn attach(&self, session: &str) -> (ComputerUseMcpRuntime, Governor) {
        attach(self.connect().await.0, session).await
    }
}

pub(crate) async fn attach(
    connection: Connection,
    session: &str,
) -> (ComputerUseMcpRuntime, Governor) {
    let identity = identity(session);
    let runtime = ComputerUseMcpRuntime::attach(connection, &identity)
        .await
        .unwrap();
    let governor = Governor::open(runtime.clone(), identity).await.unwrap();
    (runtime, governor)
}

pub(crate) fn call(tool: &str) -> Action {
    Action::builder(tool).build().unwrap()
}
