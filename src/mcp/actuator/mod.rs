//! Any MCP server as an [`Actuator`].

mod builder;
mod catalogue;
mod progress;

use std::fmt;
use std::sync::Arc;

use rmcp::model::Tool;
use serde_json::{Value, json};
use tokio::process::Command;

pub use builder::McpActuatorBuilder;
pub use progress::ProgressReports;

use self::catalogue::Catalogue;
use self::progress::Listeners;
use super::profile::{Builtin, ErasedProfile, Server, generic};
use super::{CallError, CallFailure, Connection, Delivery, ToolChanges};
use crate::Result;
use crate::contracts::{Action, ActionClass, ActionId};
use crate::local::{Actuator, ActuatorError, Classification, Dispatch, PolicyFile, Probe, Reading};
use crate::runtime::View;

/// Puts an MCP server behind a [`LocalRuntime`](crate::LocalRuntime). Clones share the server.
///
/// A clone can list tools, follow progress and shut the server down, and cannot call a tool. An
/// action's [output](crate::Report::output) is the MCP `CallToolResult`, as JSON.
///
/// ```no_run
/// use std::process::Command;
///
/// use deskgate::mcp::McpActuator;
///
/// # async fn example() -> deskgate::Result<()> {
/// let mut command = Command::new("mcp-server-filesystem");
/// command.arg("/srv/notes");
/// let server = McpActuator::spawn(command).await?;
/// println!("{} tools", server.tools().await?.len());
/// server.shutdown().await;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct McpActuator(Arc<Inner>);

struct Inner {
    server: Server,
    profile: Box<dyn ErasedProfile>,
    builtin: Option<Builtin>,
    classes: Option<PolicyFile>,
    backend: String,
    catalogue: Catalogue,
    listeners: Listeners,
}

impl McpActuator {
    /// Starts a server as a child process, with the default settings.
    ///
    /// # Errors
    ///
    /// As [`Connection::spawn`].
    pub async fn spawn(command: impl Into<Command>) -> Result<Self> {
        Ok(Self::builder(Connection::spawn(command).await?).build())
    }

    /// Starts an actuator over a connection, with settings of your own.
    pub fn builder(connection: Connection) -> McpActuatorBuilder {
        McpActuatorBuilder::new(connection)
    }

    /// The server's tools. They are listed again only after the server says that they changed.
    ///
    /// # Errors
    ///
    /// As [`Connection::list_tools`].
    pub async fn tools(&self) -> Result<Arc<[Tool]>> {
        let listing = self.0.catalogue.current(self.connection()).await?;
        Ok(listing.tools())
    }

    /// Hears of the changes to the server's tools from now on.
    pub fn tool_changes(&self) -> ToolChanges {
        self.connection().tool_changes()
    }

    /// Collects the progress that the server reports for an action. Ask before it is executed.
    pub fn progress(&self, action: &ActionId) -> ProgressReports {
        self.0.listeners.listen(action)
    }

    /// What the server said of itself in the handshake: name, capabilities and instructions.
    pub fn server_info(&self) -> Option<Arc<rmcp::model::ServerPeerInfo>> {
        self.connection().server_info()
    }

    /// The profile in use, unless it is one of your own.
    pub fn builtin(&self) -> Option<Builtin> {
        self.0.builtin
    }

    /// Waits until the server has gone, as [`Connection::closed`] does.
    pub async fn closed(&self) {
        self.connection().closed().await;
    }

    /// Ends the server and waits until no process is left, as [`Connection::shutdown`] does.
    pub async fn shutdown(&self) {
        self.connection().shutdown().await;
    }

    fn connection(&self) -> &Connection {
        &self.0.server.connection
    }
}

impl Actuator for McpActuator {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        let (inner, tool) = (&*self.0, action.tool());
        let listing = inner.catalogue.with_tool(self.connection(), tool).await?;
        listing.check_arguments(action)?;
        let mut classification = match inner.profile.classify(action, &inner.server).await? {
            // Some servers answer to tools that they do not list.
            Some(mut known) => {
                if let Some(classes) = &inner.classes {
                    known.class = classes.raise(tool.as_str(), known.class);
                }
                known
            }
            None => {
                listing.check_listed(tool)?;
                let classes = inner.classes.as_ref();
                let class = classes.and_then(|classes| classes.class_of(tool.as_str()));
                let class = class.unwrap_or(ActionClass::Destructive);
                generic::classify(action, class, &inner.server)
            }
        };
        generic::mark_secrets(action, &mut classification);
        Ok(classification)
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        let action = dispatch.action();
        // The runtime has the time limit, and listens on after it.
        let mut call = self
            .connection()
            .call(action.tool().clone(), action.arguments().clone())
            .time_limit(None);
        if let Some(listener) = self.0.listeners.of(action.id()) {
            call = call.on_progress(listener);
        }
        let reply = call.await.map_err(ActuatorError::from_call)?;
        self.0.profile.notice(action, &reply);
        if reply.is_error() {
            let error = ActuatorError::failed(format!("`{}` reported an error", action.tool()));
            return Err(error.with_output(reply.into_result()));
        }
        Ok(reply.into_result())
    }

    async fn read_back(&self, probe: Probe<'_>) -> Result<Reading, ActuatorError> {
        self.0.profile.read_back(probe, &self.0.server).await
    }

    fn backend(&self) -> &str {
        &self.0.backend
    }

    fn observation(&self, view: View, action: &Action) -> Option<Action> {
        self.0.profile.observation(view, action)
    }
}

impl fmt::Debug for McpActuator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpActuator")
            .field("backend", &self.0.backend)
            .field("builtin", &self.0.builtin)
            .finish_non_exhaustive()
    }
}

impl ActuatorError {
    pub(super) fn from_call(error: CallError) -> Self {
        match (error.delivery(), &error.failure) {
            (Delivery::NotSent, _) => {
                Self::refused(crate::ComputerUseError::Unavailable(error.into()))
            }
            (Delivery::Lost, _) => Self::lost(error),
            // The caller needs the server's words, and an error of ours must not hold them.
            (Delivery::Answered, CallFailure::Rejected(data)) => {
                let content = json!([{"type": "text", "text": data.message}]);
                Self::failed(error).with_output(json!({"content": content, "isError": true}))
            }
            (Delivery::Answered, _) => Self::failed(error),
        }
    }
}
