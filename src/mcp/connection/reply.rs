use std::{fmt, mem};

use rmcp::model::{CallToolResult, ContentBlock, ServerResult};
use serde_json::Value;

use super::{CallError, CallFailure};
use crate::contracts::ToolName;

/// A tool's result, which may be an [error](Self::is_error). `Debug` hides what it says.
#[derive(Clone, PartialEq)]
pub struct Reply {
    tool: ToolName,
    result: Value,
}

impl Reply {
    pub(super) fn new(tool: ToolName, result: ServerResult) -> Option<Self> {
        let result = match result {
            ServerResult::CallToolResult(result) => to_json(result)?,
            // A kind of content that is newer than rmcp.
            ServerResult::CustomResult(result) if result.0["content"].is_array() => result.0,
            _ => return None,
        };
        Some(Self { tool, result })
    }

    /// Whether the tool says that it failed.
    pub fn is_error(&self) -> bool {
        self.result["isError"] == true
    }

    /// The first block of text, or an empty string.
    pub fn text(&self) -> &str {
        self.texts().next().unwrap_or_default()
    }

    /// The result's `structuredContent`.
    pub fn structured(&self) -> Option<&Value> {
        let structured = self.result.get("structuredContent");
        structured.filter(|value| !value.is_null())
    }

    /// The structured content or else the first block of text that is a JSON object or array.
    ///
    /// # Errors
    ///
    /// [`NoJson`](CallFailure::NoJson) if there is neither.
    pub fn into_json(mut self) -> Result<Value, CallError> {
        if self.structured().is_some() {
            return Ok(self.result["structuredContent"].take());
        }
        let parsed = self
            .texts()
            .filter_map(|text| serde_json::from_str::<Value>(text).ok())
            .find(|json| json.is_object() || json.is_array());
        parsed.ok_or(CallError {
            tool: self.tool,
            failure: CallFailure::NoJson,
        })
    }

    /// The whole MCP `CallToolResult` as JSON, with its images.
    pub fn into_result(self) -> Value {
        self.result
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let blocks = self.result["content"].as_array().into_iter().flatten();
        blocks.filter_map(|block| block["text"].as_str())
    }
}

/// Serialising would copy a screenshot, so the large members are moved.
fn to_json(mut result: CallToolResult) -> Option<Value> {
    let structured = result.structured_content.take();
    let blocks = mem::take(&mut result.content).into_iter();
    let mut json = serde_json::to_value(result).ok()?;
    json["content"] = blocks.map(block_to_json).collect::<Option<_>>()?;
    if let Some(structured) = structured {
        json["structuredContent"] = structured;
    }
    Some(json)
}

fn block_to_json(mut block: ContentBlock) -> Option<Value> {
    let (member, body) = match &mut block {
        ContentBlock::Text(text) => ("text", mem::take(&mut text.text)),
        ContentBlock::Image(image) => ("data", mem::take(&mut image.data)),
        ContentBlock::Audio(audio) => ("data", mem::take(&mut audio.data)),
        _ => return serde_json::to_value(block).ok(),
    };
    let mut json = serde_json::to_value(block).ok()?;
    json[member] = body.into();
    Some(json)
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("tool", &self.tool)
            .field("is_error", &self.is_error())
            .finish_non_exhaustive()
    }
}
