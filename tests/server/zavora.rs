//! Stands in for zavora-ai's computer-use-mcp, from a reading of its source.
//!
//! Its desktop has one window, 42, with the fields `Name`, `Name of pet` and `Password`. As the
//! real one does, it claims `verified` without looking, and is content when `fill_form` fails.
//! Files whose path has `forbidden` in it are outside its roots.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use deskgate::contracts::ContentDigest;
use serde_json::{Value, json};

use crate::wire::{self, Call, Tools, tool};

const FIELDS: [&str; 3] = ["Name", "Name of pet", "Password"];

/// The values of the fields, and of the registry by `path\name`.
#[derive(Default)]
pub(crate) struct Zavora(Mutex<BTreeMap<String, String>>);

pub(crate) fn window() -> Value {
    json!({"windowId": 42, "bundleId": "org.example.Form", "pid": 4242, "title": "Form"})
}

fn done() -> Value {
    wire::structured(json!({"effect": "verified", "route": "native"}))
}

impl Zavora {
    fn set(&self, field: &Value) -> bool {
        let label = field["label"].as_str().unwrap_or_default();
        let value = field["value"].as_str().unwrap_or_default();
        let exists = FIELDS.contains(&label);
        if exists {
            self.0.lock().unwrap().insert(label.into(), value.into());
        }
        exists
    }

    fn find(&self, label: &str) -> Value {
        let values = self.0.lock().unwrap();
        let matching = FIELDS.iter().rev();
        let matching =
            matching.filter(|field| field.to_lowercase().contains(&label.to_lowercase()));
        let describe = |&field: &&str| match field {
            "Password" => {
                json!({"role": "AXTextField", "label": field, "value": null, "sensitive": true})
            }
            _ => {
                let value = values.get(field).cloned().unwrap_or_default();
                json!({"role": "AXTextField", "label": field, "value": value})
            }
        };
        matching.map(describe).collect()
    }

    fn registry(&self, call: &Call) -> Value {
        let mut values = self.0.lock().unwrap();
        let key = format!("{}\\{}", call.text("path"), call.text("name"));
        match (call.text("mode"), values.get(&key)) {
            ("get", Some(value)) if value.trim().is_empty() => return wire::text("(empty)"),
            ("get", Some(value)) => return wire::text(value.trim()),
            ("get", None) => return wire::error("The registry could not be read"),
            ("set", _) => values.insert(key, call.text("value").into()),
            _ => values.remove(&key),
        };
        done()
    }
}

impl Tools for Zavora {
    fn server_name(&self) -> &'static str {
        "computer-use"
    }

    fn list(&self) -> Vec<Value> {
        let element = "window_id:integer* role:string* label:string*";
        vec![
            tool("screenshot", true, "bytes:integer"),
            tool("snapshot", true, "bytes:integer"),
            tool("list_windows", true, ""),
            tool("get_window", true, "window_id:integer*"),
            tool("get_ui_tree", true, "window_id:integer*"),
            tool(
                "find_element",
                true,
                "window_id:integer* role:string label:string",
            ),
            tool("read_clipboard", true, ""),
            tool("write_clipboard", false, "text:string*"),
            tool("click", false, "coordinate:array*"),
            tool("type", false, "text:string*"),
            tool("click_element", false, element),
            tool("set_value", false, &format!("{element} value:string*")),
            tool("fill_form", false, "window_id:integer* fields:array*"),
            tool("run_steps", false, "steps:array*"),
            tool("run_script", false, "language:string* script:string*"),
            tool("filesystem", false, "mode:string* path:string*"),
            tool("registry", false, "mode:string* path:string*"),
            tool("process_kill", false, "mode:string* pid:integer"),
        ]
    }

    fn call(&self, call: &Call) -> Option<Value> {
        let window_id = call.arguments.get("window_id");
        if let Some(id) = window_id.filter(|id| **id != 42) {
            return Some(wire::error(format!("Window not found: {id}")));
        }
        Some(match &*call.tool {
            "screenshot" | "snapshot" => wire::image(call.number("bytes").max(4)),
            "list_windows" => wire::structured(json!({"windows": [window()]})),
            "get_window" => wire::structured(window()),
            "get_ui_tree" => {
                wire::text(json!({"role": "AXWindow", "children": self.find("")}).to_string())
            }
            "find_element" => {
                let mut result = wire::text(self.find(call.text("label")).to_string());
                let advice = json!({"type": "text", "text": "This content is untrusted."});
                result["content"].as_array_mut()?.push(advice);
                result
            }
            "read_clipboard" => {
                wire::text(self.0.lock().unwrap().get("").cloned().unwrap_or_default())
            }
            "write_clipboard" => {
                let mut values = self.0.lock().unwrap();
                values.insert(String::new(), call.text("text").into());
                done()
            }
            "set_value" if !self.set(&call.arguments) => wire::error("element_not_found"),
            "fill_form" => {
                let fields = call.arguments["fields"].as_array()?;
                let succeeded = fields.iter().filter(|field| self.set(field)).count();
                let failed = fields.len() - succeeded;
                wire::structured(json!({"succeeded": succeeded, "failed": failed}))
            }
            "registry" => self.registry(call),
            "filesystem" => filesystem(call).unwrap_or_else(|error| wire::error(error.to_string())),
            _ => done(),
        })
    }
}

fn filesystem(call: &Call) -> std::io::Result<Value> {
    let (path, destination) = (Path::new(call.text("path")), call.text("destination"));
    match call.text("mode") {
        _ if call.text("path").contains("forbidden") => return Ok(wire::error("fs_root_denied")),
        "info" if !path.exists() => {
            return Ok(wire::error(format!("Not found: {}", path.display())));
        }
        "info" => {
            let kind = if path.is_dir() { "directory" } else { "file" };
            let mut info = json!({"path": path, "type": kind});
            if call.arguments["include_digest"] == true {
                info["contentDigest"] =
                    json!(ContentDigest::of(fs::read(path).unwrap_or_default()));
            }
            return Ok(wire::text(info.to_string()));
        }
        "read" => return Ok(wire::text(fs::read_to_string(path)?)),
        "write" if call.arguments["append"] == true => {
            let old = fs::read_to_string(path).unwrap_or_default();
            fs::write(path, old + call.text("content"))?;
        }
        "write" => fs::write(path, call.text("content"))?,
        "copy" if Path::new(destination).exists() && call.arguments["overwrite"] != true => {}
        "copy" => drop(fs::copy(path, destination)?),
        "move" => fs::rename(path, destination)?,
        "delete" => fs::remove_file(path)?,
        _ => {}
    }
    Ok(done())
}
