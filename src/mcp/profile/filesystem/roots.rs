//! The server's allowed folders, and how it resolves a path among them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::DateTime;
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::look::field;
use crate::local::{ActuatorError, TouchedPath};
use crate::mcp::profile::paths::{collapse, expand_home};
use crate::mcp::profile::server::unreadable;
use crate::mcp::profile::{Files, Server};

/// Linux opens no longer path, and respelling costs the square of the length.
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Roots {
    allowed: Vec<PathBuf>,
    home: Option<PathBuf>,
    files: Files,
}

impl Roots {
    pub(super) async fn ask(server: &Server) -> Result<Self, ActuatorError> {
        const TOOL: &str = "list_allowed_directories";
        let reply = server.read(TOOL, json!({})).await?;
        let list = reply.text().strip_prefix("Allowed directories:\n");
        let lines = list.ok_or_else(|| unreadable(TOOL))?.lines();
        let allowed: Vec<_> = lines.map(PathBuf::from).collect();
        let mut files = server.files();
        for folder in &allowed {
            if files == Files::Local && !is_seen_alike(folder, server).await? {
                files = Files::Remote;
            }
        }
        let home = server.home().filter(|_| files == Files::Local);
        Ok(Self {
            allowed,
            home,
            files,
        })
    }

    /// The server applies `~` and `..` to the text, and only then follows links.
    pub(super) fn locate(&self, given: &str) -> TouchedPath {
        let path = expand_home(given, self.home.as_deref());
        if path.starts_with("~") {
            return TouchedPath::unresolved(path);
        }
        let mut places = self.allowed.iter().map(|root| collapse(&root.join(&path)));
        let first = places.clone().next().unwrap_or_else(|| collapse(&path));
        let place = places.find(|place| self.allows(place)).unwrap_or(first);
        match self.files {
            Files::Local if place.as_os_str().len() <= MAX_PATH_BYTES => {
                TouchedPath::resolve(respell(place))
            }
            _ => TouchedPath::unresolved(place),
        }
    }

    /// Whether deskgate may read it in the server's stead: it never looks where the server cannot.
    pub(super) fn is_at_hand(&self, path: &Path) -> bool {
        self.files == Files::Local && self.allows(path)
    }

    fn allows(&self, path: &Path) -> bool {
        self.allowed.iter().any(|root| path.starts_with(root))
    }
}

/// Whether the server finds the same times on a folder as we do. A launcher script can hide `ssh`
/// or a container, and a folder of the same name here must not then be taken for the server's.
async fn is_seen_alike(folder: &Path, server: &Server) -> Result<bool, ActuatorError> {
    let before = fs::metadata(folder);
    let info = server
        .read("get_file_info", json!({"path": folder}))
        .await?;
    let (Ok(before), Ok(after)) = (before, fs::metadata(folder)) else {
        return Ok(false);
    };
    let is_between = |name, earliest: SystemTime, latest: SystemTime| {
        // The server rounds to a millisecond, and prints whole seconds.
        let window = earliest - Duration::from_secs(1)..=latest + Duration::from_millis(1);
        let time = field(info.text(), name).and_then(parse_date);
        time.is_some_and(|time| window.contains(&time))
    };
    let is_as_old = |created| is_between("created", created, created);
    Ok(
        is_between("modified", before.modified()?, after.modified()?)
            && before.created().map_or(true, is_as_old),
    )
}

/// Reads what JavaScript makes of a date: `Sat Jan 02 2027 16:40:02 GMT+0100 (…)`.
fn parse_date(date: &str) -> Option<SystemTime> {
    let (date, _) = DateTime::parse_and_remainder(date, "%a %b %d %Y %T GMT%z").ok()?;
    UNIX_EPOCH.checked_add(Duration::from_secs(date.timestamp().try_into().ok()?))
}

/// For a name that does not exist, the server takes one that is the same text in another Unicode
/// form. So `é` can overwrite `e` and an accent, or follow a link of that name.
fn respell(path: PathBuf) -> PathBuf {
    // Three ASCII characters have a second form too.
    let has_forms = |name: &str| !name.is_ascii() || name.contains(['K', ';', '`']);
    if !path.to_str().is_some_and(has_forms) {
        return path;
    }
    path.iter().fold(PathBuf::new(), |folder, name| {
        let is_missing = || fs::symlink_metadata(folder.join(name)).is_err();
        let other = name.to_str().filter(|name| has_forms(name) && is_missing());
        let other = other.and_then(|name| equivalent_in(&folder, name));
        folder.join(other.as_deref().unwrap_or(name))
    })
}

fn equivalent_in(folder: &Path, name: &str) -> Option<OsString> {
    let is_equivalent = |other: &OsStr| other.to_str().is_some_and(|o| o.nfc().eq(name.nfc()));
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries
        .map(|entry| entry.file_name())
        .find(|other| is_equivalent(other))
}
