use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use deskgate::contracts::{DataLabel, Decision, ExecutionMode, Provenance, TargetEvidence};

use crate::world::*;

fn anything(_: &Proposal<'_>) -> Ruling {
    Ruling::allow("anything goes")
}

on_both_stores! {
    async fn the_default_allows_observation_and_asks_for_every_mutation(setup) {
        let world = setup.open_with(DefaultPolicy).await;
        assert!(world.run(read("/desk/a")).await.output().is_some());
        drop(world.pending(write("/desk/a", "x")).await);
        drop(world.pending(click("Notes")).await);
    }

    async fn secrets_and_untrusted_instructions_always_ask(setup) {
        let world = setup.open_with(anything).await;
        drop(world.pending(call("password", json!({"text": "x"}))).await);
        drop(world.pending(click("Notes").to_builder().provenance(Provenance::untrusted()).build().unwrap()).await);
        drop(world.pending(read("/desk/a").to_builder().data_label(DataLabel::Credential).build().unwrap()).await);
        assert_eq!(world.supervisor.pending().await.unwrap()[0].secret_arguments, ["text"]);
    }

    async fn a_denied_or_shadow_mutation_ends_at_its_preview(setup) {
        let world = setup.open().await;
        let denied = world.blocked(write("/desk/forbidden", "x")).await;
        assert_eq!(denied.to_string(), "policy denies the action (forbidden)");
        let shadow = overwrite("/desk/a", "x").to_builder().mode(ExecutionMode::Shadow).build().unwrap();
        assert_eq!(world.blocked(shadow).await.blocker(), Blocker::ShadowMutation);
        assert!(world.supervisor.pending().await.unwrap().is_empty());
        assert_eq!(world.events().await, [Event::Proposed, Event::Proposed]);
    }

    async fn the_target_is_read_only_for_a_mutation_that_may_run(setup) {
        let world = setup.open().await;
        drop(world.blocked(write("/desk/forbidden", "x")).await);
        drop(world.allowed(read("/desk/a")).await);
        assert_eq!(world.desk.0.read_backs.load(SeqCst), 0);
        drop(world.allowed(write("/desk/a", "x")).await);
        assert_eq!(world.desk.0.read_backs.load(SeqCst), 1);
    }

    async fn policy_is_asked_again_at_dispatch(setup) {
        let is_open = Arc::new(AtomicBool::new(true));
        let hours = Arc::clone(&is_open);
        let policy = move |_: &Proposal<'_>| if hours.load(SeqCst) { Ruling::allow("open") } else { Ruling::deny("closed") };
        let world = setup.open_with(policy).await;
        let (mutation, observation) = (world.leased(write("/desk/a", "x")).await, world.leased(read("/desk/a")).await);
        is_open.store(false, SeqCst);
        assert_fails!(mutation.execute_action().await, Error::Blocked { blocker: Blocker::PolicyDenied });
        assert_fails!(observation.execute_action().await, Error::Blocked { blocker: Blocker::PolicyDenied });
    }

    async fn what_was_allowed_and_now_needs_approval_does_not_run(setup) {
        let is_lax = Arc::new(AtomicBool::new(true));
        let mood = Arc::clone(&is_lax);
        let policy = move |_: &Proposal<'_>| if mood.load(SeqCst) { Ruling::allow("lax") } else { Ruling::confirm("strict") };
        let world = setup.open_with(policy).await;
        let (unchanged, changed) = (world.allowed(write("/desk/a", "x")).await, world.allowed(write("/desk/b", "x")).await);
        is_lax.store(false, SeqCst);
        world.edit_by_hand("/desk/b", "mine");
        assert_fails!(unchanged.run().await, Error::Blocked { blocker: Blocker::ApprovalRequired });
        assert_fails!(changed.run().await, Error::StaleTarget);
        assert_eq!(world.governor.observe(&click("Notes")).await.unwrap().visual, None);
        assert_eq!(world.effects(), 0);
    }

    async fn observing_cannot_mutate(setup) {
        let world = setup.open_with(anything).await;
        let seen = world.governor.observe(&click("Notes")).await.unwrap();
        assert!(seen.visual.is_some() && seen.semantic.is_none());
        assert_eq!((world.file("/desk/tree"), world.events().await), (None, vec![Event::Observed]));
    }

    async fn bad_input_names_its_field(setup) {
        let world = setup.open().await;
        let misaimed = click("Bank").to_builder().target(TargetEvidence::new("Notes", "seen")).build().unwrap();
        for (action, expected) in [(call("write", json!({"path": "/desk/a"})), "arguments.text"), (call("fly", json!({})), "action"), (misaimed, "target.app_id")] {
            assert_fails!(world.governor.preview(action).await, Error::InvalidInput { field, .. } if field == expected);
        }
    }
}

#[tokio::test]
async fn no_policy_lets_an_action_reach_the_store_or_change_the_policy_file() {
    struct FromFile(PathBuf);

    impl Policy for FromFile {
        fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
            anything(proposal)
        }

        fn source(&self) -> Option<&Path> {
            Some(&self.0)
        }
    }

    let config = tempfile::tempdir().unwrap();
    let file = config.path().join("policy.toml");
    let world = Setup::on_sqlite().open_with(FromFile(file.clone())).await;
    let text = |path: PathBuf| path.to_str().unwrap().to_owned();
    let in_store = |name| text(world.folder().join(name));
    for path in [
        in_store("store.db"),
        in_store("STORE.db-wal"),
        in_store("store.db-owners/x"),
        in_store(""),
        text(file.clone()),
        text(config.path().into()),
    ] {
        assert_eq!(
            world.blocked(write(&path, "x")).await.blocker(),
            Blocker::PolicyDenied,
            "{path}"
        );
    }
    assert_eq!(
        world.blocked(read(&in_store("store.db"))).await.blocker(),
        Blocker::PolicyDenied
    );
    assert!(Reading::of_file(world.folder().join("./store.db-shm")).is_err());
    for harmless in [
        read(&text(file)),
        read(&in_store("")),
        write(&in_store("notes.txt"), "x"),
    ] {
        drop(world.allowed(harmless).await);
    }
}

#[tokio::test]
async fn a_folder_far_above_a_protected_store_is_asked_about_unless_it_is_denied() {
    let home = std::env::home_dir().unwrap();
    let desk = Setup::in_memory().open().await.desk;
    let rulings = [
        (Ruling::allow("lax"), Decision::Confirm),
        (Ruling::deny("strict"), Decision::Deny),
    ];
    for (ruling, expected) in rulings {
        let runtime = LocalRuntime::builder(desk.clone(), move |_: &Proposal<'_>| ruling.clone());
        let (runtime, _) = runtime.protect_store(home.join("absent.db")).in_memory();
        let governor = Governor::open(runtime, identity("main")).await.unwrap();
        let preview = governor.preview(write(home.to_str().unwrap(), "x")).await;
        assert_eq!(preview.unwrap().policy().decision, expected);
    }
}
