use std::collections::HashSet;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::digest::Sha256Hex;
use super::{
    ActionClass, ActionDigest, ActionId, ExecutionMode, GrantId, PolicyDigest, PrincipalId,
    SessionId, Timestamp, ToolName,
};
use crate::{ComputerUseError, Result};

/// A runtime's record of a person's yes: [`GrantTerms`] that are within the wire format's bounds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "GrantTerms")]
pub struct ApprovalGrant(GrantTerms);

/// What an [`ApprovalGrant`] permits. A member that is not known here is refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GrantTerms {
    /// The grant.
    pub grant_id: GrantId,
    /// How much it covers.
    pub scope: GrantScope,
    /// For whom.
    pub principal_id: PrincipalId,
    /// In which session.
    pub session_id: SessionId,
    /// The digest of the action that the person saw, as 64 hex digits.
    pub action_digest: ActionDigest,
    /// The digest of all that it covers, as 64 hex digits.
    pub scope_digest: ActionDigest,
    /// The policy that asked.
    pub policy_digest: PolicyDigest,
    /// The tool.
    pub tool: ToolName,
    /// The operation.
    pub operation: String,
    /// The action's class.
    pub action_class: ActionClass,
    /// The action's mode.
    pub mode: ExecutionMode,
    /// When it was given.
    pub issued_at: Timestamp,
    /// When it lapses.
    pub expires_at: Timestamp,
    /// How many more actions it serves, at most 100.
    pub remaining_uses: u8,
    /// The actions that it has served.
    pub consumed_by_action_ids: Vec<ActionId>,
}

/// How much an [`ApprovalGrant`] covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GrantScope {
    /// One action.
    ExactAction,
    /// Several uses of one operation on one target.
    SessionOperation,
}

impl Deref for ApprovalGrant {
    type Target = GrantTerms;

    fn deref(&self) -> &GrantTerms {
        &self.0
    }
}

impl TryFrom<GrantTerms> for ApprovalGrant {
    type Error = ComputerUseError;

    fn try_from(terms: GrantTerms) -> Result<Self> {
        let fits = |text: &str, min, max| (min..=max).contains(&text.chars().count());
        let is_hex = |digest: &ActionDigest| Sha256Hex::parse(digest.as_str()).is_some();
        let min_name = usize::from(terms.scope == GrantScope::SessionOperation);
        let consumers = &terms.consumed_by_action_ids;
        let checks = [
            ("grantId", fits(terms.grant_id.as_str(), 1, 128)),
            ("principalId", fits(terms.principal_id.as_str(), 1, 256)),
            ("sessionId", fits(terms.session_id.as_str(), 1, 256)),
            ("actionDigest", is_hex(&terms.action_digest)),
            ("scopeDigest", is_hex(&terms.scope_digest)),
            ("policyDigest", fits(terms.policy_digest.as_str(), 1, 256)),
            ("tool", fits(terms.tool.as_str(), min_name, 128)),
            ("operation", fits(&terms.operation, min_name, 128)),
            ("remainingUses", terms.remaining_uses <= 100),
            (
                "consumedByActionIds",
                consumers.len() <= 100
                    && consumers.iter().all(|id| fits(id.as_str(), 1, 256))
                    && consumers.iter().collect::<HashSet<_>>().len() == consumers.len(),
            ),
        ];
        match checks.into_iter().find(|(_, holds)| !holds) {
            Some((field, _)) => Err(ComputerUseError::invalid(
                field,
                "is out of a grant's bounds",
            )),
            None => Ok(Self(terms)),
        }
    }
}
