use std::fmt;
use std::sync::{Arc, Weak};

use super::{Case, binding};
use crate::contracts::{
    Action, ActionEnvelope, Approval, ControlLease, Identity, TargetReservation,
};
use crate::{ComputerUseError, Item, Result};

/// Proof that one action passed every check a moment ago. A runtime needs it to execute.
///
/// Only [`Leased::execute_action`](crate::Leased::execute_action) and the governed server make
/// one. It cannot be cloned or parsed. A wrapping runtime can pass it on, and cannot keep it for
/// later: it is void once the call has returned, its caller has gone, or its lease has.
#[must_use = "a permit that is dropped executes nothing"]
pub struct Permit {
    case: Arc<Case>,
    approval: Option<Arc<Approval>>,
    lease: Option<Arc<ControlLease>>,
    validity: Weak<()>,
}

/// Keeps a permit valid for as long as it lives.
pub(crate) struct Validity(Arc<()>);

impl Permit {
    /// The last checks before a mutation. Not async, so nothing can come between them and the call.
    pub(crate) fn issue(
        case: Arc<Case>,
        approval: Option<Arc<Approval>>,
        reservation: Option<&TargetReservation>,
        lease: Option<Arc<ControlLease>>,
    ) -> Result<(Self, Validity)> {
        let (envelope, now) = (case.envelope(), case.mandate.now());
        case.check_in_force(now)?;
        case.check_route(approval.as_deref())?;
        if envelope.action_class.is_mutation() {
            let lease = lease
                .as_ref()
                .ok_or(ComputerUseError::Inactive { item: Item::Lease })?;
            binding::lease_at(lease, envelope, now)?;
            match reservation {
                Some(reservation) => binding::reservation_at(reservation, envelope, now)?,
                None if envelope.apps().next().is_none() => {}
                None => {
                    return Err(ComputerUseError::Inactive {
                        item: Item::Reservation,
                    });
                }
            }
        }
        let validity = Validity(Arc::new(()));
        Ok((
            Self {
                case,
                approval,
                lease,
                validity: Arc::downgrade(&validity.0),
            },
            validity,
        ))
    }

    /// The action to perform. Ask for it after your last `await` before dispatch.
    ///
    /// # Errors
    ///
    /// Once the permit is void. The error says that nothing was performed, so return it only
    /// before dispatch.
    pub fn action(&self) -> Result<&Action> {
        if self.validity.strong_count() == 0 {
            return Err(ComputerUseError::Inactive { item: Item::Permit });
        }
        let now = self.case.mandate.now();
        self.case.check_in_force(now)?;
        if let Some(lease) = &self.lease {
            binding::unexpired(Item::Lease, lease.expires_at, now)?;
        }
        Ok(&self.case.action)
    }

    /// Who is acting.
    pub fn identity(&self) -> &Identity {
        &self.case.mandate.identity
    }

    /// The envelope of the action's preview.
    pub fn envelope(&self) -> &ActionEnvelope {
        self.case.envelope()
    }

    /// The approval to spend, if policy asked for one.
    pub fn approval(&self) -> Option<&Approval> {
        self.approval.as_deref()
    }

    /// The lease to act under. An observation has none.
    pub fn lease(&self) -> Option<&ControlLease> {
        self.lease.as_deref()
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("action", &self.case.action)
            .finish_non_exhaustive()
    }
}
