//! What the SQLite store costs.
//!
//! ```text
//! cargo bench --features sqlite --bench store [-- floor|waiter|history]
//! ```
//!
//! The files go under `target/tmp`, because the system's temporary folder may be in memory, where a
//! sync is free. `history` needs 2 GB there.

mod support;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, io, thread};

use deskgate::contracts::{ActionClass, ContentDigest};
use deskgate::local::{
    ActuatorError, Classification, Dispatch, Probe, Proposal, Reading, Ruling, audit,
};
use deskgate::{
    Action, Actuator, Governor, Identity, LocalRuntime, Outcome, Pending, Resumed, Route, Scope,
    Supervisor,
};
use serde_json::Value;
use support::{compare, median, print_ratio, time_batch};

/// Set in the second process, to the store in which it approves.
const APPROVER_VARIABLE: &str = "DESKGATE_BENCH_APPROVE_IN";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if let Some(store) = env::var_os(APPROVER_VARIABLE) {
        return approve_on_demand(store.as_ref()).await;
    }
    let (flags, parts): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|a| a.starts_with('-'));
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    // `cargo test --benches` runs this too, unoptimised.
    let is_measuring = flags.iter().any(|flag| flag == "--bench");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();

    if wants("floor") {
        against_the_floor(folder.path()).await;
    }
    if wants("waiter") {
        waiter(&folder.path().join("waiter.db")).await;
    }
    if wants("history") {
        history(folder.path(), if is_measuring { 1_000_000 } else { 1000 }).await;
    }
}

/// At most once needs two syncs: one for the dispatch, and one for the receipt.
async fn against_the_floor(folder: &Path) {
    let (governor, _) = open(&folder.join("floor.db")).await;
    let mut log = File::create(folder.join("appends")).unwrap();
    let two_synced_appends = async || {
        for _ in 0..2 {
            log.write_all(&[b'x'; 512]).unwrap();
            log.sync_all().unwrap();
        }
    };
    let times = compare(100, two_synced_appends, async || act(&governor).await).await;
    print_ratio("two synced appends -> an allowed mutation", times);
}

async fn history(folder: &Path, events: u64) {
    let store = folder.join("long.db");
    let (governor, supervisor) = open(&store).await;
    act(&governor).await;
    repeat_the_past(&store, events).unwrap();
    let (fresh, _) = open(&folder.join("empty.db")).await;
    let times = compare(
        200,
        async || act(&fresh).await,
        async || act(&governor).await,
    );
    let name = format!("a mutation on a new store -> after {events} events");
    print_ratio(&name, times.await);

    let export = folder.join("audit.jsonl");
    let out = BufWriter::new(File::create(&export).unwrap());
    supervisor.export_audit(out).await.unwrap();
    let read = || BufReader::with_capacity(1 << 16, File::open(&export).unwrap());
    let in_export = async || audit::verify(read(), None).unwrap();
    print_rate("verifying an export", in_export).await;
    let in_store = async || supervisor.verify_audit(None).await.unwrap();
    print_rate("verifying the store", in_store).await;
}

