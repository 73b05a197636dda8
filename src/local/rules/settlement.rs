//! How a dispatched action ends, and what happens while nobody knows.

use std::sync::Arc;

use serde_json::json;

use super::decisions::already_decided;
use super::{Decider, Ledger};
use crate::contracts::{
    ActionEnvelope, ExecutionReceipt, ReceiptError, ReceiptId, ReceiptStatus, RequestId, Timestamp,
    random_id,
};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Ending, Evidence, Hold, Phase, Record, Stage};
use crate::{ComputerUseError, Result};

pub(in crate::local) fn receipt_for(
    envelope: &ActionEnvelope,
    status: ReceiptStatus,
    now: Timestamp,
) -> ExecutionReceipt {
    ExecutionReceipt::new(random_id::<ReceiptId>(), envelope, status, now)
}

pub(in crate::local) fn indeterminate_receipt(record: &Record, now: Timestamp) -> ExecutionReceipt {
    let mut receipt = receipt_for(record.envelope(), ReceiptStatus::Indeterminate, now);
    let message = ComputerUseError::TargetClosed {
        request: record.id().clone(),
    }
    .to_string();
    receipt.error = Some(ReceiptError {
        code: "outcome_unknown".to_owned(),
        message,
    });
    receipt
}

fn receipt_of(ending: &Ending, envelope: &ActionEnvelope) -> ExecutionReceipt {
    let mut receipt = ExecutionReceipt::new(
        ending.receipt_id.clone(),
        envelope,
        ending.status,
        ending.at,
    );
    receipt.created_at = ending.began_at;
    receipt.result = ending
        .evidence
        .map(|evidence| json!({ "verification": evidence }));
    receipt.error = ending.error_code.clone().map(|code| ReceiptError {
        code,
        message: "the message is not stored".to_owned(),
    });
    receipt
}

impl Ledger<'_> {
    /// Records the tool's reply. It counts even if it is late, and a person has guessed otherwise.
    pub(in crate::local) fn record_reply(
        &mut self,
        id: &RequestId,
        receipt: &mut ExecutionReceipt,
        evidence: Option<Evidence>,
    ) -> Result<()> {
        let record = self.get(id)?;
        self.finish(record, receipt, evidence, None)
    }

    /// Gives an outcome to an action that has none.
    pub(in crate::local) fn settle(
        &mut self,
        id: &RequestId,
        status: ReceiptStatus,
        evidence: Option<Evidence>,
        settler: &Decider,
    ) -> Result<()> {
        self.unsettled()?;
        let record = self.get(id)?;
        if !matches!(record.phase, Phase::Unknown { .. }) {
            return Err(already_decided(&record));
        }
        let mut receipt = receipt_for(record.envelope(), status, self.now);
        self.finish(record, &mut receipt, evidence, Some(settler))
    }

    /// Stores the receipt, without the tool's own words, and frees what the action held.
    pub(super) fn finish(
        &mut self,
        record: Record,
        receipt: &mut ExecutionReceipt,
        evidence: Option<Evidence>,
        settler: Option<&Decider>,
    ) -> Result<()> {
        let is_committed = receipt.status == ReceiptStatus::Committed;
        let (event, dispatch) = match record.phase {
            Phase::Running { dispatch, .. } if is_committed => (Event::Committed, Some(dispatch)),
            Phase::Running { dispatch, .. } => (Event::Failed, Some(dispatch)),
            Phase::Unknown { dispatch } => (Event::Settled, Some(dispatch)),
            Phase::Finished { .. } => (Event::Settled, None),
            _ => (Event::Failed, None),
        };
        receipt.updated_at = self.now;
        receipt.created_at = dispatch.map_or(self.now, |dispatch| dispatch.at);
        let code = receipt.error.as_ref().map(|error| error.code.clone());
        let entry = Entry {
            reason: code.clone(),
            dispatch: dispatch.map(|dispatch| dispatch.entry),
            receipt_id: Some(receipt.receipt_id.clone()),
            effect: Some(receipt.effect()),
            verified: evidence.map(|evidence| evidence.satisfied),
            ..self.entry(event, &record)
        };
        self.log(
            settler
                .into_iter()
                .fold(entry, |entry, settler| settler.signs(entry)),
        )?;

        let ending = Arc::new(Ending {
            receipt_id: receipt.receipt_id.clone(),
            status: receipt.status,
            error_code: code,
            evidence,
            began_at: receipt.created_at,
            at: self.now,
        });
        self.drop_claims_in_use(record.id())?;
        self.advance(record, Phase::Finished { ending }).map(drop)
    }

    /// The reply is late or lost. The closed target now fences the action, in place of its lease.
    pub(in crate::local) fn lose_track(&mut self, id: &RequestId) -> Result<Record> {
        let record = self.get(id)?;
        let Phase::Running { dispatch, .. } = record.phase else {
            return Ok(record);
        };
        if !record.envelope().action_class.is_mutation() {
            let mut receipt = receipt_for(record.envelope(), ReceiptStatus::Interrupted, self.now);
            return self
                .finish(record, &mut receipt, None, None)
                .and_then(|()| self.get(id));
        }
        self.log(self.entry(Event::OutcomeUnknown, &record))?;
        self.drop_claims_in_use(id)?;
        self.advance(record, Phase::Unknown { dispatch })
    }

    fn drop_claims_in_use(&mut self, id: &RequestId) -> Result<()> {
        // Those that lapsed with nobody behind them go in the same pass.
        let now = self.now;
        self.drop_claims(|claim| {
            claim.expires_at <= now || (claim.hold == Hold::InUse && claim.request == *id)
        })
    }

    /// The running and the unknown. One whose executor is dead or overdue becomes unknown here.
    pub(in crate::local) fn unsettled(&mut self) -> Result<Vec<Record>> {
        let mut records = self.all(Stage::Unsettled)?;
        for record in &mut records {
            if let Phase::Running {
                owner, overdue_at, ..
            } = &record.phase
                && (*overdue_at <= self.now || !self.tables.is_alive(owner))
            {
                *record = self.lose_track(record.id())?;
            }
        }
        records.retain(|record| record.stage() == Stage::Unsettled);
        Ok(records)
    }

    /// Refuses a mutation whose target an unknown outcome has closed. A replay changes nothing.
    pub(super) fn check_target_open(&mut self, record: &Record) -> Result<()> {
        let closes = |other: &Record| {
            matches!(other.phase, Phase::Unknown { .. })
                && other.facts.backend == record.facts.backend
                && other
                    .facts
                    .sighting
                    .footprint
                    .overlaps(&record.facts.sighting.footprint)
        };
        match self.unsettled()?.into_iter().find(closes) {
            Some(unknown) if !record.is_spent() => Err(ComputerUseError::TargetClosed {
                request: unknown.id().clone(),
            }),
            _ => Ok(()),
        }
    }

    pub(in crate::local) fn replay_of(&mut self, id: &RequestId) -> Result<ExecutionReceipt> {
        self.get(id).map(|record| self.replay(&record))
    }

    /// The receipt of a spent action, as far as there is one.
    pub(super) fn replay(&self, record: &Record) -> ExecutionReceipt {
        let mut receipt = match &record.phase {
            Phase::Finished { ending } => receipt_of(ending, record.envelope()),
            Phase::Running { .. } => {
                receipt_for(record.envelope(), ReceiptStatus::Pending, self.now)
            }
            _ => indeterminate_receipt(record, self.now),
        };
        let result = receipt.result.get_or_insert_with(|| json!({}));
        if let Some(members) = result.as_object_mut() {
            members.insert("replayed".to_owned(), true.into());
        }
        receipt
    }
}
