//! A host that keeps no checkpoints, and whose agent repeats its call.

use deskgate::contracts::RequestId;
use deskgate::local::Resolution;

use crate::world::*;

async fn repeat(world: &World, call: &Action) -> Option<Checkpoint> {
    let (session, call) = ("main".into(), call.again());
    let found = world.supervisor.checkpoint_for(&session, &call).await;
    found.unwrap()
}

async fn edit(world: &World, id: &RequestId, text: &str) -> RequestId {
    let arguments = overwrite("/desk/a", text).arguments().clone();
    world.supervisor.edit(id, arguments).await.unwrap()
}

on_both_stores! {
    async fn a_repeated_call_finds_its_open_request(setup) {
        let world = setup.open().await;
        let checkpoint = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        let find = async |session: &str, text| {
            world.supervisor.checkpoint_for(&session.into(), &overwrite("/desk/a", text)).await.unwrap()
        };
        assert_eq!((find("main", "y").await, find("other", "x").await), (None, None));
        world.supervisor.approve(&checkpoint.id()).await.unwrap();
        assert_eq!(find("main", "x").await.as_ref(), Some(&checkpoint));
        assert!(world.resume_to_end(&checkpoint).await.is_verified());
        assert_eq!(find("main", "x").await, None);

        let older = world.pending(overwrite("/desk/a", "z")).await.checkpoint();
        let younger = world.pending(overwrite("/desk/a", "z")).await.checkpoint();
        assert_eq!(find("main", "z").await, Some(older));
        world.supervisor.approve(&younger.id()).await.unwrap();
        assert_eq!(find("main", "z").await, Some(younger));
        world.clock.advance(15 * MINUTE);
        assert_eq!(find("main", "z").await, None);
    }

    async fn it_finds_the_edit_of_its_request_and_the_edit_of_that(setup) {
        let world = setup.open().await;
        let call = overwrite("/desk/a", "x");
        let mut checkpoint = world.pending(call.clone()).await.checkpoint();
        for text in ["y", "z"] {
            let successor = edit(&world, &checkpoint.id(), text).await;
            let Outcome::NeedsApproval(edited) = world.resume(&checkpoint).await.unwrap() else { panic!("it must ask again") };
            assert_eq!(edited.id(), successor);
            assert_eq!(repeat(&world, &call).await.as_ref(), Some(&edited));
            assert_eq!(repeat(&world, edited.action()).await, None);
            checkpoint = edited;
        }
        let Resumed::Waiting(pending) = world.governor.resume(checkpoint).await.unwrap() else { panic!("it waits") };
        drop(pending.refresh().await.unwrap());
        let found = repeat(&world, &call).await.unwrap();
        world.supervisor.approve(&found.id()).await.unwrap();
        assert!(world.resume_to_end(&found).await.is_verified());
        assert_eq!(world.file("/desk/a").as_deref(), Some("z"));
        assert_eq!(repeat(&world, &call).await, None);
    }

    async fn an_edit_waits_for_the_repeat_as_long_as_an_approval_would(setup) {
        let world = setup.open().await;
        let call = overwrite("/desk/a", "x");
        let checkpoint = world.pending(call.clone()).await.checkpoint();
        let successor = edit(&world, &checkpoint.id(), "y").await;
        assert_eq!(repeat(&world, &call).await, Some(checkpoint));
        assert_fails!(world.supervisor.approve(&successor).await, Error::InvalidInput { .. });
        assert_fails!(world.supervisor.approve(&"other".into()).await, Error::UnknownRequest { .. });

        world.clock.advance(15 * MINUTE);
        assert_eq!(repeat(&world, &call).await, None);
        assert_fails!(world.supervisor.approve(&successor).await, Error::UnknownRequest { .. });
    }

    async fn an_edit_that_the_actuator_refuses_closes_the_request_with_the_reason(setup) {
        let world = setup.open().await;
        let call = overwrite("/desk/a", "x");
        let checkpoint = world.pending(call.clone()).await.checkpoint();
        world.supervisor.edit(&checkpoint.id(), Default::default()).await.unwrap();
        for _ in 0..2 {
            let blocked = world.resume_to_block(&checkpoint).await;
            assert_eq!(blocked.blocker(), Blocker::Superseded);
            assert!(blocked.reasons()[0].contains("arguments.text"), "{blocked}");
        }
        assert_eq!(repeat(&world, &call).await, None);
        let last = world.entries().await.pop().unwrap();
        assert_eq!((last.event, last.reason.as_deref()), (Event::Revoked, Some("its edit was refused")));
    }

    async fn it_finds_an_approved_action_until_its_outcome_is_known(setup) {
        let world = setup.open().await;
        let call = then(overwrite("/desk/a", "x"), "lose_undone");
        let unknown = world.approved(call.clone()).await.run().await.unwrap();
        assert_eq!(unknown.effect(), Effect::Unknown);
        let second = world.pending(call.again()).await.id();
        world.supervisor.approve(&second).await.unwrap();

        let found = repeat(&world, &call).await.unwrap();
        assert_eq!(found.id(), id_of(&call));
        assert_eq!(world.resume_to_end(&found).await.effect(), Effect::Unknown);
        world.supervisor.resolve(&found.id(), Resolution::NotPerformed).await.unwrap();
        assert_eq!(repeat(&world, &call).await.unwrap().id(), second);

        let allowed = then(write("/desk/b", "x"), "lose_undone");
        assert_eq!(world.run(allowed.clone()).await.effect(), Effect::Unknown);
        assert_eq!(repeat(&world, &allowed).await, None);
    }
}
