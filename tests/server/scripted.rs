//! Tools that behave, and misbehave, to order. Each takes `ms`, and sleeps that long first.
//!
//! | Tool | Does its work (see `--effects`), and then |
//! |---|---|
//! | `effect`, `sleep` | answers `{"effects": N}`, the count so far |
//! | `hang` | never answers |
//! | `die` | exits |
//! | `fail` | answers with `isError`, repeating its arguments |
//! | `reject` | answers with a JSON-RPC error, repeating its arguments |
//! | `progress` | reports `steps` steps and answers |
//! | `reply` | answers with its argument `result`, whatever that is |
//! | `garble` | prints a line that is no reply, and answers with its argument `result`, taken for JSON text and written as Latin-1 |
//! | `add_tool` | adds the tool `name`, which acts as `effect`, and says so unless `quietly` |
//!
//! | Tool | Changes nothing, and answers with |
//! |---|---|
//! | `echo` | its arguments |
//! | `text` | its argument `text`, and no structure |
//! | `image`, `snapshot` | an image of `bytes` bytes |
//! | `list_windows`, `get_ui_tree` | one window, and its tree |

use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::Options;
use crate::wire::{self, Call, Tools, tool};

pub(crate) struct Scripted {
    options: Arc<Options>,
    effects: AtomicU64,
    added: Mutex<Vec<String>>,
}

impl Scripted {
    pub(crate) fn new(options: Arc<Options>) -> Self {
        Self {
            options,
            effects: AtomicU64::new(0),
            added: Mutex::default(),
        }
    }

    fn mutate(&self, call: &Call) -> Option<Value> {
        self.options.record("effects", &call.tool);
        let effects = self.effects.fetch_add(1, Ordering::SeqCst) + 1;
        let complaint = || format!("it went wrong with {}", call.arguments);
        match &*call.tool {
            "hang" => return None,
            "die" => process::exit(1),
            "fail" => return Some(wire::error(complaint())),
            "reply" => return Some(call.arguments["result"].clone()),
            "garble" => {
                println!(
                    "{}",
                    json!({"jsonrpc": "2.0", "id": call.id, "level": "info"})
                );
                wire::respond_in_latin_1(&call.id, call.text("result"));
                return None;
            }
            "reject" => {
                wire::reject(&call.id, -32603, &complaint());
                return None;
            }
            "progress" => {
                let total = call.number("steps");
                for step in 1..=total {
                    let report = json!({
                        "progressToken": call.progress_token,
                        "progress": step,
                        "total": total,
                        "message": format!("step {step}"),
                    });
                    wire::notify("notifications/progress", report);
                }
            }
            "add_tool" => {
                self.added.lock().unwrap().push(call.text("name").into());
                if call.arguments["quietly"] != true {
                    wire::notify("notifications/tools/list_changed", json!({}));
                }
            }
            _ => {}
        }
        Some(wire::structured(json!({"effects": effects})))
    }
}

impl Tools for Scripted {
    fn server_name(&self) -> &'static str {
        "deskgate-test-server"
    }

    fn list(&self) -> Vec<Value> {
        let mut tools = vec![
            tool("effect", false, "ms:integer note:string path:string"),
            tool("sleep", false, "ms:integer*"),
            tool("hang", false, ""),
            tool("die", false, "ms:integer"),
            tool("fail", false, "ms:integer"),
            tool("reject", false, "ms:integer"),
            tool("progress", false, "steps:integer*"),
            tool("reply", false, "result:object*"),
            tool("garble", false, "result:string*"),
            tool("add_tool", false, "name:string* quietly:boolean"),
            tool("echo", true, ""),
            tool("text", true, "text:string*"),
            tool("image", true, "bytes:integer*"),
            tool("snapshot", true, "bytes:integer"),
            tool("list_windows", true, ""),
            tool("get_ui_tree", true, "window_id:integer"),
        ];
        let added = self.added.lock().unwrap();
        tools.extend(added.iter().map(|name| tool(name, false, "")));
        tools
    }

    fn call(&self, call: &Call) -> Option<Value> {
        Some(match &*call.tool {
            "echo" => wire::structured(call.arguments.clone()),
            "text" => wire::text(call.text("text")),
            "image" | "snapshot" => wire::image(call.number("bytes").max(4)),
            "list_windows" => wire::structured(json!({"windows": [crate::zavora::window()]})),
            "get_ui_tree" => wire::structured(json!({"role": "window", "children": []})),
            _ => return self.mutate(call),
        })
    }
}
