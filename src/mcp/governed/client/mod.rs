//! The agent's end.

mod foreign;
mod holding;
mod runtime;
mod session;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, iter};

use super::kept::{Kept, action_weight};
use super::wire::{Members, Reply, Tool};
use super::{NewSession, Session};
use crate::contracts::{
    Action, ActionEnvelope, ActionId, Identity, LeaseId, PrincipalId, SessionId,
};
use crate::mcp::{CallError, CallFailure, Connection, Delivery, ToolCall};
use crate::runtime::{Clock, SystemClock, binding};
use crate::{ComputerUseError, Item, Result};

/// A runtime whose authority is a server of the governed protocol, such as `deskgate serve`.
///
/// It is bound to one session and one principal, and refuses a reply that names another. Clones
/// share everything: give one to the [`Governor`](crate::Governor), and keep one for the session's
/// own methods, such as [`events`](Self::events).
///
/// ```no_run
/// use deskgate::mcp::Connection;
/// use deskgate::mcp::governed::ComputerUseMcpRuntime;
/// use deskgate::{Governor, Identity, Result, Scope};
///
/// async fn open(server: std::process::Command) -> Result<Governor> {
///     let identity = Identity::new("local-user", "run-17").scope(Scope::Background);
///     let connection = Connection::spawn(server).await?;
///     let runtime = ComputerUseMcpRuntime::attach(connection, &identity).await?;
///     Governor::open(runtime, identity).await
/// }
/// ```
#[derive(Clone)]
pub struct ComputerUseMcpRuntime {
    connection: Connection,
    principal: PrincipalId,
    session: SessionId,
    dialect: Dialect,
    clock: Arc<dyn Clock>,
    acquire_limit: Duration,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Clone, Copy)]
enum Dialect {
    /// The server has deskgate's additions to the protocol.
    Deskgate,
    Foreign,
}

struct Memory {
    previews: Kept<ActionId, Arc<Previewed>>,
    /// The last lease that the server freed with its action, which needs no further call.
    spent_lease: Option<LeaseId>,
}

struct Previewed {
    identity: Identity,
    action: Action,
    /// Newest first. Two tasks may each hold a preview of one action, with times of its own.
    envelopes: Vec<ActionEnvelope>,
}

const MAX_ENVELOPES: usize = 16;

impl ComputerUseMcpRuntime {
    /// Starts a new session, whose id the server chooses. See [`identity`](Self::identity).
    ///
    /// # Errors
    ///
    /// If the server fails, does not speak the protocol, or acts for another principal.
    pub async fn start(
        connection: Connection,
        principal: impl Into<PrincipalId>,
        session: NewSession,
    ) -> Result<Self> {
        let mut runtime = Self::connect(connection, principal.into(), "".into()).await?;
        let request = Members::of("objective", session.objective)
            .with("execution_group_id", session.execution_group_id);
        let mut reply = runtime.ask(Tool::StartSession, request).await?;
        let session: Session = reply.body.required("session")?;
        runtime.session = session.session_id.clone();
        runtime.check_ours(&session.session_id, Some(&session.principal_id))?;
        Ok(runtime)
    }

    /// Takes up `identity`'s session, as a new process must in order to resume a checkpoint.
    ///
    /// deskgate's server starts the session if it is new. Any other must know it already.
    ///
    /// # Errors
    ///
    /// As [`start`](Self::start), or if the server does not know the session.
    pub async fn attach(connection: Connection, identity: &Identity) -> Result<Self> {
        let (principal, session) = (identity.principal_id.clone(), identity.session_id.clone());
        let runtime = Self::connect(connection, principal, session).await?;
        let tool = match runtime.dialect {
            Dialect::Deskgate => Tool::StartSession,
            Dialect::Foreign => Tool::GetSession,
        };
        let group = Members::of("execution_group_id", &identity.execution_group_id);
        runtime.session_call(tool, group).await?;
        Ok(runtime)
    }

