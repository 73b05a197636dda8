//! The authority's end.

mod actions;
mod events;
mod handler;
mod holdings;
mod journal;
mod schemas;
mod sessions;
mod tap;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use rmcp::transport::io::stdio_pipes;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, oneshot};

use self::handler::Handler;
use self::holdings::Holdings;
use self::journal::Journal;
use self::tap::{Presence, Tap};
use super::kept::Kept;
use super::wire::{Failure, Reply};
use crate::contracts::{ActionId, Identity, PrincipalId, Scope, SessionId, TenantId};
use crate::local::{Actuator, LocalRuntime};
use crate::mcp::lines::{Lines, MAX_REQUEST_BYTES};
use crate::runtime::Case;
use crate::{ComputerUseError, Result};

/// How many calls of one connection may be waiting for a target, the lease or a decision.
const MAX_WAITING_CALLS: usize = 1024;

/// Offers a [`LocalRuntime`] over the governed protocol. `deskgate serve` is this on stdio.
///
/// It trusts no client: every request goes through the checks that the states make. No tool of its
/// own approves an action, lifts a stop or lifts a supervisor's pause. It does not authenticate:
/// whoever can open the connection acts as the principal.
///
/// ```no_run
/// use deskgate::mcp::governed::GovernedServer;
/// use deskgate::{Actuator, LocalRuntime, Result, Scope};
///
/// async fn serve(runtime: LocalRuntime<impl Actuator>) -> Result<()> {
///     GovernedServer::new(runtime, "local-user", Scope::ALL).serve_stdio().await
/// }
/// ```
pub struct GovernedServer<A> {
    runtime: LocalRuntime<A>,
    principal: PrincipalId,
    tenant: Option<TenantId>,
    scopes: Vec<Scope>,
}

impl<A: Actuator> GovernedServer<A> {
    /// A server whose clients act for `principal`, within `scopes`. No request can change either.
    pub fn new(
        runtime: LocalRuntime<A>,
        principal: impl Into<PrincipalId>,
        scopes: impl IntoIterator<Item = Scope>,
    ) -> Self {
        Self {
            runtime,
            principal: principal.into(),
            tenant: None,
            scopes: scopes.into_iter().collect(),
        }
    }

    /// Sets the principal's tenant.
    #[must_use]
    pub fn tenant(self, id: impl Into<TenantId>) -> Self {
        Self {
            tenant: Some(id.into()),
            ..self
        }
    }

    /// Serves one client on this process's standard input and output. It needs a Tokio runtime with
    /// I/O enabled.
    ///
    /// # Errors
    ///
    /// As [`serve`](Self::serve).
    pub async fn serve_stdio(self) -> Result<()> {
        let (input, output) = stdio_pipes();
        self.serve(input, output).await
    }

    /// Serves one client until `input` ends. For several clients, serve a clone to each.
    ///
    /// When the client goes, or this future is dropped, what it held is freed. An action that is
    /// running is let finish, and keeps its lease until then.
    ///
    /// # Errors
    ///
    /// If the client does not speak MCP, or what it left behind could not be released.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        let (tap, client) = Tap::new(Lines::new(input, output, MAX_REQUEST_BYTES));
        let served = Arc::new(Served {
            server: self,
            client,
            journal: Shared::new(Journal::default()),
            cases: Shared::new(Kept::new()),
            holdings: Shared::new(Holdings::default()),
            waiting_calls: Semaphore::new(MAX_WAITING_CALLS),
        });
        let sweep = tokio::spawn(Arc::clone(&served).release_when_the_client_goes());
        let (in_use, unused) = oneshot::channel();
        let handler = Handler {
            served,
            _in_use: in_use,
        };
        match handler.serve(tap).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            // rmcp's own words would quote the client's message.
            Err(_) => {
                return Err(ComputerUseError::runtime(
                    "the client failed the MCP handshake",
                ));
            }
        }
        unused.await.ok();
        sweep.await.map_err(ComputerUseError::runtime)?
    }

    fn identity(&self, session: SessionId) -> Identity {
        let mut identity = Identity::new(self.principal.clone(), session);
        identity.tenant_id.clone_from(&self.tenant);
        identity.scopes.clone_from(&self.scopes);
        identity
    }
}

impl<A> Clone for GovernedServer<A> {
    fn clone(&self) -> Self {
        Self {
            runtime: self.runtime.clone(),
            principal: self.principal.clone(),
            tenant: self.tenant.clone(),
            scopes: self.scopes.clone(),
        }
    }
}

impl<A> fmt::Debug for GovernedServer<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GovernedServer")
            .field("principal", &self.principal)
            .field("scopes", &self.scopes)
            .finish_non_exhaustive()
    }
}

/// What the server knows of one connection. Everything that outlasts it is in the runtime's store.
struct Served<A> {
    server: GovernedServer<A>,
    client: Presence,
    journal: Shared<Journal>,
    cases: Shared<Kept<(SessionId, ActionId), Arc<Case>>>,
    holdings: Shared<Holdings>,
    waiting_calls: Semaphore,
}

impl<A: Actuator> Served<A> {
    fn runtime(&self) -> &LocalRuntime<A> {
        &self.server.runtime
    }

    /// Runs a call that may wait for long, if not too many are waiting already.
    async fn waiting<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let room = self.waiting_calls.try_acquire();
        let _room = room.map_err(|_| ComputerUseError::LimitExceeded {
            limit: "waiting calls on one connection",
            max: MAX_WAITING_CALLS,
        })?;
        call.await
    }
}

type Answer<T = Reply> = Result<T, Failure>;

/// A mutex that outlives a panic in one call.
struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
