use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use deskgate::mcp::Connection;
use serde_json::{Map, Value};
use tempfile::TempDir;

pub(crate) const SERVER: &str = env!("CARGO_BIN_EXE_deskgate-test-server");

/// A folder for one test, in which the server keeps its records.
pub(crate) struct Scene {
    _folder: TempDir,
    root: PathBuf,
}

impl Scene {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        Self {
            _folder: folder,
            root,
        }
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(SERVER);
        command.args(words).current_dir(&self.root);
        command.args(["--log", "log", "--effects", "effects", "--pid-file", "pids"]);
        command
    }

    pub(crate) async fn connect(&self, words: &[&str]) -> Connection {
        Connection::spawn(self.command(words)).await.unwrap()
    }

    /// The lines of `log`, `effects` or `pids`.
    pub(crate) fn lines(&self, record: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(record)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }
}

pub(crate) fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}
