//! Every path that is awaited to its end releases, and says so if it could not.

use deskgate::ComputerUseError::{
    self, Busy, NotDispatched, OutcomeUnknown, Panicked, ReleaseFailed, Runtime, StaleTarget,
    Unavailable, VerificationUnavailable,
};
use deskgate::testkit::Fault;
use deskgate::testkit::Step::*;
use deskgate::{Effect, Item, Refused};

use crate::support::*;

#[tokio::test]
async fn a_failure_at_any_step_has_released_by_the_time_it_is_returned() {
    let table = [
        (Reserve, Effect::NotPerformed),
        (Lease, Effect::NotPerformed),
        (Execute, Effect::Unknown),
        (Verify, Effect::Performed),
    ];
    for (step, effect) in table {
        let world = World::new().await;
        world.runtime.set_yielding(true);
        world.runtime.inject(step, broken());
        assert_eq!(world.error().await.effect(), effect, "{step:?}");
        world.assert_holds(&[]);
        assert_eq!(world.count(step), 1, "it was retried");
    }
}

fn root_cause(error: &ComputerUseError) -> &ComputerUseError {
    match error {
        OutcomeUnknown { cause } | VerificationUnavailable { cause, .. } => cause,
        ReleaseFailed { failures, .. } => &failures[0],
        error => error,
    }
}

#[tokio::test]
async fn a_panic_in_any_runtime_call_is_an_error_that_names_it_and_the_rest_is_released() {
    let table: [(_, _, &[Item]); 13] = [
        (Discover, "discover_capabilities", &[]),
        (ObserveVisual, "observe", &[]),
        (ObserveSemantic, "observe", &[]),
        (Preview, "preview_action", &[]),
        (Standing, "standing", &[]),
        (Refresh, "refresh_action", &[]),
        (Confirm, "confirm_approval", &[]),
        (Reserve, "reserve_target", &[]),
        (Lease, "acquire_lease", &[]),
        (Execute, "execute_action", &[]),
        (Verify, "verify", &[]),
        (ReleaseLease, "release_lease", &[Item::Lease]),
        (ReleaseTarget, "release_target", &[Item::Reservation]),
    ];
    for (step, name, left_to_expire) in table {
        let world = World::new().await;
        let pending = world.pending(action()).await;
        world.runtime.inject(step, Fault::Panic);
        let every_call = async {
            let _ = world.governor.run(action()).await?;
            let _ = world.governor.resume(pending.checkpoint()).await?;
            let pending = waiting(pending.refresh().await?.route());
            let approval = world.runtime.approve(&pending);
            pending.approve(approval).await?.run().await
        };
        let error = every_call.await.unwrap_err();
        assert_matches!(root_cause(&error), Panicked { call } if *call == name);
        world.assert_holds(left_to_expire);
    }
}

#[tokio::test]
async fn a_transport_failure_before_the_effect_differs_from_one_after_it() {
    let unsent = |cause| {
        Fault::Error(NotDispatched {
            cause: Box::new(cause),
        })
    };
    let slow = ComputerUseError::TimedOut { call: "connect" };
    let table = [
        (unsent(slow), Effect::NotPerformed, true, 0),
        (
            unsent(ComputerUseError::runtime("no")),
            Effect::NotPerformed,
            false,
            0,
        ),
        (
            Fault::Error(Unavailable("no route".into())),
            Effect::NotPerformed,
            true,
            0,
        ),
        (Fault::Error(StaleTarget), Effect::NotPerformed, false, 0),
        (Fault::LostReply, Effect::Unknown, false, 1),
        (Fault::change("attempt", "first"), Effect::Unknown, false, 1),
        (Fault::Panic, Effect::Unknown, false, 0),
    ];
    for (fault, effect, is_retryable, effects) in table {
        let world = World::new().await;
        world.runtime.inject(Execute, fault);
        let error = world.error().await;
        assert_eq!(
            (error.effect(), error.is_retryable()),
            (effect, is_retryable),
            "{error}"
        );
        assert_eq!((world.count(Execute), world.effects()), (1, effects));
    }
}

#[tokio::test]
async fn a_busy_lease_frees_the_reservation_and_gives_the_approved_action_back() {
    let world = World::new().await;
    world
        .runtime
        .inject(Lease, Fault::Error(Busy { item: Item::Lease }));
    let Refused { error, state } = world.reserved().await.acquire_lease().await.unwrap_err();
    assert!(error.is_retryable());
    world.assert_holds(&[]);
    assert!(state.run().await.unwrap().is_verified());
}

