//! Takes and gives back reservations and leases, the ones that come late or wrong included.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ComputerUseMcpRuntime, answer};
use crate::contracts::{
    ActionEnvelope, ControlLease, LeaseBoundaries, LeaseKind, ReservationScope, TargetReservation,
    Timestamp,
};
use crate::mcp::governed::wire::{Members, Reply, Tool, snake_case};
use crate::runtime::binding;
use crate::{ComputerUseError, Item, Result};

/// The longest that the protocol allows. Release does not depend on it, and a slow action does.
const LIFETIME: Duration = Duration::from_secs(300);

/// How the two things that can be held differ on the wire.
pub(super) trait Holding: DeserializeOwned {
    const ITEM: Item;
    const ACQUIRE: Tool;
    const RELEASE: Tool;
    /// Its member in a reply.
    const MEMBER: &str;
    /// The name of its id in a reply, and then in a request.
    const ID: (&str, &str);
    /// The code for releasing one that has lapsed.
    const LAPSED: &str;

    fn check(&self, envelope: &ActionEnvelope, now: Timestamp) -> Result<()>;
}

impl Holding for TargetReservation {
    const ITEM: Item = Item::Reservation;
    const ACQUIRE: Tool = Tool::ReserveTarget;
    const RELEASE: Tool = Tool::ReleaseTarget;
    const MEMBER: &str = "reservation";
    const ID: (&str, &str) = ("reservationId", "reservation_id");
    const LAPSED: &str = "reservation_not_active";

    fn check(&self, envelope: &ActionEnvelope, now: Timestamp) -> Result<()> {
        binding::reservation_at(self, envelope, now)
    }
}

impl Holding for ControlLease {
    const ITEM: Item = Item::Lease;
    const ACQUIRE: Tool = Tool::AcquireLease;
    const RELEASE: Tool = Tool::ReleaseLease;
    const MEMBER: &str = "lease";
    const ID: (&str, &str) = ("leaseId", "lease_id");
    const LAPSED: &str = "lease_not_active";

    fn check(&self, envelope: &ActionEnvelope, now: Timestamp) -> Result<()> {
        binding::lease_at(self, envelope, now)
    }
}

pub(super) fn reservation_request(envelope: &ActionEnvelope, scope: ReservationScope) -> Members {
    snake_case(Members::spread(scope))
        .with("intent_id", &envelope.action_id)
        .with("execution_group_id", &envelope.execution_group_id)
}

pub(super) fn lease_request(envelope: &ActionEnvelope) -> Members {
    snake_case(Members::spread(LeaseBoundaries::around(envelope)))
        .with("action_id", &envelope.action_id)
        .with("kind", LeaseKind::Cooperative)
        .with("mode", envelope.requested_mode)
        .with("action_budget", 1)
}

impl ComputerUseMcpRuntime {
    pub(super) async fn acquire<H: Holding>(
        &self,
        envelope: &ActionEnvelope,
        request: Members,
    ) -> Result<H> {
        self.check_ours(&envelope.session_id, Some(&envelope.principal_id))?;
        let request = request
            .with("session_id", &self.session)
            .with("agent_id", &envelope.agent_id)
            .with("ttl_ms", LIFETIME.as_millis());
        let call = self.call(H::ACQUIRE, request).time_limit(None);
        let mut call = Box::pin(answer(H::ACQUIRE, call));
        let Ok(reply) = tokio::time::timeout(self.acquire_limit, &mut call).await else {
            // A cancellation could cross the grant, so the call stays open and is undone.
            let runtime = self.clone();
            tokio::spawn(async move {
                if let Ok(Ok(late)) = call.await.map(Reply::success) {
                    runtime.give_back::<H>(&granted::<H>(late)).await.ok();
                }
            });
            return Err(ComputerUseError::Busy { item: H::ITEM });
        };
        let granted = granted::<H>(reply?.success()?);
        let checked = Members::of(H::MEMBER, &granted)
            .required::<H>(H::MEMBER)
            .and_then(|held| held.check(envelope, self.clock.now()).map(|()| held));
        let Err(error) = checked else {
            return checked;
        };
        Err(match self.give_back::<H>(&granted).await {
            Ok(()) => error,
            Err(failure) => ComputerUseError::ReleaseFailed {
                primary: Box::new(Err(error)),
                failures: vec![failure],
            },
        })
    }

    /// Releases what a reply granted, however little of it can be read.
    async fn give_back<H: Holding>(&self, granted: &Value) -> Result<()> {
        let names_another =
            |member, ours: &str| granted[member].as_str().is_some_and(|s| s != ours);
        // A reservation is released under our own session. A lease goes by its id alone.
        let is_anothers = H::ITEM == Item::Lease
            && (names_another("sessionId", self.session.as_str())
                || names_another("principalId", self.principal.as_str()));
        match granted[H::ID.0].as_str() {
            Some(id) if !is_anothers => self.release::<H>(id).await,
            _ => Ok(()),
        }
    }

    pub(super) async fn release<H: Holding>(&self, id: &str) -> Result<()> {
        let request = self.in_session().with(H::ID.1, id);
        let reply = answer(H::RELEASE, self.call(H::RELEASE, request)).await?;
        if reply.error_code() == Some(H::LAPSED) {
            return Ok(());
        }
        reply.success().map(drop)
    }
}

fn granted<H: Holding>(mut reply: Reply) -> Value {
    reply.body.0.remove(H::MEMBER).unwrap_or_default()
}
