use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use deskgate::mcp::{Connection, McpActuator};

use crate::desk::{Desk, Folder};

pub(crate) const SERVER: &str = env!("CARGO_BIN_EXE_deskgate-test-server");

/// A folder for one test, in which the server keeps its records.
pub(crate) struct Scene(Folder);

impl Scene {
    pub(crate) fn new() -> Self {
        Self(Folder::new())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path(name)
    }

    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(SERVER);
        command.args(words).current_dir(&self.0.root);
        command.args(["--log", "log", "--effects", "effects", "--pid-file", "pids"]);
        command.env("HOME", self.path("home"));
        command.env("USERPROFILE", self.path("home"));
        command
    }

    pub(crate) async fn connect(&self, words: &[&str]) -> Connection {
        Connection::spawn(self.command(words)).await.unwrap()
    }

    pub(crate) async fn actuator(&self, words: &[&str]) -> McpActuator {
        McpActuator::spawn(self.command(words)).await.unwrap()
    }

    pub(crate) async fn desk(&self, words: &[&str]) -> Desk {
        Desk::new(self.actuator(words).await).await
    }

    /// The lines of `log`, `effects` or `pids`.
    pub(crate) fn lines(&self, record: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(record)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }
}
