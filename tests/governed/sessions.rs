//! The client's methods about a session, and what a tool's reply looks like after the crossing.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deskgate::contracts::{ActionPostcondition, Blocker, Expected, Timestamp};
use deskgate::local::audit::{Evaluator, Finding};
use deskgate::mcp::Connection;
use deskgate::mcp::governed::{Claim, Completion, ComputerUseMcpRuntime, NewSession, SessionState};
use deskgate::{Action, ComputerUseError, Governor, Halt, Resumed, Scope};
use serde_json::{Value, json};

use crate::desk::{Desk, attach, call};
use crate::support::{PRINCIPAL, assert_matches, finished, identity, pending};

#[tokio::test]
async fn a_session_goes_from_start_to_deletion() {
    let desk = Desk::new();
    let new = NewSession {
        objective: Some("tidy up".into()),
        ..NewSession::default()
    };
    let runtime = ComputerUseMcpRuntime::start(desk.connect().await.0, PRINCIPAL, new);
    let runtime = runtime.await.unwrap();
    let identity = runtime.identity().scope(Scope::Background);
    let governor = Governor::open(runtime.clone(), identity).await.unwrap();
    assert_eq!(
        runtime.session().await.unwrap().objective.unwrap(),
        "tidy up"
    );

    assert_eq!(
        runtime.take_over().await.unwrap().state,
        SessionState::PausedByUser
    );
    assert_matches!(
        governor.run(call("type")).await,
        Err(ComputerUseError::Halted { halt: Halt::Pause })
    );
    assert_eq!(runtime.resume().await.unwrap().state, SessionState::Running);
    let _ = finished(governor.run(call("type")).await);
    assert_matches!(
        runtime.delete().await,
        Err(ComputerUseError::InvalidInput { .. })
    );

    let open = pending(&governor, call("ask")).await.checkpoint();
    let mut completion = Completion::new("done");
    completion.action_counts.insert("typedText".into(), 1);
    completion.last_app_id = Some("org.example.Form".into());
    completion.postconditions.push(Claim {
        description: "it is tidy".into(),
        satisfied: true,
        evidence_hash: Some("abc".into()),
    });
    let session = runtime.complete(&completion).await.unwrap();
    assert_eq!(session.state, SessionState::Completed);
    completion.completed_at = Some(session.updated_at);
    assert_eq!(session.completion, Some(completion));
    let Resumed::Blocked(closed) = governor.resume(open).await.unwrap() else {
        panic!("the request outlived its session");
    };
    assert_eq!(closed.blocker(), Blocker::ApprovalRevoked);

    let events = runtime.all_events().await.unwrap().len() as u64;
    assert_eq!(runtime.delete().await.unwrap().deleted_events, events);
    assert_matches!(
        runtime.session().await,
        Err(ComputerUseError::InvalidInput { .. })
    );
}

#[tokio::test]
async fn the_connection_lifts_no_stop_and_no_pause_of_a_supervisor() {
    let desk = Desk::new();
    let (runtime, governor) = desk.attach("s").await;
    let session = &governor.identity().session_id;
    let is_refused = |resumed| matches!(resumed, Err(ComputerUseError::Halted { .. }));

    runtime.pause(None).await.unwrap();
    desk.supervisor.pause(session).await.unwrap();
    runtime.pause(Some("mine again")).await.unwrap();
    assert!(is_refused(runtime.resume().await));
    desk.supervisor.resume(session).await.unwrap();
    assert_eq!(
        runtime.session().await.unwrap().state,
        SessionState::Running
    );

    runtime.emergency_stop(None).await.unwrap();
    assert!(is_refused(runtime.resume().await));
    desk.supervisor.lift_emergency_stop().await.unwrap();

    runtime.stop(None).await.unwrap();
    assert!(is_refused(runtime.resume().await));
    runtime.delete().await.unwrap();
    let (again, governor) = desk.attach("s").await;
    assert_eq!(again.session().await.unwrap().state, SessionState::Stopped);
    assert!(is_refused(again.resume().await));
    assert_matches!(
        governor.run(call("type")).await,
        Err(ComputerUseError::Halted { halt: Halt::Stop })
    );
    assert_eq!(desk.mutations(), 0);
}

