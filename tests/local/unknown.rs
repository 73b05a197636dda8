use std::time::Duration;

use deskgate::local::Resolution;

use crate::world::*;

fn impatient(limits: &mut Limits) {
    limits.action_time = Duration::from_millis(30);
}

async fn assert_closed_by(world: &World, action: Action, cause: &Action) {
    let error = assert_fails!(
        world.allowed(action).await.run().await,
        Error::TargetClosed { .. }
    );
    assert!(
        error
            .to_string()
            .contains(&format!("deskgate resolve {}", id_of(cause))),
        "{error}"
    );
    assert_eq!(error.effect(), Effect::NotPerformed);
}

on_both_stores! {
    async fn a_timeout_closes_the_target_until_the_reply_arrives(setup) {
        let world = setup.limits(impatient).open().await;
        let slow = then(write("/desk/a", "x"), "hang_first");
        assert_eq!(world.run(slow.clone()).await.effect(), Effect::Unknown);
        assert_closed_by(&world, write("/desk/a", "y"), &slow).await;
        assert_closed_by(&world, write("/desk", "y"), &slow).await;
        assert_closed_by(&world, click("Notes"), &slow).await;
        assert_eq!(world.run(slow.clone()).await.effect(), Effect::Unknown, "a replay runs nothing");
        assert!(world.run(read("/desk/a")).await.output().is_some());
        assert!(world.run(write("/desk/b", "y")).await.is_verified());

        world.desk.0.go_on.add_permits(1);
        world.until(|status| status.unknown.is_empty()).await;
        assert!(world.run(slow).await.is_verified());
        assert!(world.run(write("/desk/a", "y")).await.is_verified());
        assert_eq!(world.effects(), 4);
    }

    async fn a_read_back_that_shows_the_effect_settles_a_lost_reply(setup) {
        let world = setup.open().await;
        let lost = then(write("/desk/a", "x"), "lose");
        assert_eq!(world.run(lost.clone()).await.effect(), Effect::Unknown);
        assert!(world.run(write("/desk/a", "y")).await.is_verified());
        assert!(world.run(lost).await.is_verified());

        let replayed = then(write("/desk/b", "x"), "panic");
        assert_eq!(world.run(replayed.clone()).await.effect(), Effect::Unknown);
        assert!(world.run(replayed).await.is_verified());
        assert_eq!(world.effects(), 3);
    }

    async fn what_held_before_the_action_settles_nothing(setup) {
        let world = setup.open().await;
        world.edit_by_hand("/desk/a", "x");
        let rewrite = then(write("/desk/a", "x"), "lose_undone");
        let anything = deskgate::contracts::Subject::UiElement { role: Some("window".into()), label: None };
        let vacuous = ActionPostcondition::new(anything, Expected::Present).unwrap();
        let declared = then(click("Notes"), "lose_undone").to_builder().postcondition(vacuous).build().unwrap();
        for lost in [rewrite, declared] {
            assert_eq!(world.run(lost.clone()).await.effect(), Effect::Unknown);
            assert_closed_by(&world, lost.again(), &lost).await;
            world.supervisor.resolve(&id_of(&lost), Resolution::NotPerformed).await.unwrap();
        }
    }

    async fn with_no_known_target_the_backend_closes_until_a_person_resolves(setup) {
        let world = setup.open().await;
        for (resolution, effect) in [(Resolution::Performed, Effect::Performed), (Resolution::NotPerformed, Effect::NotPerformed)] {
            let script = then(call("script", json!({})), "lose_undone");
            assert_eq!(world.approved(script.clone()).await.run().await.unwrap().effect(), Effect::Unknown);
            world.clock.advance(6000 * MINUTE);
            assert_closed_by(&world, write("/desk/a", "x"), &script).await;
            assert_eq!(world.supervisor.status().await.unwrap().unknown[0].id, id_of(&script));

            world.supervisor.resolve(&id_of(&script), resolution).await.unwrap();
            assert_fails!(world.supervisor.resolve(&id_of(&script), resolution).await, Error::AlreadyDecided { .. });
            let replay = world.run(script).await;
            assert_eq!((replay.effect(), replay.is_verified()), (effect, false));
            assert!(world.run(write("/desk/a", "x")).await.is_verified());
        }
    }

    async fn a_late_reply_overrules_a_persons_guess(setup) {
        let world = setup.limits(impatient).open().await;
        let slow = then(click("Notes"), "hang");
        assert_eq!(world.run(slow.clone()).await.effect(), Effect::Unknown);
        assert_eq!(world.run(click("Mail")).await.effect(), Effect::Performed);
        world.supervisor.resolve(&id_of(&slow), Resolution::NotPerformed).await.unwrap();
        let head = world.supervisor.status().await.unwrap().audit_head;
        world.desk.0.go_on.add_permits(1);
        world.until(|status| status.audit_head != head).await;
        assert_eq!(world.run(slow).await.effect(), Effect::Performed);
    }

    async fn an_answered_error_is_called_once_and_closes_nothing(setup) {
        let world = setup.open().await;
        let failing = then(write("/desk/a", "x"), "fail");
        let report = world.run(failing.clone()).await;
        assert_eq!((report.effect(), report.output()), (Effect::Unknown, Some(&json!("partial"))));
        assert_eq!(report.receipt().error.as_ref().unwrap().message, "it broke");
        assert!(world.run(failing).await.is_replay());
        assert_eq!(world.run(then(write("/desk/a", "y"), "refuse")).await.effect(), Effect::NotPerformed);
        assert!(world.run(write("/desk/a", "y")).await.is_verified());
        assert_eq!(world.effects(), 2);
    }

    async fn an_observation_that_hangs_closes_nothing(setup) {
        let world = setup.limits(impatient).open().await;
        assert_eq!(world.run(then(read("/desk/a"), "hang")).await.effect(), Effect::NotPerformed);
        assert!(world.run(write("/desk/a", "x")).await.is_verified());
    }
}
