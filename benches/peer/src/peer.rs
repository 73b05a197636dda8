//! A runtime for the peer that answers at once, and the calls that drive its graph.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use adk_computer_use::{
    ActionClass, ActionEnvelope, ActionPostcondition, ActionPreview, ComputerUseRuntime,
    ControlLease, ExecutionCapability, ExecutionMode, ExecutionReceipt, LeaseBoundaries,
    PolicyDecision, ReceiptStatus, Result, ScopeAuthorizer, TargetEvidence, TargetReservation,
    TargetReservationScope, VerificationOutcome, build_reference_graph_with_checkpointer,
};
use adk_graph::{
    Checkpointer, CompiledGraph, ExecutionConfig, GraphError, MemoryCheckpointer, State,
};
use async_trait::async_trait;
use serde_json::{Value, json};

// Its times are text, and fixed ones spare it the clock and the formatting.
const PAST: &str = "2026-01-01T00:00:00.000Z";
const FUTURE: &str = "2126-01-01T00:00:00.000Z";
const APP: &str = "org.example.Form";

#[derive(Clone, Default)]
pub struct Immediate {
    pub visual: Value,
    pub semantic: Value,
    pub needs_approval: bool,
}

pub fn action() -> Value {
    json!({
        "tool": "type_text", "mode": "background", "arguments": {"text": "hello"},
        "target": {
            "platform": "linux", "app_id": APP, "window_id": 42, "observation_id": "seen",
            "confidence": 1, "captured_at": PAST,
        },
    })
}

/// The peer's reference graph, with a new thread for each action.
pub struct Graph {
    graph: CompiledGraph,
    threads: AtomicU64,
}

/// Where the graph stopped for approval.
pub struct Interrupted {
    thread: String,
    checkpoint: String,
    pub preview: Value,
}

impl Graph {
    /// One that never stops for approval needs no checkpointer, and is faster without.
    pub fn new(runtime: impl ComputerUseRuntime + 'static, has_checkpointer: bool) -> Self {
        let scopes = ScopeAuthorizer::new(["computer:plan", "computer:execute:background"]);
        let checkpointer =
            has_checkpointer.then(|| Arc::new(MemoryCheckpointer::new()) as Arc<dyn Checkpointer>);
        let graph = build_reference_graph_with_checkpointer(
            Arc::new(runtime),
            Arc::new(scopes),
            checkpointer,
        );
        Self {
            graph: graph.expect("the reference graph compiles"),
            threads: AtomicU64::new(0),
        }
    }

    pub async fn run(&self, action: Value) -> std::result::Result<State, GraphError> {
        self.start(&self.new_thread(), action).await
    }

    pub async fn run_to_approval(&self, action: Value) -> Interrupted {
        let thread = self.new_thread();
        match self.start(&thread, action).await {
            Err(GraphError::Interrupted(mut stop)) => Interrupted {
                thread,
                preview: stop.state.remove("preview").expect("it has previewed"),
                checkpoint: stop.checkpoint_id,
            },
            other => panic!("it did not stop for approval: {other:?}"),
        }
    }

    /// Goes on, claiming that the runtime holds the approval.
    pub async fn resume(&self, stop: &Interrupted) -> std::result::Result<State, GraphError> {
        let approval = json!({
            "actionDigest": stop.preview["envelope"]["argsDigest"],
            "policyDigest": stop.preview["policy"]["policyDigest"],
            "runtimeApproved": true,
        });
        let config = ExecutionConfig::new(&stop.thread).with_resume_from(&stop.checkpoint);
        self.graph
            .invoke(State::from([("approval".into(), approval)]), config)
            .await
    }

    async fn start(&self, thread: &str, action: Value) -> std::result::Result<State, GraphError> {
        let input = State::from([("proposed_action".into(), action)]);
        self.graph.invoke(input, ExecutionConfig::new(thread)).await
    }

    fn new_thread(&self) -> String {
        self.threads.fetch_add(1, Ordering::Relaxed).to_string()
    }
}

#[track_caller]
pub fn assert_committed(end: std::result::Result<State, GraphError>) {
    assert_eq!(end.expect("the graph failed")["committed"], true);
}

fn capability() -> ExecutionCapability {
    ExecutionCapability {
        app_id: APP.into(),
        operation: "type_text".into(),
        backend: "unknown".into(),
        supported_modes: vec![ExecutionMode::Background],
        interference: "unknown".into(),
        confidence: 1.0,
        verified_at: None,
        verification_source: "unknown".into(),
    }
}

