//! The form of a line: `{"sequence":N,"previous":"sha256:…",` the entry's members
//! `,"hash":"sha256:…"}`, where the hash covers the line's bytes up to `,"hash"`.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Entry;
use crate::ComputerUseError;
use crate::contracts::ContentDigest;

const BEFORE_SEQUENCE: &str = r#"{"sequence":"#;
const BEFORE_PREVIOUS: &str = r#","previous":""#;
const BEFORE_HASH: &str = r#","hash":""#;
const DIGEST_LENGTH: usize = "sha256:".len() + 64;

/// The newest entry of a log at some moment. It is written and parsed as `SEQUENCE:sha256:HEX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// How many entries have ever been written.
    pub sequence: u64,
    /// The hash of the last one, which depends on all before it.
    pub hash: ContentDigest,
}

/// The head of an empty log.
impl Default for Head {
    fn default() -> Self {
        Self {
            sequence: 0,
            hash: ContentDigest::of(""),
        }
    }
}

impl Head {
    /// The line that follows this head, and the head after it.
    pub(in crate::local) fn chain(self, entry: &Entry) -> (Self, String) {
        const IN_MEMORY: &str = "plain data is written to memory";
        let sequence = self.sequence + 1;
        let mut line = Vec::with_capacity(768);
        write!(
            line,
            "{BEFORE_SEQUENCE}{sequence}{BEFORE_PREVIOUS}{}\"",
            self.hash
        )
        .expect(IN_MEMORY);
        let opening_brace = line.len();
        serde_json::to_writer(&mut line, entry).expect(IN_MEMORY);
        line[opening_brace] = b',';
        line.pop();
        let hash = ContentDigest::of(&line);
        write!(line, "{BEFORE_HASH}{hash}\"}}").expect(IN_MEMORY);
        (
            Self { sequence, hash },
            String::from_utf8(line).expect("JSON is UTF-8"),
        )
    }

    /// A damaged line still gives a head, so that the store opens and verification can report it.
    pub(in crate::local) fn of_line(sequence: u64, line: &str) -> Self {
        Self {
            sequence,
            hash: Link::read(line).map_or_else(|| ContentDigest::of(line), |link| link.head.hash),
        }
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.sequence, self.hash)
    }
}

impl FromStr for Head {
    type Err = ComputerUseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(sequence, hash): (&str, &str)| {
            Some(Self {
                sequence: sequence.parse().ok()?,
                hash: hash.parse().ok()?,
            })
        };
        let head = text.trim().split_once(':').and_then(parse);
        head.ok_or_else(|| ComputerUseError::invalid("head", "must be SEQUENCE:sha256:HEX"))
    }
}

/// What a line says of its own place in the chain.
pub(super) struct Link<'a> {
    pub(super) head: Head,
    pub(super) previous: ContentDigest,
    pub(super) hashed: &'a str,
}

impl<'a> Link<'a> {
    pub(super) fn read(line: &'a str) -> Option<Self> {
        let line = line.strip_suffix("\"}")?;
        let (rest, hash) = line.split_at_checked(line.len().checked_sub(DIGEST_LENGTH)?)?;
        let hashed = rest.strip_suffix(BEFORE_HASH)?;
        let numbered = hashed.strip_prefix(BEFORE_SEQUENCE)?;
        let (sequence, rest) = numbered.split_at(numbered.find(',')?);
        let previous = rest.strip_prefix(BEFORE_PREVIOUS)?.get(..DIGEST_LENGTH)?;
        let head = Head {
            sequence: sequence.parse().ok().filter(|&n| n > 0)?,
            hash: hash.parse().ok()?,
        };
        Some(Self {
            head,
            previous: previous.parse().ok()?,
            hashed,
        })
    }
}
