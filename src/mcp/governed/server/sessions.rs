//! The tools about a session as a whole.
//!
//! Whether a session is paused or stopped is in the runtime's store and nowhere else, so it holds
//! for a session that is taken up again by another process.

use serde::Serialize;

use super::journal::ended;
use super::{Answer, Served};
use crate::contracts::{ExecutionGroupId, Halt, Identity, SessionId, Timestamp, random_id};
use crate::local::Actuator;
use crate::mcp::governed::wire::{Failure, MAX_PAGE, Members, Reply};
use crate::mcp::governed::{Completion, EventKind, Session, SessionState};
use crate::{ComputerUseError, ComputerUseRuntime, Result};

const MAX_ID_BYTES: usize = 256;
const MAX_INSTRUCTION_BYTES: usize = 16 << 10;

impl<A: Actuator> Served<A> {
    pub(super) fn now(&self) -> Timestamp {
        self.runtime().clock().now()
    }

    /// Who makes a request. Only its session, agent and group are the client's to name.
    pub(super) fn identity(&self, request: &mut Members) -> Answer<Identity> {
        let session = take_id(request, "session_id")?;
        let session =
            session.ok_or_else(|| ComputerUseError::invalid("session_id", "is missing"))?;
        let mut identity = self.server.identity(session);
        identity.agent_id = take_id(request, "agent_id")?;
        identity.execution_group_id = take_id(request, "execution_group_id")?;
        self.journal.lock().session(&identity.session_id)?;
        Ok(identity)
    }

    pub(super) async fn start_session(&self, mut request: Members) -> Answer {
        let id: SessionId = take_id(&mut request, "session_id")?.unwrap_or_else(random_id);
        let group: Option<ExecutionGroupId> = take_id(&mut request, "execution_group_id")?;
        let (identity, now) = (self.server.identity(id), self.now());
        self.runtime().admit(&identity).await?;
        self.journal.lock().open(Session {
            session_id: identity.session_id.clone(),
            principal_id: identity.principal_id,
            execution_group_id: group,
            objective: request.optional("objective")?,
            state: SessionState::Running,
            revision: 1,
            created_at: now,
            updated_at: now,
            waiting_reason: None,
            recovered: false,
            completion: None,
        })?;
        self.session_reply(&identity.session_id).await
    }

    pub(super) async fn get_session(&self, mut request: Members) -> Answer {
        self.session_reply(&self.identity(&mut request)?.session_id)
            .await
    }

    pub(super) async fn halt_session(&self, mut request: Members, halt: Halt) -> Answer {
        let identity = self.identity(&mut request)?;
        self.runtime().halt(&identity, halt).await?;
        self.session_reply(&identity.session_id).await
    }

    pub(super) async fn resume_session(&self, mut request: Members) -> Answer {
        let identity = self.identity(&mut request)?;
        self.runtime().lift_own_pause(&identity).await?;
        self.session_reply(&identity.session_id).await
    }

    pub(super) async fn complete_session(&self, mut request: Members) -> Answer {
        let identity = self.identity(&mut request)?;
        let (id, now) = (&identity.session_id, self.now());
        let mut completion: Completion = request.parse()?;
        completion.completed_at = Some(now);
        if self.current(id).await?.state.has_ended() {
            return Err(ended());
        }
        self.runtime().halt(&identity, Halt::Stop).await?;
        let counts = Members::of("actionCounts", &completion.action_counts);
        let mut journal = self.journal.lock();
        journal.session(id)?.completion = Some(completion);
        let session = journal.set_state(id, SessionState::Completed, now)?;
        journal.note(id, None, EventKind::SessionCompleted, counts, now);
        Ok(Members::of("session", session).into())
    }

    pub(super) async fn delete_session(&self, mut request: Members) -> Answer {
        let id = self.identity(&mut request)?.session_id;
        take_confirmation(&mut request)?;
        if !self.current(&id).await?.state.has_ended() {
            let message = "stop or complete the session first";
            return Err(Failure::refusal("session_not_terminal", message));
        }
        Ok(Members::of("deletion", self.journal.lock().delete(&id)).into())
    }

