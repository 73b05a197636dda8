//! Reads an action from the JSON that a model emits.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{Action, ActionBuilder};
use crate::contracts::{
    ActionId, ActionPostcondition, DataLabel, ExecutionMode, Provenance, TargetEvidence, ToolName,
    from_json, from_value,
};
use crate::{ComputerUseError, Result};

impl Action {
    /// Reads a tool call.
    ///
    /// | Member | Also spelt | Holds |
    /// |---|---|---|
    /// | `tool` | `name` | The tool's name; the one member that is needed |
    /// | `arguments` | `input`, `args` | An object, or a string that holds one |
    /// | `function` | | `name` and `arguments`, in place of the two above |
    /// | `actionId`, `dataLabels` | `action_id`, `data_labels` | As on [`ActionBuilder`] |
    /// | `operation`, `mode`, `target`, `postcondition`, `provenance` | | As on [`ActionBuilder`] |
    ///
    /// A provider's own `id`, `call_id`, `type`, `index`, `status`, `caller` and `_meta` are
    /// ignored: some models repeat their call ids. Any other member is refused, so a call cannot
    /// name a principal, a scope or an approval.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ComputerUseError::InvalidInput), naming the field, and those of
    /// [`ActionBuilder::build`].
    pub fn from_json(text: &str) -> Result<Self> {
        from_json::<ToolCall>(text)?.try_into()
    }
}

impl FromStr for Action {
    type Err = ComputerUseError;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_json(text)
    }
}

/// As [`Action::from_json`].
impl TryFrom<Value> for Action {
    type Error = ComputerUseError;

    fn try_from(value: Value) -> Result<Self> {
        from_value::<ToolCall>(value)?.try_into()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tool call, as an object")]
pub(super) struct ToolCall {
    #[serde(alias = "name")]
    tool: Option<ToolName>,
    #[serde(alias = "input", alias = "args")]
    arguments: Option<Value>,
    function: Option<Function>,
    #[serde(alias = "actionId")]
    action_id: Option<ActionId>,
    operation: Option<String>,
    mode: Option<ExecutionMode>,
    target: Option<TargetEvidence>,
    postcondition: Option<ActionPostcondition>,
    provenance: Option<Provenance>,
    #[serde(default, alias = "dataLabels")]
    data_labels: Vec<DataLabel>,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "call_id")]
    _call_id: Option<IgnoredAny>,
    #[serde(rename = "type")]
    _type: Option<IgnoredAny>,
    #[serde(rename = "index")]
    _index: Option<IgnoredAny>,
    #[serde(rename = "status")]
    _status: Option<IgnoredAny>,
    #[serde(rename = "caller")]
    _caller: Option<IgnoredAny>,
    _meta: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Function {
    name: ToolName,
    arguments: Option<Value>,
}

impl TryFrom<ToolCall> for Action {
    type Error = ComputerUseError;

    fn try_from(call: ToolCall) -> Result<Self> {
        let (tool, arguments) = match (call.tool, call.arguments, call.function) {
            (Some(tool), arguments, None) => (tool, arguments),
            (None, None, Some(function)) => (function.name, function.arguments),
            (None, _, None) => return Err(ComputerUseError::invalid("tool", "is missing")),
            (_, _, Some(_)) => {
                let reason = "cannot stand beside `tool` or `arguments`";
                return Err(ComputerUseError::invalid("function", reason));
            }
        };
        let mut builder = Self::builder(tool).arguments(object_in(arguments)?);
        builder.id = call.action_id;
        builder.content.operation = call.operation;
        builder.content.mode = call.mode.unwrap_or_default();
        builder.content.target = call.target;
        builder.content.postcondition = call.postcondition;
        builder.content.provenance = call.provenance;
        call.data_labels
            .into_iter()
            .fold(builder, ActionBuilder::data_label)
            .build()
    }
}

fn object_in(arguments: Option<Value>) -> Result<Map<String, Value>> {
    let object = match arguments {
        None => Some(Map::new()),
        Some(Value::Object(object)) => Some(object),
        Some(Value::String(text)) if text.is_empty() => Some(Map::new()),
        Some(Value::String(text)) => match from_json(&text) {
            Err(limit @ ComputerUseError::LimitExceeded { .. }) => return Err(limit),
            parsed => parsed.ok(),
        },
        Some(_) => None,
    };
    let reason = "must be a JSON object, or a string that holds one";
    object.ok_or_else(|| ComputerUseError::invalid("arguments", reason))
}
