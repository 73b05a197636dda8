//! What the store holds. The serialised form of these types is the store's format.

mod claim;
mod footprint;
mod orders;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use claim::{Claim, Claimed, Hold, Owner};
pub(super) use footprint::Footprint;
pub(super) use orders::{Orders, Remembered, SessionHalt};

use super::Reading;
use crate::contracts::{
    ActionClass, ActionDigest, ActionEnvelope, ActionPostcondition, ActionPreview, Blocker,
    ContentDigest, GrantId, ReceiptId, ReceiptStatus, RequestId, Subject, TenantId, Timestamp,
};

/// One action, from its preview until it is pruned.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) facts: Arc<Facts>,
    pub(super) phase: Phase,
    /// The approval that it has, or has spent.
    pub(super) grant: Option<GrantId>,
}

/// What was established at the preview.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) id: RequestId,
    pub(super) backend: Arc<str>,
    pub(super) tenant: Option<TenantId>,
    pub(super) preview: ActionPreview,
    pub(super) sighting: Sighting,
    pub(super) secret_arguments: Vec<String>,
    pub(super) can_be_remembered: bool,
    pub(super) approval_lifetime: Duration,
    /// The audit entry of its proposal.
    pub(super) first_entry: u64,
    /// If it is a person's edit, the digest of the call that the agent made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) edit_of: Option<ActionDigest>,
}

/// What the actuator saw. An action is stale if a second look, before dispatch, differs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub(super) class: ActionClass,
    pub(super) footprint: Footprint,
    pub(super) postconditions: Vec<ActionPostcondition>,
    pub(super) paths_are_local: bool,
    pub(super) state: TargetState,
}

/// The target before the action. It holds digests alone, so it is kept when the action ends.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct TargetState {
    /// The actuator's own digest of it, in place of `readings`.
    pub(super) given: Option<ContentDigest>,
    /// Each path in turn and then the window, or `None` where it could not be read.
    pub(super) readings: Vec<Option<Reading>>,
    /// Whether the proposer declared a postcondition that is not known to be false yet.
    pub(super) declared_may_hold: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    Allowed,
    Waiting {
        until: Timestamp,
    },
    Approved {
        until: Timestamp,
    },
    /// The edit is in the record's arguments, until the agent collects it.
    Edited {
        until: Timestamp,
    },
    Running {
        dispatch: Dispatched,
        owner: Owner,
        overdue_at: Timestamp,
    },
    Unknown {
        dispatch: Dispatched,
    },
    Finished {
        ending: Arc<Ending>,
    },
    Closed {
        blocker: Blocker,
        reason: Option<String>,
        at: Timestamp,
    },
}

/// What is kept of a receipt. The tool's own words are not, since they may quote its arguments.
#[derive(Serialize, Deserialize)]
pub(super) struct Ending {
    pub(super) receipt_id: ReceiptId,
    pub(super) status: ReceiptStatus,
    pub(super) error_code: Option<String>,
    pub(super) evidence: Option<Evidence>,
    pub(super) began_at: Timestamp,
    pub(super) at: Timestamp,
}

/// What read-backs showed of an action's postconditions: a receipt's `verification` member.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Evidence {
    pub(super) satisfied: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observed_digest: Option<ContentDigest>,
}

/// When an action was dispatched, and the audit entry that says so.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Dispatched {
    pub(super) at: Timestamp,
    pub(super) entry: u64,
}

/// The groups of phases by which records are looked up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Allowed = 0,
    Waiting = 1,
    Decided = 2,
    Unsettled = 3,
    Ended = 4,
}

impl Stage {
    pub(super) const BEFORE_DISPATCH: [Self; 3] = [Self::Allowed, Self::Waiting, Self::Decided];

    /// Whether the store holds the action's arguments, for a person to see.
    pub(super) fn is_request(self) -> bool {
        matches!(self, Self::Waiting | Self::Decided)
    }
}

impl Record {
    pub(super) fn id(&self) -> &RequestId {
        &self.facts.id
    }

    pub(super) fn envelope(&self) -> &ActionEnvelope {
        &self.facts.preview.envelope
    }

    /// The digest by which a repeat of the agent's call finds it.
    pub(super) fn call_digest(&self) -> &ActionDigest {
        (self.facts.edit_of.as_ref()).unwrap_or(&self.envelope().args_digest)
    }

    /// The record's stage, and the time by which it is ordered there: when it lapses, or else when
    /// it was dispatched or ended.
    pub(super) fn index(&self) -> (Stage, Timestamp) {
        match &self.phase {
            Phase::Allowed => (Stage::Allowed, self.envelope().expires_at),
            Phase::Waiting { until } => (Stage::Waiting, *until),
            Phase::Approved { until } | Phase::Edited { until } => (Stage::Decided, *until),
            Phase::Running { dispatch, .. } | Phase::Unknown { dispatch } => {
                (Stage::Unsettled, dispatch.at)
            }
            Phase::Finished { ending } => (Stage::Ended, ending.at),
            Phase::Closed { at, .. } => (Stage::Ended, *at),
        }
    }

    pub(super) fn stage(&self) -> Stage {
        self.index().0
    }

    /// Whether executing it can only replay a receipt.
    pub(super) fn is_spent(&self) -> bool {
        matches!(
            self.phase,
            Phase::Running { .. } | Phase::Unknown { .. } | Phase::Finished { .. }
        )
    }

    /// Paths and labels are arguments too, so an ended action keeps none.
    pub(super) fn forget_arguments(&mut self) {
        let Facts {
            preview, sighting, ..
        } = Arc::make_mut(&mut self.facts);
        forget_arguments_in(preview);
        sighting.footprint = Footprint::default();
        sighting.postconditions = Vec::new();
    }
}

pub(super) fn forget_arguments_in(preview: &mut ActionPreview) {
    let ActionPreview {
        envelope,
        capability,
        ..
    } = preview;
    capability.app_id = "*".into();
    envelope.resource = None;
    envelope.postcondition = envelope.postcondition.take().and_then(|postcondition| {
        let unnamed = Subject::Filesystem {
            path: "(forgotten)".to_owned(),
        };
        ActionPostcondition::new(unnamed, postcondition.expected()).ok()
    });
}
