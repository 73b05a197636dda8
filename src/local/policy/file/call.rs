//! A proposal in the forms that rules compare. Each is worked out once, and only if needed.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::glob::{Reach, fold};
use super::place::{spell, spellings};
use crate::contracts::{Action, AppId, Expected, Subject};
use crate::local::{Classification, Proposal, TouchedPath};

/// A folder with more in it than this is taken to hold whatever a rule protects.
const MAX_ENTRIES: usize = 10_000;

pub(super) struct Call<'a> {
    pub(super) action: &'a Action,
    pub(super) classification: &'a Classification,
    folded_tool: Cow<'a, str>,
    folded_app: Option<Cow<'a, str>>,
    real_paths: OnceCell<Option<Vec<Cow<'a, str>>>>,
    spellings: OnceCell<Option<Vec<String>>>,
    may_move_folder: OnceCell<bool>,
    contents: OnceCell<Option<Vec<String>>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(proposal: &Proposal<'a>) -> Self {
        let app = proposal.classification.resource.target_app_id.as_ref();
        Self {
            action: proposal.action,
            classification: proposal.classification,
            folded_tool: fold(proposal.action.tool().as_str()),
            folded_app: app.map(|app| fold(app.as_str())),
            real_paths: OnceCell::new(),
            spellings: OnceCell::new(),
            may_move_folder: OnceCell::new(),
            contents: OnceCell::new(),
        }
    }

    pub(super) fn tool(&self, reach: Reach) -> &str {
        match reach {
            Reach::Narrow => self.action.tool().as_str(),
            Reach::Wide => &self.folded_tool,
        }
    }

    pub(super) fn app(&self, reach: Reach) -> Option<&str> {
        let app = self.classification.resource.target_app_id.as_ref();
        match reach {
            Reach::Narrow => app.map(AppId::as_str),
            Reach::Wide => self.folded_app.as_deref(),
        }
    }

    /// Where each path leads, or `None` if that is not known of them all.
    pub(super) fn real_paths(&self) -> Option<&[Cow<'a, str>]> {
        let real = |path: &'a TouchedPath| path.resolved().filter(|p| p.to_str().is_some());
        let paths = self.classification.paths.iter();
        self.real_paths
            .get_or_init(|| paths.map(|path| real(path).map(spell)).collect())
            .as_deref()
    }

    /// Every folded name of every path, or `None` if one of them could lead anywhere.
    pub(super) fn spellings(&self) -> Option<&[String]> {
        let paths = &self.classification.paths;
        let all = || {
            let is_known = paths.iter().all(|path| path.resolved().is_some());
            is_known.then(|| paths.iter().flat_map(spellings).collect())
        };
        self.spellings.get_or_init(all).as_deref()
    }

    /// True of any mutation, unless it has one path and is to leave something there.
    pub(super) fn may_move_folder(&self) -> bool {
        let Classification {
            class,
            paths,
            postconditions,
            ..
        } = self.classification;
        let creates = || {
            postconditions.iter().any(|postcondition| {
                matches!(postcondition.subject(), Subject::Filesystem { .. })
                    && postcondition.expected() != Expected::Absent
            })
        };
        *self
            .may_move_folder
            .get_or_init(|| class.is_mutation() && !(paths.len() == 1 && creates()))
    }

    /// The folded paths of all that is in the call's folders, or `None` if they cannot be listed.
    ///
    /// Two paths may be a move, so what is in one also counts as being in the other.
    pub(super) fn contents(&self) -> Option<&[String]> {
        let paths = &self.classification.paths;
        let list = || {
            let (mut contents, mut room) = (Vec::new(), MAX_ENTRIES);
            for path in paths {
                let names = names_in(path.as_path(), &mut room).ok()?;
                if names.is_empty() {
                    continue;
                }
                let homes = match paths.len() {
                    2 => paths,
                    _ => std::slice::from_ref(path),
                };
                for home in homes.iter().flat_map(spellings) {
                    let inside = |name: &PathBuf| format!("{home}/{}", fold(&spell(name)));
                    contents.extend(names.iter().map(inside));
                }
            }
            Some(contents)
        };
        self.contents.get_or_init(list).as_deref()
    }
}

/// All that is under `root`, relative to it. Links are not followed: a move does not follow them.
fn names_in(root: &Path, room: &mut usize) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    let mut folders = Vec::from_iter(root.is_dir().then(PathBuf::new));
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            *room = room.checked_sub(1).ok_or(io::ErrorKind::QuotaExceeded)?;
            let name = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                folders.push(name.clone());
            }
            names.push(name);
        }
    }
    Ok(names)
}
