use deskgate::contracts::{ContentDigest, Decision};
use deskgate::local::audit::{AuditError, Evaluator, Head, verify};
use deskgate::runtime::Clock;

use crate::world::*;

async fn busy(setup: Setup) -> World {
    let world = setup.open().await;
    for n in 0..4 {
        assert!(
            world
                .run(write(&format!("/desk/{n}"), "x"))
                .await
                .is_verified()
        );
    }
    world
}

fn check(lines: &[String], noted: Option<Head>) -> Result<Head, AuditError> {
    verify(lines.join("\n").as_bytes(), noted)
}

on_both_stores! {
    async fn the_log_says_who_proposed_and_who_decided_and_holds_no_secret(setup) {
        let world = setup.open().await;
        let action = overwrite("/desk/hush-path", "hush-text");
        let pending = world.pending(action.clone()).await;
        let request = world.supervisor.request(&pending.id()).await.unwrap();
        let approval = world.supervisor.acting_as("owner", "terminal").approve(&request.id).await.unwrap();
        let grant = approval.authority.grant_id().unwrap().as_str().to_owned();
        let mut shown = format!("{request:?} {pending:?} {approval:?} {:?}", request.envelope);
        shown += &format!("{:?}", pending.approve(approval).await.unwrap().run().await.unwrap());

        let [proposed, approved, dispatched, committed] = &world.entries().await[..] else { panic!("four entries") };
        assert_eq!((proposed.principal_id.clone(), proposed.decision), (Some("user".into()), Some(Decision::Confirm)));
        assert_eq!(proposed.policy_digest, Some(request.policy.policy_digest));
        assert_eq!((proposed.tool.as_ref(), proposed.digest.as_ref()), (Some(action.tool()), Some(action.digest())));
        assert_eq!((approved.by.as_deref(), approved.channel.as_deref()), (Some("owner"), Some("terminal")));
        assert_eq!(approved.policy_digest, proposed.policy_digest);
        assert!(dispatched.lease.is_some() && committed.verified == Some(true));
        shown += &world.export().await;
        assert!(!shown.contains("hush") && !shown.contains(&grant), "{shown}");
    }

    async fn pruning_keeps_what_is_open_and_the_log_still_verifies(setup) {
        let world = busy(setup).await;
        let done = world.pending(overwrite("/desk/done", "x")).await.checkpoint();
        let open = world.pending(overwrite("/desk/open", "x")).await.checkpoint();
        world.supervisor.approve(&done.id()).await.unwrap();
        assert!(world.resume_to_end(&done).await.is_verified());
        assert_eq!(world.supervisor.prune(world.clock.now()).await.unwrap().actions, 0);
        world.clock.advance(MINUTE);
        let noted = world.supervisor.status().await.unwrap().audit_head;

        let pruned = world.supervisor.prune(world.clock.now()).await.unwrap();
        assert_eq!((pruned.actions, pruned.entries), (5, 13));
        assert_fails!(world.resume(&done).await, Error::UnknownRequest { .. });
        world.supervisor.approve(&open.id()).await.unwrap();
        assert!(world.resume_to_end(&open).await.is_verified());

        let lines: Vec<_> = world.export().await.lines().map(str::to_owned).collect();
        assert_eq!(check(&lines, Some(noted)).unwrap(), world.supervisor.verify_audit(Some(noted)).await.unwrap());
        assert!(matches!(check(&lines[1..], None), Err(AuditError::StartRemoved { through: 14 })));
        let mut evaluator = Evaluator::new();
        world.entries().await.into_iter().for_each(|entry| evaluator.step(entry));
        assert_eq!(evaluator.finish(), []);

        world.clock.advance(MINUTE);
        world.supervisor.prune(world.clock.now() + MINUTE).await.unwrap();
        assert_eq!(world.events().await, [Event::Pruned]);
        world.supervisor.verify_audit(None).await.unwrap();
    }
}

#[tokio::test]
async fn verification_finds_the_first_edited_removed_or_moved_entry() {
    let world = busy(Setup::in_memory()).await;
    let lines: Vec<_> = world.export().await.lines().map(str::to_owned).collect();
    let head = check(&lines, None).unwrap();
    assert_eq!(
        head.to_string().parse::<Head>().unwrap(),
        world.supervisor.status().await.unwrap().audit_head
    );
    let changed = |change: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        check(&lines, Some(head)).unwrap_err()
    };

    for place in 0..lines.len() {
        let number = place as u64 + 1;
        let edit = |lines: &mut Vec<String>| lines[place] = lines[place].replace("write", "wrote");
        assert!(matches!(changed(&edit), AuditError::Edited { line } if line == number));

        let rehashed = changed(&|lines| {
            edit(lines);
            let body = lines[place].rsplit_once(r#","hash""#).unwrap().0.to_owned();
            lines[place] = format!(r#"{body},"hash":"{}"}}"#, ContentDigest::of(&body));
        });
        assert!(matches!(rehashed, AuditError::Rewritten { sequence } if sequence == number));

        match changed(&|lines| drop(lines.remove(place))) {
            AuditError::StartRemoved { .. } => assert_eq!(place, 0),
            AuditError::CutOff { .. } => assert_eq!(number, head.sequence),
            other => {
                assert!(matches!(other, AuditError::OutOfPlace { line, .. } if line == number))
            }
        }
        if place > 1 {
            let moved = changed(&|lines| lines.swap(place - 1, place));
            assert!(matches!(moved, AuditError::OutOfPlace { line, .. } if line == number - 1));
        }
    }
    assert!(matches!(
        changed(&Vec::clear),
        AuditError::CutOff { ends_at: 0, .. }
    ));
}

#[tokio::test]
async fn any_changed_byte_is_found_and_line_endings_do_not_count() {
    let log = busy(Setup::in_memory()).await.export().await;
    let head = verify(log.as_bytes(), None).unwrap();
    let from_windows = format!("\u{feff}{}\r\n", log.replace('\n', "\r\n"));
    assert_eq!(verify(from_windows.as_bytes(), Some(head)).unwrap(), head);

    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let mut bytes = log.trim_end().as_bytes().to_vec();
        let place = random.usize(..bytes.len());
        bytes[place] ^= random.u8(1..);
        assert!(verify(&bytes[..], None).is_err(), "byte {place}");
    }
}

#[tokio::test]
async fn a_pruning_during_an_export_is_not_taken_for_tampering() {
    let world = Setup::in_memory().open().await;
    for _ in 0..700 {
        assert_eq!(world.run(click("Notes")).await.effect(), Effect::Performed);
    }
    let everything = world.clock.now() + MINUTE;
    let mut pruning = Some(world.supervisor.prune(everything));
    let read = world.supervisor.read_audit(|_| {
        pruning.take().map(pollster::block_on).transpose()?;
        Ok(())
    });
    assert!(matches!(read.await, Err(AuditError::Store(error)) if error.is_retryable()));
    world.supervisor.verify_audit(None).await.unwrap();
}
