//! Reads a path before an action, for its state, and after it, for evidence.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde_json::json;

use super::roots::Roots;
use crate::contracts::{ContentDigest, Expected};
use crate::local::{ActuatorError, Reading, open_unless_store};
use crate::mcp::profile::Server;

/// The most that an action can write. The server's reply holds a file's text twice.
const MAX_BYTES: u64 = 16 << 20;

/// Reading this much is quicker than handing the job to another thread.
const QUICK_BYTES: u64 = 64 << 10;

pub(super) enum Look {
    Absent,
    /// A folder, or something else that has no content.
    Folder,
    File(Vec<u8>),
    /// A file that cannot be read whole and exactly, with whatever would show a change to it.
    Opaque(String),
    /// As `Opaque`, where the server's text shows that the file is not UTF-8.
    Garbled(String),
    /// The server will not say what is there.
    Denied,
}

impl Look {
    /// Files that are known to be this machine's are read directly, which saves two round trips
    /// in every action.
    pub(super) async fn before(
        path: &Path,
        roots: &Roots,
        server: &Server,
    ) -> Result<Self, ActuatorError> {
        if roots.is_at_hand(path) {
            let look = if fs::metadata(path).is_ok_and(|file| file.len() > QUICK_BYTES) {
                let path = path.to_owned();
                tokio::task::spawn_blocking(move || Self::read(&path)).await?
            } else {
                Self::read(path)
            };
            match look {
                // The server may run as a user who can see more.
                Self::Denied => {}
                look => return Ok(look),
            }
        }
        Self::ask(path, server).await
    }

    /// Evidence comes from the server, but for bytes that it cannot pass on as text.
    pub(super) async fn after(
        path: &Path,
        roots: &Roots,
        server: &Server,
    ) -> Result<Reading, ActuatorError> {
        let is_small = |file: fs::Metadata| file.is_file() && file.len() <= MAX_BYTES;
        let is_small_file = roots.is_at_hand(path) && fs::metadata(path).is_ok_and(is_small);
        let look = if is_small_file {
            Self::ask_for_text(path, "", None, server).await?
        } else {
            Self::ask(path, server).await?
        };
        match look {
            Self::Absent => Ok(Reading::Absent),
            Self::File(content) => Ok(Reading::content(content)),
            Self::Opaque(_) if is_small_file => server.read_file(path).await,
            Self::Folder | Self::Opaque(_) | Self::Garbled(_) => Ok(Reading::Present),
            Self::Denied => Err(ActuatorError::failed(
                "the server denies access to the path",
            )),
        }
    }

    fn read(path: &Path) -> Self {
        let file = match fs::metadata(path) {
            Ok(file) if file.is_file() => file,
            Ok(_) => return Self::Folder,
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::Absent,
            Err(_) => return Self::Denied,
        };
        match (file.len() <= MAX_BYTES).then(|| content_of(path)) {
            Some(Ok(content)) => Self::File(content),
            _ => Self::Opaque(format!("{} {:?}", file.len(), file.modified().ok())),
        }
    }

    /// Asks what it is first, since reading a pipe would hang and a huge file would not fit.
    async fn ask(path: &Path, server: &Server) -> Result<Self, ActuatorError> {
        let reply = server.read("get_file_info", json!({"path": path})).await?;
        let info = |name| field(reply.text(), name).unwrap_or_default();
        let stamp = format!("{} {}", info("size"), info("modified"));
        Ok(match (info("isFile"), info("size").parse()) {
            _ if reply.is_error() && is_missing(reply.text()) => Self::Absent,
            _ if reply.is_error() => Self::Denied,
            ("true", Ok(size @ 0..=MAX_BYTES)) => {
                Self::ask_for_text(path, &stamp, Some(size), server).await?
            }
            ("false", _) => Self::Folder,
            ("true", _) => Self::Opaque(stamp),
            _ => Self::Denied,
        })
    }

    async fn ask_for_text(
        path: &Path,
        stamp: &str,
        size: Option<u64>,
        server: &Server,
    ) -> Result<Self, ActuatorError> {
        let reply = server.read("read_text_file", json!({"path": path})).await?;
        let text = reply.text();
        Ok(if reply.is_error() && is_missing(text) {
            Self::Absent
        } else if reply.is_error() || text.contains(char::REPLACEMENT_CHARACTER) {
            // The server replaces bytes that are not UTF-8, and says nothing of it.
            let stamp = format!("{stamp} {}", ContentDigest::of(text));
            match !reply.is_error() && size.is_some_and(|size| size != text.len() as u64) {
                true => Self::Garbled(stamp),
                false => Self::Opaque(stamp),
            }
        } else {
            Self::File(text.into())
        })
    }

    pub(super) fn state(&self) -> String {
        match self {
            Self::Absent => "absent".to_owned(),
            Self::Folder => "folder".to_owned(),
            Self::File(content) => ContentDigest::of(content).to_string(),
            Self::Opaque(stamp) | Self::Garbled(stamp) => stamp.clone(),
            Self::Denied => "denied".to_owned(),
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::File(content) => str::from_utf8(content).ok(),
            _ => None,
        }
    }

    /// Whether an edit leaves the rest alone. The server rewrites CRLF.
    pub(super) fn survives_editing(&self) -> bool {
        self.text().is_some_and(|text| !text.contains("\r\n"))
    }

    /// What should be found wherever it is moved to.
    pub(super) fn as_expected(&self) -> Expected {
        match self {
            Self::File(content) => Expected::content(content),
            _ => Expected::Present,
        }
    }
}

fn content_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    open_unless_store(path)?.read_to_end(&mut content)?;
    Ok(content)
}

/// Errors have no code, so only the start of the text tells absence from "access denied".
fn is_missing(error: &str) -> bool {
    error.starts_with("ENOENT:")
}

/// One line of what `get_file_info` says.
pub(super) fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    let value = |line: &'a str| line.strip_prefix(name)?.strip_prefix(": ");
    info.lines().find_map(value)
}
