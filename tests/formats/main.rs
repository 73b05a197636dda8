//! Files that an earlier deskgate wrote must still open, whole, and resume.
//!
//! `v1/` is never edited. A new format gets a new folder, which [`write`] fills.
#![cfg(all(feature = "sqlite", feature = "testkit"))]

#[path = "../model/desk.rs"]
mod desk;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use deskgate::contracts::{Blocker, Decision, RequestId};
use deskgate::local::audit::{self, Entry, Event};
use deskgate::local::{Limits, Resolution};
use deskgate::testkit::ManualClock;
use deskgate::{Action, Checkpoint, ComputerUseError, Halt, Outcome};
use rusqlite::Connection;
use tempfile::TempDir;

use desk::{Desk, Fate, Rig};

const SESSION: &str = "session";

/// The moment at which the files were made, and at which they are read.
fn clock() -> ManualClock {
    let clock = ManualClock::new();
    clock.set("2027-01-01T12:00:00Z".parse().unwrap());
    clock
}

fn version_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1")
}

fn id(name: &str) -> RequestId {
    RequestId::of(&SESSION.into(), &name.into())
}

fn action(name: &str, target: &str, decision: Decision) -> Action {
    let action = desk::write(name, target, decision, Fate::Works);
    action.build().unwrap()
}

fn checkpoint(files: &Path, name: &str) -> Checkpoint {
    let lines = fs::read_to_string(files.join("checkpoints.jsonl")).unwrap();
    let mut all = lines.lines().map(|l| Checkpoint::from_json(l).unwrap());
    all.find(|found| found.id() == id(name)).unwrap()
}

/// A runtime on a copy of the store.
async fn open(files: &Path) -> Rig {
    let folder = TempDir::new().unwrap();
    fs::copy(files.join("store.db"), Rig::file_in(&folder)).unwrap();
    Rig::on(Some(folder), Desk::default(), clock(), Limits::default()).await
}

#[tokio::test]
async fn version_1_opens_whole_and_resumes() {
    check(&version_1()).await;
}

/// With `DESKGATE_WRITE_FORMAT` set to a folder, it leaves the files there.
#[tokio::test]
async fn what_is_written_today_is_version_1() {
    let scratch = TempDir::new().unwrap();
    let files = env::var_os("DESKGATE_WRITE_FORMAT").map_or(scratch.path().into(), PathBuf::from);
    write::every_phase(&files).await;

    check(&files).await;
    let schema = |files: &Path| -> String {
        let copy = TempDir::new().unwrap();
        fs::copy(files.join("store.db"), Rig::file_in(&copy)).unwrap();
        let sql = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
        let database = Connection::open(Rig::file_in(&copy)).unwrap();
        database.query_row(sql, [], |row| row.get(0)).unwrap()
    };
    assert_eq!(schema(&files), schema(&version_1()));
    for name in ["waiting", "approved"] {
        assert_eq!(checkpoint(&files, name), checkpoint(&version_1(), name));
    }
}

async fn check(files: &Path) {
    the_log_is_whole(files).await;
    the_orders_and_requests_stand(files).await;
    each_checkpoint_resumes(files).await;
    each_action_without_a_checkpoint_stands(files).await;
}

