//! The authority's rules. Each runs inside one transaction, is given the time, and does no I/O of
//! its own, so they are the same for every store.

mod claims;
mod decisions;
mod dispatch;
mod edits;
mod halts;
mod history;
mod proposals;
mod requests;
mod settlement;

use std::sync::Arc;

pub(super) use claims::{Turn, Want};
pub(super) use dispatch::{Clearance, Execution};
pub(super) use proposals::{Assessment, Proposed};
pub(super) use settlement::{indeterminate_receipt, receipt_for};

use super::audit::{Entry, Event};
use super::record::{Phase, Record, Stage};
use super::store::{Store, Survives, Tables, Topic, Watchers};
use crate::contracts::{ActionEnvelope, Blocker, Identity, RequestId, Timestamp};
use crate::runtime::Clock;
use crate::{ComputerUseError, Result};

/// A store and the clock that its rules go by.
#[derive(Clone)]
pub(super) struct Books {
    pub(super) store: Arc<Store>,
    pub(super) clock: Arc<dyn Clock>,
}

impl Books {
    pub(super) async fn apply<T: Send + 'static>(
        &self,
        survives: Survives,
        rule: impl FnOnce(&mut Ledger<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let clock = Arc::clone(&self.clock);
        // The time is read under the lock, which may have been a long while coming.
        let work = move |tables: &mut dyn Tables, watchers: &mut Watchers| {
            rule(&mut Ledger {
                tables,
                watchers,
                now: clock.now(),
            })
        };
        self.store.transact(survives, work).await
    }
}

/// The store at one moment, with the rules as its methods.
pub(super) struct Ledger<'a> {
    pub(super) tables: &'a mut dyn Tables,
    watchers: &'a mut Watchers,
    pub(super) now: Timestamp,
}

/// Who made a decision, and through which channel.
#[derive(Debug, Clone)]
pub(super) struct Decider {
    pub(super) by: Arc<str>,
    pub(super) channel: Arc<str>,
}

impl Decider {
    fn agent(identity: &Identity) -> Self {
        Self {
            by: identity.principal_id.as_str().into(),
            channel: "agent".into(),
        }
    }

    fn signs(&self, entry: Entry) -> Entry {
        Entry {
            by: Some(Arc::clone(&self.by)),
            channel: Some(Arc::clone(&self.channel)),
            ..entry
        }
    }
}

impl Ledger<'_> {
    /// The record as it stands now, so one whose time is up has already expired.
    fn find(&mut self, id: &RequestId) -> Result<Option<Record>> {
        let Some(record) = self.tables.record(id)? else {
            return Ok(None);
        };
        match record.index() {
            (stage, until) if stage < Stage::Unsettled && until <= self.now => self.expire(record),
            _ => Ok(Some(record)),
        }
    }

    fn get(&mut self, id: &RequestId) -> Result<Record> {
        self.find(id)?
            .ok_or_else(|| ComputerUseError::UnknownRequest {
                request: id.clone(),
            })
    }

    fn all(&mut self, stage: Stage) -> Result<Vec<Record>> {
        self.tables.records(stage, Timestamp::MAX, usize::MAX)
    }

    /// Expires what nobody has come back for, so that its arguments do not stay.
    fn sweep(&mut self) -> Result<()> {
        for stage in Stage::BEFORE_DISPATCH {
            for record in self.tables.records(stage, self.now, usize::MAX)? {
                self.expire(record)?;
            }
        }
        Ok(())
    }

    fn expire(&mut self, record: Record) -> Result<Option<Record>> {
        if matches!(record.phase, Phase::Allowed) {
            return self.tables.remove_record(record.id()).map(|()| None);
        }
        self.log(self.entry(Event::Expired, &record))?;
        self.close(record, Blocker::ApprovalExpired, None).map(Some)
    }

    fn close(
        &mut self,
        record: Record,
        blocker: Blocker,
        reason: Option<String>,
    ) -> Result<Record> {
        let phase = Phase::Closed {
            blocker,
            reason,
            at: self.now,
        };
        self.advance(
            Record {
                grant: None,
                ..record
            },
            phase,
        )
    }

    /// Every change of phase comes through here.
    fn advance(&mut self, mut record: Record, phase: Phase) -> Result<Record> {
        let had_arguments = record.stage().is_request();
        record.phase = phase;
        let stage = record.stage();
        if had_arguments && !stage.is_request() {
            self.tables.set_arguments(record.id(), None)?;
        }
        if stage == Stage::Ended {
            record.forget_arguments();
        }
        self.tables.put_record(&record)?;
        self.watchers.wake(&Topic::Decided(record.id().clone()));
        if stage == Stage::Waiting {
            self.watchers.wake(&Topic::NewRequest);
        }
        Ok(record)
    }

    fn entry(&self, event: Event, record: &Record) -> Entry {
        self.entry_about(event, record.id(), record.envelope())
    }

    fn entry_about(&self, event: Event, id: &RequestId, envelope: &ActionEnvelope) -> Entry {
        Entry {
            request: Some(id.clone()),
            tool: Some(envelope.tool.clone()),
            class: Some(envelope.action_class),
            digest: Some(envelope.args_digest.clone()),
            ..Entry::new(self.now, event)
        }
    }

    /// Returns the entry's sequence.
    fn log(&mut self, mut entry: Entry) -> Result<u64> {
        entry.reason = entry.reason.map(crate::contracts::shortened);
        let (head, line) = self.tables.head().chain(&entry);
        self.tables.append(head, line).map(|()| head.sequence)
    }
}
