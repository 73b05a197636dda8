use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

use super::ContentDigest;
use super::json::shortened;
use crate::{ComputerUseError, Result};

/// What should be true once an action has run. It carries digests, never values.
///
/// ```
/// use deskgate::contracts::{ActionPostcondition, Expected};
///
/// let written = ActionPostcondition::file("/tmp/notes.txt", Expected::content("hello"))?;
/// assert_eq!(serde_json::to_value(&written)?["kind"], "filesystem");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub struct ActionPostcondition {
    subject: Subject,
    expected: Expected,
}

/// Something whose state can be read back. `Debug` shows its kind alone.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// An element of the action's window or page. It needs a role, a label or both.
    UiElement {
        /// Its accessibility role.
        role: Option<String>,
        /// Its label.
        label: Option<String>,
    },
    /// A file or folder.
    Filesystem {
        /// Its path.
        path: String,
    },
    /// A registry value.
    Registry {
        /// The key.
        path: String,
        /// The value's name.
        name: String,
    },
    /// A process. It can only be expected to be absent, since process ids are reused.
    Process {
        /// Its id.
        pid: u32,
    },
    /// A window. It has no content to expect.
    Window {
        /// Its id.
        window_id: u64,
    },
}

/// The state that a [`Subject`] should be in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    /// It does not exist.
    Absent,
    /// It exists.
    Present,
    /// It exists, and its content has this digest.
    Digest(ContentDigest),
}

impl Expected {
    /// It exists, with exactly this content.
    pub fn content(content: impl AsRef<[u8]>) -> Self {
        Self::Digest(ContentDigest::of(content))
    }

    /// The digest, if one is expected.
    pub fn digest(self) -> Option<ContentDigest> {
        match self {
            Self::Digest(digest) => Some(digest),
            Self::Absent | Self::Present => None,
        }
    }
}

impl ActionPostcondition {
    /// Expects `subject` to be in a state.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ComputerUseError::InvalidInput) if the subject is not fully named, or
    /// cannot be in that state.
    pub fn new(subject: Subject, expected: Expected) -> Result<Self> {
        use Subject::{Filesystem, Process, Registry, UiElement, Window};
        const EMPTY: &str = "must not be empty";
        let (field, reason) = match &subject {
            UiElement {
                role: None,
                label: None,
            } => ("role", "is needed when there is no label"),
            UiElement {
                role: Some(role), ..
            } if role.is_empty() => ("role", EMPTY),
            UiElement {
                label: Some(label), ..
            } if label.is_empty() => ("label", EMPTY),
            Filesystem { path } | Registry { path, .. } if path.is_empty() => ("path", EMPTY),
            Registry { name, .. } if name.is_empty() => ("name", EMPTY),
            Process { pid: 0 } => ("pid", "must be at least 1"),
            Process { .. } if expected != Expected::Absent => ("running", "must be false"),
            Window { .. } if expected.digest().is_some() => ("exists", "is all that a window has"),
            _ => return Ok(Self { subject, expected }),
        };
        Err(ComputerUseError::invalid(field, reason))
    }

    /// Expects a file or folder to be in a state.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ComputerUseError::InvalidInput) if the path is empty or not Unicode.
    pub fn file(path: impl AsRef<Path>, expected: Expected) -> Result<Self> {
        let path = path.as_ref().to_str();
        let path = path.ok_or_else(|| ComputerUseError::invalid("path", "must be Unicode"))?;
        Self::new(
            Subject::Filesystem {
                path: path.to_owned(),
            },
            expected,
        )
    }

    /// What is to be read back.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// What should be found.
    pub fn expected(&self) -> Expected {
        self.expected
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::UiElement { .. } => "UiElement",
            Self::Filesystem { .. } => "Filesystem",
            Self::Registry { .. } => "Registry",
            Self::Process { .. } => "Process",
            Self::Window { .. } => "Window",
        };
        f.debug_struct(kind).finish_non_exhaustive()
    }
}

#[derive(Default, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    UiElement,
    Filesystem,
    Registry,
    Process,
    Window,
}

/// One flat struct, because an error inside a tagged enum loses the name of its field.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    #[serde(alias = "window_id", skip_serializing_if = "Option::is_none")]
    window_id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exists: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<bool>,
    #[serde(alias = "value_digest", skip_serializing_if = "Option::is_none")]
    value_digest: Option<ContentDigest>,
    #[serde(alias = "content_digest", skip_serializing_if = "Option::is_none")]
    content_digest: Option<ContentDigest>,
    #[serde(flatten, skip_serializing)]
    unknown: BTreeMap<String, IgnoredAny>,
}

