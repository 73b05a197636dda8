use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contracts::{ActionId, PrincipalId, SessionId, Timestamp};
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
    /// What happened, such as `action.committed`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When.
    pub at: Timestamp,
    /// The session's principal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal_id: Option<PrincipalId>,
    /// The particulars, which depend on the kind.
    #[serde(default)]
    pub payload: Value,
    /// Its links in the server's journal, if the server keeps one. They are not checked here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrity: Option<Value>,
}

impl SessionEvent {
    pub(super) fn text(&self, member: &str) -> Option<&str> {
        self.payload[member].as_str()
    }

    fn step_kind(&self) -> Option<StepKind> {
        let action = || {
            Some(ActionKey::Proposal(
                self.session_id.clone(),
                self.action_id.clone()?,
            ))
        };
        Some(match &*self.kind {
            "action.started" => StepKind::Started {
                action: action()?,
                tool: self.text("tool").unwrap_or_default().into(),
                is_mutation: match self.text("actionClass") {
                    Some(class) => class != "observe",
                    None => self.text("mode") != Some("shadow"),
                },
                has_lease: self.text("leaseId").is_some(),
            },
            // A server may say `verified` of an action for which it checked nothing.
            "action.verified"
                if self.payload["verified"] == true && self.payload["checks"] != 0 =>
            {
                StepKind::Verified { action: action()? }
            }
            "action.committed" => StepKind::Committed {
                action: action()?,
                receipt: self.text("receiptId").map(Into::into),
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
        let Some((action, payload)) = event.action_id.as_ref().zip(event.payload.as_object_mut())
        else {
            continue;
        };
        match &*event.kind {
            "action.previewed" => {
                classes.insert(action, payload.get("actionClass").cloned());
            }
            "action.started" => {
                if let Some(class) = classes.remove(action).flatten() {
                    payload.entry("actionClass").or_insert(class);
                }
            }
            _ => {}
        }
    }
}
