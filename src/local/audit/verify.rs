use std::io::{self, BufRead, Read};

use super::chain::Link;
use super::{Entry, Head};
use crate::ComputerUseError;
use crate::contracts::ContentDigest;

/// Far above any line that deskgate writes. A longer one is not read to its end.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Checks an exported log in constant memory, and returns its head.
///
/// A tail that was cut off can be told only from a head that you `noted` earlier.
///
/// # Errors
///
/// At the first entry that was edited, removed or moved.
pub fn verify(log: impl BufRead, noted: Option<Head>) -> Result<Head, AuditError> {
    let mut verifier = Verifier::new(noted);
    verifier.read(log, |_| ())?;
    verifier.finish()
}

/// Checks a log line by line, for callers who show progress or evaluate as they go.
#[derive(Debug, Clone)]
#[must_use = "a log is not verified until `finish` says so"]
pub struct Verifier {
    noted: Option<Head>,
    lines: u64,
    head: Option<Head>,
    /// The entry before the first line, until a pruning accounts for its absence.
    missing_start: Option<Head>,
}

impl Verifier {
    /// Starts at the top of a log, which must reach the `noted` head.
    pub fn new(noted: Option<Head>) -> Self {
        Self {
            noted,
            lines: 0,
            head: None,
            missing_start: None,
        }
    }

    /// Checks every line of `log`, and hands each entry's line to `checked`.
    ///
    /// # Errors
    ///
    /// As [`line`](Self::line), or if `log` cannot be read.
    pub fn read(
        &mut self,
        mut log: impl BufRead,
        mut checked: impl FnMut(&str),
    ) -> Result<(), AuditError> {
        let mut bytes = Vec::new();
        while log
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)?
            > 0
        {
            if bytes.len() as u64 == MAX_LINE_BYTES {
                return Err(AuditError::LineTooLong {
                    line: self.lines + 1,
                });
            }
            let text = str::from_utf8(&bytes).map_err(|_| AuditError::NotUtf8 {
                line: self.lines + 1,
            })?;
            let line = text.trim_start_matches('\u{feff}').trim();
            self.line(line)?;
            if !line.is_empty() {
                checked(line);
            }
            bytes.clear();
        }
        Ok(())
    }

    /// Checks the next line, given without its line ending. An empty one is passed over.
    ///
    /// # Errors
    ///
    /// If it was edited, or is not the entry that comes next.
    pub fn line(&mut self, text: &str) -> Result<(), AuditError> {
        self.lines += 1;
        let line = self.lines;
        if text.is_empty() {
            return Ok(());
        }
        let link = Link::read(text).ok_or(AuditError::NotAnEntry { line })?;
        if ContentDigest::of(link.hashed) != link.head.hash {
            return Err(AuditError::Edited { line });
        }
        let follows = Head {
            sequence: link.head.sequence - 1,
            hash: link.previous,
        };
        match self.head {
            None => self.missing_start = (follows != Head::default()).then_some(follows),
            Some(head) if head.sequence != follows.sequence => {
                let (expected, found) = (head.sequence.saturating_add(1), link.head.sequence);
                return Err(AuditError::OutOfPlace {
                    line,
                    expected,
                    found,
                });
            }
            Some(head) if head != follows => {
                return Err(AuditError::Rewritten {
                    sequence: head.sequence,
                });
            }
            Some(_) => {}
        }
        for head in [follows, link.head] {
            if self
                .noted
                .is_some_and(|noted| noted.sequence == head.sequence && noted != head)
            {
                return Err(AuditError::Rewritten {
                    sequence: head.sequence,
                });
            }
        }
        if self.missing_start.is_some() && pruned_through(text) == self.missing_start {
            self.missing_start = None;
        }
        self.head = Some(link.head);
        Ok(())
    }

    /// Ends the log, and returns its head.
    ///
    /// # Errors
    ///
    /// If entries are missing at its start or its end.
    pub fn finish(self) -> Result<Head, AuditError> {
        let head = self.head.unwrap_or_default();
        if let Some(missing) = self.missing_start {
            return Err(AuditError::StartRemoved {
                through: missing.sequence,
            });
        }
        match self.noted.map(|noted| noted.sequence) {
            Some(noted) if noted > head.sequence => Err(AuditError::CutOff {
                ends_at: head.sequence,
                noted,
            }),
            _ => Ok(head),
        }
    }
}

fn pruned_through(line: &str) -> Option<Head> {
    let entry = line
        .contains(r#""prunedThrough":"#)
        .then(|| serde_json::from_str::<Entry>(line))?;
    entry.ok()?.pruned_through
}

/// Why a log does not verify. Lines count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuditError {
    /// The line is not in the form that deskgate writes.
    #[error(
        "line {line} is not an audit entry as deskgate writes it; was it cut short or reformatted?"
    )]
    NotAnEntry {
        /// The line.
        line: u64,
    },
    /// The line is in another encoding.
    #[error("line {line} is not UTF-8; was the log saved in another encoding?")]
    NotUtf8 {
        /// The line.
        line: u64,
    },
    /// The line is longer than any entry.
    #[error("line {line} is past the limit of {MAX_LINE_BYTES} bytes")]
    LineTooLong {
        /// The line.
        line: u64,
    },
    /// The line does not match its own hash.
    #[error("line {line} was edited: it does not match its hash")]
    Edited {
        /// The line.
        line: u64,
    },
    /// An entry was removed, repeated or moved.
    #[error(
        "line {line} has entry {found} where entry {expected} belongs: entries were removed or reordered"
    )]
    OutOfPlace {
        /// The line.
        line: u64,
        /// The sequence that comes next.
        expected: u64,
        /// The sequence that is there.
        found: u64,
    },
    /// An entry has a valid hash, but not the one that the next entry or the noted head expects.
    #[error("entry {sequence}, or one before it, was rewritten with a new hash")]
    Rewritten {
        /// The entry.
        sequence: u64,
    },
    /// The log does not begin at the beginning, and no pruning accounts for that.
    #[error("the entries up to {through} are missing, and no pruning removed them")]
    StartRemoved {
        /// The last missing entry.
        through: u64,
    },
    /// The log ends before the noted head.
    #[error(
        "the log ends at entry {ends_at}, but entry {noted} was noted earlier: its tail was cut off"
    )]
    CutOff {
        /// Its last entry.
        ends_at: u64,
        /// The noted one.
        noted: u64,
    },
    /// The export could not be read or written.
    #[error("the log could not be read or written: {0}")]
    Io(#[from] io::Error),
    /// The store could not be read.
    #[error(transparent)]
    Store(#[from] ComputerUseError),
}
