//! A governed server, with a person who approves on request. The live tests share this.

#![allow(dead_code, reason = "each suite uses a part of this")]

use std::path::{Path, PathBuf};

use deskgate::local::{Classification, DefaultPolicy, Limits, Policy};
use deskgate::mcp::McpActuator;
use deskgate::{
    Action, Actuator, Governor, Identity, LocalRuntime, Pending, Report, Result, Route, Scope,
    Supervisor,
};
use serde_json::{Map, Value};
use tempfile::TempDir;

pub(crate) struct Desk {
    pub(crate) server: McpActuator,
    pub(crate) governor: Governor,
    pub(crate) supervisor: Supervisor,
}

impl Desk {
    pub(crate) async fn new(server: McpActuator) -> Self {
        Self::with(server, DefaultPolicy, Limits::default()).await
    }

    pub(crate) async fn with(server: McpActuator, policy: impl Policy, limits: Limits) -> Self {
        let runtime = LocalRuntime::builder(server.clone(), policy).limits(limits);
        let (runtime, supervisor) = runtime.in_memory();
        let identity = Identity::new("user", "session").scope(Scope::Background);
        Self {
            server,
            governor: Governor::open(runtime, identity).await.unwrap(),
            supervisor,
        }
    }

    pub(crate) async fn classify(&self, tool: &str, arguments: Value) -> Classification {
        self.server
            .classify(&action(tool, arguments))
            .await
            .unwrap()
    }

    pub(crate) async fn route(&self, tool: &str, arguments: Value) -> Route {
        let preview = self.governor.preview(action(tool, arguments)).await;
        preview.unwrap().route()
    }

    pub(crate) async fn pending(&self, tool: &str, arguments: Value) -> Pending {
        match self.route(tool, arguments).await {
            Route::NeedsApproval(pending) => pending,
            other => panic!("`{tool}` should need approval: {other:?}"),
        }
    }

    pub(crate) async fn approve(&self, pending: Pending) -> Result<Report> {
        let approval = self.supervisor.approve(&pending.id()).await?;
        pending.approve(approval).await?.run().await
    }

    pub(crate) async fn try_run(&self, action: Action) -> Result<Report> {
        match self.governor.preview(action).await?.route() {
            Route::Allowed(approved) => approved.run().await,
            Route::NeedsApproval(pending) => self.approve(pending).await,
            Route::Blocked(blocked) => panic!("it should not be blocked: {blocked:?}"),
        }
    }

    pub(crate) async fn run(&self, tool: &str, arguments: Value) -> Report {
        self.try_run(action(tool, arguments)).await.unwrap()
    }

    /// Runs it, and returns the report's status.
    pub(crate) async fn status(&self, tool: &str, arguments: Value) -> &'static str {
        self.run(tool, arguments).await.outcome().status()
    }

    pub(crate) async fn audit_log(&self) -> String {
        let mut log = Vec::new();
        self.supervisor.export_audit(&mut log).await.unwrap();
        String::from_utf8(log).unwrap()
    }
}

pub(crate) const VERIFIED: &str = "completed";
pub(crate) const UNVERIFIED: &str = "committed_unverified";
pub(crate) const FAILED: &str = "verification_failed";

pub(crate) fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn action(tool: &str, arguments: Value) -> Action {
    let action = Action::builder(tool).arguments(object(arguments));
    action.build().unwrap()
}

/// The first text of the tool's reply.
pub(crate) fn said(report: &Report) -> &str {
    let output = report.output().expect("the tool replied");
    output["content"][0]["text"].as_str().unwrap()
}

/// A temporary folder, by its real path.
pub(crate) struct Folder {
    _guard: TempDir,
    pub(crate) root: PathBuf,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let guard = TempDir::new().unwrap();
        Self {
            root: dunce::canonicalize(guard.path()).unwrap(),
            _guard: guard,
        }
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }
}
