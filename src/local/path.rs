use std::path::{Component, Components, Path, PathBuf};
use std::{fmt, fs, io};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A path that an action touches, and where it really leads. `Debug` hides both.
#[derive(Clone, PartialEq, Eq)]
pub struct TouchedPath {
    given: PathBuf,
    resolved: Option<PathBuf>,
}

impl TouchedPath {
    /// Follows `..` and links as this machine does; for a new file, through its nearest existing
    /// folder. A relative path, a loop of links or an unreadable folder leaves it unresolved.
    pub fn resolve(path: impl Into<PathBuf>) -> Self {
        let given = path.into();
        let resolved = given
            .is_absolute()
            .then(|| follow(&given, MAX_LINKS))
            .flatten();
        Self { given, resolved }
    }

    /// A path whose meaning is not known here, such as one on another machine.
    pub fn unresolved(path: impl Into<PathBuf>) -> Self {
        Self {
            given: path.into(),
            resolved: None,
        }
    }

    /// The path before links are followed.
    pub fn given(&self) -> &Path {
        &self.given
    }

    /// Where it leads, if that is known. No rule should allow a path for which it is not.
    pub fn resolved(&self) -> Option<&Path> {
        self.resolved.as_deref()
    }

    /// Where it leads or, failing that, as it was given.
    pub fn as_path(&self) -> &Path {
        self.resolved().unwrap_or(&self.given)
    }
}

fn follow(path: &Path, links_left: usize) -> Option<PathBuf> {
    let (existing, rest) = split_at_first_missing(path)?;
    // Where `..` leads from a folder that is not there depends on who creates that folder.
    if rest.clone().any(|part| part == Component::ParentDir) {
        return None;
    }
    let mut base = match dunce::canonicalize(&existing) {
        Ok(real) => real,
        // Writing to a link that leads nowhere creates its target.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let target = existing.parent()?.join(fs::read_link(&existing).ok()?);
            follow(&target, links_left.checked_sub(1)?)?
        }
        Err(_) => return None,
    };
    base.extend(rest);
    Some(base)
}

/// From the root down, so that a long tail of missing names costs nothing.
fn split_at_first_missing(path: &Path) -> Option<(PathBuf, Components<'_>)> {
    let (mut existing, mut rest) = (PathBuf::new(), path.components());
    while let Some(part) = rest.clone().next() {
        let next = existing.join(part);
        let is_name = matches!(part, Component::Normal(_) | Component::ParentDir);
        match is_name.then(|| fs::symlink_metadata(&next)) {
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => break,
            Some(Err(_)) => return None,
            _ => existing = next,
        }
        rest.next();
    }
    Some((existing, rest))
}

/// Applies `..` to the text. One at the start is dropped: it leads from one unknown folder to another.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

impl fmt::Debug for TouchedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TouchedPath").finish_non_exhaustive()
    }
}
