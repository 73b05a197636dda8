use std::path::{Component, Path, PathBuf};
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
    for existing in path.ancestors() {
        let rest = path.strip_prefix(existing).ok()?.components();
        // Where `..` leads from a folder that is not there depends on who creates that folder.
        if rest.clone().any(|part| part == Component::ParentDir) {
            return None;
        }
        let mut base = match dunce::canonicalize(existing) {
            Ok(real) => real,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return None,
            Err(_) => {
                // Writing to a link that leads nowhere creates its target.
                let Ok(target) = fs::read_link(existing) else {
                    continue;
                };
                follow(&existing.parent()?.join(target), links_left.checked_sub(1)?)?
            }
        };
        base.extend(rest);
        return Some(base);
    }
    None
}

impl fmt::Debug for TouchedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TouchedPath").finish_non_exhaustive()
    }
}
