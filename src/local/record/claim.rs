use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::contracts::{PrincipalId, RequestId, ReservationScope, SessionId, Timestamp};

/// Names one opening of a store, so that others can tell when its process has died.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::local) struct Owner(pub(in crate::local) Arc<str>);

/// A reservation or a lease, held or queued for. Claims are granted in the order of their numbers.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::local) struct Claim {
    pub(in crate::local) request: RequestId,
    pub(in crate::local) session: SessionId,
    pub(in crate::local) principal: PrincipalId,
    pub(in crate::local) backend: Arc<str>,
    pub(in crate::local) owner: Owner,
    pub(in crate::local) on: Claimed,
    pub(in crate::local) hold: Hold,
    pub(in crate::local) expires_at: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::local) enum Claimed {
    Target(ReservationScope),
    Lease,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::local) enum Hold {
    Queued,
    Granted,
    /// Its action is running, so neither a release nor a stop frees it.
    InUse,
}

impl Claim {
    pub(in crate::local) fn conflicts_with(&self, other: &Self) -> bool {
        self.backend == other.backend
            && match (&self.on, &other.on) {
                (Claimed::Lease, Claimed::Lease) => true,
                (Claimed::Target(ours), Claimed::Target(theirs)) => ours.overlaps(theirs),
                _ => false,
            }
    }
}
