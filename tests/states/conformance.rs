//! The conformance check passes a real authority, and catches one that enforces nothing.

use deskgate::contracts::{Approval, Decision};
use deskgate::testkit::{Fixture, ScriptedRuntime, check_runtime};
use deskgate::{Action, Identity, Pending, Result};

use crate::support::*;

fn numbered(tool: &str, n: usize) -> Action {
    let target = action().target().unwrap().clone();
    Action::builder(tool)
        .argument("n", n)
        .target(target)
        .build()
        .unwrap()
}

struct Lawless(ScriptedRuntime);

impl Fixture for Lawless {
    fn identity(&self) -> Identity {
        identity()
    }

    fn allowed(&self, n: usize) -> Action {
        self.0.set_decision(Decision::Allow);
        numbered("save", n)
    }

    fn effects(&self) -> usize {
        self.0.performed().len()
    }

    fn needs_approval(&self, n: usize) -> Option<Action> {
        self.0.set_decision(Decision::Confirm);
        Some(numbered("delete", n))
    }

    async fn approve(&self, pending: &Pending) -> Result<Approval> {
        Ok(self.0.approve(pending))
    }
}

#[test]
fn a_runtime_that_enforces_nothing_fails_every_check_of_enforcement() {
    let runtime = ScriptedRuntime::new();
    let found = pollster::block_on(check_runtime(runtime.clone(), &Lawless(runtime)));
    assert_eq!(
        found.passed,
        ["performs_only_on_execute", "releases_twice_without_error"]
    );
    assert_eq!(
        (found.failed.len(), found.skipped.len()),
        (10, 0),
        "{found}"
    );
}

#[cfg(feature = "local")]
mod local_runtime {
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use deskgate::contracts::ActionClass;
    use deskgate::local::{
        ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling,
    };
    use deskgate::{Actuator, LocalRuntime, Supervisor};
    use serde_json::Value;

    use super::*;

    #[derive(Clone, Default)]
    struct Counter(Arc<AtomicUsize>);

    impl Actuator for Counter {
        async fn classify(&self, _: &Action) -> Result<Classification, ActuatorError> {
            Ok(Classification::new(ActionClass::EditReversible))
        }

        async fn perform(&self, _: Dispatch) -> Result<Value, ActuatorError> {
            Ok(self.0.fetch_add(1, SeqCst).into())
        }

        async fn read_back(&self, _: Probe<'_>) -> Result<Reading, ActuatorError> {
            Ok(Reading::Present)
        }
    }

    fn policy(proposal: &Proposal<'_>) -> Ruling {
        match proposal.action.tool().as_str() {
            "save" => Ruling::allow("saving is fine"),
            _ => Ruling::confirm("anything else is not"),
        }
    }

    struct Supervised(Counter, Supervisor);

    impl Fixture for Supervised {
        fn identity(&self) -> Identity {
            identity()
        }

        fn allowed(&self, n: usize) -> Action {
            numbered("save", n)
        }

        fn effects(&self) -> usize {
            self.0.0.load(SeqCst)
        }

        fn needs_approval(&self, n: usize) -> Option<Action> {
            Some(numbered("delete", n))
        }

        async fn approve(&self, pending: &Pending) -> Result<Approval> {
            self.1.approve(&pending.id()).await
        }
    }

    async fn assert_conforms(runtime: LocalRuntime<Counter>, fixture: Supervised) {
        let found = check_runtime(runtime, &fixture).await;
        assert_eq!(found.passed.len(), 12, "{found}");
    }

    #[tokio::test]
    async fn passes_every_check_in_memory() {
        let counter = Counter::default();
        let (runtime, supervisor) = LocalRuntime::in_memory(counter.clone(), policy);
        assert_conforms(runtime, Supervised(counter, supervisor)).await;
    }

    #[cfg(feature = "sqlite")]
    #[tokio::test]
    async fn passes_every_check_on_sqlite() {
        let (folder, counter) = (tempfile::tempdir().unwrap(), Counter::default());
        let opened = LocalRuntime::open(folder.path().join("store.db"), counter.clone(), policy);
        let (runtime, supervisor) = opened.await.unwrap();
        assert_conforms(runtime, Supervised(counter, supervisor)).await;
    }
}
