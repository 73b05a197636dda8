use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::Tables;
use crate::Result;
use crate::contracts::{Action, ActionDigest, RequestId, SessionId, Timestamp};
use crate::local::audit::Head;
use crate::local::record::{Claim, Orders, Owner, Record, SessionHalt, Stage};

/// Tables that last as long as the process. They never fail, so nothing is ever undone.
#[derive(Default)]
pub(in crate::local) struct Memory {
    orders: Orders,
    halts: BTreeMap<SessionId, SessionHalt>,
    claims: BTreeMap<u64, Claim>,
    last_claim: u64,
    records: HashMap<RequestId, Record>,
    /// By time, and then in order of proposal.
    stages: [BTreeMap<(Timestamp, u64), RequestId>; 5],
    requests_by_digest: BTreeSet<(ActionDigest, RequestId)>,
    arguments: HashMap<RequestId, Action>,
    head: Head,
    lines: VecDeque<Box<str>>,
}

impl Memory {
    fn unindex(&mut self, old: Option<Record>) {
        let Some(old) = old else { return };
        let (stage, time) = old.index();
        self.stages[stage as usize].remove(&(time, old.facts.first_entry));
        if stage.is_request() {
            self.requests_by_digest.remove(&digest_key(&old));
        }
    }

    fn removed_lines(&self) -> u64 {
        self.head.sequence - self.lines.len() as u64
    }
}

fn digest_key(record: &Record) -> (ActionDigest, RequestId) {
    (record.call_digest().clone(), record.id().clone())
}

impl Tables for Memory {
    fn orders(&self) -> &Orders {
        &self.orders
    }

    fn set_orders(&mut self, orders: Orders) -> Result<()> {
        self.orders = orders;
        Ok(())
    }

    fn halt(&mut self, session: &SessionId) -> Result<Option<SessionHalt>> {
        Ok(self.halts.get(session).copied())
    }

    fn set_halt(&mut self, session: &SessionId, halt: Option<SessionHalt>) -> Result<()> {
        match halt {
            Some(halt) => self.halts.insert(session.clone(), halt),
            None => self.halts.remove(session),
        };
        Ok(())
    }

    fn halts(&mut self) -> Result<Vec<(SessionId, SessionHalt)>> {
        Ok(self.halts.clone().into_iter().collect())
    }

    fn claims(&self) -> &BTreeMap<u64, Claim> {
        &self.claims
    }

    fn add_claim(&mut self, claim: Claim) -> Result<u64> {
        self.last_claim += 1;
        self.claims.insert(self.last_claim, claim);
        Ok(self.last_claim)
    }

    fn set_claim(&mut self, number: u64, claim: Option<Claim>) -> Result<()> {
        match claim {
            Some(claim) => self.claims.insert(number, claim),
            None => self.claims.remove(&number),
        };
        Ok(())
    }

    fn record(&mut self, id: &RequestId) -> Result<Option<Record>> {
        Ok(self.records.get(id).cloned())
    }

    fn put_record(&mut self, record: &Record) -> Result<()> {
        let old = self.records.insert(record.id().clone(), record.clone());
        self.unindex(old);
        let (stage, time) = record.index();
        self.stages[stage as usize].insert((time, record.facts.first_entry), record.id().clone());
        if stage.is_request() {
            self.requests_by_digest.insert(digest_key(record));
        }
        Ok(())
    }

    fn remove_record(&mut self, id: &RequestId) -> Result<()> {
        let old = self.records.remove(id);
        self.unindex(old);
        Ok(())
    }

    fn records(&mut self, stage: Stage, up_to: Timestamp, limit: usize) -> Result<Vec<Record>> {
        let due = self.stages[stage as usize].range(..=(up_to, u64::MAX));
        Ok(due
            .take(limit)
            .map(|(_, id)| self.records[id].clone())
            .collect())
    }

    fn count(&mut self, stage: Stage) -> Result<usize> {
        Ok(self.stages[stage as usize].len())
    }

    fn requests_with(&mut self, digest: &ActionDigest) -> Result<Vec<Record>> {
        let onwards = self.requests_by_digest.range((digest.clone(), "".into())..);
        let matching = onwards.take_while(|(other, _)| other == digest);
        Ok(matching.map(|(_, id)| self.records[id].clone()).collect())
    }

    fn arguments(&mut self, id: &RequestId) -> Result<Option<Action>> {
        Ok(self.arguments.get(id).cloned())
    }

    fn set_arguments(&mut self, id: &RequestId, action: Option<&Action>) -> Result<()> {
        match action {
            Some(action) => self.arguments.insert(id.clone(), action.clone()),
            None => self.arguments.remove(id),
        };
        Ok(())
    }

    fn head(&self) -> Head {
        self.head
    }

    fn append(&mut self, head: Head, line: String) -> Result<()> {
        self.head = head;
        self.lines.push_back(line.into());
        Ok(())
    }

    fn lines(&mut self, after: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        let after = after.clamp(self.removed_lines(), self.head.sequence);
        let lines = self
            .lines
            .range((after - self.removed_lines()) as usize..)
            .take(limit);
        Ok((after + 1..).zip(lines.map(ToString::to_string)).collect())
    }

    fn remove_lines(&mut self, through: u64) -> Result<()> {
        self.lines
            .drain(..(through - self.removed_lines()) as usize);
        Ok(())
    }

    fn owner(&mut self) -> Result<Owner> {
        Ok(Owner(Arc::default()))
    }

    fn is_alive(&self, _: &Owner) -> bool {
        true
    }
}
