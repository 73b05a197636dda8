use std::sync::atomic::Ordering::SeqCst;

use deskgate::VerificationOutcome::{CommittedUnverified, Failed};

use crate::world::*;

on_both_stores! {
    async fn a_tool_that_says_ok_and_does_nothing_is_caught(setup) {
        let world = setup.open().await;
        let report = world.run(then(write("/desk/a", "x"), "lie")).await;
        assert!(matches!(report.outcome(), Failed { .. }));
        assert_eq!(report.effect(), Effect::Performed);
    }

    async fn a_failed_read_is_no_proof_of_absence(setup) {
        let world = setup.open().await;
        let report = world.approved(then(call("delete", json!({"path": "/desk/a"})), "blind")).await.run().await.unwrap();
        assert!(matches!(report.outcome(), CommittedUnverified { .. }));
    }

    async fn a_tools_own_word_is_no_evidence(setup) {
        let world = setup.open().await;
        let report = world.run(click("Notes")).await;
        assert_eq!(report.output().unwrap()["verification"]["satisfied"], true);
        assert!(matches!(report.outcome(), CommittedUnverified { .. }));
    }

    async fn every_postcondition_must_hold(setup) {
        let world = setup.open().await;
        world.edit_by_hand("/desk/a", "x");
        let report = world.run(call("move", json!({"path": "/desk/a", "to": "/desk/b"}))).await;
        assert!(matches!(report.outcome(), Failed { .. }));

        let exists = ActionPostcondition::file("/desk/a", Expected::Present).unwrap();
        let weakened = then(write("/desk/a", "y"), "lie").to_builder().postcondition(exists).build().unwrap();
        assert!(matches!(world.run(weakened).await.outcome(), Failed { .. }));
    }

    async fn a_postcondition_must_be_about_the_actions_own_target(setup) {
        let world = setup.open().await;
        let elsewhere = ActionPostcondition::file("/desk/secret", Expected::content("guess")).unwrap();
        let action = write("/desk/a", "x").to_builder().postcondition(elsewhere).build().unwrap();
        assert_fails!(world.governor.preview(action).await, Error::InvalidInput { field, .. } if field == "postcondition");
    }

    async fn a_process_key_or_window_is_expected_only_of_an_action_that_names_it(setup) {
        use deskgate::contracts::Subject::{Process, Registry, Window};
        let world = setup.open().await;
        let key = |path: &str| Registry { path: path.into(), name: "Theme".into() };
        let cases = [
            (json!({"pid": 7}), Process { pid: 7 }, Process { pid: 8 }),
            (json!({"key": "HKCU/Notes"}), key("HKCU/Notes"), key("HKCU/Bank")),
            (json!({"window": 7}), Window { window_id: 7 }, Window { window_id: 8 }),
        ];
        for (arguments, named, other) in cases {
            let expecting = |subject| {
                let gone = ActionPostcondition::new(subject, Expected::Absent).unwrap();
                call("script", arguments.clone()).to_builder().postcondition(gone).build().unwrap()
            };
            drop(world.pending(expecting(named)).await);
            assert_fails!(world.governor.preview(expecting(other)).await, Error::InvalidInput { field, .. } if field == "postcondition");
        }
    }

    async fn a_claimed_window_must_be_the_one_in_the_arguments(setup) {
        let world = setup.open().await;
        let claiming = |window: u64| {
            let target = deskgate::contracts::TargetEvidence::new("Notes", "seen").window(window);
            click("Notes").to_builder().argument("window", 7).target(target).build().unwrap()
        };
        drop(world.allowed(claiming(7)).await);
        assert_fails!(world.governor.preview(claiming(8)).await, Error::InvalidInput { field, .. } if field == "target.window_id");
    }

    async fn an_approved_overwrite_does_not_destroy_a_later_edit(setup) {
        let world = setup.open().await;
        let action = overwrite("/desk/a", "x");
        let approved = world.approved(action.clone()).await;
        world.edit_by_hand("/desk/a", "mine");
        assert_eq!(assert_fails!(approved.run().await, Error::StaleTarget).effect(), Effect::NotPerformed);
        assert_eq!(world.run(action).await.effect(), Effect::NotPerformed, "the id is spent");
        assert_eq!((world.file("/desk/a").unwrap().as_str(), world.effects()), ("mine", 0));
        world.assert_nothing_held().await;
    }

    async fn a_second_look_that_fails_runs_nothing_and_says_why(setup) {
        let world = setup.open().await;
        let approved = world.allowed(then(write("/desk/a", "x"), "need_sight")).await;
        world.desk.0.is_unreadable.store(true, SeqCst);
        let error = approved.run().await.unwrap_err();
        assert!(matches!(&error, Error::NotDispatched { cause } if matches!(**cause, Error::Runtime(_))));
        assert_eq!((error.effect(), error.is_retryable()), (Effect::NotPerformed, false));
        assert!(world.desk.0.performed.lock().unwrap().is_empty());
    }

    async fn a_window_with_a_new_owner_or_an_unreadable_target_is_stale(setup) {
        let world = setup.open().await;
        let approved = world.allowed(call("click", json!({"app": "Notes", "window": 7}))).await;
        *world.desk.0.window_owner.lock().unwrap() = "Bank".into();
        assert_fails!(approved.run().await, Error::StaleTarget);

        let approved = world.allowed(write("/desk/a", "x")).await;
        world.desk.0.is_unreadable.store(true, SeqCst);
        assert_fails!(approved.run().await, Error::StaleTarget);
    }
}
