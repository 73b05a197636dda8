//! What the store holds. The serialised form of these types is the store's format.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Reading;
use crate::contracts::{
    ActionClass, ActionEnvelope, ActionPostcondition, ActionPreview, ActionResource, Blocker,
    ContentDigest, GrantId, Halt, PolicyDigest, PrincipalId, ReceiptId, ReceiptStatus, RequestId,
    ReservationScope, SessionId, Subject, TenantId, Timestamp, ToolName,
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

/// Where an action has its effect.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Footprint {
    pub(super) resource: ActionResource,
    pub(super) paths: Vec<String>,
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

impl Footprint {
    pub(super) fn is_known(&self) -> bool {
        !self.paths.is_empty() || self.resource != ActionResource::default()
    }

    /// Whether an action here could meet one there. Only what both name can tell them apart.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let scope = |resource: &ActionResource| {
            let app_id = resource.target_app_id.clone()?;
            Some(ReservationScope {
                app_id,
                window_id: resource.target_window_id.clone(),
            })
        };
        let (ours, theirs) = (&self.resource, &other.resource);
        let windows = ours
            .target_window_id
            .as_ref()
            .zip(theirs.target_window_id.as_ref());
        let on_screen = match scope(ours).zip(scope(theirs)) {
            Some((ours, theirs)) => Some(ours.overlaps(&theirs)),
            None => windows.map(|(ours, theirs)| ours == theirs),
        };
        let on_disk = (!self.paths.is_empty() && !other.paths.is_empty()).then(|| {
            self.paths
                .iter()
                .any(|ours| other.paths.iter().any(|theirs| may_be_nested(ours, theirs)))
        });
        match (on_screen, on_disk) {
            (None, None) => true,
            _ => on_screen == Some(true) || on_disk == Some(true),
        }
    }
}

/// Letter case may not count on the target's disk, and a relative path could be anywhere.
fn may_be_nested(first: &str, second: &str) -> bool {
    let (first, second) = (first.to_lowercase(), second.to_lowercase());
    let (first, second) = (Path::new(&first), Path::new(&second));
    !first.has_root()
        || !second.has_root()
        || first.starts_with(second)
        || second.starts_with(first)
}

/// Names one opening of a store, so that others can tell when its process has died.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Owner(pub(super) Arc<str>);

/// A reservation or a lease, held or queued for. Claims are granted in the order of their numbers.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) request: RequestId,
    pub(super) session: SessionId,
    pub(super) principal: PrincipalId,
    pub(super) backend: Arc<str>,
    pub(super) owner: Owner,
    pub(super) on: Claimed,
    pub(super) hold: Hold,
    pub(super) expires_at: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Claimed {
    Target(ReservationScope),
    Lease,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Hold {
    Queued,
    Granted,
    /// Its action is running, so neither a release nor a stop frees it.
    InUse,
}

impl Claim {
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        self.backend == other.backend
            && match (&self.on, &other.on) {
                (Claimed::Lease, Claimed::Lease) => true,
                (Claimed::Target(ours), Claimed::Target(theirs)) => ours.overlaps(theirs),
                _ => false,
            }
    }
}

/// The supervisor's standing orders.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Orders {
    pub(super) emergency_stop: bool,
    pub(super) remembered: Vec<Remembered>,
}

/// The pause or stop of one session.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct SessionHalt {
    pub(super) halt: Halt,
    /// The session only paused itself, and so may resume itself.
    pub(super) is_own_pause: bool,
}

/// A standing decision that approves, one at a time, the actions that it covers.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Remembered {
    pub(super) covers: Coverage,
    pub(super) by: Arc<str>,
    pub(super) uses_left: u32,
    pub(super) until: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Coverage {
    pub(super) session: SessionId,
    principal: PrincipalId,
    tenant: Option<TenantId>,
    backend: Arc<str>,
    tool: ToolName,
    operation: String,
    policy: PolicyDigest,
    footprint: Footprint,
}

impl Facts {
    /// What a remembered approval of this action would cover, if it can be remembered.
    pub(super) fn coverage(&self) -> Option<Coverage> {
        let envelope = &self.preview.envelope;
        self.can_be_remembered.then(|| Coverage {
            session: envelope.session_id.clone(),
            principal: envelope.principal_id.clone(),
            tenant: self.tenant.clone(),
            backend: Arc::clone(&self.backend),
            tool: envelope.tool.clone(),
            operation: envelope.operation.clone(),
            policy: self.preview.policy.policy_digest.clone(),
            footprint: self.sighting.footprint.clone(),
        })
    }
}
