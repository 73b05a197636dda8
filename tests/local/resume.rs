use deskgate::contracts::{
    ActionEnvelope, ActionPreview, ControlLease, ExecutionReceipt, ReceiptStatus, ReservationScope,
    TargetReservation,
};
use deskgate::runtime::Standing;
use deskgate::{ComputerUseRuntime, Permit, Result};

use crate::world::*;

fn tampered(checkpoint: &Checkpoint, pointer: &str, value: Value) -> Checkpoint {
    let mut json = serde_json::to_value(checkpoint).unwrap();
    *json.pointer_mut(pointer).expect(pointer) = value;
    serde_json::from_value(json).unwrap()
}

struct Versioned(&'static str);

impl Policy for Versioned {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        desk_policy(proposal)
    }

    fn digest(&self) -> deskgate::contracts::PolicyDigest {
        self.0.into()
    }
}

on_both_stores! {
    async fn run_gives_a_checkpoint_and_a_second_resume_replays(setup) {
        let world = setup.open().await;
        let Outcome::NeedsApproval(checkpoint) = world.governor.run(overwrite("/desk/a", "x")).await.unwrap() else {
            panic!("it must ask")
        };
        let observations = world.effects();
        assert!(matches!(world.resume(&checkpoint).await.unwrap(), Outcome::NeedsApproval(same) if same == checkpoint));
        world.supervisor.approve(&checkpoint.id()).await.unwrap();

        let (first, second) = (world.resume_to_end(&checkpoint).await, world.resume_to_end(&checkpoint).await);
        assert!(first.is_verified() && !first.is_replay());
        assert!(second.is_verified() && second.is_replay());
        assert_eq!(first.receipt().receipt_id, second.receipt().receipt_id);
        assert_eq!(world.effects(), observations + 1);
    }

    async fn eight_resumes_at_once_have_one_effect(setup) {
        let world = setup.open().await;
        let checkpoint = world.pending(then(overwrite("/desk/a", "x"), "hang")).await.checkpoint();
        world.supervisor.approve(&checkpoint.id()).await.unwrap();
        let mut resumes = tokio::task::JoinSet::new();
        for _ in 0..8 {
            let (governor, checkpoint) = (world.governor.clone(), checkpoint.clone());
            resumes.spawn(async move { governor.resume(checkpoint).await?.run().await });
        }
        world.until(|status| status.queued == 7).await;
        world.desk.0.go_on.add_permits(8);
        for outcome in resumes.join_all().await {
            assert!(matches!(outcome, Ok(Outcome::Finished(ref report)) if report.is_verified()), "{outcome:?}");
        }
        assert_eq!(world.effects(), 1);
        world.assert_nothing_held().await;
    }

    async fn resuming_a_running_action_waits_for_its_outcome(setup) {
        let world = setup.open().await;
        let checkpoint = world.pending(then(overwrite("/desk/a", "x"), "hang")).await.checkpoint();
        world.supervisor.approve(&checkpoint.id()).await.unwrap();
        let first = tokio::spawn(world.governor.resume(checkpoint.clone()).await.unwrap().run());
        world.until_hanging().await;
        // Within one time limit for performing, one for reading back, and the grace.
        world.clock.advance(2 * MINUTE + MINUTE / 6);
        let second = world.governor.resume(checkpoint).await.unwrap();
        assert!(matches!(second, Resumed::Approved(_)), "{second:?}");
        assert_eq!(world.supervisor.status().await.unwrap().running.len(), 1);
        world.clock.advance(MINUTE / 6);
        assert_eq!(world.supervisor.status().await.unwrap().unknown.len(), 1);

        world.desk.0.go_on.add_permits(1);
        for outcome in [first.await.unwrap(), second.run().await] {
            assert!(matches!(outcome, Ok(Outcome::Finished(ref report)) if report.is_verified()), "{outcome:?}");
        }
        assert_eq!(world.effects(), 1);
    }

    async fn an_allowed_action_that_is_running_stands_as_pending(setup) {
        let world = setup.open().await;
        let (action, identity) = (then(click("Notes"), "hang"), identity("main"));
        let preview = world.runtime.preview_action(&identity, &action).await.unwrap();
        let running = tokio::spawn(world.allowed(action.clone()).await.run());
        world.until_hanging().await;
        let standing = world.runtime.standing(&identity, &action, &preview, LONG).await.unwrap();
        assert!(matches!(standing, Standing::Finished(receipt) if receipt.status == ReceiptStatus::Pending));
        world.desk.0.go_on.add_permits(1);
        assert_eq!(running.await.unwrap().unwrap().effect(), Effect::Performed);
    }

    async fn a_changed_checkpoint_fails_before_reservation(setup) {
        let world = setup.open().await;
        let checkpoint = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        world.supervisor.approve(&checkpoint.id()).await.unwrap();
        for (pointer, value, expected) in [
            ("/action/arguments/text", json!("y"), "args_digest"),
            ("/action/tool", json!("delete"), "tool"),
            ("/previews/0/envelope/actionClass", json!("observe"), "action_class"),
            ("/previews/0/envelope/expiresAt", json!("2999-01-01T00:00:00Z"), "expires_at"),
            ("/previews/0/envelope/resource/filesystemPath", json!("/desk/b"), "resource"),
            ("/previews/0/policy/policyDigest", json!("other"), "policy_digest"),
            ("/previews/0/executable", json!(true), "blocker"),
        ] {
            let resumed = world.governor.resume(tampered(&checkpoint, pointer, value)).await;
            assert_fails!(resumed, Error::IdentityMismatch { field, .. } if *field == expected);
        }
        assert_eq!(world.effects(), 0);

        let reordered = checkpoint.to_json().replace(r#""path":"/desk/a","text":"x""#, r#""text":"x","path":"/desk/a""#);
        assert_ne!(reordered, checkpoint.to_json());
        assert!(world.resume_to_end(&Checkpoint::from_json(&reordered).unwrap()).await.is_verified());
    }

    async fn only_the_same_principal_session_and_tenant_resume(setup) {
        let world = setup.open().await;
        let checkpoint = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
        world.supervisor.approve(&checkpoint.id()).await.unwrap();
        let stranger = Identity::new("stranger", "main").scope(Scope::Background);
        let rewritten = tampered(&checkpoint, "/previews/0/envelope/principalId", json!("stranger"));
        for (identity, checkpoint, expected) in [
            (identity("other"), &checkpoint, "session_id"),
            (identity("main").tenant("other"), &checkpoint, "tenant_id"),
            (stranger, &rewritten, "principal_id"),
        ] {
            let resumed = world.governor_for(identity).await.resume(checkpoint.clone()).await;
            assert_fails!(resumed, Error::IdentityMismatch { field, .. } if *field == expected);
        }
    }

    async fn a_refresh_carries_the_approval_and_voids_the_old_checkpoint(setup) {
        let world = setup.open().await;
        let pending = world.pending(overwrite("/desk/a", "x")).await;
        let old = pending.checkpoint();
        world.supervisor.approve(&old.id()).await.unwrap();
        let Route::Allowed(approved) = pending.refresh().await.unwrap().route() else { panic!("it must carry over") };
        assert_eq!(approved.action().id(), old.action().id());
        assert_fails!(world.resume(&old).await, Error::IdentityMismatch { field: "expires_at", .. });
        assert!(approved.run().await.unwrap().is_verified());
        assert!(world.resume_to_end(&old).await.is_replay());
    }

    async fn a_state_from_before_a_refresh_cannot_execute(setup) {
        let world = setup.open().await;
        let action = write("/desk/a", "x");
        let leased = world.leased(action.clone()).await;
        drop(world.allowed(action).await.refresh().await.unwrap());
        assert_fails!(leased.execute_action().await, Error::IdentityMismatch { field: "expires_at", .. });
        assert_eq!(world.effects(), 0);
    }

    async fn a_refresh_after_expiry_asks_again_and_keeps_the_first_reading(setup) {
        let world = setup.open().await;
        let pending = world.pending(overwrite("/desk/a", "x")).await;
        world.supervisor.approve(&pending.id()).await.unwrap();
        world.clock.advance(31 * MINUTE);
        world.edit_by_hand("/desk/a", "mine");

        let Route::NeedsApproval(pending) = pending.refresh().await.unwrap().route() else { panic!("it must ask") };
        let approval = world.supervisor.approve(&pending.id()).await.unwrap();
        assert_fails!(pending.approve(approval).await.unwrap().run().await, Error::StaleTarget);
        assert_eq!(world.file("/desk/a").unwrap(), "mine");
    }

    async fn an_action_id_replays_its_receipt_and_takes_no_other_work(setup) {
        let world = setup.open().await;
        let action = write("/desk/a", "x");
        let first = world.run(action.clone()).await;
        world.clock.advance(600 * MINUTE);
        let replay = world.run(action.clone()).await;
        assert!(replay.is_replay() && replay.is_verified() && replay.output().is_none());
        assert_eq!((&replay.receipt().receipt_id, world.effects()), (&first.receipt().receipt_id, 1));

        let other = write("/desk/a", "y").to_builder().id(action.id().clone()).build().unwrap();
        assert_fails!(world.governor.preview(other).await, Error::ActionIdReused);
    }
}

#[tokio::test]
async fn an_approval_outlasts_a_restart_but_not_a_change_of_policy() {
    let world = Setup::on_sqlite().open_with(Versioned("1")).await;
    let first = world.pending(overwrite("/desk/a", "x")).await.checkpoint();
    let second = world.pending(overwrite("/desk/b", "x")).await.checkpoint();
    world.supervisor.approve(&first.id()).await.unwrap();
    world.supervisor.approve(&second.id()).await.unwrap();

    let world = world.restart(Versioned("1")).await;
    assert!(world.resume_to_end(&first).await.is_verified());

    let world = world.restart(Versioned("2")).await;
    let Outcome::NeedsApproval(asked_again) = world.resume(&second).await.unwrap() else {
        panic!("it must ask again")
    };
    assert_eq!(world.effects(), 1);
    world.supervisor.approve(&asked_again.id()).await.unwrap();
    assert!(world.resume_to_end(&asked_again).await.is_verified());
}

#[tokio::test]
async fn a_checkpoint_from_another_store_is_a_final_error() {
    let checkpoint = Setup::in_memory()
        .open()
        .await
        .pending(overwrite("/desk/a", "x"))
        .await
        .checkpoint();
    let error = assert_fails!(
        Setup::in_memory().open().await.resume(&checkpoint).await,
        Error::UnknownRequest { .. }
    );
    assert!(!error.is_retryable());
}

#[tokio::test]
async fn an_approval_that_is_presented_under_another_policy_does_not_dispatch() {
    let world = Setup::on_sqlite().open_with(Versioned("1")).await;
    let pending = world.pending(overwrite("/desk/a", "x")).await;
    let approval = world.supervisor.approve(&pending.id()).await.unwrap();
    let (checkpoint, old) = (pending.checkpoint(), world.runtime.clone());
    let world = world.restart(Versioned("2")).await;

    let governor = Governor::builder(
        Straddling {
            old,
            new: world.runtime.clone(),
        },
        identity("main"),
    );
    let governor = governor.clock(world.clock.clone()).open().await.unwrap();
    let approved = allowed(&governor, checkpoint.action().clone()).await;
    assert_eq!(
        approved.policy().grant_id.as_ref(),
        approval.authority.grant_id()
    );
    assert_fails!(
        approved.run().await,
        Error::IdentityMismatch {
            field: "policy_digest",
            ..
        }
    );
    assert_eq!(world.effects(), 0);
}

/// Previews with one runtime and executes with another, as a restart in between would.
struct Straddling {
    old: LocalRuntime<Desk>,
    new: LocalRuntime<Desk>,
}

impl ComputerUseRuntime for Straddling {
    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        self.old.preview_action(identity, action).await
    }

    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        self.new.reserve_target(envelope, scope).await
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        self.new.acquire_lease(envelope).await
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        self.new.execute_action(permit).await
    }

    async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
        self.new.release_lease(lease).await
    }

    async fn release_target(
        &self,
        identity: &Identity,
        reservation: &TargetReservation,
    ) -> Result<()> {
        self.new.release_target(identity, reservation).await
    }
}
