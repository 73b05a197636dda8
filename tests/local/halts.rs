use deskgate::Halt;

use crate::world::*;

on_both_stores! {
    async fn an_emergency_stop_reaches_a_leased_action_and_every_session(setup) {
        let world = setup.open().await;
        let leased = world.leased(click("Notes")).await;
        let queued = tokio::spawn(world.allowed(click("Mail")).await.run());
        world.until(|status| status.queued == 1).await;
        let observation = world.allowed(read("/desk/a")).await;
        world.supervisor.emergency_stop().await.unwrap();

        let other = world.governor_for(identity("other")).await;
        assert_fails!(queued.await.unwrap(), Error::Halted { halt: Halt::EmergencyStop });
        assert_fails!(leased.execute_action().await, Error::Halted { .. });
        assert_fails!(observation.run().await, Error::Halted { .. });
        assert_fails!(other.preview(click("Notes")).await, Error::Halted { .. });
        assert_eq!(world.effects(), 0);

        assert!(world.supervisor.lift_emergency_stop().await.unwrap());
        assert!(!world.supervisor.lift_emergency_stop().await.unwrap());
        assert!(world.run(write("/desk/a", "x")).await.is_verified());
    }

    async fn what_a_halt_revoked_stays_revoked(setup) {
        let world = setup.open().await;
        let session = "main".into();
        let approved = world.approved(overwrite("/desk/a", "x")).await;
        let leased = world.leased(click("Notes")).await;
        world.supervisor.pause(&session).await.unwrap();
        let other = world.governor_for(identity("other")).await;
        assert_eq!(allowed(&other, click("Notes")).await.run().await.unwrap().effect(), Effect::Performed);
        let id = world.supervisor.pending().await.unwrap().remove(0).id;
        assert_fails!(world.supervisor.approve(&id).await, Error::Halted { halt: Halt::Pause });
        assert!(world.supervisor.resume(&session).await.unwrap());

        assert_fails!(leased.execute_action().await, Error::Inactive { item: Item::Lease });
        assert_fails!(approved.run().await, Error::Blocked { blocker: Blocker::ApprovalRequired });
        world.supervisor.approve(&id).await.unwrap();
    }

    async fn a_stop_closes_the_sessions_requests(setup) {
        let world = setup.open().await;
        let waiting = tokio::spawn(world.pending(overwrite("/desk/a", "x")).await.wait(LONG));
        let approved = world.pending(overwrite("/desk/b", "x")).await.checkpoint();
        world.supervisor.approve(&approved.id()).await.unwrap();
        world.supervisor.stop(&"main".into()).await.unwrap();
        world.supervisor.resume(&"main".into()).await.unwrap();

        let told = waiting.await.unwrap().unwrap();
        assert!(matches!(told, Resumed::Blocked(blocked) if blocked.blocker() == Blocker::ApprovalRevoked));
        assert_eq!(world.resume_to_block(&approved).await.blocker(), Blocker::ApprovalRevoked);
    }

    async fn the_agents_side_revokes_before_it_interrupts_and_a_running_action_keeps_its_lease(setup) {
        let world = setup.open().await;
        let running = tokio::spawn(world.allowed(then(click("Notes"), "hang")).await.run());
        world.until_hanging().await;
        world.governor.halt(Halt::Stop, || running.abort()).await.unwrap();
        assert!(running.await.unwrap_err().is_cancelled());
        assert_fails!(world.governor.preview(click("Mail")).await, Error::Halted { halt: Halt::Stop });
        assert_eq!(world.supervisor.status().await.unwrap().leases, 1);

        world.desk.0.go_on.add_permits(1);
        world.governor.shutdown().await.unwrap();
        world.assert_nothing_held().await;
    }
}
