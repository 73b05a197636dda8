//! Stands in for @modelcontextprotocol/server-filesystem, with its replies and its error texts.
//!
//! Unlike the real one it takes `~` and Unicode literally, and an edit must match exactly.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::DateTime;
use serde_json::{Value, json};

use crate::wire::{self, Call, Tools, tool};

pub(crate) struct Files {
    allowed: PathBuf,
    root: Option<PathBuf>,
}

impl Files {
    pub(crate) fn new(allowed: &str, root: Option<&str>) -> Self {
        let allowed = match root {
            Some(_) => allowed.into(),
            None => dunce::canonicalize(allowed).expect("the folder exists"),
        };
        let root = root.map(PathBuf::from);
        Self { allowed, root }
    }

    fn locate(&self, given: &str) -> Result<PathBuf, String> {
        let mut path = PathBuf::new();
        for part in self.allowed.join(given).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                _ => path.push(part),
            }
        }
        if self.root.is_none() {
            let existing = path.ancestors().find(|part| part.exists());
            let existing = existing.expect("the root exists");
            let rest = path.strip_prefix(existing).expect("it is an ancestor");
            let mut real = dunce::canonicalize(existing).map_err(describe)?;
            real.extend(rest);
            path = real;
        }
        if !path.starts_with(&self.allowed) {
            return Err(format!(
                "Access denied - path outside allowed directories: {given}"
            ));
        }
        let Some(root) = &self.root else {
            return Ok(path);
        };
        let inside = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_)));
        Ok(root.components().chain(inside).collect())
    }

    fn run(&self, call: &Call) -> Result<String, String> {
        let path = || self.locate(call.text("path"));
        let done = |what| format!("Successfully {what} {}", call.text("path"));
        match &*call.tool {
            "read_text_file" => read(&path()?),
            "write_file" => {
                fs::write(path()?, call.text("content")).map_err(describe)?;
                Ok(done("wrote to"))
            }
            "create_directory" => {
                fs::create_dir_all(path()?).map_err(describe)?;
                Ok(done("created directory"))
            }
            "edit_file" => edit(&path()?, &call.arguments),
            "move_file" => {
                let (source, destination) = (call.text("source"), call.text("destination"));
                let (from, to) = (self.locate(source)?, self.locate(destination)?);
                if to.exists() {
                    return Err(format!("Destination already exists: {destination}"));
                }
                fs::rename(from, to).map_err(describe)?;
                Ok(format!("Successfully moved {source} to {destination}"))
            }
            "list_directory" => list(&path()?).map_err(describe),
            "get_file_info" => info(&path()?).map_err(describe),
            "list_allowed_directories" => {
                Ok(format!("Allowed directories:\n{}", self.allowed.display()))
            }
            other => Err(format!("MCP error -32602: Tool {other} not found")),
        }
    }
}

impl Tools for Files {
    fn server_name(&self) -> &'static str {
        "secure-filesystem-server"
    }

    fn list(&self) -> Vec<Value> {
        vec![
            tool("read_text_file", true, "path:string*"),
            tool("write_file", false, "path:string* content:string*"),
            tool(
                "edit_file",
                false,
                "path:string* edits:array* dryRun:boolean",
            ),
            tool("create_directory", false, "path:string*"),
            tool("move_file", false, "source:string* destination:string*"),
            tool("list_directory", true, "path:string*"),
            tool("get_file_info", true, "path:string*"),
            tool("list_allowed_directories", true, ""),
        ]
    }

    fn call(&self, call: &Call) -> Option<Value> {
        Some(self.run(call).map_or_else(wire::error, |text| {
            let mut result = wire::text(&text);
            result["structuredContent"] = json!({"content": text});
            result
        }))
    }
}

fn read(path: &Path) -> Result<String, String> {
    let bytes = fs::read(path).map_err(describe)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn edit(path: &Path, arguments: &Value) -> Result<String, String> {
    let unix = |text: &Value| text.as_str().unwrap_or_default().replace("\r\n", "\n");
    let mut content = unix(&read(path)?.into());
    for edit in arguments["edits"].as_array().into_iter().flatten() {
        let old = unix(&edit["oldText"]);
        if !content.contains(&old) {
            return Err(format!("Could not find exact match for edit:\n{old}"));
        }
        content = content.replacen(&old, &unix(&edit["newText"]), 1);
    }
    if arguments["dryRun"] != true {
        fs::write(path, content).map_err(describe)?;
    }
    Ok("```diff\n```\n".to_owned())
}

fn list(folder: &Path) -> io::Result<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = if entry.path().is_dir() { "DIR" } else { "FILE" };
        lines.push(format!("[{kind}] {}", entry.file_name().display()));
    }
    lines.sort();
    Ok(lines.join("\n"))
}

fn info(path: &Path) -> io::Result<String> {
    let date = |time: SystemTime| {
        let seconds = time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let time = DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default();
        time.format("%a %b %d %Y %T GMT+0000 (Coordinated Universal Time)")
    };
    let metadata = fs::metadata(path)?;
    Ok(format!(
        "size: {}\ncreated: {}\nmodified: {}\nisDirectory: {}\nisFile: {}",
        metadata.len(),
        date(metadata.created().unwrap_or(UNIX_EPOCH)),
        date(metadata.modified()?),
        metadata.is_dir(),
        metadata.is_file(),
    ))
}

fn describe(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "ENOENT: no such file or directory".to_owned(),
        ErrorKind::PermissionDenied => "EACCES: permission denied".to_owned(),
        ErrorKind::IsADirectory => "EISDIR: illegal operation on a directory, read".to_owned(),
        _ => error.to_string(),
    }
}
