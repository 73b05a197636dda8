//! A session's events, and what the evaluator makes of them.

mod kind;
mod payload;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use kind::EventKind;
pub use payload::EventPayload;

use crate::contracts::{ActionId, ExecutionMode, PrincipalId, SessionId, Timestamp};
use crate::local::audit::{ActionKey, Step, StepKind};

/// One thing that happened in a session. An [`Evaluator`](crate::local::audit::Evaluator) takes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionEvent {
    /// The version of this form, which is 1.
    pub schema_version: u32,
    /// The event.
    pub event_id: String,
    /// Its place in the session, from 1. A gap means that the server has dropped events.
    pub sequence: u64,
    /// The session.
    pub session_id: SessionId,
    /// The action that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_id: Option<ActionId>,
    /// What happened.
    #[serde(rename = "type")]
    pub kind: EventKind,
    /// When.
    pub at: Timestamp,
    /// The session's principal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal_id: Option<PrincipalId>,
    /// The particulars.
    #[serde(default)]
    pub payload: EventPayload,
    /// Its links in the server's journal, if the server keeps one. They are not checked here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrity: Option<Value>,
}

impl SessionEvent {
    fn step_kind(&self) -> Option<StepKind> {
        let action = || {
            Some(ActionKey::Proposal(
                self.session_id.clone(),
                self.action_id.clone()?,
            ))
        };
        let payload = &self.payload;
        Some(match self.kind {
            EventKind::Started => StepKind::Started {
                action: action()?,
                tool: payload.tool.clone().unwrap_or_else(|| "".into()),
                is_mutation: match payload.action_class {
                    Some(class) => class.is_mutation(),
                    None => {
                        payload.mode != Some(ExecutionMode::Shadow) || payload.has_unknown_class()
                    }
                },
                has_lease: payload.lease_id.is_some(),
            },
            // A server may say `verified` of an action for which it checked nothing.
            EventKind::Verified if payload.verified == Some(true) && payload.checks != Some(0) => {
                StepKind::Verified { action: action()? }
            }
            EventKind::Committed => StepKind::Committed {
                action: action()?,
                receipt: payload.receipt_id.clone(),
                is_verified: false,
                started_at: None,
            },
            _ => return None,
        })
    }
}

impl From<&SessionEvent> for Step {
    fn from(event: &SessionEvent) -> Self {
        Self {
            position: event.sequence,
            kind: event.step_kind().unwrap_or(StepKind::Other),
        }
    }
}

/// Copies each action's class from its preview to its start, where a server has left it out.
/// Without it, an observation in background mode would pass for a mutation with no lease.
pub(super) fn carry_classes_forward(events: &mut [SessionEvent]) {
    let mut classes = HashMap::new();
    for event in events {
        let (Some(action), payload) = (&event.action_id, &mut event.payload) else {
            continue;
        };
        match event.kind {
            EventKind::Previewed => drop(classes.insert(action, payload.action_class)),
            EventKind::Started if !payload.has_unknown_class() => {
                let previewed = classes.remove(action).flatten();
                payload.action_class = payload.action_class.or(previewed);
            }
            _ => {}
        }
    }
}
