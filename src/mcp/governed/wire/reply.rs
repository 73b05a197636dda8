use serde_json::{Map, Value};

use super::{Failure, Members, Tool};
use crate::{ComputerUseError, Result};

/// What one call answers.
#[derive(Default)]
pub(crate) struct Reply {
    /// The structured content. All of it but `output` is repeated in a last text block.
    pub(crate) body: Members,
    /// The blocks before that one, which are an inner tool's.
    pub(crate) blocks: Vec<Value>,
}

impl Reply {
    /// Reads an MCP result, from its last block if it has no structured content.
    pub(crate) fn read(tool: Tool, result: Value) -> Result<Self> {
        let reply = match result {
            Value::Object(result) => Self::from_result(result),
            _ => None,
        };
        reply.ok_or_else(|| {
            let tool = tool.name();
            ComputerUseError::runtime(format!("the answer to `{tool}` is not of the protocol"))
        })
    }

    fn from_result(mut result: Map<String, Value>) -> Option<Self> {
        let mut blocks = take_blocks(&mut result);
        let last = blocks.pop_if(|block| block["text"].is_string());
        let body = Members(match result.remove("structuredContent") {
            Some(Value::Object(body)) => body,
            _ => serde_json::from_str(last?["text"].as_str()?).ok()?,
        });
        let reply = Self { body, blocks };
        let is_error = result.get("isError") == Some(&Value::Bool(true));
        (is_error == reply.error_code().is_some()).then_some(reply)
    }

    /// The members of the MCP result.
    pub(crate) fn into_result(self) -> Members {
        let mut result = Members::of("isError", self.error_code().is_some());
        let (mut body, mut blocks) = (self.body, self.blocks);
        let output = body.0.remove("output");
        let text = serde_json::to_string(&body.0).expect("it is JSON already");
        body.put("output", output);
        let mut last = Members::of("type", "text");
        last.put("text", Some(text.into()));
        blocks.push(last.0.into());
        result.put("content", Some(blocks.into()));
        result.put("structuredContent", Some(body.0.into()));
        result
    }

    /// The code of the failure, if this is one.
    pub(crate) fn error_code(&self) -> Option<&str> {
        self.body.0.get("error")?.as_str()
    }

    pub(crate) fn success(self) -> Result<Self> {
        match self.error_code() {
            None => Ok(self),
            Some(_) => Err(self.body.parse::<Failure>()?.into()),
        }
    }
}

impl From<Members> for Reply {
    fn from(body: Members) -> Self {
        let blocks = Vec::new();
        Self { body, blocks }
    }
}

pub(super) fn take_blocks(result: &mut Map<String, Value>) -> Vec<Value> {
    match result.remove("content") {
        Some(Value::Array(blocks)) => blocks,
        _ => Vec::new(),
    }
}
