//! What the host has entrusted to one agent, and one action proposed under it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Clock, Span, binding};
use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, Blocker, Decision, ExecutionMode, Identity,
    Scope, Timestamp,
};
use crate::{ComputerUseError, Item, Result};

/// An identity, less what has been taken from it since.
pub(crate) struct Mandate {
    pub(crate) identity: Identity,
    clock: Arc<dyn Clock>,
    revoked_scopes: [AtomicBool; Scope::ALL.len()],
    halts: AtomicU64,
}

impl Mandate {
    pub(crate) fn new(identity: Identity, clock: Arc<dyn Clock>) -> Self {
        Self {
            identity,
            clock,
            revoked_scopes: Default::default(),
            halts: AtomicU64::new(0),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn authorise(&self, mode: ExecutionMode) -> Result<()> {
        let scope = Scope::from(mode);
        let is_revoked = self.revoked_scopes[scope as usize].load(SeqCst);
        if is_revoked || !self.identity.scopes.contains(&scope) {
            return Err(ComputerUseError::MissingScope { scope });
        }
        Ok(())
    }

    pub(crate) fn revoke_scope(&self, scope: Scope) {
        self.revoked_scopes[scope as usize].store(true, SeqCst);
    }

    /// Voids every action proposed so far, whether or not the runtime hears of the halt.
    pub(crate) fn halt(&self) {
        self.halts.fetch_add(1, SeqCst);
    }

    pub(crate) fn halts(&self) -> u64 {
        self.halts.load(SeqCst)
    }

    pub(crate) fn check_no_halt_since(&self, halts: u64) -> Result<()> {
        if self.halts() == halts {
            Ok(())
        } else {
            Err(ComputerUseError::Inactive {
                item: Item::Preview,
            })
        }
    }
}

/// An action with the preview that is bound to it.
pub(crate) struct Case {
    pub(crate) mandate: Arc<Mandate>,
    pub(crate) action: Action,
    pub(crate) preview: ActionPreview,
    pub(crate) span: Span,
    halts_when_proposed: u64,
}

impl Case {
    pub(crate) fn bind(
        mandate: Arc<Mandate>,
        action: Action,
        preview: ActionPreview,
        span: Span,
        halts_when_proposed: u64,
    ) -> Result<Arc<Self>> {
        binding::validate_preview(&preview, &mandate.identity, &action)?;
        Ok(Arc::new(Self {
            mandate,
            action,
            preview,
            span,
            halts_when_proposed,
        }))
    }

    pub(crate) fn envelope(&self) -> &ActionEnvelope {
        &self.preview.envelope
    }

    /// What stands between this preview and execution, whatever its `executable` claims.
    pub(crate) fn blocker(&self) -> Option<Blocker> {
        use Blocker::{ApprovalRequired, ContradictoryPreview, PolicyDenied};
        use Decision::{Allow, Confirm, Deny};

        let ActionPreview {
            envelope,
            policy,
            executable,
            blocker,
            ..
        } = &self.preview;
        if envelope.is_shadow_mutation() {
            return Some(Blocker::ShadowMutation);
        }
        let has_grant = policy
            .grant_id
            .as_ref()
            .is_some_and(|id| !id.as_str().is_empty());
        match (executable, *blocker, policy.decision) {
            (true, None, Allow) => None,
            (true, None, Confirm) if has_grant => None,
            (false, Some(ApprovalRequired), Allow | Confirm) => Some(ApprovalRequired),
            (false, None | Some(ApprovalRequired), Deny) => Some(PolicyDenied),
            (false, Some(blocker), _) if blocker != ApprovalRequired => Some(blocker),
            _ => Some(ContradictoryPreview),
        }
    }

    pub(crate) fn check_not_halted(&self) -> Result<()> {
        self.mandate.check_no_halt_since(self.halts_when_proposed)
    }

    /// Checks what can be lost while time passes: the scope, a halt, and freshness.
    pub(crate) fn check_in_force(&self, now: Timestamp) -> Result<()> {
        self.mandate.authorise(self.action.mode())?;
        self.check_not_halted()?;
        binding::freshness_at(self.envelope(), now)
    }

    /// Checks that the route permits execution with this approval, or with none.
    pub(crate) fn check_route(&self, approval: Option<&Approval>) -> Result<()> {
        match (self.blocker(), approval) {
            (None, None) if self.preview.policy.decision == Decision::Allow => Ok(()),
            (None | Some(Blocker::ApprovalRequired), Some(approval)) => {
                binding::validate_approval(approval, &self.preview)
            }
            (blocker, _) => Err(blocker.unwrap_or(Blocker::ApprovalRequired).into()),
        }
    }
}
