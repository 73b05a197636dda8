mod arguments;
mod builder;
#[cfg(feature = "local")]
mod canonical;
mod parse;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

pub use builder::ActionBuilder;

use super::{
    ActionId, ActionPostcondition, DataLabel, ExecutionMode, Provenance, TargetEvidence, ToolName,
};
use crate::{ComputerUseError, Result};

/// One tool call that an agent proposes. It cannot be changed, and `Debug` hides its arguments.
///
/// Every action gets an id when it is built or parsed, and an id is executed at most once. So a
/// clone is the *same* action, and running it replays the first outcome; [`again`](Self::again)
/// makes a new one.
///
/// ```
/// use deskgate::Action;
///
/// let built = Action::builder("write_file").argument("path", "notes.txt").build()?;
/// let parsed = Action::from_json(r#"{"name": "write_file", "input": {"path": "notes.txt"}}"#)?;
///
/// assert_eq!(built.arguments(), parsed.arguments());
/// assert_ne!(built.id(), parsed.id());
/// # Ok::<(), deskgate::ComputerUseError>(())
/// ```
#[derive(Clone, Deserialize)]
#[serde(try_from = "parse::ToolCall")]
pub struct Action(Arc<Inner>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inner {
    action_id: ActionId,
    #[serde(flatten)]
    content: Content,
    #[cfg(feature = "local")]
    #[serde(skip)]
    digest: std::sync::OnceLock<super::ActionDigest>,
}

/// All that decides an action's effect.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Content {
    tool: ToolName,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<String>,
    arguments: Map<String, Value>,
    mode: ExecutionMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<TargetEvidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    postcondition: Option<ActionPostcondition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<Provenance>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    data_labels: Vec<DataLabel>,
}

impl Action {
    /// Starts an action that calls `tool`, in background mode and with no arguments.
    pub fn builder(tool: impl Into<ToolName>) -> ActionBuilder {
        ActionBuilder::new(tool.into())
    }

    fn new(action_id: ActionId, content: Content) -> Self {
        Self(Arc::new(Inner {
            action_id,
            content,
            #[cfg(feature = "local")]
            digest: std::sync::OnceLock::new(),
        }))
    }

    /// The same call as a new action, which will run even if this one has.
    #[must_use]
    pub fn again(&self) -> Self {
        Self::new(super::ids::random_id(), self.0.content.clone())
    }

    /// Starts a new action, with a new id, from this one.
    pub fn to_builder(&self) -> ActionBuilder {
        ActionBuilder {
            id: None,
            content: self.0.content.clone(),
        }
    }

    /// The id.
    pub fn id(&self) -> &ActionId {
        &self.0.action_id
    }

    /// The tool to call.
    pub fn tool(&self) -> &ToolName {
        &self.0.content.tool
    }

    /// Which of the tool's operations this is; by default the tool's name.
    pub fn operation(&self) -> &str {
        self.0
            .content
            .operation
            .as_deref()
            .unwrap_or(self.tool().as_str())
    }

    /// The arguments: what is shown, what is hashed and what is sent.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.0.content.arguments
    }

    /// The string argument `name`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ComputerUseError::InvalidInput) if it is missing or not a string.
    pub fn text(&self, name: &str) -> Result<&str> {
        let text = self.arguments().get(name).and_then(Value::as_str);
        text.ok_or_else(|| {
            ComputerUseError::invalid(format!("arguments.{name}"), "must be a string")
        })
    }

    /// How it is to run.
    pub fn mode(&self) -> ExecutionMode {
        self.0.content.mode
    }

    /// What the proposer aimed at.
    pub fn target(&self) -> Option<&TargetEvidence> {
        self.0.content.target.as_ref()
    }

    /// What the proposer says should be true afterwards.
    pub fn postcondition(&self) -> Option<&ActionPostcondition> {
        self.0.content.postcondition.as_ref()
    }

    /// Where the instruction came from.
    pub fn provenance(&self) -> Option<&Provenance> {
        self.0.content.provenance.as_ref()
    }

    /// The kinds of data involved.
    pub fn data_labels(&self) -> &[DataLabel] {
        &self.0.content.data_labels
    }

    /// SHA-256 over the RFC 8785 JSON of everything but the id, as 64 hex digits.
    #[cfg(feature = "local")]
    pub fn digest(&self) -> &super::ActionDigest {
        self.0
            .digest
            .get_or_init(|| canonical::digest(&self.0.content))
    }
}

impl PartialEq for Action {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.id() == other.id() && self.0.content == other.0.content)
    }
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Action")
            .field("id", self.id())
            .field("tool", self.tool())
            .field("mode", &self.mode())
            .finish_non_exhaustive()
    }
}