impl Immediate {
    /// The runtime's calls in order, with no governance.
    pub async fn bare_calls(&self) -> Result<()> {
        let seen = (
            self.discover_capabilities().await?,
            self.observe_visual().await?,
            self.observe_semantic().await?,
        );
        let preview = self.preview_action(action()).await?;
        let reservation = self
            .reserve_target(&preview.envelope)
            .await?
            .expect("the action has a target");
        let lease = self.acquire_lease(&preview.envelope).await?;
        let receipt = self.execute_action(&preview.envelope, &lease, None).await?;
        let outcome = self.verify(&receipt, None).await?;
        self.release_target(&reservation).await?;
        black_box((&seen, &preview, &reservation, &lease, &receipt, &outcome));
        Ok(())
    }
}

#[async_trait]
impl ComputerUseRuntime for Immediate {
    async fn discover_capabilities(&self) -> Result<Value> {
        Ok(json!([capability()]))
    }

    async fn observe_visual(&self) -> Result<Value> {
        Ok(self.visual.clone())
    }

    async fn observe_semantic(&self) -> Result<Value> {
        Ok(self.semantic.clone())
    }

    async fn preview_action(&self, _: Value) -> Result<ActionPreview> {
        let target = TargetEvidence {
            platform: "linux".into(),
            app_id: APP.into(),
            pid: None,
            window_id: Some(42.into()),
            window_title_digest: None,
            display_id: None,
            role: None,
            label_digest: None,
            bounds: None,
            observation_id: "seen".into(),
            screenshot_hash: None,
            ui_tree_revision: None,
            confidence: 1.0,
            captured_at: PAST.into(),
        };
        Ok(ActionPreview {
            envelope: ActionEnvelope {
                action_id: "action".into(),
                session_id: "session".into(),
                execution_group_id: None,
                principal_id: "local-user".into(),
                agent_id: None,
                tool: "type_text".into(),
                operation: "type_text".into(),
                action_class: ActionClass::EditReversible,
                requested_mode: ExecutionMode::Background,
                target: Some(target),
                target_sensitivity: None,
                resource: None,
                provenance: None,
                data_labels: Vec::new(),
                postcondition: None,
                reversible: true,
                external_side_effect: true,
                proposed_at: PAST.into(),
                expires_at: FUTURE.into(),
                args_digest: "digest".into(),
            },
            executable: !self.needs_approval,
            blocker: self.needs_approval.then(|| "approval_required".into()),
            policy: PolicyDecision {
                decision: if self.needs_approval {
                    "confirm"
                } else {
                    "allow"
                }
                .into(),
                policy_digest: "policy".into(),
                reasons: Vec::new(),
                grant_id: None,
            },
            capability: capability(),
        })
    }

    async fn reserve_target(&self, envelope: &ActionEnvelope) -> Result<Option<TargetReservation>> {
        Ok(Some(TargetReservation {
            reservation_id: "reservation".into(),
            revision: 1,
            intent_id: envelope.action_id.clone(),
            session_id: envelope.session_id.clone(),
            principal_id: envelope.principal_id.clone(),
            execution_group_id: None,
            agent_id: None,
            scope: TargetReservationScope {
                app_id: APP.into(),
                window_id: Some(42.into()),
            },
            state: "active".into(),
            acquired_at: PAST.into(),
            expires_at: FUTURE.into(),
            terminal_reason: None,
        }))
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        Ok(ControlLease {
            lease_id: "lease".into(),
            revision: 1,
            session_id: envelope.session_id.clone(),
            principal_id: envelope.principal_id.clone(),
            agent_id: None,
            kind: "cooperative".into(),
            execution_mode: envelope.requested_mode,
            state: "active".into(),
            acquired_at: Some(PAST.into()),
            expires_at: FUTURE.into(),
            action_budget: 1,
            actions_used: 0,
            boundaries: LeaseBoundaries {
                app_ids: vec![APP.into()],
                window_ids: vec![42.into()],
                display_ids: Vec::new(),
            },
        })
    }

    async fn execute_action(
        &self,
        envelope: &ActionEnvelope,
        _: &ControlLease,
        _: Option<&str>,
    ) -> Result<ExecutionReceipt> {
        Ok(ExecutionReceipt {
            receipt_id: "receipt".into(),
            session_id: envelope.session_id.clone(),
            action_id: envelope.action_id.clone(),
            action_digest: envelope.args_digest.clone(),
            attempt: 1,
            status: ReceiptStatus::Committed,
            created_at: Some(PAST.into()),
            updated_at: Some(PAST.into()),
            result: None,
            error: None,
        })
    }

    async fn verify(
        &self,
        _: &ExecutionReceipt,
        _: Option<&ActionPostcondition>,
    ) -> Result<VerificationOutcome> {
        Ok(VerificationOutcome::CommittedUnverified {
            reason: "no postcondition was declared".into(),
        })
    }
}
