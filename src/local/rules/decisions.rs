//! What a person can decide about a request.

use std::sync::Arc;

use super::{Decider, Ledger};
use crate::contracts::{Approval, Authority, Blocker, GrantId, RequestId, random_id};
use crate::local::Remember;
use crate::local::audit::{Entry, Event};
use crate::local::record::{Phase, Record, Remembered};
use crate::{ComputerUseError, Result};

impl Ledger<'_> {
    /// The request, if it still waits for a decision.
    pub(in crate::local) fn undecided(&mut self, id: &RequestId) -> Result<Record> {
        let record = match self.get(id) {
            Err(ComputerUseError::UnknownRequest { .. }) if self.is_uncollected_edit(id)? => {
                let reason = "names an edit, which can be decided once the agent has taken it up \
                              by repeating its call or resuming";
                return Err(ComputerUseError::invalid("id", reason));
            }
            record => record?,
        };
        match record.phase {
            Phase::Waiting { .. } => Ok(record),
            Phase::Closed {
                blocker: blocker @ Blocker::ApprovalExpired,
                ..
            } => Err(blocker.into()),
            _ => Err(already_decided(&record)),
        }
    }

    pub(in crate::local) fn approve(
        &mut self,
        id: &RequestId,
        decider: &Decider,
        remember: Option<Remember>,
    ) -> Result<Approval> {
        let record = self.undecided(id)?;
        self.check_not_halted(&record.envelope().session_id)?;
        if let Some(remember) = remember {
            self.remember(&record, decider, remember)?;
        }
        let grant: GrantId = random_id();
        let approval = Approval::new(&record.facts.preview, Authority::Grant(grant.clone()));
        self.grant(record, grant, decider)?;
        Ok(approval)
    }

    fn grant(&mut self, record: Record, grant: GrantId, decider: &Decider) -> Result<Record> {
        let policy_digest = Some(record.facts.preview.policy.policy_digest.clone());
        self.log(decider.signs(Entry {
            policy_digest,
            ..self.entry(Event::Approved, &record)
        }))?;
        let until = self.now + record.facts.approval_lifetime;
        self.advance(
            Record {
                grant: Some(grant),
                ..record
            },
            Phase::Approved { until },
        )
    }

    fn remember(&mut self, record: &Record, decider: &Decider, remember: Remember) -> Result<()> {
        let covers = record.facts.coverage().ok_or_else(|| {
            let reason = "is only for a reversible edit of a known target, with no secret and no \
                          untrusted instruction";
            ComputerUseError::invalid("remember", reason)
        })?;
        let Remember { uses, lifetime } = remember;
        let (by, until) = (Arc::clone(&decider.by), self.now + lifetime);
        let mut orders = self.tables.orders().clone();
        orders.remembered.retain(|old| old.covers != covers);
        orders.remembered.push(Remembered {
            covers,
            by,
            uses_left: uses,
            until,
        });
        self.tables.set_orders(orders)?;
        let reason = Some(format!("{uses} more uses, until {until}"));
        self.log(decider.signs(Entry {
            reason,
            ..self.entry(Event::Remembered, record)
        }))
        .map(drop)
    }

    pub(super) fn approve_if_remembered(&mut self, record: Record) -> Result<Record> {
        let coverage = record.facts.coverage();
        let is_open = |standing: &Remembered| standing.uses_left > 0 && self.now < standing.until;
        let covers = |standing: &Remembered| {
            is_open(standing) && Some(&standing.covers) == coverage.as_ref()
        };
        let Some(place) = self.tables.orders().remembered.iter().position(covers) else {
            return Ok(record);
        };
        let mut orders = self.tables.orders().clone();
        let standing = &mut orders.remembered[place];
        standing.uses_left -= 1;
        let decider = Decider {
            by: Arc::clone(&standing.by),
            channel: "remembered".into(),
        };
        orders.remembered.retain(is_open);
        self.tables.set_orders(orders)?;
        self.grant(record, random_id(), &decider)
    }

    pub(in crate::local) fn reject(
        &mut self,
        id: &RequestId,
        decider: &Decider,
        reason: Option<String>,
    ) -> Result<()> {
        let record = self.undecided(id)?;
        self.log(decider.signs(Entry {
            reason: reason.clone(),
            ..self.entry(Event::Rejected, &record)
        }))?;
        self.close(record, Blocker::ApprovalRejected, reason)
            .map(drop)
    }

    pub(in crate::local) fn mark_unanswerable(
        &mut self,
        id: &RequestId,
        decider: &Decider,
    ) -> Result<()> {
        let record = self.undecided(id)?;
        self.log(decider.signs(self.entry(Event::Unanswerable, &record)))?;
        self.close(record, Blocker::ApproverUnavailable, None)
            .map(drop)
    }
}

pub(super) fn already_decided(record: &Record) -> ComputerUseError {
    let standing = match record.phase {
        Phase::Allowed => "is allowed by policy",
        Phase::Waiting { .. } => "is waiting for approval",
        Phase::Approved { .. } => "was approved",
        Phase::Edited { .. }
        | Phase::Closed {
            blocker: Blocker::Superseded,
            ..
        } => "was edited",
        Phase::Running { .. } => "is running",
        Phase::Unknown { .. } => "was dispatched, and its outcome is unknown",
        Phase::Finished { .. } => "has finished",
        Phase::Closed {
            blocker: Blocker::ApprovalRejected,
            ..
        } => "was rejected",
        Phase::Closed {
            blocker: Blocker::ApprovalExpired,
            ..
        } => "expired",
        Phase::Closed {
            blocker: Blocker::ApproverUnavailable,
            ..
        } => "was closed with nobody to ask",
        Phase::Closed {
            blocker: Blocker::ApprovalRevoked,
            ..
        } => "was closed by a stop",
        Phase::Closed { .. } => "was denied by policy",
    };
    ComputerUseError::AlreadyDecided {
        request: record.id().clone(),
        standing,
    }
}
