//! The reservations and leases that one connection holds. It can use and free no others.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use super::handler::Call;
use super::{Answer, Served};
use crate::contracts::{
    ActionEnvelope, ActionId, Approval, Authority, ControlLease, ExecutionMode, Identity,
    LeaseBoundaries, LeaseId, LeaseState, ReservationId, ReservationScope, ReservationState,
    TargetReservation,
};
use crate::local::Actuator;
use crate::mcp::governed::EventKind;
use crate::mcp::governed::wire::{Failure, Members};
use crate::runtime::{Case, binding};
use crate::{ComputerUseError, ComputerUseRuntime, Item, Result};

const MAX_RESERVATIONS: usize = 1024;

#[derive(Default)]
pub(super) struct Holdings {
    reservations: HashMap<ReservationId, TargetReservation>,
    /// A lease is taken out of here while its action runs, so nothing can release it meanwhile.
    leases: HashMap<LeaseId, HeldLease>,
}

pub(super) struct HeldLease {
    pub(super) lease: ControlLease,
    action: ActionId,
}

impl<A: Actuator> Served<A> {
    pub(super) async fn reserve_target(&self, mut request: Members, call: &Call) -> Answer {
        let identity = self.identity(&mut request)?;
        let case = self.case(&identity, request.required("intent_id")?);
        let case = check_may_hold(case, &identity)?;
        let envelope = case.envelope();
        let scope = ReservationScope {
            app_id: request.required("app_id")?,
            window_id: request.optional("window_id")?,
        };
        let is_the_actions = envelope.reservation_scope().as_ref() == Some(&scope);
        binding::agree(Item::Reservation, [("scope", is_the_actions)])?;
        if let Some(held) = self.reservation_for(envelope) {
            return Ok(Members::of("reservation", held).into());
        }
        self.make_room_for_a_reservation()?;

        let reserved = self.runtime().reserve_target(envelope, scope);
        let reservation = self.waiting(reserved).await?;
        let (id, reply) = (
            reservation.reservation_id.clone(),
            Members::of("reservation", &reservation),
        );
        let reserved = Members::of("reservationId", &id);
        self.note(envelope, EventKind::TargetReserved, reserved);
        (self.holdings.lock().reservations).insert(id.clone(), reservation);
        if self.has_given_up(call) {
            self.free_reservation(&identity, &id).await?;
            return Err(interrupted());
        }
        Ok(reply.into())
    }

    pub(super) async fn acquire_lease(&self, mut request: Members, call: &Call) -> Answer {
        let identity = self.identity(&mut request)?;
        let mode: ExecutionMode = request.required("mode")?;
        let boundaries = LeaseBoundaries {
            app_ids: request.optional("app_ids")?.unwrap_or_default(),
            window_ids: request.optional("window_ids")?.unwrap_or_default(),
            display_ids: request.optional("display_ids")?.unwrap_or_default(),
        };
        let case = match request.optional::<ActionId>("action_id")? {
            Some(action) => self.case(&identity, action),
            None => self.newest_ready_case(&identity, mode).await,
        };
        let case = check_may_hold(case, &identity)?;
        binding::agree(
            Item::Lease,
            [("execution_mode", mode == case.action.mode())],
        )?;

        let mut held = self.lease_for(&case).await?;
        held.lease.boundaries = boundaries;
        let (id, reply) = (
            held.lease.lease_id.clone(),
            Members::of("lease", &held.lease),
        );
        {
            let (leases, now) = (&mut self.holdings.lock().leases, self.now());
            leases.retain(|_, held| now < held.lease.expires_at);
            leases.insert(id.clone(), held);
        }
        if self.has_given_up(call) {
            self.free_lease(&id).await?;
            return Err(interrupted());
        }
        Ok(reply.into())
    }

    async fn lease_for(&self, case: &Case) -> Result<HeldLease> {
        let acquired = self.runtime().acquire_lease(case.envelope());
        Ok(HeldLease {
            lease: self.waiting(acquired).await?,
            action: case.action.id().clone(),
        })
    }

    /// The runtime leases for one action, and the protocol's own request names none.
    async fn newest_ready_case(
        &self,
        identity: &Identity,
        mode: ExecutionMode,
    ) -> Option<Arc<Case>> {
        let fits = |case: &&Arc<Case>| {
            let envelope = case.envelope();
            envelope.session_id == identity.session_id
                && envelope.agent_id == identity.agent_id
                && envelope.requested_mode == mode
                && envelope.action_class.is_mutation()
        };
        let mut candidates = Vec::new();
        for case in self.cases.lock().values().filter(fits) {
            candidates.push(Arc::clone(case));
            if case.blocker().is_none() {
                break;
            }
        }
        for case in &candidates {
            let claim = Approval::new(&case.preview, Authority::RuntimeHeld);
            let confirmed = self.runtime().confirm_approval(case.envelope(), &claim);
            if case.blocker().is_none() || confirmed.await.is_ok() {
                return Some(Arc::clone(case));
            }
        }
        candidates.into_iter().next()
    }

    /// Exchanges a lease that covers `case`, if it was taken for another of the session's actions.
    pub(super) async fn turn_to(&self, case: &Case, held: &mut HeldLease) -> Result<()> {
        if held.action != *case.action.id() && case.envelope().action_class.is_mutation() {
            binding::lease_at(&held.lease, case.envelope(), self.now())?;
            self.runtime().release_lease(&held.lease).await?;
            *held = self.lease_for(case).await?;
        }
        Ok(())
    }

