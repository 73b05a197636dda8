//! One connection's sessions, events and follow-ups, in bounded memory.

use std::collections::{HashMap, VecDeque};

use super::Answer;
use crate::ComputerUseError;
use crate::contracts::{ActionId, SessionId, Timestamp, random_id};
use crate::mcp::governed::wire::{Failure, Members};
use crate::mcp::governed::{
    EventKind, FollowUp, Session, SessionDeletion, SessionEvent, SessionState,
};

const MAX_SESSIONS: usize = 1000;
/// Past it the oldest go.
const MAX_EVENTS: usize = 100_000;
/// Past it a new one is refused, since an instruction must not be lost.
const MAX_FOLLOW_UPS: usize = 1000;

#[derive(Default)]
pub(super) struct Journal {
    sessions: HashMap<SessionId, Record>,
    events: VecDeque<SessionEvent>,
    follow_ups: Vec<FollowUp>,
}

struct Record {
    session: Session,
    events: u64,
    follow_ups: u64,
}

impl Journal {
    fn record(&mut self, id: &SessionId) -> Answer<&mut Record> {
        let message = "this connection has not started or taken up that session";
        (self.sessions.get_mut(id)).ok_or_else(|| Failure::refusal("session_not_found", message))
    }

    pub(super) fn session(&mut self, id: &SessionId) -> Answer<&mut Session> {
        Ok(&mut self.record(id)?.session)
    }

    pub(super) fn session_ids(&self) -> Vec<SessionId> {
        self.sessions.keys().cloned().collect()
    }

    /// Leaves a session that is already open as it is.
    pub(super) fn open(&mut self, session: Session) -> Answer<()> {
        let (id, now) = (session.session_id.clone(), session.created_at);
        if self.sessions.contains_key(&id) {
            return Ok(());
        }
        let limit = "sessions on one connection; delete those that have ended";
        ComputerUseError::check_limit(limit, self.sessions.len() + 1, MAX_SESSIONS)?;
        let created = Members::of("state", session.state);
        let record = Record {
            session,
            events: 0,
            follow_ups: 0,
        };
        self.sessions.insert(id.clone(), record);
        self.note(&id, None, EventKind::SessionCreated, created, now);
        Ok(())
    }

    pub(super) fn set_state(
        &mut self,
        id: &SessionId,
        state: SessionState,
        now: Timestamp,
    ) -> Answer<Session> {
        let session = self.session(id)?;
        if session.state == state || session.state == SessionState::Completed {
            return Ok(session.clone());
        }
        let change = Members::of("from", session.state).with("to", state);
        (session.state, session.updated_at) = (state, now);
        session.revision += 1;
        let session = session.clone();
        self.note(id, None, EventKind::SessionStateChanged, change, now);
        Ok(session)
    }

    pub(super) fn delete(&mut self, id: &SessionId) -> SessionDeletion {
        let before = self.events.len();
        self.events.retain(|event| event.session_id != *id);
        self.follow_ups.retain(|entry| entry.session_id != *id);
        SessionDeletion {
            session_id: id.clone(),
            deleted: self.sessions.remove(id).is_some(),
            deleted_events: (before - self.events.len()) as u64,
            deleted_receipts: 0,
            deleted_evidence_frames: 0,
            revoked_grants: 0,
            retained_events: 0,
            retention_marker_id: None,
        }
    }

    /// Adds an event, unless the session has been deleted meanwhile.
    pub(super) fn note(
        &mut self,
        session: &SessionId,
        action: Option<&ActionId>,
        kind: EventKind,
        payload: Members,
        at: Timestamp,
    ) {
        let Some(record) = self.sessions.get_mut(session) else {
            return;
        };
        record.events += 1;
        if self.events.len() == MAX_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(SessionEvent {
            schema_version: 1,
            event_id: random_id(),
            sequence: record.events,
            session_id: session.clone(),
            action_id: action.cloned(),
            kind,
            at,
            principal_id: Some(record.session.principal_id.clone()),
            payload: payload.0.into(),
            integrity: None,
        });
    }

    pub(super) fn events(&self) -> impl Iterator<Item = (&SessionId, u64, &SessionEvent)> {
        (self.events.iter()).map(|event| (&event.session_id, event.sequence, event))
    }

    pub(super) fn follow_ups(&self) -> impl Iterator<Item = (&SessionId, u64, &FollowUp)> {
        (self.follow_ups.iter()).map(|entry| (&entry.session_id, entry.sequence, entry))
    }

    pub(super) fn add_follow_up(
        &mut self,
        id: &SessionId,
        instruction: String,
        now: Timestamp,
    ) -> Answer<FollowUp> {
        let limit = "follow-ups on one connection";
        ComputerUseError::check_limit(limit, self.follow_ups.len() + 1, MAX_FOLLOW_UPS)?;
        let record = self.record(id)?;
        if record.session.state.has_ended() {
            return Err(ended());
        }
        record.follow_ups += 1;
        let follow_up = FollowUp {
            follow_up_id: random_id(),
            sequence: record.follow_ups,
            session_id: id.clone(),
            principal_id: record.session.principal_id.clone(),
            instruction,
            created_at: now,
        };
        let submitted =
            Members::of("followUpId", &follow_up.follow_up_id).with("sequence", follow_up.sequence);
        self.note(id, None, EventKind::FollowUpSubmitted, submitted, now);
        self.follow_ups.push(follow_up.clone());
        Ok(follow_up)
    }
}

pub(super) fn ended() -> Failure {
    Failure::refusal("session_not_running", "the session has ended")
}