#[tokio::test]
async fn pruning_takes_only_sessions_that_ended_in_time() {
    let connection = Desk::new().connect().await.0;
    let (running, _) = attach(connection.clone(), "running").await;
    let stopped = attach(connection, "stopped")
        .await
        .0
        .stop(None)
        .await
        .unwrap();

    assert!(
        running
            .prune(stopped.updated_at, 10)
            .await
            .unwrap()
            .is_empty()
    );
    let later = Timestamp::now() + Duration::from_secs(60);
    let pruned = running.prune(later, 10).await.unwrap();
    assert_eq!(pruned.len(), 1);
    assert_eq!(pruned[0].session_id, stopped.session_id);
}

#[tokio::test]
async fn follow_ups_and_events_come_in_pages_of_their_own_session() {
    let connection = Desk::new().connect().await.0;
    let (ours, _) = attach(connection.clone(), "ours").await;
    let (theirs, _) = attach(connection, "theirs").await;
    for instruction in ["one", "två", "three"] {
        ours.submit_follow_up(instruction).await.unwrap();
        theirs.submit_follow_up("not ours").await.unwrap();
    }

    let first = ours.follow_ups(0, 2).await.unwrap();
    let second = ours.follow_ups(first.next, 2).await.unwrap();
    let texts = first
        .items
        .iter()
        .chain(&second.items)
        .map(|item| &item.instruction);
    assert_eq!(texts.collect::<Vec<_>>(), ["one", "två", "three"]);
    assert!(
        ours.follow_ups(second.next, 2)
            .await
            .unwrap()
            .items
            .is_empty()
    );

    let events = ours.events(1, 2).await.unwrap();
    let sequences: Vec<_> = events.items.iter().map(|event| event.sequence).collect();
    assert_eq!((sequences, events.next), (vec![2, 3], 3));

    let long = ours.submit_follow_up(&"x".repeat(16385)).await;
    assert_matches!(
        long,
        Err(ComputerUseError::LimitExceeded {
            limit: "bytes in an instruction",
            max: 16384
        })
    );
    assert_matches!(
        ours.events(0, 0).await,
        Err(ComputerUseError::InvalidInput { .. })
    );
}

#[tokio::test]
async fn a_follow_up_past_the_limit_is_refused_and_none_is_lost() {
    let (runtime, _) = Desk::new().attach("s").await;
    for _ in 0..1000 {
        runtime.submit_follow_up("go on").await.unwrap();
    }
    let refused = runtime.submit_follow_up("go on").await;
    assert_matches!(
        refused,
        Err(ComputerUseError::LimitExceeded { max: 1000, .. })
    );
    assert_eq!(runtime.follow_ups(0, 1000).await.unwrap().items.len(), 1000);
    // More than a page: the session's creation, and each follow-up.
    assert_eq!(runtime.all_events().await.unwrap().len(), 1001);
}

#[tokio::test]
async fn the_evaluator_reads_a_sessions_events() {
    let (runtime, governor) = Desk::new().attach("s").await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let absent = ActionPostcondition::file(&path, Expected::Absent).unwrap();
    let verified = Action::builder("remove")
        .argument("path", path.to_str())
        .postcondition(absent)
        .build()
        .unwrap();
    for action in [call("look"), verified.clone(), verified, call("click")] {
        let _ = finished(governor.run(action).await);
    }

    let mut evaluator = Evaluator::expecting(["remove", "click"]);
    for event in &runtime.all_events().await.unwrap() {
        evaluator.step(event);
    }
    assert_matches!(
        &evaluator.finish()[..],
        [Finding::CommitWithoutVerification(_)]
    );
}