    pub(super) async fn release_target(&self, mut request: Members) -> Answer {
        let identity = self.identity(&mut request)?;
        let id = request.required("reservation_id")?;
        let released = self.free_reservation(&identity, &id).await?;
        let released = released.ok_or_else(|| not_held("reservation_not_active"))?;
        Ok(Members::of("reservation", released).into())
    }

    pub(super) async fn release_lease(&self, mut request: Members) -> Answer {
        let released = self.free_lease(&request.required("lease_id")?).await?;
        let released = released.ok_or_else(|| not_held("lease_not_active"))?;
        Ok(Members::of("lease", released).into())
    }

    pub(super) async fn release_when_the_client_goes(self: Arc<Self>) -> Result<()> {
        self.client.gone().await;
        let held = mem::take(&mut *self.holdings.lock());
        let mut failures = Vec::new();
        for HeldLease { lease, .. } in held.leases.values() {
            failures.extend(self.runtime().release_lease(lease).await.err());
        }
        for reservation in held.reservations.values() {
            let holder = self.server.identity(reservation.session_id.clone());
            let released = self.runtime().release_target(&holder, reservation);
            failures.extend(released.await.err());
        }
        if failures.is_empty() {
            return Ok(());
        }
        Err(ComputerUseError::CleanupFailed { failures })
    }

    /// The unexpired reservation that was made for the envelope's action.
    pub(super) fn reservation_for(&self, envelope: &ActionEnvelope) -> Option<TargetReservation> {
        let (holdings, now) = (self.holdings.lock(), self.now());
        let mut held = holdings.reservations.values();
        held.find(|held| binding::reservation_at(held, envelope, now).is_ok())
            .cloned()
    }

    /// Takes one of the session's leases, for the one execution that it serves.
    pub(super) fn take_lease(&self, identity: &Identity, id: &LeaseId) -> Option<HeldLease> {
        let leases = &mut self.holdings.lock().leases;
        leases
            .get(id)
            .filter(|held| held.lease.session_id == identity.session_id)?;
        leases.remove(id)
    }

    /// If the runtime fails, the lease stays on record, for another try and for the last sweep.
    pub(super) async fn give_back(&self, mut held: HeldLease) -> Result<ControlLease> {
        if let Err(error) = self.runtime().release_lease(&held.lease).await {
            (self.holdings.lock().leases).insert(held.lease.lease_id.clone(), held);
            return Err(error);
        }
        held.lease.state = LeaseState::Released;
        Ok(held.lease)
    }

    async fn free_lease(&self, id: &LeaseId) -> Result<Option<ControlLease>> {
        let Some(lease) = self.holdings.lock().leases.remove(id) else {
            return Ok(None);
        };
        self.give_back(lease).await.map(Some)
    }

    async fn free_reservation(
        &self,
        identity: &Identity,
        id: &ReservationId,
    ) -> Result<Option<TargetReservation>> {
        let held = self.holdings.lock().reservations.get(id).cloned();
        let Some(mut held) = held.filter(|held| held.session_id == identity.session_id) else {
            return Ok(None);
        };
        self.runtime().release_target(identity, &held).await?;
        self.holdings.lock().reservations.remove(id);
        let (action, released) = (Some(&held.intent_id), Members::of("reservationId", id));
        (self.journal.lock()).note(
            &held.session_id,
            action,
            EventKind::TargetReleased,
            released,
            self.now(),
        );
        held.state = ReservationState::Released;
        Ok(Some(held))
    }

    fn make_room_for_a_reservation(&self) -> Result<()> {
        let (reservations, now) = (&mut self.holdings.lock().reservations, self.now());
        if reservations.len() >= MAX_RESERVATIONS {
            reservations.retain(|_, held| now < held.expires_at);
        }
        let limit = "reservations on one connection";
        ComputerUseError::check_limit(limit, reservations.len() + 1, MAX_RESERVATIONS)
    }

    /// Asked after a grant is on record, so that either this or the last sweep frees it.
    fn has_given_up(&self, call: &Call) -> bool {
        call.ct.is_cancelled() || self.client.is_gone()
    }
}

/// Something is held only for a mutation that its proposer has previewed, and that may yet run.
fn check_may_hold(case: Option<Arc<Case>>, identity: &Identity) -> Result<Arc<Case>> {
    let inactive = ComputerUseError::Inactive {
        item: Item::Preview,
    };
    let case = case.filter(|case| case.envelope().action_class.is_mutation());
    let case = case.ok_or(inactive)?;
    let is_proposer = case.mandate.identity.agent_id == identity.agent_id;
    binding::agree(Item::Preview, [("agent_id", is_proposer)])?;
    case.check_in_force(case.mandate.now())?;
    case.check_route(Some(&Approval::new(&case.preview, Authority::RuntimeHeld)))?;
    Ok(case)
}

fn not_held(code: &str) -> Failure {
    Failure::refusal(code, "this connection does not hold it")
}

pub(super) fn interrupted() -> Failure {
    Failure::refusal("interrupted", "the client gave up waiting")
}
