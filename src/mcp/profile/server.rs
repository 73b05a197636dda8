use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{launcher, paths};
use crate::local::{ActuatorError, Reading, TouchedPath};
use crate::mcp::{Connection, Reply};

/// Whose files a server's paths name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Files {
    /// This machine's, so deskgate can follow their links and read them.
    Local,
    /// Another machine's or a container's. No path rule allows them, since their links are unknown.
    Remote,
}

impl Files {
    pub(in crate::mcp) fn of(connection: &Connection) -> Self {
        match connection.launch() {
            Some(launch) if !launcher::runs_elsewhere(launch) => Self::Local,
            _ => Self::Remote,
        }
    }
}

/// The server, as a [`Profile`](super::Profile) sees it.
#[derive(Debug)]
pub struct Server {
    pub(in crate::mcp) connection: Connection,
    pub(in crate::mcp) files: Files,
}

impl Server {
    /// Calls a tool that only reads. `arguments` is a JSON object.
    ///
    /// # Errors
    ///
    /// If no reply comes in time. One that [is an error](Reply::is_error) is still a reply.
    pub async fn read(&self, tool: &str, arguments: Value) -> Result<Reply, ActuatorError> {
        let Value::Object(arguments) = arguments else {
            return Err(ActuatorError::refused("arguments must be a JSON object"));
        };
        let reply = self.connection.call(tool, arguments).await;
        reply.map_err(ActuatorError::from_call)
    }

    /// Calls a tool that only reads, for the [JSON](Reply::into_json) in its reply.
    ///
    /// # Errors
    ///
    /// If no reply comes in time, it is an error, or it holds no JSON.
    pub async fn read_json(&self, tool: &str, arguments: Value) -> Result<Value, ActuatorError> {
        let reply = self.read(tool, arguments).await?;
        if reply.is_error() {
            return Err(unreadable(tool));
        }
        Ok(reply.into_json()?)
    }

    /// Whose files its paths name.
    pub fn files(&self) -> Files {
        self.files
    }

    /// Every place that a path may lead to, when it is not known how the server resolves one.
    ///
    /// `~` is its home. `..` is followed both before and after links. A relative path is
    /// unresolved, and is also tried from the server's working folder, for rules that deny.
    pub fn paths(&self, given: &str) -> Vec<TouchedPath> {
        self.paths_from(self.home().as_deref(), given)
    }

    /// As [`paths`](Self::paths). With no home, `~` is a name like any other.
    pub(super) fn paths_from(&self, home: Option<&Path>, given: &str) -> Vec<TouchedPath> {
        match self.files {
            Files::Local => paths::candidates(given, home, self.folder()),
            Files::Remote => paths::elsewhere(given),
        }
    }

    /// Reads a path directly, without the server.
    ///
    /// # Errors
    ///
    /// If the server's files are not this machine's, or the path is relative or cannot be read.
    pub async fn read_file(&self, path: &Path) -> Result<Reading, ActuatorError> {
        if self.files == Files::Remote || path.is_relative() {
            return Err(ActuatorError::refused(
                "the path is not known to be on this machine",
            ));
        }
        let path = path.to_owned();
        Ok(tokio::task::spawn_blocking(|| Reading::of_file(path)).await??)
    }

    pub(super) fn home(&self) -> Option<PathBuf> {
        let launch = self.connection.launch();
        launch.map_or_else(std::env::home_dir, |launch| launch.home.clone())
    }

    fn folder(&self) -> Option<&Path> {
        self.connection.launch()?.folder.as_deref()
    }
}

/// What the server said is left out, since it may repeat arguments or show the screen.
pub(super) fn unreadable(tool: &str) -> ActuatorError {
    ActuatorError::failed(format!("`{tool}` did not give the state to read back"))
}
