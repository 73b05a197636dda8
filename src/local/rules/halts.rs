//! Pause, stop and the emergency stop.

use super::{Decider, Ledger};
use crate::contracts::{Blocker, Halt, Identity, SessionId};
use crate::local::audit::{Entry, Event};
use crate::local::record::{Hold, Phase, Record, Stage};
use crate::{ComputerUseError, Result};

impl Ledger<'_> {
    pub(in crate::local) fn halt_in_force(&self, session: &SessionId) -> Option<Halt> {
        let orders = self.tables.orders();
        let emergency = orders.emergency_stop.then_some(Halt::EmergencyStop);
        emergency.or_else(|| orders.halted_sessions.get(session).copied())
    }

    pub(super) fn check_not_halted(&self, session: &SessionId) -> Result<()> {
        self.halt_in_force(session)
            .map_or(Ok(()), |halt| Err(ComputerUseError::Halted { halt }))
    }

    /// A halt that the agent's side asks for.
    pub(in crate::local) fn halt_self(&mut self, identity: &Identity, halt: Halt) -> Result<()> {
        let (session, orders) = (&identity.session_id, self.tables.orders());
        let is_own =
            orders.self_paused.contains(session) || !orders.halted_sessions.contains_key(session);
        self.halt(Some(session), halt, &Decider::agent(identity))?;
        if halt != Halt::Pause || !is_own {
            return Ok(());
        }
        let mut orders = self.tables.orders().clone();
        orders.self_paused.insert(session.clone());
        self.tables.set_orders(orders)
    }

    /// Lifts a pause that the agent's side asked for, and no other halt.
    #[cfg(feature = "mcp")]
    pub(in crate::local) fn lift_own_pause(&mut self, identity: &Identity) -> Result<()> {
        let (session, orders) = (&identity.session_id, self.tables.orders());
        if orders.self_paused.contains(session) && !orders.emergency_stop {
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
        let is_halted = |other: &SessionId| session.is_none_or(|session| session == other);
        let mut orders = self.tables.orders().clone();
        match session {
            Some(session) => {
                let in_force = orders
                    .halted_sessions
                    .entry(session.clone())
                    .or_insert(halt);
                *in_force = halt.max(*in_force);
                orders.self_paused.remove(session);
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
            Some(session) => {
                orders.self_paused.remove(session);
                orders.halted_sessions.remove(session).is_some()
            }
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