    async fn connect(
        connection: Connection,
        principal: PrincipalId,
        session: SessionId,
    ) -> Result<Self> {
        let tools = connection.list_tools().await?;
        let offers = |tool: Tool| tools.iter().any(|offered| offered.name == tool.name());
        if !offers(Tool::PreviewAction) {
            return Err(ComputerUseError::Unsupported {
                what: "the governed protocol; put `deskgate serve` in front of this server",
            });
        }
        Ok(Self {
            dialect: if offers(Tool::GetStanding) {
                Dialect::Deskgate
            } else {
                Dialect::Foreign
            },
            connection,
            principal,
            session,
            clock: Arc::new(SystemClock),
            acquire_limit: Duration::from_secs(45),
            memory: Arc::new(Mutex::new(Memory {
                previews: Kept::new(),
                spent_lease: None,
            })),
        })
    }

    /// Limits the wait for a reservation or the lease; by default to 45 seconds.
    ///
    /// Past it the step fails with [`Busy`](ComputerUseError::Busy), and a late grant is released.
    #[must_use]
    pub fn acquire_limit(self, acquire_limit: Duration) -> Self {
        Self {
            acquire_limit,
            ..self
        }
    }

    /// Judges expiry by `clock` in place of the system's.
    #[must_use]
    pub fn clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Arc::new(clock),
            ..self
        }
    }

    /// The principal and session that it is bound to, with no scopes yet.
    pub fn identity(&self) -> Identity {
        Identity::new(self.principal.clone(), self.session.clone())
    }

    fn check_ours(&self, session: &SessionId, principal: Option<&PrincipalId>) -> Result<()> {
        let is_our_principal = principal.is_none_or(|principal| *principal == self.principal);
        binding::agree(
            Item::Session,
            [
                ("session_id", *session == self.session),
                ("principal_id", is_our_principal),
            ],
        )
    }

    fn check_identity(&self, identity: &Identity) -> Result<()> {
        self.check_ours(&identity.session_id, Some(&identity.principal_id))
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, identity: &Identity, action: &Action, envelope: &ActionEnvelope) {
        let bytes = action_weight(action);
        let previews = &mut self.memory().previews;
        let earlier = previews.get(action.id());
        let earlier =
            earlier.filter(|known| known.action == *action && known.identity == *identity);
        let earlier = earlier.iter().flat_map(|known| &known.envelopes);
        let envelopes = iter::once(envelope).chain(earlier.filter(|other| *other != envelope));
        let previewed = Arc::new(Previewed {
            identity: identity.clone(),
            action: action.clone(),
            envelopes: envelopes.take(MAX_ENVELOPES).cloned().collect(),
        });
        previews.insert(action.id().clone(), previewed, bytes);
    }

    /// What was previewed, if `envelope` is that preview's in every field.
    fn previewed(&self, envelope: &ActionEnvelope) -> Result<Arc<Previewed>> {
        let previewed = self.memory().previews.get(&envelope.action_id).cloned();
        let previewed = previewed.ok_or(ComputerUseError::Inactive {
            item: Item::Preview,
        })?;
        if !previewed.envelopes.contains(envelope) {
            binding::validate_same_envelope(envelope, &previewed.envelopes[0])?;
        }
        Ok(previewed)
    }

    fn in_session(&self) -> Members {
        Members::of("session_id", &self.session)
    }

    fn call(&self, tool: Tool, request: Members) -> ToolCall {
        self.connection.call(tool.name(), request.0)
    }

    /// Makes a call within the connection's time limit. The server's refusal is an error too.
    async fn ask(&self, tool: Tool, request: Members) -> Result<Reply> {
        answer(tool, self.call(tool, request)).await?.success()
    }
}

/// The server's answer, which may be a failure.
async fn answer(tool: Tool, call: ToolCall) -> Result<Reply> {
    let reply = call.await.map_err(|error| unanswered(tool, error))?;
    Reply::read(tool, reply.into_result())
}

fn unanswered(tool: Tool, error: CallError) -> ComputerUseError {
    match error.failure {
        CallFailure::TimedOut { .. } => ComputerUseError::TimedOut { call: tool.name() },
        CallFailure::TooLarge { max } => ComputerUseError::LimitExceeded {
            limit: "bytes in a reply",
            max,
        },
        _ if error.delivery() == Delivery::NotSent => ComputerUseError::Unavailable(error.into()),
        _ => ComputerUseError::runtime(error),
    }
}

impl fmt::Debug for ComputerUseMcpRuntime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComputerUseMcpRuntime")
            .field("principal", &self.principal)
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
