//! The parent's side: a fresh folder, and the children that work in it.
//!
//! A process loses its locks on a file when it closes any handle to it. So a test either opens the
//! store or reads its bytes, and leaves the other to a child.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{self, ChildStdout, Command, Stdio};
use std::{env, fs};

use deskgate::Supervisor;
use deskgate::local::audit::{Entry, Evaluator, Finding};
use tempfile::TempDir;

use crate::child::{FOLDER_VARIABLE, MARK, Order, Said, Step};
use crate::desk::{Desk, Task};

pub(crate) struct Scene {
    pub(crate) desk: Desk,
    _folder: TempDir,
}

impl Scene {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            desk: Desk(folder.path().to_owned()),
            _folder: folder,
        }
    }

    /// A process that has started, and will open the store at its first order.
    pub(crate) fn child(&self) -> Child {
        self.start(Command::new(env::current_exe().unwrap()))
    }

    /// As `child`, from a shell that has run `setup`.
    #[cfg(unix)]
    pub(crate) fn child_after(&self, setup: &str) -> Child {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#)]);
        shell.arg(env::current_exe().unwrap());
        self.start(shell)
    }

    fn start(&self, mut command: Command) -> Child {
        command
            .args(["--exact", crate::CHILD_ENTRY, "--nocapture"])
            .env(FOLDER_VARIABLE, &self.desk.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let words = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut child = Child { process, words };
        assert_eq!(child.hear(), Said::Started);
        child
    }

    /// The order that runs `task`. If it needs approval, one process asks and another approves.
    pub(crate) fn clear(&self, task: &Task) -> Order {
        let run = Order::Run(task.clone());
        if !task.needs_approval {
            return run;
        }
        let checkpoint = self.child().ask(run).checkpoint();
        self.child().does(Order::Approve(task.id()));
        Order::Resume(checkpoint)
    }

    /// A process that has taken `order` as far as `step`. Dropping it kills it there.
    pub(crate) fn holding_at(&self, step: Step, order: &Order) -> Child {
        let mut child = self.child();
        child.does(Order::HoldAt(step));
        assert_eq!(child.ask(order.clone()), Said::Holding);
        child
    }

    pub(crate) async fn supervisor(&self) -> Supervisor {
        Supervisor::open(self.desk.store()).await.unwrap()
    }

    /// The database, or with a suffix such as `-wal` one of its companions.
    pub(crate) fn store_file(&self, suffix: &str) -> PathBuf {
        let mut path = self.desk.store().into_os_string();
        path.push(suffix);
        path.into()
    }

    pub(crate) fn journal(&self) -> Vec<String> {
        let journal = self.desk.journal();
        if !journal.exists() {
            return Vec::new();
        }
        let text = fs::read_to_string(journal).unwrap();
        text.lines().map(str::to_owned).collect()
    }

    /// How many times the task's effect has started.
    pub(crate) fn effects(&self, task: &Task) -> usize {
        let start = format!("+{}", task.name);
        self.journal().iter().filter(|line| **line == start).count()
    }

    /// Checks that nothing is held or running, and that the audit log is whole and in order.
    pub(crate) async fn assert_sound(&self) -> Vec<Entry> {
        let supervisor = self.supervisor().await;
        let status = supervisor.status().await.unwrap();
        let held = status.leases + status.reservations + status.queued + status.running.len();
        assert_eq!(held, 0, "{status:?}");
        let head = supervisor.verify_audit(None).await.unwrap();
        assert_eq!(head, status.audit_head);

        let (mut entries, mut evaluator) = (Vec::<Entry>::new(), Evaluator::new());
        let read = supervisor.read_audit(|line| {
            entries.push(serde_json::from_str(line).unwrap());
            Ok(())
        });
        read.await.unwrap();
        entries
            .iter()
            .for_each(|entry| evaluator.step(entry.clone()));
        let mut findings = evaluator.finish();
        // Some tasks promise nothing.
        findings.retain(|finding| !matches!(finding, Finding::CommitWithoutVerification(_)));
        assert_eq!(findings, []);
        entries
    }
}

/// Dropping it kills it, with SIGKILL where there are signals, so no child ever exits cleanly.
pub(crate) struct Child {
    process: process::Child,
    words: Lines<BufReader<ChildStdout>>,
}

impl Child {
    pub(crate) fn tell(&mut self, order: &Order) {
        let line = serde_json::to_string(order).unwrap() + "\n";
        let orders = self.process.stdin.as_mut().unwrap();
        orders.write_all(line.as_bytes()).unwrap();
    }

    #[track_caller]
    pub(crate) fn hear(&mut self) -> Said {
        self.next_words().expect("the child has died")
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, order: Order) -> Said {
        self.tell(&order);
        self.hear()
    }

    #[track_caller]
    pub(crate) fn does(&mut self, order: Order) {
        assert_eq!(self.ask(order), Said::Done);
    }

    /// Returns what it had said in full, and was not heard yet.
    pub(crate) fn kill(mut self) -> Vec<Said> {
        self.process.kill().unwrap();
        std::iter::from_fn(|| self.next_words()).collect()
    }

    fn next_words(&mut self) -> Option<Said> {
        let mut lines = self.words.by_ref().map(Result::unwrap);
        let line = lines.find(|line| line.starts_with(MARK))?;
        serde_json::from_str(&line[MARK.len()..]).ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
