//! JSON-RPC by hand, so that the server can misbehave in ways that an SDK would prevent.

use std::io::{self, Write};
use std::process;

use serde_json::{Map, Value, json};

pub(crate) trait Tools: Send + Sync {
    fn server_name(&self) -> &'static str;
    fn list(&self) -> Vec<Value>;
    /// The result, or `None` if the tool sends none or has sent its own.
    fn call(&self, call: &Call) -> Option<Value>;
}

pub(crate) struct Call {
    pub(crate) id: Value,
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) progress_token: Value,
}

impl Call {
    pub(crate) fn new(id: Value, mut params: Value) -> Self {
        Self {
            id,
            tool: params["name"].as_str().unwrap_or_default().to_owned(),
            arguments: params["arguments"].take(),
            progress_token: params["_meta"]["progressToken"].take(),
        }
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    pub(crate) fn number(&self, name: &str) -> u64 {
        self.arguments[name].as_u64().unwrap_or_default()
    }
}

/// Describes a tool. Each argument is `name:type`, with a `*` after the type if it is required.
pub(crate) fn tool(name: &str, read_only: bool, arguments: &str) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for argument in arguments.split_whitespace() {
        let (name, kind) = argument.split_once(':').expect("an argument has a type");
        required.extend(kind.ends_with('*').then_some(name));
        properties.insert(name.into(), json!({"type": kind.trim_end_matches('*')}));
    }
    json!({
        "name": name,
        "description": format!("The test tool {name}."),
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": read_only},
    })
}

pub(crate) fn text(text: impl Into<String>) -> Value {
    json!({"content": [{"type": "text", "text": text.into()}]})
}

pub(crate) fn structured(content: Value) -> Value {
    let mut result = text(content.to_string());
    result["structuredContent"] = content;
    result
}

pub(crate) fn error(message: impl Into<String>) -> Value {
    let mut result = text(message);
    result["isError"] = true.into();
    result
}

/// An image whose base64 has `bytes` bytes, rounded up to a whole group.
pub(crate) fn image(bytes: u64) -> Value {
    let mut result = json!({"content": [{"type": "image", "mimeType": "image/png"}]});
    result["content"][0]["data"] = "AAAA".repeat(bytes.div_ceil(4) as usize).into();
    result
}

pub(crate) fn respond(id: &Value, result: Value) {
    let mut response = json!({"jsonrpc": "2.0", "id": id});
    response["result"] = result;
    send(&response);
}

pub(crate) fn reject(id: &Value, code: i32, message: &str) {
    send(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}));
}

pub(crate) fn notify(method: &str, params: Value) {
    send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

fn send(message: &Value) {
    let mut line = serde_json::to_vec(message).expect("a value is JSON");
    line.push(b'\n');
    if io::stdout().lock().write_all(&line).is_err() {
        process::exit(0);
    }
}

pub(crate) fn respond_in_latin_1(id: &Value, result: &str) {
    let line = format!("{{\"result\":{result},\"jsonrpc\":\"2.0\",\"id\":{id}}}\n");
    let bytes: Vec<_> = line.chars().map(|letter| letter as u8).collect();
    io::stdout().lock().write_all(&bytes).unwrap();
}