    pub(super) async fn prune_sessions(&self, mut request: Members) -> Answer {
        let older_than: Timestamp = request.required("older_than")?;
        let limit = take_limit(&mut request)?;
        take_confirmation(&mut request)?;
        let (ids, mut old) = (self.journal.lock().session_ids(), Vec::new());
        for id in ids {
            if let Ok(session) = self.current(&id).await
                && session.state.has_ended()
                && session.updated_at < older_than
            {
                old.push((session.updated_at, id));
            }
        }
        old.sort();
        let mut journal = self.journal.lock();
        let deletions = old.iter().take(limit).map(|(_, id)| journal.delete(id));
        let deletions: Vec<_> = deletions.collect();
        Ok(Members::of("deleted", deletions.len())
            .with("deletions", deletions)
            .into())
    }

    pub(super) async fn emergency_stop(&self, mut request: Members) -> Answer {
        // Nothing about the request may keep the stop from happening.
        let identity = self.identity(&mut request);
        let identity = identity.unwrap_or_else(|_| self.outside_any_session());
        self.runtime().halt(&identity, Halt::EmergencyStop).await?;
        Ok(Members::of("stopped", true).into())
    }

    pub(super) fn outside_any_session(&self) -> Identity {
        self.server.identity("(no session)".into())
    }

    pub(super) fn get_events(&self, mut request: Members) -> Answer {
        let id = self.identity(&mut request)?.session_id;
        page("events", self.journal.lock().events(), &id, request)
    }

    pub(super) fn get_follow_ups(&self, mut request: Members) -> Answer {
        let id = self.identity(&mut request)?.session_id;
        page("follow_ups", self.journal.lock().follow_ups(), &id, request)
    }

    pub(super) fn submit_follow_up(&self, mut request: Members) -> Answer {
        let id = self.identity(&mut request)?.session_id;
        let text: String = request.required("instruction")?;
        check_length(
            "instruction",
            "bytes in an instruction",
            &text,
            MAX_INSTRUCTION_BYTES,
        )?;
        let follow_up = self.journal.lock().add_follow_up(&id, text, self.now())?;
        Ok(Members::of("follow_up", follow_up).into())
    }

    async fn session_reply(&self, id: &SessionId) -> Answer {
        Ok(Members::of("session", self.current(id).await?).into())
    }

    async fn current(&self, id: &SessionId) -> Answer<Session> {
        let state = match self.runtime().halt_in_force(id).await? {
            None => SessionState::Running,
            Some(Halt::Pause) => SessionState::PausedByUser,
            Some(Halt::Stop) => SessionState::Stopped,
            Some(Halt::EmergencyStop) => SessionState::PausedByPolicy,
        };
        self.journal.lock().set_state(id, state, self.now())
    }
}

fn page<'a, T: Serialize + 'a>(
    member: &str,
    entries: impl Iterator<Item = (&'a SessionId, u64, &'a T)>,
    session: &SessionId,
    mut request: Members,
) -> Answer<Reply> {
    let after: u64 = request.optional("after_sequence")?.unwrap_or(0);
    let newer = entries.filter(|(owner, sequence, _)| *sequence > after && *owner == session);
    let (sequences, items): (Vec<_>, Vec<_>) = newer
        .take(take_limit(&mut request)?)
        .map(|(_, sequence, item)| (sequence, item))
        .unzip();
    let next = sequences.last().unwrap_or(&after);
    Ok(Members::of(member, items)
        .with("next_sequence", next)
        .into())
}

fn take_id<Id: From<String>>(request: &mut Members, name: &str) -> Result<Option<Id>> {
    let id: Option<String> = request.optional(name)?;
    id.map(|id| check_length(name, "bytes in an id", &id, MAX_ID_BYTES).map(|()| id.into()))
        .transpose()
}

fn check_length(name: &str, limit: &'static str, text: &str, max: usize) -> Result<()> {
    if text.is_empty() {
        return Err(ComputerUseError::invalid(name, "must not be empty"));
    }
    ComputerUseError::check_limit(limit, text.len(), max)
}

fn take_limit(request: &mut Members) -> Result<usize> {
    match request.optional("limit")?.unwrap_or(100) {
        limit @ 1..=MAX_PAGE => Ok(limit),
        _ => Err(ComputerUseError::invalid(
            "limit",
            format!("must be from 1 to {MAX_PAGE}"),
        )),
    }
}

fn take_confirmation(request: &mut Members) -> Result<()> {
    match request.optional("confirm")? {
        Some(true) => Ok(()),
        _ => Err(ComputerUseError::invalid("confirm", "must be true")),
    }
}
