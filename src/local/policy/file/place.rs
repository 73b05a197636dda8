//! Patterns for paths.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::glob::{Glob, Reach, fold, is_literal};
use crate::local::TouchedPath;
use crate::local::path::without_dots;

/// A path pattern, split where its wildcards begin.
#[derive(Serialize)]
pub(super) struct Place {
    /// Absolute, in the form of [`spell`]. Empty for "anywhere".
    base: Box<str>,
    rest: Option<Glob>,
}

impl Place {
    /// The places that `pattern` names, when it is written in a file in `folder`.
    pub(super) fn parse(pattern: &str, folder: &Path, reach: Reach) -> Result<Vec<Self>, String> {
        let (start, written) = start_of(pattern, folder)?;
        let (literal, mut rest) = split(written)?;
        if pattern.ends_with(std::path::is_separator) {
            rest.push("**");
        }
        // A wide pattern covers all that is below a match anyway.
        while reach == Reach::Wide && rest.last() == Some(&"**") {
            rest.pop();
        }
        let place = |base: &str, rest: &[&str]| {
            let rest = (!rest.is_empty()).then(|| Glob::for_path(&rest.join("/"), reach));
            Ok(Self {
                base: base.into(),
                rest: rest.transpose()?,
            })
        };
        if Path::new(pattern).starts_with("**") {
            return place("", &rest).map(|place| vec![place]);
        }

        let base = literal.iter().fold(start, enter);
        let base = std::path::absolute(base).map_err(|error| error.to_string())?;
        let base = TouchedPath::resolve(base);
        if reach == Reach::Narrow {
            let real = base.resolved().ok_or(
                "cannot tell where this path leads: it has a loop of links, an unreadable folder, \
                 or `..` after a folder that does not exist",
            )?;
            return place(&spell(real), &rest).map(|place| vec![place]);
        }
        let mut places: Vec<_> = spellings(&base).map(|base| place(&base, &rest)).collect();
        // Whoever denies `*.pem` or `secrets/**` hardly means only the one beside the policy.
        if matches!(Path::new(pattern).components().next(), Some(Component::Normal(first)) if first != "~")
        {
            let literal = spell(&literal);
            let parts = ["**", &literal].into_iter().filter(|part| !part.is_empty());
            places.push(place("", &parts.chain(rest).collect::<Vec<_>>()));
        }
        places.into_iter().collect()
    }

    /// For a narrow place: whether the pattern matches `path` itself.
    pub(super) fn covers(&self, path: &str) -> bool {
        below(&self.base, path).is_some_and(|inner| match &self.rest {
            Some(rest) => !inner.is_empty() && rest.matches(inner),
            None => inner.is_empty(),
        })
    }

    /// For a wide place: whether the pattern matches `path` or a folder above it.
    pub(super) fn guards(&self, path: &str) -> bool {
        below(&self.base, path).is_some_and(|inner| match &self.rest {
            Some(rest) => !inner.is_empty() && rest.matches_at_or_above(inner),
            None => true,
        })
    }

    /// Whether all that the pattern matches is inside `folder`.
    pub(super) fn lies_in(&self, folder: &str) -> bool {
        !self.base.is_empty() && below(folder, &self.base).is_some()
    }

    /// Whether it depends on the contents of `folder` whether the pattern matches something in it.
    pub(super) fn may_reach_into(&self, folder: &str) -> bool {
        self.rest.is_some() && below(&self.base, folder).is_some()
    }
}

/// A name counts as written if it exists so, and otherwise with its accents composed.
fn enter(folder: PathBuf, name: &OsStr) -> PathBuf {
    let written = folder.join(name);
    match name.to_str() {
        Some(name) if !name.is_ascii() && written.symlink_metadata().is_err() => {
            folder.join(name.nfc().collect::<String>())
        }
        _ => written,
    }
}

/// What is left of `path` under `base`, if it is at or under it.
fn below<'a>(base: &str, path: &'a str) -> Option<&'a str> {
    // Asked first: comparing with an empty `Box<str>` stalls some processors for 80 ns.
    if base.is_empty() {
        return Some(path.trim_start_matches('/'));
    }
    match path.strip_prefix(base)? {
        "" => Some(""),
        inner => inner.strip_prefix('/'),
    }
}

/// The folder that a pattern starts from, and what it says from there.
fn start_of<'a>(pattern: &'a str, folder: &Path) -> Result<(PathBuf, &'a Path), String> {
    if let Ok(rest) = Path::new(pattern).strip_prefix("~") {
        let home = std::env::home_dir().ok_or("`~` has no meaning: there is no home folder")?;
        return Ok((home, rest));
    }
    // Taken as relative, these would match nothing, and say nothing.
    if pattern.starts_with(['~', '$', '%']) {
        return Err("only `~/` is expanded; write the folder out, or start with `./`".to_owned());
    }
    if pattern.starts_with('{') && pattern.contains('/') {
        return Err("a path cannot start with `{`; give a list of paths".to_owned());
    }
    if cfg!(not(windows)) && pattern.contains('\\') {
        return Err("separate folders with `/`, and write `[*]` for a literal `*`".to_owned());
    }
    Ok((folder.to_owned(), Path::new(pattern)))
}

fn split(pattern: &Path) -> Result<(PathBuf, Vec<&str>), String> {
    let (mut literal, mut rest) = (PathBuf::new(), Vec::new());
    for component in pattern.components() {
        match (component, component.as_os_str().to_str()) {
            (Component::Normal(_), Some(name)) if !rest.is_empty() || !is_literal(name) => {
                rest.push(name);
            }
            _ if rest.is_empty() => literal.push(component),
            _ => return Err("`..` cannot follow a wildcard".to_owned()),
        }
    }
    Ok((literal, rest))
}

/// A path as text, with `/` between its parts and none at its end.
pub(super) fn spell(path: &Path) -> Cow<'_, str> {
    match path.to_string_lossy() {
        Cow::Borrowed(text) if cfg!(unix) => text.trim_end_matches('/').into(),
        text => {
            let text = text.replace(MAIN_SEPARATOR, "/");
            text.trim_end_matches('/').to_owned().into()
        }
    }
}

/// The folded names of a path: where it leads, and how it reads if links are not followed.
pub(super) fn spellings(path: &TouchedPath) -> impl Iterator<Item = String> {
    let is_plain = path.resolved().map(Path::as_os_str) == Some(path.given().as_os_str());
    let read = (!is_plain).then(|| without_dots(path.given()));
    let read = read.filter(|read| path.resolved() != Some(read));
    let paths = path.resolved().map(Cow::from).into_iter();
    paths
        .chain(read.map(Cow::from))
        .map(|path| fold(&spell(&path)).into_owned())
}