async fn the_log_is_whole(files: &Path) {
    let (rig, mut exported) = (open(files).await, Vec::new());
    let stored = fs::read_to_string(files.join("audit.jsonl")).unwrap();

    let head = audit::verify(stored.as_bytes(), None).unwrap();

    assert_eq!(rig.supervisor.verify_audit(Some(head)).await.unwrap(), head);
    rig.supervisor.export_audit(&mut exported).await.unwrap();
    assert!(
        str::from_utf8(&exported)
            .unwrap()
            .lines()
            .eq(stored.lines())
    );
    for line in stored.lines() {
        let entry: Entry = serde_json::from_str(line).unwrap();
        assert_ne!(entry.event, Event::Unknown, "{line}");
        // Every member is still understood, if it is written back as it was.
        let members = serde_json::to_string(&entry).unwrap();
        let members = members.trim_start_matches('{').strip_suffix('}').unwrap();
        assert!(line.contains(&format!(r#"",{members},"hash""#)), "{line}");
    }
}

async fn the_orders_and_requests_stand(files: &Path) {
    let rig = open(files).await;

    let status = rig.supervisor.status().await.unwrap();

    let halted = [("paused", Halt::Pause), ("stopped", Halt::Stop)];
    let halted = halted.map(|(session, halt)| (session.into(), halt));
    assert_eq!(status.halted_sessions, halted.into());
    // The process that was running one of them, and held its lease, is long gone.
    let unknown: BTreeSet<_> = status.unknown.into_iter().map(|found| found.id).collect();
    assert_eq!(unknown, [id("running"), id("unknown")].into());
    assert_eq!((status.running.len(), status.leases), (0, 0));
    let pending = rig.supervisor.pending().await.unwrap();
    assert_eq!(pending.len(), 1);
    assert_eq!(pending[0].action, *checkpoint(files, "waiting").action());
    let quarter_of_an_hour = Duration::from_secs(15 * 60);
    let proposed_at = pending[0].envelope.proposed_at;
    assert_eq!(pending[0].deadline, proposed_at + quarter_of_an_hour);
}

async fn each_checkpoint_resumes(files: &Path) {
    let rig = open(files).await;
    let governor = rig.governor(SESSION).await;
    let resume = async |name| {
        let resumed = governor.resume(checkpoint(files, name)).await.unwrap();
        summary(resumed.run().await.unwrap())
    };

    assert_eq!(resume("waiting").await, "waits");
    assert_eq!(resume("approved").await, "Performed, verified");
    assert_eq!(resume("edited").await, "Performed, verified");
    assert_eq!(resume("finished").await, "replay: Performed, verified");
    assert_eq!(resume("running").await, "replay: Unknown");
    assert_eq!(resume("unknown").await, "replay: Unknown");
    assert_eq!(
        resume("rejected").await,
        r#"ApprovalRejected ["not today"]"#
    );
    for (name, blocker) in [
        ("expired", Blocker::ApprovalExpired),
        ("unanswerable", Blocker::ApproverUnavailable),
    ] {
        assert_eq!(resume(name).await, format!("{blocker:?} []"));
    }
    assert_eq!(rig.desk.effects().len(), 2);

    rig.supervisor.approve(&id("waiting")).await.unwrap();
    assert_eq!(resume("waiting").await, "Performed, verified");
    rig.desk.put("running", "running");
    assert_eq!(resume("running").await, "replay: Performed, verified");
    let (unknown, finding) = (id("unknown"), Resolution::NotPerformed);
    rig.supervisor.resolve(&unknown, finding).await.unwrap();
    assert_eq!(resume("unknown").await, "replay: NotPerformed");
    rig.supervisor.verify_audit(None).await.unwrap();
}

async fn each_action_without_a_checkpoint_stands(files: &Path) {
    let rig = open(files).await;
    let governor = rig.governor(SESSION).await;
    let run = async |name, target, decision| governor.run(action(name, target, decision)).await;

    let reused = run("allowed", "elsewhere", Decision::Allow).await;
    assert!(matches!(reused, Err(ComputerUseError::ActionIdReused)));
    let allowed = run("allowed", "allowed", Decision::Allow).await;
    assert_eq!(summary(allowed.unwrap()), "Performed, verified");
    let closed = run("new", "unknown", Decision::Allow).await;
    assert!(matches!(closed, Err(ComputerUseError::TargetClosed { .. })));
    let remembered = run("again", "finished", Decision::Confirm).await;
    assert_eq!(summary(remembered.unwrap()), "Performed, verified");
}

fn summary(outcome: Outcome) -> String {
    match outcome {
        Outcome::NeedsApproval(_) => "waits".to_owned(),
        Outcome::Blocked(blocked) => format!("{:?} {:?}", blocked.blocker(), blocked.reasons()),
        Outcome::Finished(report) => {
            let replay = if report.is_replay() { "replay: " } else { "" };
            let verified = if report.is_verified() {
                ", verified"
            } else {
                ""
            };
            format!("{replay}{:?}{verified}", report.effect())
        }
    }
}
