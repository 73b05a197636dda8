//! A real `deskgate serve`, and the peer's own client for any server.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{env, fs, process};

use adk_computer_use::{ComputerUseMcpConfig, ComputerUseMcpRuntime};
use adk_tool::McpToolset;
use deskgate::mcp::rmcp::ServiceExt;
use deskgate::mcp::rmcp::transport::TokioChildProcess;
use serde_json::{Map, Value};
use tempfile::TempDir;
use tokio::process::Command;

/// The folder of deskgate's programs. Cargo builds no dependency's programs unless it is asked.
static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let this = env::current_exe().unwrap();
    let folder = this
        .ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with("deps"))
        .unwrap();
    let target = folder.parent().unwrap();
    let built = process::Command::new(env!("CARGO"))
        .args([
            "build",
            "--quiet",
            "--package",
            "deskgate",
            "--bins",
            "--target-dir",
        ])
        .arg(target)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status();
    assert!(
        built.unwrap().success(),
        "deskgate's programs did not build"
    );
    target.join("debug")
});

/// A store and a policy, for `deskgate` commands in front of the test server's stand-in desktop.
pub struct Installation(TempDir);

impl Installation {
    pub fn new(policy: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("policy.toml"), policy).unwrap();
        Self(folder)
    }

    pub fn deskgate(&self) -> Command {
        let mut command = Command::new(PROGRAMS.join("deskgate"));
        command.env("DESKGATE_STORE", self.path("store"));
        command
    }

    pub fn serve(&self) -> Command {
        let mut command = self.deskgate();
        command
            .args(["serve", "--policy"])
            .arg(self.path("policy.toml"));
        command.arg("--").arg(PROGRAMS.join("deskgate-test-server"));
        command.args(["zavora", "--log"]).arg(self.path("calls"));
        command
    }

    /// How often the desktop has had `tool` called.
    pub fn calls_of(&self, tool: &str) -> usize {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        calls.lines().filter(|called| *called == tool).count()
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }
}

/// Starts `server` and a session on it. With a window the peer reads its tree, and otherwise the
/// list of windows.
pub async fn peer_client(server: Command, window: Option<u64>) -> ComputerUseMcpRuntime<()> {
    let client = ().serve(TokioChildProcess::new(server).unwrap()).await.unwrap();
    let tools = Arc::new(McpToolset::new(client));
    let started: Value = tools
        .call_tool_value("start_session", Map::new())
        .await
        .unwrap();
    let config = ComputerUseMcpConfig {
        session_id: started["output"]["session"]["sessionId"]
            .as_str()
            .unwrap()
            .to_owned(),
        expected_principal_id: "local-user".into(),
        capability_tool: "set_value".into(),
        target_app: Some("org.example.Form".into()),
        target_window_id: window,
        correlation: Default::default(),
    };
    ComputerUseMcpRuntime::new(tools, config)
}
