//! A preview is no authority: everything is checked again, and the permit does not outlive that.

use std::sync::{Arc, Mutex};

use deskgate::ComputerUseError::{Expired, Inactive, MissingScope, StaleTarget};
use deskgate::contracts::{
    ActionClass, ActionEnvelope, ActionPreview, Authority, ControlLease, ExecutionReceipt,
    ReservationScope, TargetReservation,
};
use deskgate::testkit::Step::{Execute, Lease, Preview, Reserve};
use deskgate::testkit::{Fault, ScriptedRuntime};
use deskgate::{
    Action, ComputerUseRuntime, Effect, Governor, Identity, Item, Permit, Result, Scope,
};

use crate::support::*;

#[tokio::test]
async fn a_preview_that_arrives_expired_reaches_neither_approval_nor_reservation() {
    let world = World::new().await;
    let gate = world.delay(Preview, Fault::LateReply);
    let late = async { world.clock.advance(LIFETIME) };
    let route = meanwhile(&gate, world.route(action()), late).await;
    assert_matches!(
        route,
        Err(Expired {
            item: Item::Preview
        })
    );
}

#[tokio::test]
async fn nothing_more_is_asked_for_once_the_preview_has_expired() {
    let world = World::new().await;
    let (approved, reserved) = (world.approved().await, world.reserved().await);
    world.runtime.set_class(ActionClass::Observe);
    let observation = world.approved().await;
    world.clock.advance(LIFETIME);

    for approved in [approved, observation] {
        assert_matches!(approved.reserve().await.unwrap_err().error, Expired { .. });
    }
    assert_matches!(
        reserved.acquire_lease().await.unwrap_err().error,
        Expired { .. }
    );
    assert_eq!((world.count(Reserve), world.count(Lease)), (1, 0));
    world.assert_refused();
}

#[tokio::test]
async fn the_envelope_the_reservation_and_the_lease_are_each_checked_at_the_last_moment() {
    let table = [
        (Preview, "envelope.expiresAt", Item::Preview),
        (Reserve, "expiresAt", Item::Reservation),
        (Lease, "expiresAt", Item::Lease),
    ];
    for (step, field, lapsed) in table {
        let world = World::new().await;
        world.change(step, field, world.after(SECOND));
        let leased = world.leased().await;
        world.clock.advance(SECOND);

        let error = leased.execute_action().await.unwrap_err();
        assert_matches!(error, Expired { item } if *item == lapsed);
        assert_eq!(error.effect(), Effect::NotPerformed);
        world.assert_refused();
    }
}

#[tokio::test]
async fn an_action_runs_up_to_its_last_millisecond() {
    let world = World::new().await;
    let leased = world.leased().await;
    world.clock.advance(LIFETIME - SECOND / 1000);
    assert_matches!(leased.execute_action().await, Ok(_));
}

#[tokio::test]
async fn the_scope_is_checked_before_reserving_and_again_before_the_mutation() {
    let world = World::new().await;
    let (approved, leased) = (world.approved().await, world.leased().await);
    world.governor.revoke_scope(Scope::Foreground);
    let _ = world.approved().await;
    world.governor.revoke_scope(Scope::Background);

    assert_matches!(
        approved.reserve().await.unwrap_err().error,
        MissingScope { .. }
    );
    assert_matches!(leased.execute_action().await, Err(MissingScope { .. }));
    assert_eq!(world.count(Reserve), 1);
    world.assert_refused();
}

#[tokio::test]
async fn a_permit_lapses_with_its_lease_while_the_runtime_dawdles() {
    let world = World::new().await;
    world.change(Lease, "expiresAt", world.after(SECOND));
    let gate = world.delay(Execute, Fault::LateStart);
    let late = async { world.clock.advance(SECOND) };
    let result = meanwhile(&gate, world.run(action()), late).await;
    assert_matches!(result, Err(Expired { item: Item::Lease }));
    assert_eq!(world.effects(), 0);
}

/// Keeps each permit in place of using it.
#[derive(Clone, Default)]
struct Hoarder(ScriptedRuntime, Arc<Mutex<Option<Permit>>>);

impl Hoarder {
    async fn permit_for(&self, action: Action) -> Permit {
        let governor = Governor::open(self.clone(), identity()).await.unwrap();
        assert_matches!(governor.run(action).await, Err(StaleTarget));
        self.1.lock().unwrap().take().unwrap()
    }
}

impl ComputerUseRuntime for Hoarder {
    forward_the_required_methods!();

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        permit.action()?;
        *self.1.lock().unwrap() = Some(permit);
        Err(StaleTarget)
    }
}

#[tokio::test]
async fn a_permit_that_is_kept_for_later_is_void() {
    let hoarder = Hoarder::default();
    let permit = hoarder.permit_for(action()).await;
    assert_matches!(
        hoarder.0.execute_action(permit).await,
        Err(Inactive { item: Item::Permit })
    );
    assert_eq!(hoarder.0.performed(), []);
}

#[tokio::test]
async fn a_permit_carries_the_lease_and_only_the_grant_that_policy_asked_for() {
    for (decision, expected) in [
        ("confirm", Some(Authority::Grant("g-77".into()))),
        ("allow", None),
    ] {
        let hoarder = Hoarder::default();
        hoarder
            .0
            .inject(Preview, Fault::change("policy.decision", decision));
        hoarder
            .0
            .inject(Preview, Fault::change("policy.grantId", "g-77"));
        let permit = hoarder.permit_for(action()).await;

        assert_eq!(permit.approval().map(|it| it.authority.clone()), expected);
        assert_eq!(permit.lease().unwrap().lease_id.as_str(), "lease-2");
        assert_eq!(permit.identity(), &identity());
        let shown = format!("{permit:?}");
        assert!(shown.contains("save") && !shown.contains("hello") && !shown.contains("g-77"));
    }
}
