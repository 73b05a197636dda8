use serde::{Deserialize, Serialize};

use super::{ActionDigest, ActionId, ActionPreview, GrantId, PolicyDigest};
use crate::{ComputerUseError, Result};

/// The claim that one action, exactly as previewed, has been approved.
///
/// Anyone can make or parse one, so it is only a claim:
/// [`Pending::approve`](crate::Pending::approve) believes it when the runtime confirms it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub struct Approval {
    /// The action.
    pub action_id: ActionId,
    /// Its digest when the person saw it.
    pub action_digest: ActionDigest,
    /// The policy that asked.
    pub policy_digest: PolicyDigest,
    /// What backs the claim.
    pub authority: Authority,
}

/// What backs an [`Approval`]: exactly one of these.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Authority {
    /// A grant that the runtime issued.
    Grant(GrantId),
    /// An approval that the runtime holds, and whose id the agent never sees.
    RuntimeHeld,
}

impl Approval {
    /// The claim that `authority` approves the previewed action.
    pub fn new(preview: &ActionPreview, authority: Authority) -> Self {
        Self {
            action_id: preview.envelope.action_id.clone(),
            action_digest: preview.envelope.args_digest.clone(),
            policy_digest: preview.policy.policy_digest.clone(),
            authority,
        }
    }
}

impl Authority {
    /// The grant's id, if the authority is a grant.
    pub fn grant_id(&self) -> Option<&GrantId> {
        match self {
            Self::Grant(id) => Some(id),
            Self::RuntimeHeld => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Wire {
    action_id: ActionId,
    action_digest: ActionDigest,
    policy_digest: PolicyDigest,
    #[serde(skip_serializing_if = "Option::is_none")]
    grant_id: Option<GrantId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    runtime_held: bool,
}

impl TryFrom<Wire> for Approval {
    type Error = ComputerUseError;

    fn try_from(wire: Wire) -> Result<Self> {
        let Wire {
            action_id,
            action_digest,
            policy_digest,
            grant_id,
            runtime_held,
        } = wire;
        let authority = match (grant_id, runtime_held) {
            (Some(id), false) if !id.as_str().is_empty() => Authority::Grant(id),
            (None, true) => Authority::RuntimeHeld,
            _ => {
                let reason = "an approval has exactly one of `grantId` and `runtimeHeld`";
                return Err(ComputerUseError::invalid("grantId", reason));
            }
        };
        Ok(Self {
            action_id,
            action_digest,
            policy_digest,
            authority,
        })
    }
}

impl From<Approval> for Wire {
    fn from(approval: Approval) -> Self {
        let Approval {
            action_id,
            action_digest,
            policy_digest,
            authority,
        } = approval;
        let grant_id = authority.grant_id().cloned();
        Self {
            action_id,
            action_digest,
            policy_digest,
            runtime_held: grant_id.is_none(),
            grant_id,
        }
    }
}
