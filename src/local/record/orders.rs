//! What a supervisor has ordered until further notice.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Facts, Footprint};
use crate::contracts::{Halt, PolicyDigest, PrincipalId, SessionId, TenantId, Timestamp, ToolName};

/// The supervisor's standing orders.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::local) struct Orders {
    pub(in crate::local) emergency_stop: bool,
    pub(in crate::local) remembered: Vec<Remembered>,
}

/// The pause or stop of one session.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::local) struct SessionHalt {
    pub(in crate::local) halt: Halt,
    /// The session only paused itself, and so may resume itself.
    pub(in crate::local) is_own_pause: bool,
}

/// A standing decision that approves, one at a time, the actions that it covers.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::local) struct Remembered {
    pub(in crate::local) covers: Coverage,
    pub(in crate::local) by: Arc<str>,
    pub(in crate::local) uses_left: u32,
    pub(in crate::local) until: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::local) struct Coverage {
    pub(in crate::local) session: SessionId,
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
    pub(in crate::local) fn coverage(&self) -> Option<Coverage> {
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
