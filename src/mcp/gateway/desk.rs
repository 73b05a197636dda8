//! Which call stands for which request.
//!
//! Equal calls that wait together are separate requests. A repeat takes up only a request whose own
//! call has gone. The store finds open requests; this also remembers one that was closed meanwhile,
//! so that the repeat hears of the rejection and the person is not asked again.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::contracts::{ActionDigest, ActionId, Timestamp};
use crate::{Action, Checkpoint, Pending};

/// Past either limit the oldest is forgotten here, and still found in the store while it is open.
const MAX_PARKED: usize = 1000;
const MAX_PARKED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Desk(Mutex<Requests>);

#[derive(Default)]
struct Requests {
    attended: HashSet<ActionId>,
    parked: VecDeque<Parked>,
}

/// A request whose call has returned or been cancelled.
struct Parked {
    /// The digest of the client's call, which an edit does not change.
    call: ActionDigest,
    checkpoint: Checkpoint,
    bytes: usize,
    until: Timestamp,
    /// What the client must show with its answer, if it was asked in an `InputRequiredResult`.
    ticket: Option<ActionId>,
}

/// A call's hold on an action. Dropping it parks the request, unless the call was [`settled`].
///
/// [`settled`]: Self::settled
pub(super) struct Seat<'a> {
    desk: &'a Desk,
    call: ActionDigest,
    action: ActionId,
    parked: Option<Parked>,
}

/// What an earlier, equal call left behind.
pub(super) struct Earlier {
    pub(super) checkpoint: Checkpoint,
    /// Whether this call bears the ticket that the earlier one was given.
    pub(super) was_asked: bool,
}

impl Desk {
    /// Seats a call at the request that it repeats, if any. `stored` is the store's suggestion.
    pub(super) fn seat(
        &self,
        call: &Action,
        ticket: Option<&str>,
        stored: Option<Checkpoint>,
    ) -> (Seat<'_>, Option<Earlier>) {
        let (mut requests, now) = (self.lock(), Timestamp::now());
        let Requests { attended, parked } = &mut *requests;
        parked.retain(|request| now < request.until);
        let stored = stored.filter(|stored| !attended.contains(stored.action().id()));
        let find = |is_wanted: &dyn Fn(&Parked) -> bool| {
            let mut requests = parked.iter();
            requests.position(|request| request.call == *call.digest() && is_wanted(request))
        };
        let asked = ticket.and_then(|ticket| {
            find(&|request| request.ticket.as_ref().is_some_and(|own| own == ticket))
        });
        let place = asked.or_else(|| match &stored {
            Some(stored) => find(&|request| request.checkpoint.action() == stored.action()),
            None => find(&|request| !attended.contains(request.checkpoint.action().id())),
        });
        let taken = place.and_then(|place| parked.remove(place));
        let taken = taken.map(|request| Parked {
            ticket: None,
            ..request
        });
        let checkpoint = taken.as_ref().map(|own| own.checkpoint.clone()).or(stored);
        let action = checkpoint.as_ref().map_or(call, Checkpoint::action).id();
        attended.insert(action.clone());
        let seat = Seat {
            desk: self,
            call: call.digest().clone(),
            action: action.clone(),
            parked: taken,
        };
        let earlier = checkpoint.map(|checkpoint| Earlier {
            checkpoint,
            was_asked: asked.is_some(),
        });
        (seat, earlier)
    }

    fn lock(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat<'_> {
    /// The call now stands for `action`: an edit, or a new proposal.
    pub(super) fn move_to(&mut self, action: &Action) {
        let mut requests = self.desk.lock();
        let old = mem::replace(&mut self.action, action.id().clone());
        requests.attended.remove(&old);
        requests.attended.insert(self.action.clone());
    }

    /// Notes the request that a repeat should take up.
    pub(super) fn waits_for(&mut self, pending: &Pending) {
        self.move_to(pending.action());
        let checkpoint = pending.checkpoint();
        self.parked = Some(Parked {
            call: self.call.clone(),
            bytes: checkpoint.to_json().len(),
            checkpoint,
            until: pending.envelope().expires_at,
            ticket: None,
        });
    }

    /// Lets one repeat that shows `ticket` bring the person's answer.
    pub(super) fn expect_answer(&mut self, ticket: &ActionId) {
        if let Some(parked) = &mut self.parked {
            parked.ticket = Some(ticket.clone());
        }
    }

    /// The client is told how the request ended, so an equal call is a new one.
    pub(super) fn settled(&mut self) {
        self.parked = None;
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut requests = self.desk.lock();
        requests.attended.remove(&self.action);
        let Some(request) = self.parked.take() else {
            return;
        };
        let parked = &mut requests.parked;
        parked.push_back(request);
        while parked.len() > MAX_PARKED
            || parked.iter().map(|request| request.bytes).sum::<usize>() > MAX_PARKED_BYTES
        {
            parked.pop_front();
        }
    }
}
