use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::ComputerUseError;
use crate::contracts::Visible;

/// Why a [`PolicyFile`](super::PolicyFile) could not be read. `Display` gives the file and line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError {
    file: Option<PathBuf>,
    line: Option<usize>,
    message: String,
}

impl PolicyError {
    pub(super) fn unreadable(file: &Path, error: &io::Error) -> Self {
        let message = match error.kind() {
            io::ErrorKind::InvalidData => "is not UTF-8 text; save it as UTF-8".to_owned(),
            _ => format!("cannot be read: {error}"),
        };
        Self {
            file: Some(file.to_owned()),
            line: None,
            message,
        }
    }

    /// The line of the mistake, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_deref().unwrap_or(Path::new("policy"));
        write!(f, "{}", Visible(&file.to_string_lossy()))?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", Visible(&self.message))
    }
}

impl From<PolicyError> for ComputerUseError {
    fn from(error: PolicyError) -> Self {
        Self::invalid("policy", error.to_string())
    }
}

/// A mistake, before it is known on which line of which file it stands.
pub(super) struct Fault {
    offset: Option<usize>,
    message: String,
}

impl Fault {
    pub(super) fn at(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            offset: Some(span.start),
            message: message.into(),
        }
    }

    pub(super) fn of_whole(message: impl Into<String>) -> Self {
        Self {
            offset: None,
            message: message.into(),
        }
    }

    /// `word` is not among the `valid` ones.
    pub(super) fn unknown(span: Range<usize>, kind: &str, word: &str, valid: &[&str]) -> Self {
        let word: String = word.chars().take(64).collect();
        let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), candidate);
        let nearest = valid
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
            .unwrap_or(&"");
        let valid = valid.join(", ");
        let message = format!("unknown {kind} `{word}`; the nearest is `{nearest}` (of {valid})");
        Self::at(span, message)
    }

    pub(super) fn locate(self, text: &str, file: Option<&Path>) -> PolicyError {
        PolicyError {
            file: file.map(Path::to_owned),
            line: self.offset.map(|offset| Lines::of(text).number_at(offset)),
            message: self.message,
        }
    }
}

/// Where the lines of a text end.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub(super) fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(end, _)| end).collect())
    }

    pub(super) fn number_at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}
