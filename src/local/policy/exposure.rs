//! Which files of this machine an action may reach, so that deskgate can protect its own.

use std::borrow::Cow;
use std::env;
use std::path::{Component, Path, PathBuf};

use crate::local::path::without_dots;
use crate::local::{Classification, TouchedPath};

/// How near an action comes to a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::local) enum Reach {
    None,
    /// A mutation names a folder that holds it, but which ordinary calls name too: the home
    /// folder, one above that, or one that is probably another machine's.
    Remotely,
    Directly,
}

pub(in crate::local) struct Exposure<'a> {
    /// Each with whether it is known to be on this machine.
    places: Vec<(Cow<'a, Path>, bool)>,
    /// The ends of the paths whose start is not known.
    endings: Vec<PathBuf>,
    /// A mutation may move or delete a folder, with all that is in it.
    is_mutation: bool,
}

impl<'a> Exposure<'a> {
    pub(in crate::local) fn of(classification: &'a Classification) -> Self {
        let mut exposure = Self {
            places: Vec::new(),
            endings: Vec::new(),
            is_mutation: classification.class.is_mutation(),
        };
        for path in &classification.paths {
            match path.resolved() {
                Some(resolved) => {
                    let places = [path.given(), resolved];
                    exposure
                        .places
                        .extend(places.map(|place| (place.into(), true)));
                }
                None => exposure.add_unresolved(path.given()),
            }
        }
        exposure
    }

    /// A server that seems to be elsewhere may still share this disk, and have another home.
    fn add_unresolved(&mut self, given: &Path) {
        let from_home = given.strip_prefix("~").ok();
        let rest = from_home.unwrap_or(given);
        if !rest.has_root() {
            self.endings.push(without_dots(rest));
        }
        let home = from_home.and_then(|_| env::home_dir());
        let path = home.unwrap_or_default().join(rest);
        for path in [without_dots(&path), path].map(TouchedPath::resolve) {
            let places = [path.given(), path.as_path()];
            self.places
                .extend(places.map(|place| (place.to_owned().into(), false)));
        }
    }

    pub(in crate::local) fn reach(&self, file: &Path) -> Reach {
        if self.endings.iter().any(|ending| ends_with(file, ending)) {
            return Reach::Directly;
        }
        let holds_home = |place| env::home_dir().is_some_and(|home| is_within(&home, place));
        let reaches = self.places.iter().map(|(place, is_local)| {
            if is_within(place, file) {
                Reach::Directly
            } else if !self.is_mutation || !is_within(file, place) {
                Reach::None
            } else if *is_local && !holds_home(place) {
                Reach::Directly
            } else {
                Reach::Remotely
            }
        });
        reaches.max().unwrap_or(Reach::None)
    }
}

fn is_within(path: &Path, folder: &Path) -> bool {
    folder.has_root() && begins_with(path.components(), folder.components())
}

fn ends_with(path: &Path, ending: &Path) -> bool {
    ending.file_name().is_some() && begins_with(path.components().rev(), ending.components().rev())
}

/// Letter case is ignored, as most desktops' disks ignore it.
fn begins_with<'a>(
    mut parts: impl Iterator<Item = Component<'a>>,
    mut start: impl Iterator<Item = Component<'a>>,
) -> bool {
    start.all(|wanted| {
        let part = parts.next();
        part.is_some_and(|part| part.as_os_str().eq_ignore_ascii_case(wanted))
    })
}
