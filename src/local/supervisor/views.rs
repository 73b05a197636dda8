//! What a supervisor sees, and the terms of what it decides.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::contracts::{
    Action, ActionEnvelope, Halt, PolicyDecision, RequestId, SessionId, Timestamp, ToolName,
};
use crate::local::audit::Head;
use crate::local::record::Record;
use crate::{ComputerUseError, Result};

/// A request that waits for a person, as the store holds it.
///
/// Show its text through [`Visible`](crate::contracts::Visible): it comes from the agent.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The id to decide it by.
    pub id: RequestId,
    /// Exactly what will be sent.
    pub action: Action,
    /// Who proposed it, its class, its target and its digest.
    pub envelope: ActionEnvelope,
    /// The rule that asked.
    pub policy: PolicyDecision,
    /// Every path that it touches, with links followed.
    pub paths: Vec<String>,
    /// Whether all of those were resolved on this machine, and so can be read here.
    pub paths_are_local: bool,
    /// The names of the arguments that hold secrets.
    pub secret_arguments: Vec<String>,
    /// Whether [`approve_and_remember`](super::Supervisor::approve_and_remember) will take it.
    pub can_be_remembered: bool,
    /// When it expires undecided.
    pub deadline: Timestamp,
}

impl ApprovalRequest {
    pub(super) fn new((record, action): (Record, Action)) -> Self {
        Self {
            id: record.id().clone(),
            action,
            envelope: record.envelope().clone(),
            policy: record.facts.preview.policy.clone(),
            paths: record.facts.sighting.footprint.paths.clone(),
            paths_are_local: record.facts.sighting.paths_are_local,
            secret_arguments: record.facts.secret_arguments.clone(),
            can_be_remembered: record.facts.can_be_remembered,
            deadline: record.index().1,
        }
    }
}

impl std::fmt::Debug for ApprovalRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApprovalRequest")
            .field("id", &self.id)
            .field("action", &self.action)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}

/// The bounds of a remembered approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Remember {
    pub(in crate::local) uses: u32,
    pub(in crate::local) lifetime: Duration,
}

impl Remember {
    /// Up to `uses` further actions, within `lifetime`.
    ///
    /// # Errors
    ///
    /// Unless `uses` is from 1 to 100, and `lifetime` at most a day.
    pub fn new(uses: u32, lifetime: Duration) -> Result<Self> {
        if !(1..=100).contains(&uses) {
            return Err(ComputerUseError::invalid("uses", "must be from 1 to 100"));
        }
        if lifetime > Duration::from_secs(24 * 60 * 60) {
            return Err(ComputerUseError::invalid(
                "lifetime",
                "must be at most a day",
            ));
        }
        Ok(Self { uses, lifetime })
    }
}

/// What a person found when they looked into an unknown outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resolution {
    /// It happened.
    Performed,
    /// It did not, and will not.
    NotPerformed,
}

/// The state of a store at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Whether the emergency stop is on.
    pub emergency_stop: bool,
    /// The sessions that are paused or stopped.
    pub halted_sessions: BTreeMap<SessionId, Halt>,
    /// How many requests wait for a person.
    pub pending: usize,
    /// The actions that are running.
    pub running: Vec<ActionSummary>,
    /// The actions whose outcome is unknown, and whose targets are closed.
    pub unknown: Vec<ActionSummary>,
    /// How many leases are held; at most one for each backend.
    pub leases: usize,
    /// How many reservations are held.
    pub reservations: usize,
    /// How many actions queue for either.
    pub queued: usize,
    /// The newest audit entry. Note it somewhere else, to verify against later.
    pub audit_head: Head,
}

/// A dispatched action, without its arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ActionSummary {
    /// The id to resolve it by.
    pub id: RequestId,
    /// Its session.
    pub session_id: SessionId,
    /// Its tool.
    pub tool: ToolName,
    /// When it was dispatched.
    pub dispatched_at: Timestamp,
}

impl ActionSummary {
    pub(in crate::local) fn of(record: &Record) -> Self {
        let ActionEnvelope {
            session_id, tool, ..
        } = record.envelope();
        Self {
            id: record.id().clone(),
            session_id: session_id.clone(),
            tool: tool.clone(),
            dispatched_at: record.index().1,
        }
    }
}

/// How much [`Supervisor::prune`](super::Supervisor::prune) removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// Ended actions.
    pub actions: usize,
    /// Audit entries.
    pub entries: usize,
}
