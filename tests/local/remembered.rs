use deskgate::contracts::Provenance;
use deskgate::local::Remember;

use crate::world::*;

async fn remember(world: &World, action: Action, uses: u32) -> deskgate::Result<()> {
    let id = world.pending(action).await.id();
    let supervisor = world.supervisor.acting_as("owner", "terminal");
    supervisor
        .approve_and_remember(&id, Remember::new(uses, 5 * MINUTE)?)
        .await
        .map(drop)
}

on_both_stores! {
    async fn it_is_bounded_by_tool_target_session_and_uses(setup) {
        let world = setup.open_with(DefaultPolicy).await;
        remember(&world, write("/desk/a", "0"), 2).await.unwrap();
        drop(world.pending(write("/desk/b", "1")).await);
        drop(world.pending(overwrite("/desk/a", "1")).await);
        drop(world.pending(write("/desk/a", "1").to_builder().provenance(Provenance::untrusted()).build().unwrap()).await);
        let elsewhere = world.governor_for(identity("other")).await.preview(write("/desk/a", "1")).await.unwrap();
        assert!(matches!(elsewhere.route(), Route::NeedsApproval(_)));

        assert!(world.run(write("/desk/a", "1")).await.is_verified());
        assert!(world.run(write("/desk/a", "2")).await.is_verified());
        drop(world.pending(write("/desk/a", "3")).await);

        let approvals = world.entries().await.into_iter().filter(|entry| entry.event == Event::Approved);
        let signatures: Vec<_> = approvals.map(|entry| format!("{} {}", entry.by.unwrap(), entry.channel.unwrap())).collect();
        assert_eq!(signatures, ["owner terminal", "owner remembered", "owner remembered"]);
    }

    async fn a_second_one_replaces_the_first_for_its_own_target_alone(setup) {
        let world = setup.open_with(DefaultPolicy).await;
        let waiting = world.pending(write("/desk/a", "0")).await.id();
        remember(&world, write("/desk/a", "1"), 9).await.unwrap();
        remember(&world, write("/desk/b", "1"), 9).await.unwrap();
        world.supervisor.approve_and_remember(&waiting, Remember::new(1, MINUTE).unwrap()).await.unwrap();
        let terms = world.entries().await.into_iter().rfind(|entry| entry.event == Event::Remembered);
        assert!(terms.unwrap().reason.unwrap().starts_with("1 more uses, until "));

        assert!(world.run(write("/desk/a", "2")).await.is_verified());
        drop(world.pending(write("/desk/a", "3")).await);
        assert!(world.run(write("/desk/b", "2")).await.is_verified());
    }

    async fn time_or_a_pause_ends_it(setup) {
        let world = setup.open_with(DefaultPolicy).await;
        remember(&world, write("/desk/a", "0"), 9).await.unwrap();
        world.clock.advance(5 * MINUTE);
        remember(&world, write("/desk/a", "1"), 9).await.unwrap();
        world.supervisor.pause(&"main".into()).await.unwrap();
        world.supervisor.resume(&"main".into()).await.unwrap();
        drop(world.pending(write("/desk/a", "2")).await);
    }

    async fn it_is_for_reversible_edits_without_secrets(setup) {
        let world = setup.open_with(DefaultPolicy).await;
        for action in [call("delete", json!({"path": "/desk/a"})), call("password", json!({"text": "x"})), click("Notes")] {
            assert_fails!(remember(&world, action, 9).await, Error::InvalidInput { field, .. } if field == "remember");
        }
        assert_eq!(world.supervisor.pending().await.unwrap().len(), 3, "and nothing was approved");
        assert_fails!(Remember::new(0, MINUTE), Error::InvalidInput { .. });
        assert_fails!(Remember::new(1, 25 * 60 * MINUTE), Error::InvalidInput { .. });
    }
}
