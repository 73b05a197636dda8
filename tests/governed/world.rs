//! A folder, a policy, a store and a real MCP server, reached directly or through `deskgate serve`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use deskgate::contracts::{ActionPostcondition, Approval, Expected, TargetEvidence};
use deskgate::local::PolicyFile;
use deskgate::mcp::governed::ComputerUseMcpRuntime;
use deskgate::mcp::{Connection, McpActuator};
use deskgate::testkit::Fixture;
use deskgate::{
    Action, ComputerUseRuntime, Governor, Identity, LocalRuntime, Pending, Result, Supervisor,
};
use tempfile::TempDir;

use crate::support::identity;

const POLICY: &str = r#"
[[rule]]
args.content = "free*"
decision = "allow"

[[rule]]
args.content = "never*"
decision = "deny"
"#;

/// A way to reach the authority. Each call stands for a new process.
pub(crate) trait Reach {
    async fn runtime(world: &World, identity: &Identity) -> impl ComputerUseRuntime;
}

pub(crate) struct Directly;

impl Reach for Directly {
    async fn runtime(world: &World, _: &Identity) -> impl ComputerUseRuntime {
        let actuator = McpActuator::spawn(world.backend()).await.unwrap();
        let policy = PolicyFile::load(world.own("policy.toml")).unwrap();
        let opened = LocalRuntime::open(world.own("store"), actuator, policy).await;
        opened.unwrap().0
    }
}

pub(crate) struct ThroughServe;

impl Reach for ThroughServe {
    async fn runtime(world: &World, identity: &Identity) -> impl ComputerUseRuntime {
        let connection = Connection::spawn(world.serve()).await.unwrap();
        let attached = ComputerUseMcpRuntime::attach(connection, identity).await;
        attached.unwrap()
    }
}

pub(crate) struct World {
    own: TempDir,
    files: TempDir,
    pub(crate) supervisor: Supervisor,
}

impl World {
    pub(crate) async fn new() -> Self {
        let (own, files) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        fs::write(own.path().join("policy.toml"), POLICY).unwrap();
        let supervisor = Supervisor::open(own.path().join("store")).await.unwrap();
        Self {
            own,
            files,
            supervisor,
        }
    }

    pub(crate) async fn governor<R: Reach>(&self, session: &str) -> Governor {
        let runtime = R::runtime(self, &identity(session)).await;
        Governor::open(runtime, identity(session)).await.unwrap()
    }

    pub(crate) fn deskgate(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_deskgate"));
        command.env("DESKGATE_STORE", self.own("store"));
        command
    }

    pub(crate) fn serve(&self) -> Command {
        let (mut command, backend) = (self.deskgate(), self.backend());
        command
            .args(["serve", "--policy"])
            .arg(self.own("policy.toml"));
        command.arg("--").arg(backend.get_program());
        command.args(backend.get_args());
        command
    }

    fn backend(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_deskgate-test-server"));
        command.arg("files").arg(self.files.path());
        command.arg("--log").arg(self.own("calls"));
        command
    }

    fn own(&self, name: &str) -> PathBuf {
        self.own.path().join(name)
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    /// Policy goes by how `content` begins.
    pub(crate) fn write(&self, name: &str, content: &str) -> Action {
        let path = self.file(name);
        Action::builder("write_file")
            .argument("path", path.to_str())
            .argument("content", content)
            .postcondition(ActionPostcondition::file(path, Expected::content(content)).unwrap())
            .target(TargetEvidence::new("org.example.Files", "seen-1").window("main"))
            .build()
            .unwrap()
    }
}

impl Fixture for World {
    fn identity(&self) -> Identity {
        identity("conformance")
    }

    fn allowed(&self, n: usize) -> Action {
        self.write(&format!("{n}.txt"), "free")
    }

    fn needs_approval(&self, n: usize) -> Option<Action> {
        Some(self.write(&format!("{n}.txt"), "ask"))
    }

    /// As the backend counts them.
    fn effects(&self) -> usize {
        let calls = fs::read_to_string(self.own("calls")).unwrap_or_default();
        calls.lines().filter(|tool| *tool == "write_file").count()
    }

    async fn approve(&self, pending: &Pending) -> Result<Approval> {
        self.supervisor.approve(&pending.id()).await
    }
}