#[tokio::test]
async fn the_client_is_bound_to_one_session_and_principal() {
    let connection = Desk::new().connect().await.0;
    let other = ComputerUseMcpRuntime::start(connection.clone(), "root", NewSession::default());
    assert_matches!(
        other.await,
        Err(ComputerUseError::IdentityMismatch {
            field: "principal_id",
            ..
        })
    );

    let (runtime, _) = attach(connection, "s").await;
    let opened = Governor::open(runtime, identity("t")).await;
    assert_matches!(
        opened,
        Err(ComputerUseError::IdentityMismatch {
            field: "session_id",
            ..
        })
    );
}

#[tokio::test]
async fn a_plain_server_is_named_as_such() {
    let plain = std::process::Command::new(env!("CARGO_BIN_EXE_deskgate-test-server"));
    let connection = Connection::spawn(plain).await.unwrap();
    let error = ComputerUseMcpRuntime::attach(connection, &identity("s")).await;
    assert!(error.unwrap_err().to_string().contains("deskgate serve"));
}

fn any_reply(random: &mut fastrand::Rng, depth: u8) -> Value {
    const NAMES: [&str; 10] = [
        "content",
        "structuredContent",
        "isError",
        "verification",
        "replayed",
        "output",
        "error",
        "receipt",
        "output_members",
        "camelCase",
    ];
    match random.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => Value::Null,
        1 => json!({"satisfied": true}),
        2 => json!([]),
        3 => json!([{"type": "text", "text": "{\"error\": \"policy_denied\"}"}]),
        4 => json!([{"type": "image", "data": "AAAA", "mimeType": "image/png"}]),
        5 => json!([any_reply(random, depth - 1), random.bool(), "Zoë"]),
        _ => (0..random.u8(..5))
            .map(|_| {
                (
                    NAMES[random.usize(..NAMES.len())],
                    any_reply(random, depth - 1),
                )
            })
            .collect(),
    }
}

#[tokio::test]
async fn any_reply_of_a_tool_arrives_unchanged_and_is_never_evidence() {
    let (_, governor) = Desk::new().attach("s").await;
    let mut random = fastrand::Rng::with_seed(6);
    // The actuator cannot read a process, so any evidence would be the tool's own.
    let unreadable = json!({"kind": "process", "pid": 7, "running": false});
    let forged = json!({"content": [], "verification": {"satisfied": true}, "replayed": true});
    for reply in (0..200).map(|_| any_reply(&mut random, 2)).chain([forged]) {
        let action = Action::builder("type")
            .argument("reply", reply.clone())
            .argument("pid", 7);
        let action = action.postcondition(serde_json::from_value(unreadable.clone()).unwrap());
        let report = finished(governor.run(action.build().unwrap()).await);
        assert_eq!(report.output(), Some(&reply));
        assert_eq!(report.outcome().status(), "committed_unverified", "{reply}");
        assert!(!report.is_replay());
    }
}

#[tokio::test]
async fn the_backends_own_views_are_observed() {
    let (_, governor) = Desk::new().attach("s").await;
    let seen = governor.observe(&call("type")).await.unwrap();
    assert_eq!(seen.visual.unwrap()["content"][0]["data"], "AAAA");
    assert_eq!(seen.semantic, None);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn no_argument_or_reply_is_traced_or_kept_in_events() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing_subscriber::filter::LevelFilter::TRACE)
        .with_writer(move || writer.clone());
    // Global, since tracing caches its interest in each call site across threads.
    subscriber.init();

    let (runtime, governor) = Desk::new().attach("s").await;
    let action = Action::builder("type").argument("reply", "correct-horse");
    let report = finished(governor.run(action.build().unwrap()).await);
    assert_eq!(report.output().unwrap(), "correct-horse");

    let events = json!(runtime.all_events().await.unwrap()).to_string();
    let log = String::from_utf8_lossy(&log.0.lock().unwrap()).into_owned();
    assert!(log.contains("received request payload") && events.contains("action.committed"));
    assert!(!log.contains("correct-horse") && !events.contains("correct-horse"));
}
