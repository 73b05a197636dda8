//! A person's edit of a request, from its making until it is an action of its own.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Decider, Ledger};
use crate::Result;
use crate::contracts::{Action, Blocker, RequestId};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Phase, Record, Stage};

impl Ledger<'_> {
    /// Returns the id that the edit will have once the agent has previewed it.
    pub(in crate::local) fn edit(
        &mut self,
        id: &RequestId,
        decider: &Decider,
        arguments: Map<String, Value>,
    ) -> Result<RequestId> {
        let record = self.undecided(id)?;
        let original = self.arguments_of(&record)?;
        let edit = original.to_builder().arguments(arguments).build()?;
        let successor = id_of(&edit, &record);
        let reason = Some(format!("replaced by {successor}"));
        self.log(decider.signs(Entry {
            reason,
            ..self.entry(Event::Edited, &record)
        }))?;
        self.tables.set_arguments(id, Some(&edit))?;
        let until = self.now + record.facts.approval_lifetime;
        self.advance(record, Phase::Edited { until })?;
        Ok(successor)
    }

    /// Closes an edited request once its edit has been previewed, and leads repeats on to the edit.
    pub(in crate::local) fn supersede(&mut self, id: &RequestId, edit: &Action) -> Result<()> {
        let Some(record) = self.edited(id)? else {
            return Ok(());
        };
        let successor = self.find(&id_of(edit, &record))?;
        if let Some(mut successor) = successor.filter(|found| found.stage().is_request()) {
            Arc::make_mut(&mut successor.facts).edit_of = Some(record.call_digest().clone());
            self.tables.put_record(&successor)?;
        }
        self.close(record, Blocker::Superseded, None).map(drop)
    }

    /// Closes an edited request whose edit the actuator refuses, so that it is not tried for ever.
    pub(in crate::local) fn refuse_edit(&mut self, id: &RequestId, reason: String) -> Result<()> {
        let Some(record) = self.edited(id)? else {
            return Ok(());
        };
        self.log(Entry {
            reason: Some("its edit was refused".to_owned()),
            ..self.entry(Event::Revoked, &record)
        })?;
        self.close(record, Blocker::Superseded, Some(reason))
            .map(drop)
    }

    /// Whether `id` is that of an edit which no agent has previewed yet.
    pub(super) fn is_uncollected_edit(&mut self, id: &RequestId) -> Result<bool> {
        for record in self.all(Stage::Decided)? {
            if matches!(record.phase, Phase::Edited { until } if self.now < until)
                && id_of(&self.arguments_of(&record)?, &record) == *id
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn edited(&mut self, id: &RequestId) -> Result<Option<Record>> {
        let record = self.get(id)?;
        Ok(matches!(record.phase, Phase::Edited { .. }).then_some(record))
    }
}

fn id_of(edit: &Action, original: &Record) -> RequestId {
    RequestId::of(&original.envelope().session_id, edit.id())
}
