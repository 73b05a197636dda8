use std::time::Duration;

use deskgate::ComputerUseRuntime;

use crate::world::*;

fn no_wait(limits: &mut Limits) {
    limits.queue_wait = Duration::from_millis(20);
}

on_both_stores! {
    async fn reservations_conflict_by_app_and_window(setup) {
        let world = setup.limits(no_wait).open().await;
        let window = |app: &str, id: u64| call("click", json!({"app": app, "window": id}));
        let held = world.allowed(window("Notes", 1)).await.reserve().await.unwrap();
        for rival in [window("Notes", 1), window("NOTES", 1), click("Notes")] {
            assert_fails!(world.allowed(rival).await.reserve().await, Error::Busy { item: Item::Reservation });
        }
        for neighbour in [window("Notes", 2), window("Mail", 1)] {
            world.allowed(neighbour).await.reserve().await.unwrap().release().await.unwrap();
        }
        held.release().await.unwrap();
        world.assert_nothing_held().await;
    }

    async fn the_wait_is_bounded_and_costs_no_approval(setup) {
        let world = setup.limits(no_wait).open().await;
        let holder = world.leased(click("Notes")).await;
        let reserved = world.approved(overwrite("/desk/a", "x")).await.reserve().await.unwrap();
        let refused = reserved.acquire_lease().await.unwrap_err();
        assert!(matches!(refused.error, Error::Busy { item: Item::Lease }) && refused.error.is_retryable());
        assert!(world.run(read("/desk/a")).await.output().is_some(), "observations do not queue");
        drop(holder);
        assert!(refused.state.run().await.unwrap().is_verified());
    }

    async fn the_lease_goes_round_in_order_of_arrival(setup) {
        let world = setup.open().await;
        let holder = world.leased(click("Notes")).await;
        let mut waiters = tokio::task::JoinSet::new();
        let actions: Vec<_> = (0..6).map(|n| write(&format!("/desk/{n}"), "x")).collect();
        for (ahead, action) in actions.iter().enumerate() {
            waiters.spawn(world.allowed(action.clone()).await.run());
            world.until(|status| status.queued == ahead + 1).await;
        }
        holder.release().await.unwrap();
        assert!(waiters.join_all().await.into_iter().all(|report| report.unwrap().is_verified()));
        assert_eq!(*world.desk.0.performed.lock().unwrap(), actions);
        assert!(world.desk.0.revisions.lock().unwrap().is_sorted_by(|a, b| a.unwrap() < b.unwrap()));
    }

    async fn a_spent_lease_is_freed_before_verification(setup) {
        let world = setup.open().await;
        let executed = world.leased(click("Notes")).await.execute_action().await.unwrap();
        world.assert_nothing_held().await;
        assert_eq!(executed.verify().await.unwrap().effect(), Effect::Performed);
    }

    async fn expiry_covers_a_forgotten_lease_and_fences_a_late_holder(setup) {
        let world = setup.open().await;
        std::mem::forget(world.leased(click("Notes")).await);
        world.clock.advance(2 * MINUTE);
        assert_eq!(world.run(click("Notes")).await.effect(), Effect::Performed);

        // This governor's own clock stands still, so only the runtime can refuse.
        let then = deskgate::runtime::Clock::now(&world.clock);
        let slow = Governor::builder(world.runtime.clone(), identity("slow")).clock(move || then).open().await.unwrap();
        let late = allowed(&slow, click("Mail")).await.reserve().await.unwrap().acquire_lease().await.unwrap();
        world.clock.advance(2 * MINUTE);
        assert_fails!(late.execute_action().await, Error::Expired { item: Item::Lease });
    }

    async fn only_the_holder_releases_and_never_under_a_running_action(setup) {
        let world = setup.open().await;
        let leased = world.leased(then(click("Notes"), "hang")).await;
        let (lease, reservation) = (leased.lease().unwrap().clone(), leased.reservation().unwrap().clone());
        let mut stolen = lease.clone();
        stolen.session_id = "other".into();
        world.runtime.release_lease(&stolen).await.unwrap();
        world.runtime.release_target(&identity("other"), &reservation).await.unwrap();

        let running = tokio::spawn(leased.execute_action());
        world.until_hanging().await;
        running.abort();
        world.runtime.release_lease(&lease).await.unwrap();
        let status = world.supervisor.status().await.unwrap();
        assert_eq!((status.leases, status.reservations, status.running.len()), (1, 1, 1));

        world.desk.0.go_on.add_permits(1);
        world.until(|status| status.running.is_empty()).await;
        world.assert_nothing_held().await;
        assert_eq!(world.events().await.last(), Some(&Event::Committed));
    }

    async fn the_wait_behind_ones_own_abandoned_action_is_bounded_too(setup) {
        let world = setup.limits(no_wait).open().await;
        let abandoned = tokio::spawn(world.allowed(then(click("Notes"), "hang")).await.run());
        world.until_hanging().await;
        abandoned.abort();
        assert!(abandoned.await.unwrap_err().is_cancelled());
        assert_fails!(world.allowed(click("Mail")).await.run().await, Error::Busy { item: Item::Lease });
        world.desk.0.go_on.add_permits(1);
        world.governor.shutdown().await.unwrap();
    }

    async fn a_task_dropped_at_any_await_frees_the_target(setup) {
        let world = setup.open().await;
        let rival = world.governor_for(identity("rival")).await;
        for polls in 1.. {
            let before = world.effects();
            let mut run = Box::pin(world.governor.run(click("Notes")));
            let mut left = polls;
            let finished = std::future::poll_fn(|context| {
                left -= 1;
                match run.as_mut().poll(context) {
                    std::task::Poll::Pending if left > 0 => std::task::Poll::Pending,
                    polled => std::task::Poll::Ready(polled.is_ready()),
                }
            }).await;
            drop(run);
            assert_eq!(allowed(&rival, click("Notes")).await.run().await.unwrap().effect(), Effect::Performed);
            world.governor.shutdown().await.unwrap();
            world.assert_nothing_held().await;
            assert!(world.effects() - before <= 3, "one observation, at most one click, and the rival's");
            if finished {
                break;
            }
        }
    }
}
