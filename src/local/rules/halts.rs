//! Pause, stop and the emergency stop.

use super::{Decider, Ledger};
use crate::contracts::{Blocker, Halt, SessionId};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Hold, Phase, Record, Stage};
use crate::{ComputerUseError, Result};

impl Ledger<'_> {
    pub(super) fn check_not_halted(&self, session: &SessionId) -> Result<()> {
        let orders = self.tables.orders();
        let emergency = orders.emergency_stop.then_some(Halt::EmergencyStop);
        let halt = emergency.or_else(|| orders.halted_sessions.get(session).copied());
        halt.map_or(Ok(()), |halt| Err(ComputerUseError::Halted { halt }))
    }

    /// Halts one session or, with none, the whole store.
    pub(in crate::local) fn halt(
        &mut self,
        session: Option<&SessionId>,
        halt: Halt,
        decider: &Decider,
    ) -> Result<()> {
        let session = session.filter(|_| halt != Halt::EmergencyStop);
        let is_halted = |other: &SessionId| session.is_none_or(|session| session == other);
        let mut orders = self.tables.orders().clone();
        match session {
            Some(session) => {
                let in_force = orders
                    .halted_sessions
                    .entry(session.clone())
                    .or_insert(halt);
                *in_force = halt.max(*in_force);
            }
            None => orders.emergency_stop = true,
        }
        orders
            .remembered
            .retain(|standing| !is_halted(&standing.covers.session));
        self.tables.set_orders(orders)?;
        let event = match halt {
            Halt::Pause => Event::Paused,
            Halt::Stop => Event::Stopped,
            Halt::EmergencyStop => Event::EmergencyStop,
        };
        self.log(decider.signs(Entry {
            session_id: session.cloned(),
            ..Entry::new(self.now, event)
        }))?;

        self.drop_claims(|claim| claim.hold != Hold::InUse && is_halted(&claim.session))?;
        self.watchers.wake_if(|_| true);
        self.sweep()?;
        for stage in [Stage::Waiting, Stage::Decided] {
            for record in self.all(stage)? {
                if is_halted(&record.envelope().session_id) {
                    self.revoke(record, halt, decider)?;
                }
            }
        }
        Ok(())
    }

    fn revoke(&mut self, record: Record, halt: Halt, decider: &Decider) -> Result<()> {
        if halt == Halt::Pause && record.grant.is_none() {
            return Ok(());
        }
        self.log(decider.signs(self.entry(Event::Revoked, &record)))?;
        if halt == Halt::Pause {
            let until = record.envelope().expires_at - record.facts.approval_lifetime;
            return self
                .advance(
                    Record {
                        grant: None,
                        ..record
                    },
                    Phase::Waiting { until },
                )
                .map(drop);
        }
        self.close(record, Blocker::ApprovalRevoked, None).map(drop)
    }

    /// Lifts one session's halt or, with none, the emergency stop. Returns whether there was one.
    pub(in crate::local) fn lift(
        &mut self,
        session: Option<&SessionId>,
        decider: &Decider,
    ) -> Result<bool> {
        let mut orders = self.tables.orders().clone();
        let was_halted = match session {
            Some(session) => orders.halted_sessions.remove(session).is_some(),
            None => std::mem::take(&mut orders.emergency_stop),
        };
        if was_halted {
            self.tables.set_orders(orders)?;
            let entry = Entry {
                session_id: session.cloned(),
                ..Entry::new(self.now, Event::Lifted)
            };
            self.log(decider.signs(entry))?;
        }
        Ok(was_halted)
    }
}
