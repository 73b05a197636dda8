//! Makes a store with an action in every phase, their checkpoints, and its audit export.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use deskgate::contracts::Decision;
use deskgate::local::{Limits, Remember};
use deskgate::runtime::Clock;
use deskgate::{Governor, Outcome};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::desk::{self, Desk, Fate, Rig};
use crate::{SESSION, action, clock, id};

const HOUR: Duration = Duration::from_secs(60 * 60);

pub(crate) async fn every_phase(files: &Path) {
    fs::create_dir_all(files).unwrap();
    let (folder, clock) = (TempDir::new().unwrap(), clock());
    let store = Rig::file_in(&folder);
    let rig = Rig::on(Some(folder), Desk::default(), clock, Limits::default()).await;
    let governor = rig.governor(SESSION).await;
    let supervisor = rig.supervisor.acting_as("approver", "test");
    let checkpoints = File::create_new(files.join("checkpoints.jsonl")).unwrap();
    let ask = async |name, fate| {
        let action = desk::write(name, name, Decision::Confirm, fate);
        let outcome = governor.run(action.build().unwrap()).await.unwrap();
        let Outcome::NeedsApproval(checkpoint) = outcome else {
            panic!("{name} does not wait");
        };
        writeln!(&checkpoints, "{}", checkpoint.to_json()).unwrap();
        checkpoint
    };
    let resume = async |governor: Governor, checkpoint| {
        let resumed = governor.resume(checkpoint).await.unwrap();
        let _ = resumed.run().await.unwrap();
    };

    let now = rig.clock.now();
    rig.clock.set(now - 2 * HOUR);
    let pruned = action("pruned", "pruned", Decision::Allow);
    let _ = governor.run(pruned).await.unwrap();
    rig.clock.set(now - HOUR);
    let _ = ask("expired", Fate::Works).await;
    rig.clock.set(now);
    supervisor.prune(now - HOUR).await.unwrap();

    let allowed = action("allowed", "allowed", Decision::Allow);
    let _ = governor.preview(allowed).await.unwrap();
    for name in ["waiting", "approved", "edited", "rejected", "unanswerable"] {
        let _ = ask(name, Fate::Works).await;
    }
    supervisor.approve(&id("approved")).await.unwrap();
    let edit = action("edit", "edit", Decision::Allow).arguments().clone();
    supervisor.edit(&id("edited"), edit).await.unwrap();
    let (rejected, unanswerable) = (id("rejected"), id("unanswerable"));
    supervisor.reject(&rejected, "not today").await.unwrap();
    supervisor.mark_unanswerable(&unanswerable).await.unwrap();
    supervisor.pause(&"paused".into()).await.unwrap();
    supervisor.stop(&"stopped".into()).await.unwrap();

    let (finished, bounds) = (ask("finished", Fate::Works).await, Remember::new(2, HOUR));
    let approval = supervisor
        .approve_and_remember(&finished.id(), bounds.unwrap())
        .await;
    approval.unwrap();
    resume(governor.clone(), finished).await;
    let unknown = ask("unknown", Fate::LostBeforeEffect).await;
    supervisor.approve(&unknown.id()).await.unwrap();
    resume(governor.clone(), unknown).await;
    let running = ask("running", Fate::Stalls).await;
    supervisor.approve(&running.id()).await.unwrap();

    let copy_while_it_runs = async {
        rig.desk.gate.reached().await;
        let export = File::create_new(files.join("audit.jsonl")).unwrap();
        supervisor.export_audit(export).await.unwrap();
        let (database, copy) = (Connection::open(store).unwrap(), files.join("store.db"));
        database.execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
        rig.desk.gate.open();
    };
    tokio::join!(resume(governor.clone(), running), copy_while_it_runs);
}
