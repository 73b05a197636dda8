//! `audit export` and `audit verify`.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use deskgate::local::audit::{AuditError, Entry, Evaluator, Finding, Head, Verifier};

use crate::failure::{Failure, Result};
use crate::requests::escape_invisible;
use crate::store::Store;
use crate::style::{GOOD, counted, say, shown};

pub(crate) async fn export(store: &Store) -> Result {
    let supervisor = store.existing().await?;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let is_on_screen = io::stdout().is_terminal();
    let mut progress = Progress::new("exported");
    let each = |line: &str| {
        // An escape changes a line's hash, so a file or a pipe gets the exact bytes.
        if is_on_screen {
            return Ok(writeln!(out, "{}", escape_invisible(line))?);
        }
        progress.advance();
        Ok(writeln!(out, "{line}")?)
    };
    supervisor.read_audit(each).await?;
    Ok(out.flush()?)
}

pub(crate) async fn verify(store: &Store, file: Option<&Path>, noted: Option<Head>) -> Result {
    let (mut verifier, mut evaluator) = (Verifier::new(noted), Evaluator::new());
    let (mut progress, mut unreadable) = (Progress::new("checked"), None);
    let mut evaluate = |line: &str| {
        progress.advance();
        match serde_json::from_str::<Entry>(line) {
            Ok(entry) => evaluator.step(entry),
            Err(_) => drop(unreadable.get_or_insert(progress.entries)),
        }
    };
    if let Some(file) = file {
        let read = |log| verifier.read(BufReader::with_capacity(1 << 16, log), evaluate);
        match File::open(file).map_err(AuditError::from).and_then(read) {
            Err(AuditError::Io(error)) => {
                return Err(Failure::Said(format!(
                    "cannot read {}: {error}",
                    shown(file)
                )));
            }
            read => read?,
        }
    } else {
        let each = |line: &str| verifier.line(line).map(|()| evaluate(line));
        store.existing().await?.read_audit(each).await?;
    }
    let (head, entries) = (verifier.finish()?, progress.entries);
    drop(progress);

    // A tool that has no postcondition always ends unverified, so that is no fault of the log.
    let (unverified, faults): (Vec<_>, Vec<_>) = (evaluator.finish().into_iter())
        .partition(|finding| matches!(finding, Finding::CommitWithoutVerification(_)));
    let unreadable = unreadable.map(|entry| format!("entry {entry} cannot be read as an event"));
    let faults: Vec<_> = faults
        .iter()
        .map(Finding::to_string)
        .chain(unreadable)
        .collect();
    if !faults.is_empty() {
        let faults = faults.join("\n  ");
        return Err(Failure::Said(format!(
            "the chain holds, but the events do not:\n  {faults}"
        )));
    }
    say!(
        "{GOOD}Intact{GOOD:#}: {}, chained and in order.",
        counted(entries, "event")
    );
    if !unverified.is_empty() {
        let mutations = counted(unverified.len(), "mutation");
        say!("{mutations} committed without being verified.");
    }
    say!("Head: {head}");
    if noted.is_none() {
        say!("Keep the head elsewhere: only `--head` can show a log that was cut or rewritten.");
    }
    Ok(())
}

/// Counts entries on stderr, once the work has gone on long enough to wonder.
struct Progress {
    verb: &'static str,
    entries: usize,
    last_shown: Instant,
    is_on_screen: bool,
}

impl Progress {
    fn new(verb: &'static str) -> Self {
        Self {
            verb,
            entries: 0,
            last_shown: Instant::now(),
            is_on_screen: false,
        }
    }

    fn advance(&mut self) {
        self.entries += 1;
        if !self.entries.is_multiple_of(1000) {
            return;
        }
        let is_terminal = io::stderr().is_terminal();
        let (pause, end) = if is_terminal {
            (250, '\r')
        } else {
            (2000, '\n')
        };
        if self.last_shown.elapsed() >= Duration::from_millis(pause) {
            write!(io::stderr(), "{} {} entries{end}", self.verb, self.entries).ok();
            (self.last_shown, self.is_on_screen) = (Instant::now(), is_terminal);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_on_screen {
            write!(io::stderr(), "{:40}\r", "").ok();
        }
    }
}
