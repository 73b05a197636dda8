use deskgate::ComputerUseRuntime;
use deskgate::contracts::{Approval, Authority};

use crate::world::*;

on_both_stores! {
    async fn the_approver_sees_what_is_sent(setup) {
        let world = setup.open().await;
        let action = call("overwrite", json!({"path": "/desk/a", "text": "Zoë", "n": 1.0, "x": 0.1}));
        let pending = world.pending(action).await;
        world.assert_nothing_held().await;

        let shown = world.supervisor.pending().await.unwrap().remove(0);
        assert_eq!((&shown.id, &shown.paths[..]), (&pending.id(), &["/desk/a".to_owned()][..]));
        assert_eq!(shown.policy.reasons, ["it is risky"]);
        assert_eq!(shown.action.digest(), &shown.envelope.args_digest);
        let approval = world.supervisor.approve(&shown.id).await.unwrap();
        assert_eq!(world.effects(), 0, "an approval alone runs nothing");

        assert!(pending.approve(approval).await.unwrap().run().await.unwrap().is_verified());
        assert_eq!(*world.desk.0.performed.lock().unwrap(), [shown.action]);
    }

    async fn a_forged_approval_is_not_confirmed(setup) {
        let world = setup.open().await;
        let mut pending = world.pending(overwrite("/desk/a", "x")).await;
        let forge = |pending: &Pending, authority| Approval {
            action_id: pending.action().id().clone(),
            action_digest: pending.envelope().args_digest.clone(),
            policy_digest: pending.policy().policy_digest.clone(),
            authority,
        };
        for authority in [Authority::RuntimeHeld, Authority::Grant("guess".into())] {
            let forged = forge(&pending, authority);
            let refused = pending.approve(forged).await.unwrap_err();
            assert!(matches!(refused.error, Error::Blocked { blocker: Blocker::ApprovalRequired }));
            pending = refused.state;
        }

        world.supervisor.approve(&pending.id()).await.unwrap();
        let wrong_grant = forge(&pending, Authority::Grant("guess".into()));
        let refused = pending.approve(wrong_grant).await.unwrap_err();
        assert!(matches!(refused.error, Error::IdentityMismatch { field: "grant_id", .. }));
        let held = forge(&refused.state, Authority::RuntimeHeld);
        assert!(refused.state.approve(held).await.unwrap().run().await.unwrap().is_verified());
    }

    async fn of_two_equal_requests_only_the_approved_one_runs(setup) {
        let world = setup.open().await;
        for reject_first in [true, false] {
            let effects = world.effects();
            let a = world.pending(overwrite("/desk/a", "x")).await;
            let b = world.pending(overwrite("/desk/a", "x")).await;
            let a_id = a.id();
            if reject_first {
                world.supervisor.reject(&a_id, "no").await.unwrap();
            }
            let approval = world.supervisor.approve(&b.id()).await.unwrap();
            let a = a.approve(approval.clone()).await.unwrap_err().state;
            let readdressed = Approval { action_id: a.action().id().clone(), ..approval.clone() };
            assert_fails!(a.approve(readdressed).await, Error::Blocked { .. });
            if !reject_first {
                world.supervisor.reject(&a_id, "no").await.unwrap();
            }
            assert!(b.approve(approval).await.unwrap().run().await.unwrap().is_verified());
            assert_eq!(world.effects(), effects + 1);
        }
    }

    async fn an_approval_does_not_serve_a_later_proposal(setup) {
        let world = setup.open().await;
        let action = overwrite("/desk/a", "x");
        assert!(world.approved(action.clone()).await.run().await.unwrap().is_verified());
        drop(world.pending(action.again()).await);
        assert_eq!(world.effects(), 1);
    }

    async fn rejected_expired_and_unanswerable_stay_distinct(setup) {
        let world = setup.open().await;
        let mut checkpoints = Vec::new();
        for path in ["/desk/a", "/desk/b", "/desk/c"] {
            checkpoints.push(world.pending(overwrite(path, "x")).await.checkpoint());
        }
        world.supervisor.reject(&checkpoints[0].id(), "wrong file").await.unwrap();
        world.supervisor.mark_unanswerable(&checkpoints[1].id()).await.unwrap();
        world.clock.advance(15 * MINUTE);

        let late = world.supervisor.approve(&checkpoints[2].id()).await;
        assert_fails!(late, Error::Blocked { blocker: Blocker::ApprovalExpired });
        let expected = [Blocker::ApprovalRejected, Blocker::ApproverUnavailable, Blocker::ApprovalExpired];
        for (checkpoint, blocker) in checkpoints.iter().zip(expected) {
            assert_eq!(world.resume_to_block(checkpoint).await.blocker(), blocker);
            assert_eq!(world.blocked(checkpoint.action().clone()).await.blocker(), blocker);
        }
        assert_eq!(world.resume_to_block(&checkpoints[0]).await.reasons(), ["wrong file"]);
        assert_eq!(world.entries().await[3].reason.as_deref(), Some("wrong file"));
        assert_eq!(world.events().await[3..], [Event::Rejected, Event::Unanswerable, Event::Expired]);
        assert_eq!(world.effects(), 0);
    }

    async fn a_request_is_decided_once(setup) {
        let world = setup.open().await;
        let id = world.pending(overwrite("/desk/a", "x")).await.id();
        world.supervisor.reject(&id, "").await.unwrap();
        assert_fails!(world.supervisor.approve(&id).await, Error::AlreadyDecided { standing: "was rejected", .. });
        assert_fails!(world.supervisor.approve(&"nope".into()).await, Error::UnknownRequest { .. });
    }

    async fn a_last_minute_approval_has_its_own_time_and_then_lapses(setup) {
        let world = setup.open().await;
        let used = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        let unused = world.pending(overwrite("/desk/b", "x")).await.checkpoint();
        world.clock.advance(14 * MINUTE);
        world.supervisor.approve(&used.id()).await.unwrap();
        world.supervisor.approve(&unused.id()).await.unwrap();
        world.clock.advance(14 * MINUTE);
        assert!(world.resume_to_end(&used).await.is_verified());
        world.clock.advance(MINUTE);
        assert_eq!(world.resume_to_block(&unused).await.blocker(), Blocker::ApprovalExpired);
    }

    async fn an_edit_is_a_new_action_with_a_new_decision(setup) {
        let world = setup.open().await;
        let edit = |path: &str| overwrite(path, "edited").arguments().clone();
        let old = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        let successor = world.supervisor.edit(&old.id(), edit("/desk/b")).await.unwrap();

        world.supervisor.pause(&"main".into()).await.unwrap();
        assert_fails!(world.resume(&old).await, Error::Halted { .. });
        world.supervisor.resume(&"main".into()).await.unwrap();

        let Outcome::NeedsApproval(new) = world.resume(&old).await.unwrap() else { panic!("it must ask again") };
        assert_eq!(new.id(), successor);
        assert_eq!(world.entries().await[1].reason, Some(format!("replaced by {successor}")));
        assert_ne!(new.action().digest(), old.action().digest());
        assert_eq!(world.resume_to_block(&old).await.blocker(), Blocker::Superseded);
        assert_fails!(world.supervisor.approve(&old.id()).await, Error::AlreadyDecided { standing: "was edited", .. });
        world.supervisor.approve(&successor).await.unwrap();
        assert!(world.resume_to_end(&new).await.is_verified());
        assert_eq!((world.file("/desk/a"), world.file("/desk/b").as_deref()), (None, Some("edited")));

        let other = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        world.supervisor.edit(&other.id(), edit("/desk/forbidden")).await.unwrap();
        assert_eq!(world.resume_to_block(&other).await.blocker(), Blocker::PolicyDenied);
    }

    async fn nothing_is_leased_for_a_request_that_waits_or_was_edited(setup) {
        let world = setup.open().await;
        let pending = world.pending(overwrite("/desk/a", "x")).await;
        assert_fails!(world.runtime.acquire_lease(pending.envelope()).await, Error::Blocked { blocker: Blocker::ApprovalRequired });
        world.supervisor.edit(&pending.id(), overwrite("/desk/a", "y").arguments().clone()).await.unwrap();
        assert_fails!(world.runtime.acquire_lease(pending.envelope()).await, Error::Blocked { blocker: Blocker::Superseded });
    }

    async fn both_sides_can_wait_for_each_other(setup) {
        let world = setup.open().await;
        let supervisor = world.supervisor.clone();
        let person = tokio::spawn(async move {
            let request = supervisor.next_request(&[], LONG).await.unwrap().unwrap();
            let seen = [request.id.clone()];
            assert_eq!(supervisor.next_request(&seen, MINUTE / 6000).await.unwrap(), None);
            supervisor.approve(&request.id).await.unwrap();
        });
        tokio::task::yield_now().await;
        let resumed = world.pending(overwrite("/desk/a", "x")).await.wait(LONG).await.unwrap();
        assert!(matches!(resumed, Resumed::Approved(_)), "{resumed:?}");
        person.await.unwrap();

        let unanswered = world.pending(overwrite("/desk/b", "x")).await.wait(MINUTE / 6000).await.unwrap();
        assert!(matches!(unanswered, Resumed::Waiting(_)));
    }

    async fn an_observation_can_need_approval_and_still_takes_no_lease(setup) {
        let world = setup.open_with(|_: &Proposal<'_>| Ruling::confirm("private")).await;
        let leased = world.approved(read("/desk/a")).await.reserve().await.unwrap().acquire_lease().await.unwrap();
        assert!(leased.lease().is_none());
        let action = leased.action().clone();
        assert!(leased.execute_action().await.unwrap().verify().await.unwrap().output().is_some());
        assert!(world.run(action).await.is_replay(), "its approval is spent too");
    }
}
