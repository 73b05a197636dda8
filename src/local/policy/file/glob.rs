//! Patterns for text.

use std::borrow::Cow;

use globset::{GlobBuilder, GlobSet};
use serde::{Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

const MAX_BYTES: usize = 4096;
const SPECIAL: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

/// How a rule treats doubt. A mistake in either direction must end in less being allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// For `allow`: only what certainly is the thing named.
    Narrow,
    /// For `deny` and `confirm`: all that might be.
    Wide,
}

/// One spelling for the texts that some file system or server takes to be the same.
pub(super) fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        // Through upper case, so that `ſ` meets `s` and `ς` meets `σ`.
        let upper = text.nfd().flat_map(char::to_uppercase);
        upper.flat_map(char::to_lowercase).nfc().collect()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

pub(super) fn is_literal(pattern: &str) -> bool {
    !pattern.contains(SPECIAL)
}

/// A glob. One of [`Reach::Wide`] is folded, and must be given [folded](fold) text.
pub(super) struct Glob {
    pattern: Box<str>,
    shape: Shape,
}

enum Shape {
    Literal,
    /// Anything that starts with the first so many bytes.
    Prefix(usize),
    /// Every match holds `needle`, which is far cheaper to look for than the match is.
    General {
        needle: Box<str>,
        set: GlobSet,
    },
}

impl Glob {
    /// A pattern in which `*` matches any character.
    pub(super) fn for_text(pattern: &str, reach: Reach) -> Result<Self, String> {
        Self::new(pattern, reach, false)
    }

    /// A pattern in which only `**` matches `/`.
    pub(super) fn for_path(pattern: &str, reach: Reach) -> Result<Self, String> {
        Self::new(pattern, reach, true)
    }

    fn new(pattern: &str, reach: Reach, is_path: bool) -> Result<Self, String> {
        if pattern.len() > MAX_BYTES {
            return Err(format!("a pattern may have {MAX_BYTES} bytes at most"));
        }
        let pattern = match reach {
            // Some editors save an accent apart from its letter, and models do not send it so.
            Reach::Narrow => pattern.nfc().collect(),
            // Folding both sides would make such a class match less.
            Reach::Wide if pattern.contains("[!") || pattern.contains("[^") => {
                return Err(
                    "a `deny` or `confirm` rule ignores letter case, so it cannot \
                            exclude characters with `[!...]`; list the ones to match"
                        .to_owned(),
                );
            }
            Reach::Wide => fold(pattern),
        };
        let shape = match pattern.strip_suffix('*') {
            _ if is_literal(&pattern) => Shape::Literal,
            Some(prefix) if !is_path && is_literal(prefix) => Shape::Prefix(prefix.len()),
            Some("*") => Shape::Prefix(0),
            _ => Shape::General {
                needle: longest_literal(&pattern).into(),
                set: compile(&pattern, is_path)
                    .map_err(|error| format!("not a valid glob: {}", error.kind()))?,
            },
        };
        Ok(Self {
            pattern: pattern.into(),
            shape,
        })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        match &self.shape {
            Shape::Literal => *self.pattern == *text,
            Shape::Prefix(length) => text.starts_with(&self.pattern[..*length]),
            Shape::General { needle, set } => text.contains(&**needle) && set.is_match(text),
        }
    }

    /// Whether it matches `path` or a folder above it.
    pub(super) fn matches_at_or_above(&self, path: &str) -> bool {
        if matches!(&self.shape, Shape::General { needle, .. } if !path.contains(&**needle)) {
            return false;
        }
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|path| self.matches(path))
    }

    pub(super) fn is_literal(&self) -> bool {
        matches!(self.shape, Shape::Literal)
    }
}

fn compile(pattern: &str, is_path: bool) -> Result<GlobSet, globset::Error> {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(is_path)
        .backslash_escape(true)
        .empty_alternates(true)
        .build()?;
    GlobSet::new([glob])
}

fn longest_literal(pattern: &str) -> &str {
    let certain = pattern.split(['[', '{', '\\']).next().unwrap_or_default();
    // `**/` may match nothing, so a slash is not certain either.
    let runs = certain.split(['*', '?', '/']);
    runs.max_by_key(|run| run.len()).unwrap_or_default()
}

impl Serialize for Glob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.pattern.serialize(serializer)
    }
}
