use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::contracts::{Action, ActionPreview, RequestId, from_json, from_value};
use crate::runtime::binding;
use crate::{Item, Result};

/// An action that waits for approval, as versioned JSON that the host may keep anywhere.
///
/// It carries no authority: [`Governor::resume`](crate::Governor::resume) checks all of it against
/// the host's identity and the runtime's own record. It does carry the action's arguments, so keep
/// it as you would keep them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use = "without its checkpoint, the action cannot be resumed"]
pub struct Checkpoint {
    version: Version,
    action: Action,
    /// Append-only, so an attempt to replace the preview shows as a second entry.
    previews: Previews,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    data: Map<String, Value>,
}

impl Checkpoint {
    pub(crate) fn new(action: Action, preview: ActionPreview) -> Self {
        Self {
            version: Version(Version::CURRENT),
            action,
            previews: Previews(vec![preview]),
            data: Map::new(),
        }
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ComputerUseError::InvalidInput), naming the field; `version` if a newer
    /// deskgate wrote it.
    pub fn from_json(text: &str) -> Result<Self> {
        from_json(text)
    }

    /// The checkpoint as JSON text.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a checkpoint is JSON already")
    }

    /// The id under which a person decides.
    pub fn id(&self) -> RequestId {
        RequestId::of(&self.previews.0[0].envelope.session_id, self.action.id())
    }

    /// The action that waits.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The host's own data. deskgate never reads it.
    pub fn data(&self) -> &Map<String, Value> {
        &self.data
    }

    /// Adds the members of `input` to the host's [`data`](Self::data).
    ///
    /// Input cannot replace the preview. A member named `preview` or `previews` is appended to the
    /// list instead, and a checkpoint with two entries does not resume.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ComputerUseError::InvalidInput) if such a member is no preview. The
    /// checkpoint is then unchanged.
    pub fn add_input(&mut self, mut input: Map<String, Value>) -> Result<()> {
        let one: Option<ActionPreview> = input.remove("preview").map(from_value).transpose()?;
        let many: Option<Vec<_>> = input.remove("previews").map(from_value).transpose()?;
        self.previews
            .0
            .extend(one.into_iter().chain(many.into_iter().flatten()));
        self.data.append(&mut input);
        Ok(())
    }

    pub(super) fn into_only_entry(mut self) -> Result<(Action, ActionPreview)> {
        binding::agree(Item::Checkpoint, [("previews", self.previews.0.len() == 1)])?;
        Ok((self.action, self.previews.0.swap_remove(0)))
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("action", &self.action)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl Version {
    const CURRENT: u32 = 1;
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == Self::CURRENT {
            return Ok(Self(version));
        }
        Err(format!(
            "this deskgate reads checkpoints of version {}, not {version}",
            Self::CURRENT
        ))
    }
}

/// Never empty.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<ActionPreview>")]
struct Previews(Vec<ActionPreview>);

impl TryFrom<Vec<ActionPreview>> for Previews {
    type Error = &'static str;

    fn try_from(previews: Vec<ActionPreview>) -> Result<Self, Self::Error> {
        if previews.is_empty() {
            Err("must hold the action's preview")
        } else {
            Ok(Self(previews))
        }
    }
}
