use super::{Entry, Event};
use crate::contracts::{ActionClass, ActionId, ReceiptId, RequestId, SessionId, ToolName};

/// An event, reduced to what an [`Evaluator`](super::Evaluator) reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// The event's sequence in its log.
    pub position: u64,
    /// What it says.
    pub kind: StepKind,
}

/// What a [`Step`] says.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepKind {
    /// An action was dispatched.
    Started {
        /// The action.
        action: ActionKey,
        /// Its tool.
        tool: ToolName,
        /// False for an observation.
        is_mutation: bool,
        /// Whether it ran under a lease.
        has_lease: bool,
    },
    /// Evidence showed that an action's postcondition holds.
    Verified {
        /// The action.
        action: ActionKey,
    },
    /// An action committed.
    Committed {
        /// The action.
        action: ActionKey,
        /// Its receipt.
        receipt: Option<ReceiptId>,
        /// Whether this same event carries the evidence.
        is_verified: bool,
        /// The position of its start, if the event names it. One before the log's first was pruned.
        started_at: Option<u64>,
    },
    /// Anything else.
    Other,
}

impl From<Entry> for Step {
    fn from(entry: Entry) -> Self {
        let kind = match (entry.event, entry.request, entry.tool) {
            (Event::Dispatched, Some(request), Some(tool)) => StepKind::Started {
                action: ActionKey::Request(request),
                tool,
                is_mutation: entry.class.is_none_or(ActionClass::is_mutation),
                has_lease: entry.lease.is_some(),
            },
            (Event::Committed, Some(request), _) => StepKind::Committed {
                action: ActionKey::Request(request),
                receipt: entry.receipt_id,
                is_verified: entry.verified == Some(true),
                started_at: entry.dispatch,
            },
            _ => StepKind::Other,
        };
        Self {
            position: entry.sequence,
            kind,
        }
    }
}

/// How a log names an action. All of one log's steps must name their actions in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ActionKey {
    /// By the id that people use.
    Request(RequestId),
    /// By the ids that its proposer uses.
    Proposal(SessionId, ActionId),
}

impl ActionKey {
    pub(super) fn request_id(&self) -> RequestId {
        match self {
            Self::Request(id) => id.clone(),
            Self::Proposal(session, action) => RequestId::of(session, action),
        }
    }
}
