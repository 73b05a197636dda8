use std::error::Error;
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, iter};

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::ClientInitializeError;
use rmcp::transport::{IntoTransport, Transport};
use rmcp::{Peer, RoleClient, ServiceExt};
use tokio::process::Command;
use tokio::sync::{Mutex, watch};

use super::child::Child;
use super::tap::{self, Tap};
use super::{Connection, Inner};
use crate::contracts::Visible;
use crate::{ComputerUseError, Result};

/// Limits for a [`Connection`].
#[derive(Debug, Clone)]
#[must_use = "call `spawn`, `over` or `peer` to get the connection"]
pub struct ConnectionBuilder {
    time_limit: Duration,
    max_reply_bytes: usize,
    show_stderr: bool,
}

impl Default for ConnectionBuilder {
    fn default() -> Self {
        Self {
            time_limit: Duration::from_secs(60),
            max_reply_bytes: 64 << 20,
            show_stderr: false,
        }
    }
}

impl ConnectionBuilder {
    /// Limits the handshake and each call; by default to a minute.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Limits one reply of a child process; by default to 64 MiB.
    pub fn max_reply_bytes(self, max: usize) -> Self {
        Self {
            max_reply_bytes: max.max(1),
            ..self
        }
    }

    /// Lets a child process write to our stderr. By default that is discarded, because servers
    /// echo what they are given, passwords included.
    pub fn show_stderr(self, show_stderr: bool) -> Self {
        Self {
            show_stderr,
            ..self
        }
    }

    /// Starts a server as a child process, and speaks to it on its standard input and output.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ComputerUseError::Unavailable) if it cannot be started or fails its
    /// handshake. No process is left by then.
    pub async fn spawn(self, command: impl Into<Command>) -> Result<Connection> {
        let mut command = command.into();
        let (hurry, is_hurried) = watch::channel(false);
        let launch = Launch::of(command.as_std(), hurry);
        let program = Visible(&launch.words[0].to_string_lossy()).to_string();
        let stderr = if self.show_stderr {
            Stdio::inherit()
        } else {
            Stdio::null()
        };
        command.stderr(stderr);
        let child = Child::spawn(command, self.max_reply_bytes, is_hurried)
            .map_err(|error| unavailable(format!("`{program}` could not be started: {error}")))?;
        self.open(child, Some(launch)).await.map_err(|cause| {
            unavailable(format!(
                "`{program}` {cause}; run the command by itself to see what it prints"
            ))
        })
    }

    /// Connects over an rmcp transport of your own, such as HTTP or a pair of streams.
    ///
    /// The transport must not repeat a request. rmcp's HTTP client does unless you turn off its
    /// `reinit_on_expired_session`. The size of a reply is for the transport to limit.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ComputerUseError::Unavailable) if the handshake fails.
    pub async fn over<T, E, A>(self, transport: T) -> Result<Connection>
    where
        T: IntoTransport<RoleClient, E, A>,
        E: Error + Send + Sync + 'static,
    {
        let opened = self.open(transport.into_transport(), None).await;
        opened.map_err(|cause| unavailable(format!("the server {cause}")))
    }

    /// Uses an rmcp client that you already run.
    ///
    /// Its notifications go to your handler, so this connection hears of no progress and no
    /// changes, and closing it is up to you. Prefer [`over`](Self::over).
    pub fn peer(self, peer: Peer<RoleClient>) -> Connection {
        Connection(Arc::new(Inner {
            peer,
            service: None,
            tool_changes: None,
            launch: None,
            time_limit: self.time_limit,
        }))
    }

    async fn open(
        self,
        transport: impl Transport<RoleClient> + 'static,
        launch: Option<Launch>,
    ) -> Result<Connection, String> {
        let identity = Implementation::new("deskgate", env!("CARGO_PKG_VERSION"));
        let mut client = ClientConfig::new(ClientCapabilities::default(), identity);
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        let (tap, tool_changes, abandoned) = Tap::new(transport);
        let cause = match tokio::time::timeout(self.time_limit, client.serve(tap)).await {
            Ok(Ok(service)) => {
                return Ok(Connection(Arc::new(Inner {
                    peer: service.peer().clone(),
                    service: Some(Mutex::new(service)),
                    tool_changes: Some(tool_changes),
                    launch,
                    time_limit: self.time_limit,
                })));
            }
            Ok(Err(ClientInitializeError::ConnectionClosed(_))) => {
                "ended before the MCP handshake".to_owned()
            }
            Ok(Err(error)) => format!("failed the MCP handshake: {}", Visible(&error.to_string())),
            Err(_) => format!("did not answer the MCP handshake in {:?}", self.time_limit),
        };
        if let Ok(transport) = abandoned.await {
            tap::close(transport).await.ok();
        }
        Err(cause)
    }
}

fn unavailable(message: String) -> ComputerUseError {
    ComputerUseError::Unavailable(message.into())
}

/// How a child process was started. Its words may hold secrets, so it has no `Debug`.
pub(crate) struct Launch {
    /// The program, and then its arguments.
    pub(crate) words: Vec<OsString>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) home: Option<PathBuf>,
    /// Cuts short the time that the process is given to end.
    pub(super) hurry: watch::Sender<bool>,
}

impl Launch {
    fn of(command: &std::process::Command, hurry: watch::Sender<bool>) -> Self {
        let words = iter::once(command.get_program()).chain(command.get_args());
        let variable = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        let home = command.get_envs().find(|(name, _)| *name == variable);
        Self {
            words: words.map(OsString::from).collect(),
            folder: path::absolute(command.get_current_dir().unwrap_or(".".as_ref())).ok(),
            home: home.map_or_else(env::home_dir, |(_, home)| home.map(PathBuf::from)),
            hurry,
        }
    }
}
