use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::ids::check_id;
use super::{
    AgentId, CorrelationId, ExecutionGroupId, ExecutionMode, PrincipalId, SessionId, TenantId,
};
use crate::ComputerUseError;

/// Who is acting, and what they may do.
///
/// It comes from the host. It cannot be parsed, so no proposal or checkpoint can supply one.
///
/// ```
/// use deskgate::{Identity, Scope};
///
/// let identity = Identity::new("user", "session-1").scope(Scope::Background).agent("planner");
/// assert!(!identity.scopes.contains(&Scope::Foreground));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Identity {
    /// On whose behalf the agent acts.
    pub principal_id: PrincipalId,
    /// The run that the actions belong to. A checkpoint resumes only in its own session.
    pub session_id: SessionId,
    /// The principal's organisation.
    pub tenant_id: Option<TenantId>,
    /// Which agent is acting.
    pub agent_id: Option<AgentId>,
    /// The group that the agent works in.
    pub execution_group_id: Option<ExecutionGroupId>,
    /// Recorded on every action's `tracing` span.
    pub correlation_id: Option<CorrelationId>,
    /// What the principal may do.
    pub scopes: Vec<Scope>,
}

impl Identity {
    /// An identity with no scopes, which may do nothing yet.
    pub fn new(principal: impl Into<PrincipalId>, session: impl Into<SessionId>) -> Self {
        Self {
            principal_id: principal.into(),
            session_id: session.into(),
            tenant_id: None,
            agent_id: None,
            execution_group_id: None,
            correlation_id: None,
            scopes: Vec::new(),
        }
    }

    pub(crate) fn validate(&self) -> crate::Result<()> {
        let ids = [
            ("principal_id", Some(self.principal_id.as_str())),
            ("session_id", Some(self.session_id.as_str())),
            ("tenant_id", self.tenant_id.as_ref().map(TenantId::as_str)),
            ("agent_id", self.agent_id.as_ref().map(AgentId::as_str)),
            (
                "execution_group_id",
                self.execution_group_id
                    .as_ref()
                    .map(ExecutionGroupId::as_str),
            ),
        ];
        ids.into_iter()
            .try_for_each(|(field, id)| id.map_or(Ok(()), |id| check_id(field, id)))
    }

    /// Adds a scope.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.scopes.push(scope);
        self
    }

    /// Sets the tenant.
    pub fn tenant(self, id: impl Into<TenantId>) -> Self {
        Self {
            tenant_id: Some(id.into()),
            ..self
        }
    }

    /// Sets the agent.
    pub fn agent(self, id: impl Into<AgentId>) -> Self {
        Self {
            agent_id: Some(id.into()),
            ..self
        }
    }

    /// Sets the execution group.
    pub fn execution_group(self, id: impl Into<ExecutionGroupId>) -> Self {
        Self {
            execution_group_id: Some(id.into()),
            ..self
        }
    }

    /// Sets the correlation id.
    pub fn correlation(self, id: impl Into<CorrelationId>) -> Self {
        Self {
            correlation_id: Some(id.into()),
            ..self
        }
    }
}

/// Permission to act in one [`ExecutionMode`]. None implies another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// `computer:plan`, for shadow mode.
    Plan,
    /// `computer:execute:background`.
    Background,
    /// `computer:execute:foreground`.
    Foreground,
}

impl Scope {
    /// Every scope.
    pub const ALL: [Self; 3] = [Self::Plan, Self::Background, Self::Foreground];

    /// The scope's name, as an access token would carry it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plan => "computer:plan",
            Self::Background => "computer:execute:background",
            Self::Foreground => "computer:execute:foreground",
        }
    }
}

impl From<ExecutionMode> for Scope {
    fn from(mode: ExecutionMode) -> Self {
        match mode {
            ExecutionMode::Shadow => Self::Plan,
            ExecutionMode::Background => Self::Background,
            ExecutionMode::Foreground => Self::Foreground,
        }
    }
}

impl FromStr for Scope {
    type Err = ComputerUseError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|scope| scope.as_str() == name)
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::as_str).join(", ");
                ComputerUseError::invalid("scope", format!("must be one of {names}"))
            })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A way to take an agent's authority away, from the mildest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// Revokes one session's leases, reservations and approvals. Its requests stay open.
    Pause,
    /// As `Pause`, and closes the session's requests too.
    Stop,
    /// As `Stop`, for every session.
    EmergencyStop,
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pause => "the session is paused",
            Self::Stop => "the session is stopped",
            Self::EmergencyStop => "the emergency stop is on",
        })
    }
}
