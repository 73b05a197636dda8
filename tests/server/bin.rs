//! A scriptable MCP server on stdio, for deskgate's own tests and benchmarks.
//!
//! ```text
//! deskgate-test-server [OPTIONS]              scripted tools, under a name that no profile knows
//! deskgate-test-server files DIR [OPTIONS]    stands in for @modelcontextprotocol/server-filesystem
//! deskgate-test-server zavora [OPTIONS]       stands in for zavora-ai's computer-use-mcp
//!
//! --log FILE         append the name of every tool that is called, one a line
//! --effects FILE     scripted tools: append the name of every tool that has done its work
//! --delay MS         sleep this long in every call
//! --name NAME        give another name in the handshake
//! --page-size N      list the tools N at a time
//! --unannounced      do not promise to announce changes to the tools
//! --noisy            write 1 MiB and the arguments to stderr in every call
//! --handshake HOW    `exit`, `hang` or `error` in place of the handshake
//! --linger           do not exit when stdin closes
//! --pid-file FILE    append this process's id
//! --root DIR         files: serve DIR as `/`, as a container would
//! ```

mod files;
mod scripted;
mod wire;
mod zavora;

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

use wire::{Call, Tools};

/// The command line.
#[derive(Default)]
struct Options {
    words: Vec<String>,
    flags: HashMap<String, String>,
}

impl Options {
    fn parse() -> Self {
        let (mut options, mut words) = (Self::default(), env::args().skip(1));
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else {
                options.words.push(word);
                continue;
            };
            let value = match flag {
                "noisy" | "linger" | "unannounced" => String::new(),
                _ => words.next().expect("the option needs a value"),
            };
            options.flags.insert(flag.to_owned(), value);
        }
        options
    }

    fn get(&self, flag: &str) -> Option<&str> {
        self.flags.get(flag).map(String::as_str)
    }

    fn number(&self, flag: &str) -> Option<usize> {
        let number = self.get(flag)?.parse();
        Some(number.expect("the option needs a number"))
    }

    /// Appends a line to the file that `flag` names, if it was given.
    fn record(&self, flag: &str, line: &str) {
        if let Some(path) = self.get(flag) {
            let file = fs::File::options().create(true).append(true).open(path);
            let line = format!("{line}\n");
            file.and_then(|mut file| file.write_all(line.as_bytes()))
                .expect("the file can be written");
        }
    }
}

fn main() {
    let options = Arc::new(Options::parse());
    options.record("pid-file", &process::id().to_string());
    let words = options.words.iter().map(String::as_str);
    let tools: Arc<dyn Tools> = match words.collect::<Vec<_>>()[..] {
        [] => Arc::new(scripted::Scripted::new(Arc::clone(&options))),
        ["files", folder] => Arc::new(files::Files::new(folder, options.get("root"))),
        ["zavora"] => Arc::new(zavora::Zavora::default()),
        _ => panic!("the mode is `files DIR`, `zavora` or nothing"),
    };
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let mut request: Value = serde_json::from_str(&line).expect("a line is JSON");
        let (id, params) = (request["id"].take(), request["params"].take());
        match request["method"].as_str() {
            _ if id.is_null() => {}
            Some("initialize") => initialize(&options, &*tools, &id),
            Some("ping") => wire::respond(&id, json!({})),
            Some("tools/list") => list(&options, &*tools, &id, &params),
            Some("tools/call") => call(&options, &tools, Call::new(id, params)),
            _ => wire::reject(&id, -32601, "Method not found"),
        }
    }
    if options.get("linger").is_some() {
        thread::sleep(Duration::from_secs(120));
    }
}

fn initialize(options: &Options, tools: &dyn Tools, id: &Value) {
    let name = options.get("name").unwrap_or(tools.server_name());
    match options.get("handshake") {
        Some("exit") => process::exit(3),
        Some("hang") => {}
        Some(_) => wire::reject(id, -32603, "not today"),
        None => wire::respond(
            id,
            json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": options.get("unannounced").is_none()}},
                "serverInfo": {"name": name, "version": "1.0.0"},
                "instructions": "A server for tests.",
            }),
        ),
    }
}

fn list(options: &Options, tools: &dyn Tools, id: &Value, params: &Value) {
    let all = tools.list();
    let cursor = params["cursor"].as_str().and_then(|at| at.parse().ok());
    let start = cursor.unwrap_or(0);
    let size = options.number("page-size").unwrap_or(all.len());
    let end = all.len().min(start + size);
    let mut page = json!({"tools": all[start..end]});
    if end < all.len() {
        page["nextCursor"] = end.to_string().into();
    }
    wire::respond(id, page);
}

fn call(options: &Options, tools: &Arc<dyn Tools>, call: Call) {
    options.record("log", &call.tool);
    if options.get("noisy").is_some() {
        eprintln!("{}{}", "warning\n".repeat(1 << 17), call.arguments);
    }
    let delay = options.number("delay").unwrap_or(0) as u64 + call.number("ms");
    let tools = Arc::clone(tools);
    let answer = move || {
        thread::sleep(Duration::from_millis(delay));
        if let Some(result) = tools.call(&call) {
            wire::respond(&call.id, result);
        }
    };
    // A slow call must not hold up the next, and a quick one should not pay for a thread.
    if delay == 0 {
        answer();
    } else {
        thread::spawn(answer);
    }
}
