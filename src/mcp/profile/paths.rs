//! The ways in which servers turn an argument into a path.

use std::path::{Component, Path, PathBuf};

use crate::local::TouchedPath;

/// Replaces a leading `~`. With no home it stays, which leaves the path relative.
pub(super) fn expand_home(given: &str, home: Option<&Path>) -> PathBuf {
    match (Path::new(given).strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => given.into(),
    }
}

/// Applies `..` to the text, before any link is followed, as Node's `path.resolve` does.
pub(super) fn collapse(path: &Path) -> PathBuf {
    let mut collapsed = PathBuf::new();
    for part in path.components() {
        match (part, collapsed.components().next_back()) {
            (Component::ParentDir, Some(Component::Normal(_))) => drop(collapsed.pop()),
            (Component::ParentDir, Some(Component::RootDir)) => {}
            _ => collapsed.push(part),
        }
    }
    collapsed
}

/// An allow rule must cover them all and a deny rule needs only one, so a doubt is safe.
pub(super) fn candidates(
    given: &str,
    home: Option<&Path>,
    folder: Option<&Path>,
) -> Vec<TouchedPath> {
    let mut path = expand_home(given, home);
    let mut paths = Vec::new();
    if path.is_relative() {
        paths.push(TouchedPath::unresolved(&path));
        match folder {
            Some(folder) => path = folder.join(path),
            None => return paths,
        }
    }
    let collapsed = collapse(&path);
    let by_text = (collapsed != path).then(|| TouchedPath::resolve(collapsed));
    let by_links = TouchedPath::resolve(path);
    let by_text = by_text.filter(|by_text| by_text.resolved() != by_links.resolved());
    paths.push(by_links);
    paths.extend(by_text);
    paths
}

/// A path on another machine, with `..` applied too, so that a deny rule still finds it.
pub(super) fn elsewhere(given: &str) -> Vec<TouchedPath> {
    let collapsed = collapse(Path::new(given));
    let differs = collapsed != Path::new(given);
    let mut paths = vec![TouchedPath::unresolved(given)];
    paths.extend(differs.then(|| TouchedPath::unresolved(collapsed)));
    paths
}
