//! The last checks before an action runs, and the record of its dispatch.

use std::time::Duration;

use super::requests::check_approval;
use super::{Assessment, Ledger, Proposed, receipt_for};
use crate::contracts::{
    ActionEnvelope, Approval, Blocker, Decision, ExecutionReceipt, ReceiptError, ReceiptStatus,
};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Dispatched, Phase, Record};
use crate::runtime::binding::agree;
use crate::{ComputerUseError, Item, Result};

/// An executor gets this long to record an outcome before others take it for lost.
const GRACE: Duration = Duration::from_secs(15);

/// What a permit asks for.
pub(in crate::local) struct Execution {
    pub(in crate::local) proposed: Proposed,
    pub(in crate::local) envelope: ActionEnvelope,
    pub(in crate::local) approval: Option<Approval>,
    pub(in crate::local) lease: Option<u64>,
}

pub(in crate::local) enum Clearance {
    /// It is on record as dispatched.
    Dispatched(Record),
    /// An allowed observation, which may be repeated and so needs no record.
    Observe,
    Replay(Box<ExecutionReceipt>),
}

impl Ledger<'_> {
    /// Spends the approval and records the dispatch, in one commit.
    pub(in crate::local) fn dispatch(
        &mut self,
        execution: &Execution,
        second_look: Result<Assessment>,
    ) -> Result<Clearance> {
        let Execution {
            proposed,
            envelope,
            approval,
            lease,
        } = execution;
        let id = proposed.id();
        if !envelope.action_class.is_mutation() && self.find(&id)?.is_none() {
            return self
                .observe(proposed, envelope, &second_look?)
                .map(|()| Clearance::Observe);
        }
        let record = self.admitted(&id, envelope)?;
        proposed.check_is(&record)?;
        if record.is_spent() {
            return Ok(Clearance::Replay(Box::new(self.replay(&record))));
        }
        if record.grant.is_some() {
            check_approval(&record, approval.as_ref())?;
        }
        let is_mutation = envelope.action_class.is_mutation();
        if is_mutation {
            self.check_lease(&id, *lease)?;
            self.check_target_open(&record)?;
        }
        let assessment = match second_look {
            Ok(assessment) if assessment.sighting == record.facts.sighting => assessment,
            Ok(Assessment { policy, .. }) if policy.decision > Decision::Confirm => {
                return Err(Blocker::PolicyDenied.into());
            }
            Ok(_) | Err(ComputerUseError::StaleTarget) => return self.refuse_as_stale(record),
            Err(error) => return Err(error),
        };
        check_decision(assessment.policy.decision, record.grant.is_some())?;
        let is_same_policy =
            assessment.policy.policy_digest == record.facts.preview.policy.policy_digest;
        agree(
            Item::Approval,
            [("policy_digest", is_same_policy || record.grant.is_none())],
        )?;

        // One time limit is for performing, and one for each read-back.
        let calls =
            u32::try_from(1 + record.facts.sighting.postconditions.len()).unwrap_or(u32::MAX);
        let overdue_at = self.now + proposed.limits.action_time.saturating_mul(calls) + GRACE;
        self.put_claims_in_use(&id, overdue_at)?;
        let entry = self.log(Entry {
            lease: *lease,
            ..self.entry(Event::Dispatched, &record)
        })?;
        let (dispatch, owner) = (
            Dispatched {
                at: self.now,
                entry,
            },
            self.tables.owner()?,
        );
        self.advance(
            record,
            Phase::Running {
                dispatch,
                owner,
                overdue_at,
            },
        )
        .map(Clearance::Dispatched)
    }

    /// Clears an observation that had no preview. Returns false if it is none, or is not allowed.
    pub(in crate::local) fn observe_unasked(
        &mut self,
        proposed: &Proposed,
        assessment: &Assessment,
    ) -> Result<bool> {
        if assessment.sighting.class.is_mutation() || assessment.policy.decision != Decision::Allow
        {
            return Ok(false);
        }
        let envelope = self.envelope_for(proposed, &assessment.sighting, Decision::Allow);
        self.observe(proposed, &envelope, assessment).map(|()| true)
    }

    fn observe(
        &mut self,
        proposed: &Proposed,
        envelope: &ActionEnvelope,
        assessment: &Assessment,
    ) -> Result<()> {
        self.check_not_halted(&proposed.identity.session_id)?;
        agree(
            Item::Preview,
            [
                (
                    "args_digest",
                    envelope.args_digest == *proposed.action.digest(),
                ),
                (
                    "action_class",
                    envelope.action_class == assessment.sighting.class,
                ),
            ],
        )?;
        check_decision(assessment.policy.decision, false)?;
        let (id, tenant) = (proposed.id(), proposed.identity.tenant_id.clone());
        self.log(self.proposal_entry(Event::Observed, &id, envelope, &assessment.policy, tenant))
            .map(drop)
    }

    /// Ends the action: what was previewed, and perhaps approved, is no longer what would happen.
    fn refuse_as_stale(&mut self, record: Record) -> Result<Clearance> {
        let stale = ComputerUseError::StaleTarget;
        let mut receipt = receipt_for(record.envelope(), ReceiptStatus::Rejected, self.now);
        receipt.error = Some(ReceiptError {
            code: "stale_target".to_owned(),
            message: stale.to_string(),
        });
        self.finish(record, &mut receipt, None, None)?;
        Err(stale)
    }
}

fn check_decision(decision: Decision, is_approved: bool) -> Result<()> {
    match decision {
        Decision::Allow => Ok(()),
        Decision::Confirm if is_approved => Ok(()),
        Decision::Confirm => Err(Blocker::ApprovalRequired.into()),
        _ => Err(Blocker::PolicyDenied.into()),
    }
}
