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
    stages: [BTreeSet<(Timestamp, RequestId)>; 5],
    arguments: HashMap<RequestId, Action>,
    head: Head,
    lines: VecDeque<Box<str>>,
}

impl Memory {
    fn unindex(&mut self, old: Option<Record>) {
        if let Some(old) = old {
            let (stage, time) = old.index();
            self.stages[stage as usize].remove(&(time, old.id().clone()));
        }
    }

    fn in_stage(&self, stage: Stage) -> impl Iterator<Item = (Timestamp, &Record)> {
        self.stages[stage as usize]
            .iter()
            .map(|(time, id)| (*time, &self.records[id]))
    }

    fn removed_lines(&self) -> u64 {
        self.head.sequence - self.lines.len() as u64
    }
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
        self.stages[stage as usize].insert((time, record.id().clone()));
        Ok(())
    }

    fn remove_record(&mut self, id: &RequestId) -> Result<()> {
        let old = self.records.remove(id);
        self.unindex(old);
        Ok(())
    }

    fn records(&mut self, stage: Stage, up_to: Timestamp, limit: usize) -> Result<Vec<Record>> {
        let due = self.in_stage(stage).take_while(|(time, _)| *time <= up_to);
        Ok(due.take(limit).map(|(_, record)| record.clone()).collect())
    }

    fn count(&mut self, stage: Stage) -> Result<usize> {
        Ok(self.stages[stage as usize].len())
    }

    fn requests_with(&mut self, digest: &ActionDigest) -> Result<Vec<Record>> {
        let requests = self
            .in_stage(Stage::Waiting)
            .chain(self.in_stage(Stage::Decided));
        let matching = requests.filter(|(_, record)| record.envelope().args_digest == *digest);
        Ok(matching.map(|(_, record)| record.clone()).collect())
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
