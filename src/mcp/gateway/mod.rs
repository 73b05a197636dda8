//! An MCP server that offers another server's tools, governed.
//!
//! It governs through the crate's public API alone.

mod answer;
mod ask;
mod call;
mod desk;
mod handler;
mod line;
mod summary;

use std::error::Error;
use std::fmt;
use std::time::Duration;

use rmcp::service::ServerInitializeError;
use rmcp::transport::IntoTransport;
use rmcp::transport::io::stdio_pipes;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::watch;

pub use summary::Summary;

use super::McpActuator;
use super::lines::{Lines, MAX_REQUEST_BYTES};
use crate::{ComputerUseError, Governor, Result, Supervisor};
use desk::Desk;
use handler::Handler;
use line::Line;

/// Offers the tools of an [`McpActuator`] to any MCP client, and takes each call through the states.
///
/// A call that needs approval is put to the client's user, if the client has elicitation, and
/// waits for the [`Supervisor`] either way. If nobody decides in time, the call returns an error
/// with the request's id, and a repeat of the identical call takes that request up again. With a
/// durable store and the same session id, that holds across a restart.
///
/// At the `trace` level rmcp logs the client's messages whole, so keep its target above that.
///
/// ```no_run
/// use deskgate::local::DefaultPolicy;
/// use deskgate::mcp::{Gateway, McpActuator};
/// use deskgate::{Governor, Identity, LocalRuntime, Scope};
///
/// # async fn example() -> deskgate::Result<()> {
/// let server = McpActuator::spawn(std::process::Command::new("playwright-mcp")).await?;
/// let (runtime, supervisor) = LocalRuntime::in_memory(server.clone(), DefaultPolicy);
/// let identity = Identity::new("user", "browser").scope(Scope::Background);
/// let governor = Governor::open(runtime, identity).await?;
///
/// let gateway = Gateway::new(governor.clone(), supervisor, server.clone());
/// gateway.serve_stdio().await?;
/// governor.shutdown().await?;
/// server.shutdown().await;
/// # Ok(())
/// # }
/// ```
#[must_use = "call `serve` to answer a client"]
pub struct Gateway {
    governor: Governor,
    supervisor: Supervisor,
    server: McpActuator,
    wait: Duration,
    elicits: bool,
}

impl Gateway {
    /// A gateway to `server`, which must be the actuator of the governor's runtime.
    pub fn new(governor: Governor, supervisor: Supervisor, server: McpActuator) -> Self {
        let user = governor.identity().principal_id.as_str();
        Self {
            supervisor: supervisor.acting_as(user, "elicitation"),
            governor,
            server,
            wait: Duration::from_secs(45),
            elicits: true,
        }
    }

    /// Sets how long a call waits for a decision; by default 45 seconds.
    ///
    /// How long it queues behind other calls is the runtime's
    /// [`queue_wait`](crate::local::Limits::queue_wait).
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// Never asks through the client. Use it if the client might answer without a person.
    pub fn without_elicitation(self) -> Self {
        Self {
            elicits: false,
            ..self
        }
    }

    /// Serves one client on this process's standard input and output, as [`serve`](Self::serve) does.
    ///
    /// # Errors
    ///
    /// As [`serve`](Self::serve).
    pub async fn serve_stdio(self) -> Result<()> {
        let (input, output) = stdio_pipes();
        let lines = Lines::<RoleServer, _, _>::new(input, output, MAX_REQUEST_BYTES);
        self.serve(lines).await
    }

    /// Serves one client until it leaves. Dropping the future cancels every call.
    ///
    /// An action that is already running goes on: wait for it with [`Governor::shutdown`].
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ComputerUseError::Unavailable) if the server goes first, and
    /// [`Runtime`](ComputerUseError::Runtime) if the client's handshake fails.
    pub async fn serve<T, E, A>(self, transport: T) -> Result<()>
    where
        T: IntoTransport<RoleServer, E, A>,
        E: Error + Send + Sync + 'static,
    {
        let (ends, ending) = watch::channel(None);
        let line = Line::new(transport.into_transport(), self.server.clone(), ends);
        let handler = Handler {
            gateway: self,
            desk: Desk::default(),
            second_tries: Default::default(),
            ending: ending.clone(),
        };
        match handler.serve(line).await {
            Ok(service) => drop(service.waiting().await.map_err(ComputerUseError::runtime)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            // rmcp's own words would quote the client's message.
            Err(_) => return Err(ComputerUseError::runtime("the client's handshake failed")),
        }
        let ending = *ending.borrow();
        match ending {
            Some(line::Ending::ServerGone) => {
                Err(ComputerUseError::Unavailable("the server has gone".into()))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway")
            .field("server", &self.server)
            .field("wait", &self.wait)
            .finish_non_exhaustive()
    }
}