impl Wire {
    /// Takes out the members that belong to this kind.
    fn take_postcondition(&mut self) -> Result<ActionPostcondition> {
        fn take<T>(member: &mut Option<T>, name: &str) -> Result<T> {
            member
                .take()
                .ok_or_else(|| ComputerUseError::invalid(name, "is missing"))
        }
        let (subject, digest) = match self.kind {
            Kind::UiElement => {
                let (role, label) = (self.role.take(), self.label.take());
                (Subject::UiElement { role, label }, self.value_digest.take())
            }
            Kind::Filesystem => {
                let path = take(&mut self.path, "path")?;
                (Subject::Filesystem { path }, self.content_digest.take())
            }
            Kind::Registry => {
                let (path, name) = (take(&mut self.path, "path")?, take(&mut self.name, "name")?);
                (Subject::Registry { path, name }, self.value_digest.take())
            }
            Kind::Process => (
                Subject::Process {
                    pid: take(&mut self.pid, "pid")?,
                },
                None,
            ),
            Kind::Window => (
                Subject::Window {
                    window_id: take(&mut self.window_id, "windowId")?,
                },
                None,
            ),
        };
        let exists = match self.kind {
            Kind::Process => take(&mut self.running, "running")?,
            _ => take(&mut self.exists, "exists")?,
        };
        let expected = match (exists, digest) {
            (true, digest) => digest.map_or(Expected::Present, Expected::Digest),
            (false, None) => Expected::Absent,
            (false, Some(_)) => {
                return Err(ComputerUseError::invalid(
                    "exists",
                    "must be true beside a digest",
                ));
            }
        };
        ActionPostcondition::new(subject, expected)
    }

    fn leftover_member(&self) -> Option<&str> {
        let known = [
            ("role", self.role.is_some()),
            ("label", self.label.is_some()),
            ("path", self.path.is_some()),
            ("name", self.name.is_some()),
            ("pid", self.pid.is_some()),
            ("windowId", self.window_id.is_some()),
            ("exists", self.exists.is_some()),
            ("running", self.running.is_some()),
            ("valueDigest", self.value_digest.is_some()),
            ("contentDigest", self.content_digest.is_some()),
        ];
        let known = known
            .into_iter()
            .find_map(|(name, is_left)| is_left.then_some(name));
        known.or_else(|| self.unknown.keys().next().map(String::as_str))
    }
}

impl TryFrom<Wire> for ActionPostcondition {
    type Error = ComputerUseError;

    /// Strict, because a misspelt digest would otherwise leave a weaker check behind.
    fn try_from(mut wire: Wire) -> Result<Self> {
        let postcondition = wire.take_postcondition()?;
        wire.leftover_member().map_or(Ok(postcondition), |name| {
            let name = shortened(name.to_owned());
            Err(ComputerUseError::invalid(
                name,
                "does not belong to this kind of postcondition",
            ))
        })
    }
}

/// Reads a postcondition that is part of a reply, where added members are ignored.
pub(super) fn in_reply<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ActionPostcondition>, D::Error> {
    let wire = Option::<Wire>::deserialize(deserializer)?;
    wire.map(|mut wire| wire.take_postcondition())
        .transpose()
        .map_err(D::Error::custom)
}

impl From<ActionPostcondition> for Wire {
    fn from(ActionPostcondition { subject, expected }: ActionPostcondition) -> Self {
        let digest = expected.digest();
        let base = Self {
            exists: Some(expected != Expected::Absent),
            ..Self::default()
        };
        match subject {
            Subject::UiElement { role, label } => Self {
                kind: Kind::UiElement,
                role,
                label,
                value_digest: digest,
                ..base
            },
            Subject::Filesystem { path } => Self {
                kind: Kind::Filesystem,
                path: Some(path),
                content_digest: digest,
                ..base
            },
            Subject::Registry { path, name } => {
                let (path, name) = (Some(path), Some(name));
                Self {
                    kind: Kind::Registry,
                    path,
                    name,
                    value_digest: digest,
                    ..base
                }
            }
            Subject::Process { pid } => Self {
                kind: Kind::Process,
                pid: Some(pid),
                running: Some(false),
                ..Self::default()
            },
            Subject::Window { window_id } => Self {
                kind: Kind::Window,
                window_id: Some(window_id),
                ..base
            },
        }
    }
}
