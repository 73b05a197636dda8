//! One connection to an MCP server, on which a tool call is sent exactly once.

mod call;
mod child;
mod error;
mod open;
mod reply;
mod tap;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientConfig, ServerPeerInfo, Tool};
use rmcp::service::RunningService;
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value};
use tokio::process::Command;
use tokio::sync::{Mutex, watch};

pub use call::{Progress, ToolCall};
pub use error::{CallError, CallFailure, Delivery};
pub use open::ConnectionBuilder;
pub(crate) use open::Launch;
pub use reply::Reply;

use crate::contracts::ToolName;
use crate::{ComputerUseError, Result};

/// A connection to an MCP server. Clones share it.
///
/// Calls made on it are **not governed**: give it to an [`McpActuator`](super::McpActuator), and
/// keep it from the agent. It needs a Tokio runtime with I/O and time enabled.
#[derive(Clone)]
pub struct Connection(Arc<Inner>);

struct Inner {
    peer: Peer<RoleClient>,
    /// `None` for a peer of the user's own, which is theirs to close.
    service: Option<Mutex<RunningService<RoleClient, ClientConfig>>>,
    /// Its sender lives as long as the transport.
    tool_changes: Option<watch::Receiver<u64>>,
    launch: Option<Launch>,
    time_limit: Duration,
}

impl Connection {
    /// Starts a connection with limits of your own.
    pub fn builder() -> ConnectionBuilder {
        ConnectionBuilder::default()
    }

    /// Starts a server as a child process, with the default limits.
    ///
    /// # Errors
    ///
    /// As [`ConnectionBuilder::spawn`].
    pub async fn spawn(command: impl Into<Command>) -> Result<Self> {
        Self::builder().spawn(command).await
    }

    /// Connects over an rmcp transport of your own, with the default limits.
    ///
    /// # Errors
    ///
    /// As [`ConnectionBuilder::over`].
    pub async fn over<T, E, A>(transport: T) -> Result<Self>
    where
        T: IntoTransport<RoleClient, E, A>,
        E: std::error::Error + Send + Sync + 'static,
    {
        Self::builder().over(transport).await
    }

    /// Prepares one call of `tool`, which is sent when it is awaited.
    pub fn call(&self, tool: impl Into<ToolName>, arguments: Map<String, Value>) -> ToolCall {
        ToolCall::new(self.clone(), tool.into(), arguments)
    }

    /// Asks for the server's tools, through all the pages of the list.
    ///
    /// # Errors
    ///
    /// If the server does not list them within the time limit.
    pub async fn list_tools(&self) -> Result<Vec<Tool>> {
        let listing = tokio::time::timeout(self.0.time_limit, self.0.peer.list_all_tools());
        let listed = listing.await;
        listed
            .map_err(|_| ComputerUseError::TimedOut { call: "tools/list" })?
            .map_err(|error| {
                let message = match CallFailure::from(error) {
                    CallFailure::Unreadable => "the server's list of tools is not valid MCP: \
                        each needs a `name` and an `inputSchema`"
                        .to_owned(),
                    cause => format!("`tools/list` {cause}"),
                };
                ComputerUseError::Unavailable(message.into())
            })
    }

    /// What the server said of itself in the handshake: name, capabilities and instructions.
    pub fn server_info(&self) -> Option<Arc<ServerPeerInfo>> {
        self.0.peer.peer_info()
    }

    /// The name that the server gave in the handshake, or an empty one.
    pub fn server_name(&self) -> String {
        self.server_info()
            .and_then(|info| Some(info.server_info.as_ref()?.name.clone()))
            .unwrap_or_default()
    }

    /// Hears of the changes to the server's tools from now on.
    pub fn tool_changes(&self) -> ToolChanges {
        let mut changes = self.0.tool_changes.clone();
        changes.iter_mut().for_each(watch::Receiver::mark_unchanged);
        ToolChanges(changes)
    }

    /// Waits until the server has gone. On a [peer](ConnectionBuilder::peer) it waits for ever.
    pub async fn closed(&self) {
        let mut changes = self.tool_changes();
        while changes.changed().await {}
    }

    /// Closes the connection for all clones, and waits until no process of the server is left.
    ///
    /// A server that outstays its closed input by three seconds is told to terminate, and three
    /// seconds later it is killed. Calls in flight are [lost](Delivery::Lost).
    pub async fn shutdown(&self) {
        if let Some(service) = &self.0.service {
            // The only error is a panic of rmcp's task, which has then dropped the transport.
            service.lock().await.close().await.ok();
        }
    }

    /// As [`shutdown`](Self::shutdown), for a program that has been told to end: the server is told
    /// to terminate at once, and a second later it is killed. It hurries a shutdown under way, too.
    pub async fn terminate(&self) {
        if let Some(launch) = &self.0.launch {
            launch.hurry.send_replace(true);
        }
        self.shutdown().await;
    }

    /// Whether a change to the server's tools will be heard of.
    pub(crate) fn announces_tool_changes(&self) -> bool {
        let info = self.server_info().filter(|_| self.0.tool_changes.is_some());
        info.and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true)
    }

    /// How often the server has said that its tools changed.
    pub(crate) fn tools_revision(&self) -> u64 {
        let changes = self.0.tool_changes.as_ref();
        changes.map_or(0, |revision| *revision.borrow())
    }

    /// How the server was started, if it is a child process.
    pub(crate) fn launch(&self) -> Option<&Launch> {
        self.0.launch.as_ref()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("server", &self.server_name())
            .finish_non_exhaustive()
    }
}

/// Tells when a server's tools change.
#[derive(Debug, Clone)]
pub struct ToolChanges(Option<watch::Receiver<u64>>);

impl ToolChanges {
    /// Waits for the next change. Returns `false` once the server has gone.
    pub async fn changed(&mut self) -> bool {
        match &mut self.0 {
            Some(revision) => revision.changed().await.is_ok(),
            None => std::future::pending().await,
        }
    }
}
