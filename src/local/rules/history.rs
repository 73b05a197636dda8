//! Taking stock, and pruning what has ended.

use super::{Decider, Ledger};
use crate::Result;
use crate::contracts::Timestamp;
use crate::local::audit::{Entry, Event, Head};
use crate::local::record::{Claimed, Hold, Phase, Stage};
use crate::local::{ActionSummary, Pruned, Status};

/// Small enough that other processes are not kept waiting for the lock.
const PRUNE_BATCH: usize = 5000;

impl Ledger<'_> {
    pub(in crate::local) fn status(&mut self) -> Result<Status> {
        self.sweep()?;
        let unsettled = self.unsettled()?.into_iter();
        let (running, unknown): (Vec<_>, Vec<_>) =
            unsettled.partition(|record| matches!(record.phase, Phase::Running { .. }));
        let claims = self.tables.claims().values();
        let live = claims.filter(|claim| self.is_live(claim));
        let (queued, held): (Vec<_>, Vec<_>) = live.partition(|claim| claim.hold == Hold::Queued);
        let leases = held
            .iter()
            .filter(|claim| claim.on == Claimed::Lease)
            .count();
        Ok(Status {
            emergency_stop: self.tables.orders().emergency_stop,
            running: running.iter().map(ActionSummary::of).collect(),
            unknown: unknown.iter().map(ActionSummary::of).collect(),
            leases,
            reservations: held.len() - leases,
            queued: queued.len(),
            audit_head: self.tables.head(),
            pending: self.tables.count(Stage::Waiting)?,
            halted_sessions: self
                .tables
                .halts()?
                .into_iter()
                .map(|(session, order)| (session, order.halt))
                .collect(),
        })
    }

    pub(in crate::local) fn first_entry(&mut self) -> Result<Option<u64>> {
        Ok(self
            .tables
            .lines(0, 1)?
            .first()
            .map(|(sequence, _)| *sequence))
    }

    /// Removes one batch of the actions that ended before `before`, and of the entries up to
    /// `last` that are older than both that and every action that has not ended.
    pub(in crate::local) fn prune(
        &mut self,
        before: Timestamp,
        last: u64,
        decider: &Decider,
    ) -> Result<Pruned> {
        self.sweep()?;
        let mut ended = self.tables.records(Stage::Ended, before, PRUNE_BATCH)?;
        ended.retain(|record| record.index().1 < before);
        ended
            .iter()
            .try_for_each(|record| self.tables.remove_record(record.id()))?;

        let mut first_kept = last + 1;
        for stage in [
            Stage::Allowed,
            Stage::Waiting,
            Stage::Decided,
            Stage::Unsettled,
        ] {
            first_kept = self
                .all(stage)?
                .iter()
                .map(|record| record.facts.first_entry)
                .fold(first_kept, u64::min);
        }
        let lines = self.tables.lines(0, PRUNE_BATCH)?;
        let is_old =
            |line: &str| serde_json::from_str::<Entry>(line).is_ok_and(|entry| entry.at < before);
        let old = lines
            .iter()
            .take_while(|(sequence, line)| *sequence < first_kept && is_old(line));
        let Some((place, (sequence, line))) = old.enumerate().last() else {
            return Ok(Pruned {
                actions: ended.len(),
                entries: 0,
            });
        };
        let pruned_through = Some(Head::of_line(*sequence, line));
        self.log(decider.signs(Entry {
            pruned_through,
            ..Entry::new(self.now, Event::Pruned)
        }))?;
        self.tables.remove_lines(*sequence)?;
        Ok(Pruned {
            actions: ended.len(),
            entries: place + 1,
        })
    }
}
