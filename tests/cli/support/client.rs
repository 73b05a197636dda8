//! An MCP client in plain JSON, so that a test sees exactly what is on the wire.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::{PATIENCE, assert_has, eventually};

pub(crate) struct Client {
    process: Child,
    input: Option<ChildStdin>,
    output: Receiver<String>,
    /// Messages that arrived while another was awaited.
    pub(crate) unread: Vec<Value>,
    last_id: u64,
}

/// The result of a tool call.
#[derive(Debug)]
pub(crate) struct Answer(pub(crate) Value);

impl Client {
    /// Starts a server, and makes no handshake.
    pub(crate) fn spawn(mut command: Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let (lines, output) = mpsc::channel();
        let stdout = BufReader::with_capacity(1 << 16, process.stdout.take().unwrap());
        thread::spawn(move || {
            let mut read = stdout.lines().map_while(Result::ok);
            read.try_for_each(|line| lines.send(line))
        });
        Self {
            input: process.stdin.take(),
            process,
            output,
            unread: Vec::new(),
            last_id: 0,
        }
    }

    pub(crate) fn start(command: Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize(json!({}));
        client
    }

    pub(crate) fn initialize(&mut self, capabilities: Value) -> Value {
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": {"name": "test", "version": "1"},
        });
        let result = self.request("initialize", hello);
        self.send(json!({"method": "notifications/initialized"}));
        result
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    pub(crate) fn send_line(&mut self, line: &str) {
        let input = self.input.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(crate) fn begin_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin_request(method, params);
        self.answer(id).0
    }

    /// Sends a tool call, and does not wait for its answer.
    pub(crate) fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin_request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.begin(tool, arguments);
        self.answer(id)
    }

    /// Cancels a call, and returns once the server has read that.
    pub(crate) fn cancel(&mut self, id: u64) {
        self.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
        self.request("ping", json!({}));
    }

    pub(crate) fn answer(&mut self, id: u64) -> Answer {
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{response}");
        Answer(response["result"].take())
    }

    pub(crate) fn response(&mut self, id: u64) -> Value {
        self.next(|message| message["id"] == id && message["method"].is_null())
    }

    /// The next request or notification with this method.
    pub(crate) fn hear(&mut self, method: &str) -> Value {
        self.next(|message| message["method"] == method)
    }

    fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(place) = self.unread.iter().position(&is_wanted) {
            return self.unread.remove(place);
        }
        loop {
            let line = self.output.recv_timeout(PATIENCE).expect("a message");
            let message: Value = serde_json::from_str(&line).expect("only protocol on stdout");
            assert_eq!(message["jsonrpc"], "2.0");
            if is_wanted(&message) {
                return message;
            }
            self.unread.push(message);
        }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    pub(crate) fn exit(&mut self) -> ExitStatus {
        eventually(|| self.process.try_wait().unwrap())
    }
}

/// Kills the process, so that none of its destructors run.
impl Drop for Client {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Answer {
    /// The last block of text, which for a mutation or a refusal is deskgate's.
    pub(crate) fn note(&self) -> &str {
        let last = self.0["content"].as_array().and_then(|all| all.last());
        last.and_then(|block| block["text"].as_str()).unwrap()
    }

    #[track_caller]
    pub(crate) fn succeeds_with(&self, words: &str) -> &Self {
        assert_ne!(self.0["isError"], true, "{self:?}");
        assert_has(self.note(), words);
        self
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, words: &str) -> &Self {
        assert_eq!(self.0["isError"], true, "{self:?}");
        assert_has(self.note(), words);
        self
    }

    /// The id of the request that the call has left waiting.
    #[track_caller]
    pub(crate) fn request(&self) -> String {
        let id = self.fails_with("waits for a person").meta()["requestId"].as_str();
        assert_has(self.note(), id.unwrap());
        id.unwrap().to_owned()
    }

    pub(crate) fn meta(&self) -> &Value {
        &self.0["_meta"]["deskgate"]
    }
}