/// Copies one action's record and entries, chained afresh, until there are `events` of them.
/// Performing as many actions would take two thirds of a million syncs.
fn repeat_the_past(store: &Path, events: u64) -> rusqlite::Result<()> {
    let mut database = rusqlite::Connection::open(store)?;
    let copy = database.transaction()?;
    let mut lines = copy.prepare("SELECT line FROM audit ORDER BY sequence")?;
    let originals = lines.query_map([], |row| row.get(0))?;
    let originals = originals.collect::<Result<Vec<String>, _>>()?;
    let mut head = audit::verify(originals.join("\n").as_bytes(), None).unwrap();
    let mut append = copy.prepare("INSERT INTO audit VALUES (?, ?)")?;
    let mut record = copy.prepare(
        "INSERT OR IGNORE INTO records
         SELECT lower(hex(randomblob(6))), stage, time, digest, body FROM records WHERE rowid = 1",
    )?;
    while head.sequence < events {
        record.execute([])?;
        for line in &originals {
            let members = &line[line.find(r#""at":"#).unwrap()..line.find(r#","hash":"#).unwrap()];
            let (sequence, previous) = (head.sequence + 1, head.hash);
            let hashed = format!(r#"{{"sequence":{sequence},"previous":"{previous}",{members}"#);
            let hash = ContentDigest::of(&hashed);
            append.execute((sequence as i64, format!(r#"{hashed},"hash":"{hash}"}}"#)))?;
            head = audit::Head { sequence, hash };
        }
    }
    drop((lines, append, record));
    copy.commit()?;
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}

async fn print_rate(name: &str, verify: impl AsyncFn() -> audit::Head) {
    let (mut times, mut events) = (Vec::new(), 0);
    for _ in 0..5 {
        times.push(time_batch(1, async || events = verify().await.sequence).await);
    }
    let rate = events as f64 / median(times).as_secs_f64();
    println!("{name:<58} {rate:>10.0} events a second");
}

/// The delay runs from before the other process calls `approve`, so it includes that commit.
async fn waiter(store: &Path) {
    let (governor, _) = open(store).await;
    let mut approver = Command::new(env::current_exe().unwrap());
    approver.env(APPROVER_VARIABLE, store);
    approver.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut approver = approver.spawn().unwrap();
    let mut orders = approver.stdin.take().unwrap();
    let mut replies = BufReader::new(approver.stdout.take().unwrap()).lines();
    let mut delays = Vec::new();
    for _ in 0..40 {
        let pending = ask(&governor).await;
        writeln!(orders, "{}", pending.id()).unwrap();
        let resumed = pending.wait(Duration::from_secs(60)).await.unwrap();
        let seen = since_the_epoch();
        assert!(matches!(resumed, Resumed::Approved(_)));
        let approved = replies.next().unwrap().unwrap().parse().unwrap();
        delays.push(seen.saturating_sub(Duration::from_micros(approved)));
    }
    drop(orders);
    assert!(approver.wait().unwrap().success());
    let name = "seeing another process's approval";
    let (longest, median) = (*delays.iter().max().unwrap(), median(delays));
    println!("{name:<58} {median:>10.2?} (median), {longest:.2?} (longest)");

    let pending = ask(&governor).await;
    let (started, before) = (Instant::now(), processor_time());
    let resumed = pending.wait(Duration::from_secs(5)).await.unwrap();
    assert!(matches!(resumed, Resumed::Waiting(_)));
    let name = "waiting for an approval";
    match before.zip(processor_time()) {
        Some((before, after)) => {
            let percent = 100.0 * (after - before).div_duration_f64(started.elapsed());
            println!("{name:<58} {percent:>10.2}% of a core");
        }
        None => println!("{name:<58} not measured: it needs Linux's /proc"),
    }
}

/// Approves each id that it reads, at a moment that the waiter cannot foresee, and prints when.
async fn approve_on_demand(store: &Path) {
    let supervisor = Supervisor::open(store).await.unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for id in io::stdin().lines() {
        thread::sleep(Duration::from_millis(random.u64(50..150)));
        let at = since_the_epoch();
        supervisor.approve(&id.unwrap().into()).await.unwrap();
        println!("{}", at.as_micros());
    }
}

fn since_the_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

/// The time that this process's threads have spent running.
fn processor_time() -> Option<Duration> {
    let of_thread = |thread: io::Result<fs::DirEntry>| {
        let figures = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        let nanoseconds = figures.split(' ').next()?.parse().ok()?;
        Some(Duration::from_nanos(nanoseconds))
    };
    fs::read_dir("/proc/self/task").ok()?.map(of_thread).sum()
}

async fn open(store: &Path) -> (Governor, Supervisor) {
    let policy = |proposal: &Proposal<'_>| match proposal.action.tool().as_str() {
        "type" => Ruling::allow("typing is allowed"),
        _ => Ruling::confirm("the rest is asked about"),
    };
    let (runtime, supervisor) = LocalRuntime::open(store, Idle, policy).await.unwrap();
    let identity = Identity::new("user", "bench").scope(Scope::Background);
    (Governor::open(runtime, identity).await.unwrap(), supervisor)
}

async fn act(governor: &Governor) {
    let action = Action::builder("type").argument("text", "hello");
    let outcome = governor.run(action.build().unwrap()).await.unwrap();
    assert!(matches!(outcome, Outcome::Finished(_)));
}

async fn ask(governor: &Governor) -> Pending {
    let action = Action::builder("send").build().unwrap();
    match governor.preview(action).await.unwrap().route() {
        Route::NeedsApproval(pending) => pending,
        other => panic!("it does not wait: {other:?}"),
    }
}

/// It names an app, so each action takes a reservation as well as the lease, and does nothing.
struct Idle;

impl Actuator for Idle {
    async fn classify(&self, _: &Action) -> Result<Classification, ActuatorError> {
        Ok(Classification::new(ActionClass::EditReversible).app("editor"))
    }

    async fn perform(&self, _: Dispatch) -> Result<Value, ActuatorError> {
        Ok(Value::Null)
    }

    async fn read_back(&self, _: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::Present)
    }
}
