//! Sessions and what belongs to them, in the camelCase wire form.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contracts::{AppId, ExecutionGroupId, PrincipalId, SessionId, Timestamp, WindowId};

/// What to [`start`](super::ComputerUseMcpRuntime::start) a session with.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewSession {
    /// What the agent has been asked to do.
    pub objective: Option<String>,
    /// The group that works in it.
    pub execution_group_id: Option<ExecutionGroupId>,
}

/// A server's record of one run of an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Session {
    /// The session.
    pub session_id: SessionId,
    /// On whose behalf it runs.
    pub principal_id: PrincipalId,
    /// The group that works in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_group_id: Option<ExecutionGroupId>,
    /// What the agent has been asked to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
    /// Whether it may act.
    pub state: SessionState,
    /// Rises with every change.
    pub revision: u64,
    /// When it began.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// What it is waiting for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_reason: Option<String>,
    /// Whether the server read it back after a restart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recovered: bool,
    /// What the agent claimed when it completed the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion: Option<Completion>,
}

/// Whether a [`Session`] may act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionState {
    /// It has not begun.
    Created,
    /// It may act.
    Running,
    /// It may act, and has asked its user something.
    WaitingForUser,
    /// Its client or a supervisor paused it.
    PausedByUser,
    /// The server holds it back. At deskgate's, the emergency stop is on.
    PausedByPolicy,
    /// It is being stopped.
    Stopping,
    /// It was stopped.
    Stopped,
    /// Its agent declared it done.
    Completed,
    /// It ended in a failure.
    Failed,
    /// A word that this version does not know.
    #[serde(other)]
    Unknown,
}

impl SessionState {
    /// Whether the session has ended, and so can be deleted.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Stopped | Self::Completed | Self::Failed)
    }
}

/// An agent's own account of a finished session. Servers store it unchecked: it is not evidence.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Completion {
    /// What was done.
    pub summary: String,
    /// What the agent says is now true.
    pub postconditions: Vec<Claim>,
    /// How many actions there were, under names of the agent's choice.
    #[serde(alias = "action_counts")]
    pub action_counts: BTreeMap<String, u64>,
    /// The app that it last worked in.
    #[serde(alias = "last_app_id", skip_serializing_if = "Option::is_none")]
    pub last_app_id: Option<AppId>,
    /// The window that it last worked in.
    #[serde(alias = "last_window_id", skip_serializing_if = "Option::is_none")]
    pub last_window_id: Option<WindowId>,
    /// Why it ended here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When. The server sets this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
}

impl Completion {
    /// A summary, with no claims and no counts.
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            ..Self::default()
        }
    }
}

/// One thing that a [`Completion`] says of the world.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// What should be true.
    pub description: String,
    /// Whether the agent says that it is.
    pub satisfied: bool,
    /// A digest of what the agent saw.
    #[serde(alias = "evidence_hash", skip_serializing_if = "Option::is_none")]
    pub evidence_hash: Option<String>,
}

/// What a server removed with a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionDeletion {
    /// The session.
    pub session_id: SessionId,
    /// Whether it is gone.
    pub deleted: bool,
    /// The events that went with it.
    pub deleted_events: u64,
    /// The receipts. deskgate's server keeps them: they are what stops a second execution.
    pub deleted_receipts: u64,
    /// The images.
    pub deleted_evidence_frames: u64,
    /// The grants that were still good.
    pub revoked_grants: u64,
    /// The events that the server kept all the same.
    pub retained_events: u64,
    /// The entry that marks the deletion in the server's journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_marker_id: Option<String>,
}

/// An instruction that was added to a running session. `Debug` leaves out its text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FollowUp {
    /// The follow-up.
    pub follow_up_id: String,
    /// Its place in the session, from 1.
    pub sequence: u64,
    /// The session.
    pub session_id: SessionId,
    /// The session's principal.
    pub principal_id: PrincipalId,
    /// The text. Anyone on the connection can submit one, so it proves nothing about who did.
    pub instruction: String,
    /// When it was submitted.
    pub created_at: Timestamp,
}

impl fmt::Debug for FollowUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FollowUp")
            .field("follow_up_id", &self.follow_up_id)
            .field("sequence", &self.sequence)
            .finish_non_exhaustive()
    }
}

/// A run of a session's events or follow-ups, oldest first.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page<T> {
    /// Empty when there is nothing newer.
    pub items: Vec<T>,
    /// What to pass as `after` for the next page.
    pub next: u64,
}
