//! Reservations and leases. Both are claims in one queue, and a claim is granted when no earlier
//! one conflicts with it.

use std::sync::Arc;
use std::time::Duration;

use super::Ledger;
use crate::contracts::{ActionEnvelope, PrincipalId, RequestId, SessionId, Timestamp};
use crate::local::Limits;
use crate::local::record::{Claim, Claimed, Hold, Record};
use crate::local::store::{Listener, Topic};
use crate::{ComputerUseError, Item, Result};

/// A queued claim outlives its wait by this much, so that its owner withdraws it first.
const QUEUE_SLACK: Duration = Duration::from_secs(60);

/// A request for a reservation or the lease.
pub(in crate::local) struct Want {
    pub(in crate::local) envelope: ActionEnvelope,
    pub(in crate::local) on: Claimed,
    pub(in crate::local) lifetime: Duration,
    pub(in crate::local) limits: Limits,
}

pub(in crate::local) enum Turn {
    Granted { number: u64, at: Timestamp },
    Queued { number: u64, listener: Listener },
}

impl Claimed {
    fn item(&self) -> Item {
        if *self == Self::Lease {
            Item::Lease
        } else {
            Item::Reservation
        }
    }
}

impl Ledger<'_> {
    /// Joins the queue, or looks again from `place`. On a refusal the place is given up.
    pub(in crate::local) fn claim(
        &mut self,
        want: &Want,
        place: Option<u64>,
        may_wait: bool,
    ) -> Result<Turn> {
        let id = RequestId::of(&want.envelope.session_id, &want.envelope.action_id);
        let turn = self.admitted(&id, &want.envelope).and_then(|record| {
            let turn = self.take_turn(&record, want, place, may_wait);
            turn.map_err(|refusal| match refusal {
                ComputerUseError::Store(_) => refusal,
                // This attempt did nothing, but "not performed" would be untrue of the action.
                _ if record.is_spent() => ComputerUseError::OutcomeUnknown {
                    cause: Box::new(refusal),
                },
                _ => refusal,
            })
        });
        if let (Err(_), Some(place)) = (&turn, place) {
            self.drop_claim(place)?;
        }
        turn
    }

    fn take_turn(
        &mut self,
        record: &Record,
        want: &Want,
        place: Option<u64>,
        may_wait: bool,
    ) -> Result<Turn> {
        self.check_target_open(record)?;
        let now = self.now;

        let item = want.on.item();
        let mut claim = match place {
            Some(place) => self
                .tables
                .claims()
                .get(&place)
                .cloned()
                .ok_or(ComputerUseError::Inactive { item })?,
            None => self.new_claim(record, want)?,
        };
        let ahead = self.nearest_ahead(&claim, place.unwrap_or(u64::MAX))?;
        if ahead.is_none() {
            (claim.hold, claim.expires_at) = (Hold::Granted, now + want.lifetime);
        } else if !may_wait {
            return Err(ComputerUseError::Busy { item });
        }
        let number = match place {
            None => self.tables.add_claim(claim)?,
            Some(place) if ahead.is_some() => place,
            Some(place) => self.tables.set_claim(place, Some(claim)).map(|()| place)?,
        };
        Ok(match ahead {
            Some(ahead) => Turn::Queued {
                number,
                listener: self.watchers.listen(Topic::ClaimGone(ahead)),
            },
            None => Turn::Granted { number, at: now },
        })
    }

    fn new_claim(&mut self, record: &Record, want: &Want) -> Result<Claim> {
        if self.tables.claims().len() >= want.limits.max_queue {
            let now = self.now;
            self.drop_claims(|claim| claim.expires_at <= now)?;
        }
        let limit = "reservations and leases held or queued for";
        ComputerUseError::check_limit(
            limit,
            self.tables.claims().len() + 1,
            want.limits.max_queue,
        )?;
        Ok(Claim {
            request: record.id().clone(),
            session: want.envelope.session_id.clone(),
            principal: want.envelope.principal_id.clone(),
            backend: Arc::clone(&record.facts.backend),
            owner: self.tables.owner()?,
            on: want.on.clone(),
            hold: Hold::Queued,
            expires_at: self.now + want.limits.queue_wait + QUEUE_SLACK,
        })
    }

    pub(super) fn is_live(&self, claim: &Claim) -> bool {
        self.now < claim.expires_at && self.tables.is_alive(&claim.owner)
    }

    /// The last conflicting claim before `place`. Expired and orphaned ones are dropped on the way.
    fn nearest_ahead(&mut self, claim: &Claim, place: u64) -> Result<Option<u64>> {
        loop {
            let mut earlier = self.tables.claims().range(..place).rev();
            match earlier.find(|(_, other)| other.conflicts_with(claim)) {
                Some((&number, other)) if !self.is_live(other) => self.drop_claim(number)?,
                found => return Ok(found.map(|(&number, _)| number)),
            }
        }
    }

    /// Frees a claim if it is the caller's and its action is not running. Anything else has lapsed
    /// as far as the caller is concerned.
    pub(in crate::local) fn release(
        &mut self,
        number: u64,
        session: &SessionId,
        principal: &PrincipalId,
    ) -> Result<()> {
        match self.tables.claims().get(&number) {
            Some(claim)
                if claim.hold != Hold::InUse
                    && claim.session == *session
                    && claim.principal == *principal =>
            {
                self.drop_claim(number)
            }
            _ => Ok(()),
        }
    }

    /// Checks that `number` is this action's lease, and still holds.
    pub(super) fn check_lease(&self, id: &RequestId, number: Option<u64>) -> Result<()> {
        let item = Item::Lease;
        let claim = number.and_then(|number| self.tables.claims().get(&number));
        let claim = claim.filter(|claim| {
            claim.on == Claimed::Lease && claim.request == *id && claim.hold == Hold::Granted
        });
        crate::runtime::binding::unexpired(
            item,
            claim.ok_or(ComputerUseError::Inactive { item })?.expires_at,
            self.now,
        )
    }

    /// Keeps what the action holds from being freed while it runs.
    pub(super) fn put_claims_in_use(&mut self, id: &RequestId, until: Timestamp) -> Result<()> {
        let held = self
            .tables
            .claims()
            .iter()
            .filter(|(_, claim)| claim.request == *id && claim.hold == Hold::Granted);
        let held: Vec<_> = held
            .map(|(&number, claim)| (number, claim.clone()))
            .collect();
        held.into_iter().try_for_each(|(number, claim)| {
            self.tables.set_claim(
                number,
                Some(Claim {
                    hold: Hold::InUse,
                    expires_at: until,
                    ..claim
                }),
            )
        })
    }

    pub(super) fn drop_claims(&mut self, condition: impl Fn(&Claim) -> bool) -> Result<()> {
        let doomed = self
            .tables
            .claims()
            .iter()
            .filter(|(_, claim)| condition(claim));
        let numbers: Vec<u64> = doomed.map(|(&number, _)| number).collect();
        numbers
            .into_iter()
            .try_for_each(|number| self.drop_claim(number))
    }

    fn drop_claim(&mut self, number: u64) -> Result<()> {
        self.watchers.wake(&Topic::ClaimGone(number));
        self.tables.set_claim(number, None)
    }
}
