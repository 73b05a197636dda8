//! How many may wait: for a person, and for their turn.

use std::time::Duration;

use deskgate::contracts::Decision;
use deskgate::local::Limits;
use deskgate::{Governor, Refused, Reserved, Route};
use tokio::task::JoinSet;

use crate::desk::{Fate, Rig, Store, write};
use crate::{action, ask, assert_past, assert_the_next_call_works, assert_verified};

#[tokio::test]
async fn a_thousand_requests_may_wait_and_any_ending_makes_room() {
    const MOST: usize = 1000;
    for store in Store::BOTH {
        let rig = Rig::new(store, Limits::default()).await;
        let governor = rig.governor("session").await;
        let request = |number| {
            ask(
                &governor,
                action(number, Decision::Confirm).build().unwrap(),
            )
        };
        for number in 0..MOST {
            let _ = request(number).await.unwrap();
        }

        for number in MOST..3 * MOST {
            assert_past(request(number).await, "pending approvals", MOST);
        }

        // The refusals have left nothing behind, not even in the log.
        let status = rig.supervisor.status().await.unwrap();
        assert_eq!((status.pending, status.audit_head.sequence), (MOST, 1000));
        assert_the_next_call_works(&rig).await;
        let asked_again = request(0).await.unwrap();
        rig.supervisor.reject(&asked_again.id(), "").await.unwrap();
        assert!(request(MOST).await.is_ok());
        assert_past(request(MOST + 1).await, "pending approvals", MOST);
        rig.clock.advance(Limits::default().request_lifetime);
        assert!(request(MOST + 1).await.is_ok());
        assert_eq!(rig.supervisor.pending().await.unwrap().len(), 1);
    }
}

async fn reserve(
    governor: &Governor,
    number: usize,
) -> Result<Reserved, Refused<deskgate::Approved>> {
    let action = action(number, Decision::Allow).build().unwrap();
    let Route::Allowed(approved) = governor.preview(action).await.unwrap().route() else {
        panic!("it is allowed");
    };
    approved.reserve().await
}

#[tokio::test]
async fn no_more_claims_are_held_than_the_limit_and_a_refused_action_can_try_again() {
    const MOST: usize = 100;
    for store in Store::BOTH {
        let mut limits = Limits::default();
        limits.max_queue = MOST;
        let rig = Rig::new(store, limits).await;
        let (governor, mut held) = (rig.governor("session").await, Vec::new());
        for number in 0..MOST {
            held.push(reserve(&governor, number).await.unwrap());
        }

        let Refused { error, state } = reserve(&governor, MOST).await.unwrap_err();

        assert_past(Err::<(), _>(error), "held or queued", MOST);
        // It needs room for a reservation and for the lease.
        held.truncate(MOST - 2);
        assert!(state.run().await.unwrap().is_verified());
    }
}

#[tokio::test]
async fn ten_times_the_queue_is_refused_without_waiting_and_those_in_it_are_served() {
    const MOST: usize = 20;
    for store in Store::BOTH {
        let mut limits = Limits::default();
        (limits.max_queue, limits.queue_wait) = (MOST, Duration::from_secs(3600));
        let rig = Rig::new(store, limits).await;
        let governor = rig.governor("session").await;
        let run = |number: usize, fate| {
            let action = write(&number.to_string(), "one target", Decision::Allow, fate);
            let governor = governor.clone();
            async move { governor.run(action.build()?).await }
        };
        let first = tokio::spawn(run(0, Fate::Stalls));
        rig.desk.gate.reached().await;
        let (crowd, places) = (10 * MOST, MOST - 2);

        let mut others: JoinSet<_> = (1..=crowd).map(|n| run(n, Fate::Works)).collect();

        for _ in places..crowd {
            let refusal = others.join_next().await.unwrap().unwrap();
            assert_past(refusal, "held or queued", MOST);
        }
        assert_eq!(rig.supervisor.status().await.unwrap().queued, places);
        rig.desk.gate.open();
        assert_verified(first.await.unwrap());
        // Each gets its turn, and then finds that the first has changed the target.
        for outcome in others.join_all().await {
            let error = outcome.unwrap_err();
            assert!(error.to_string().starts_with("stale_target"), "{error}");
        }
        assert_the_next_call_works(&rig).await;
    }
}