#[tokio::test]
async fn a_refused_lease_is_released_unless_it_names_another_session_or_principal() {
    let table: [(_, &[Item]); 3] = [
        ("agentId", &[]),
        ("sessionId", &[Item::Lease]),
        ("principalId", &[Item::Lease]),
    ];
    for (field, left_to_expire) in table {
        let world = World::new().await;
        world.change(Lease, field, "other");
        world.error().await;
        world.governor.shutdown().await.unwrap();
        world.assert_holds(left_to_expire);
    }
}

#[tokio::test]
async fn the_first_failure_stays_primary_and_the_failed_releases_follow_it() {
    let world = World::new().await;
    world.runtime.inject(Execute, Fault::Error(StaleTarget));
    world.runtime.inject(ReleaseLease, broken());
    world.runtime.inject(ReleaseTarget, Fault::Panic);

    let error = world.error().await;
    assert_matches!(
        error,
        ReleaseFailed { primary, failures }
            if matches!((&**primary, &failures[..]), (Err(StaleTarget), [Runtime(_), Panicked { .. }]))
    );
    assert_eq!(
        (error.effect(), error.report()),
        (Effect::NotPerformed, None)
    );
    let message = error.to_string();
    assert!(message.starts_with("stale_target") && message.ends_with("`release_target` panicked"));
    world
        .governor
        .shutdown()
        .await
        .expect("the caller was told, so nobody else is");
}

#[tokio::test]
async fn a_failed_release_after_a_good_verification_still_hands_over_the_report() {
    let world = World::new().await;
    world.runtime.inject(ReleaseLease, broken());
    let error = world.error().await;

    let report = error.report().unwrap();
    assert!(report.is_verified());
    assert_eq!(report.receipt().receipt_id.as_str(), "receipt-1");
    assert_eq!(
        (error.effect(), error.is_retryable()),
        (Effect::Performed, false)
    );
    world.assert_holds(&[Item::Lease]);
}

#[tokio::test]
async fn a_failed_verify_call_hands_over_the_receipt() {
    let world = World::new().await;
    world.runtime.inject(Verify, broken());
    let executed = world.leased().await.execute_action().await.unwrap();
    let given = executed.receipt().clone();
    assert_matches!(
        executed.verify().await,
        Err(VerificationUnavailable { receipt, .. }) if **receipt == given
    );
}

#[tokio::test]
async fn giving_up_waits_for_the_release() {
    let world = World::new().await;
    world.runtime.set_yielding(true);
    let (reserved, leased) = (world.reserved().await, world.leased().await);
    assert_eq!(
        reserved.reservation().unwrap().intent_id,
        *reserved.action().id()
    );
    assert_eq!(leased.lease().unwrap().lease_id.as_str(), "lease-3");

    leased.release().await.unwrap();
    world.assert_holds(&[Item::Reservation]);
    reserved.release().await.unwrap();
    world.assert_refused();
}

#[tokio::test]
async fn giving_up_reports_one_failure_as_it_is_and_two_together() {
    let world = World::new().await;
    world.runtime.inject(ReleaseTarget, broken());
    assert_matches!(world.reserved().await.release().await, Err(Runtime(_)));

    world.runtime.inject(ReleaseLease, broken());
    world.runtime.inject(ReleaseTarget, Fault::Panic);
    assert_matches!(
        world.leased().await.release().await,
        Err(ReleaseFailed { primary, failures })
            if matches!((&**primary, &failures[..]), (Err(Runtime(_)), [Panicked { .. }]))
    );
}

#[tokio::test]
async fn the_lease_of_an_action_that_is_reported_as_still_running_is_left_to_expire() {
    let world = World::new().await;
    world.change(Execute, "status", "pending");
    assert_eq!(world.run(action()).await.unwrap().effect(), Effect::Unknown);
    world.assert_holds(&[Item::Lease]);
}

#[tokio::test]
async fn an_action_that_was_awaited_to_its_end_leaves_no_work_to_the_background() {
    let world = World::new().await;
    // Repeated, because a needless clean-up on another thread could win the race once.
    for _ in 0..50 {
        let _ = world.run(action()).await.unwrap();
        assert_matches!(drop_after(1, world.governor.shutdown()).await, Some(Ok(())));
    }
}
