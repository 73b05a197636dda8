//! Pause, stop and the emergency stop.

use super::{Decider, Ledger};
use crate::contracts::{Blocker, Halt, Identity, SessionId, check_id};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Hold, Orders, Phase, Record, SessionHalt, Stage};
use crate::{ComputerUseError, Result};

impl Ledger<'_> {
    pub(in crate::local) fn halt_in_force(&mut self, session: &SessionId) -> Result<Option<Halt>> {
        if self.tables.orders().emergency_stop {
            return Ok(Some(Halt::EmergencyStop));
        }
        Ok(self.tables.halt(session)?.map(|order| order.halt))
    }

    pub(super) fn check_not_halted(&mut self, session: &SessionId) -> Result<()> {
        self.halt_in_force(session)?
            .map_or(Ok(()), |halt| Err(ComputerUseError::Halted { halt }))
    }

    /// A halt that the agent's side asks for.
    pub(in crate::local) fn halt_self(&mut self, identity: &Identity, halt: Halt) -> Result<()> {
        let session = &identity.session_id;
        let is_own_pause = halt == Halt::Pause
            && self
                .tables
                .halt(session)?
                .is_none_or(|old| old.is_own_pause);
        self.halt(Some(session), halt, &Decider::agent(identity))?;
        if is_own_pause {
            self.tables
                .set_halt(session, Some(SessionHalt { halt, is_own_pause }))?;
        }
        Ok(())
    }

    /// Lifts a pause that the agent's side asked for, and no other halt.
    #[cfg(feature = "mcp")]
    pub(in crate::local) fn lift_own_pause(&mut self, identity: &Identity) -> Result<()> {
        let session = &identity.session_id;
        let is_own = self
            .tables
            .halt(session)?
            .is_some_and(|order| order.is_own_pause);
        if is_own && !self.tables.orders().emergency_stop {
            self.lift(Some(session), &Decider::agent(identity))?;
        }
        self.check_not_halted(session)
    }

    /// Halts one session or, with none, the whole store.
    pub(in crate::local) fn halt(
        &mut self,
        session: Option<&SessionId>,
        halt: Halt,
        decider: &Decider,
    ) -> Result<()> {
        let session = session.filter(|_| halt != Halt::EmergencyStop);
        session.map_or(Ok(()), |id| check_id("session_id", id.as_str()))?;
        let is_halted = |other: &SessionId| session.is_none_or(|session| session == other);
        let mut orders = self.tables.orders().clone();
        match session {
            Some(session) => {
                let halt = self
                    .tables
                    .halt(session)?
                    .map_or(halt, |old| old.halt.max(halt));
                self.tables.set_halt(
                    session,
                    Some(SessionHalt {
                        halt,
                        is_own_pause: false,
                    }),
                )?;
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
        let was_halted = match session {
            Some(session) => self.tables.halt(session)?.is_some(),
            None => self.tables.orders().emergency_stop,
        };
        if !was_halted {
            return Ok(false);
        }
        match session {
            Some(session) => self.tables.set_halt(session, None)?,
            None => self.tables.set_orders(Orders {
                emergency_stop: false,
                ..self.tables.orders().clone()
            })?,
        }
        let entry = Entry {
            session_id: session.cloned(),
            ..Entry::new(self.now, Event::Lifted)
        };
        self.log(decider.signs(entry)).map(|_| true)
    }
}
