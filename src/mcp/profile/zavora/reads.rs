use serde_json::{Value, json};

use super::{CLIPBOARD, files};
use crate::contracts::Subject;
use crate::local::{ActuatorError, Probe, Reading};
use crate::mcp::profile::Server;
use crate::mcp::profile::server::unreadable;
use crate::mcp::profile::vocabulary::{cannot_read, text, window_of};

pub(super) async fn read_back(probe: Probe<'_>, server: &Server) -> Result<Reading, ActuatorError> {
    match probe.subject {
        Subject::Filesystem { path } => files::read(path, server).await,
        Subject::Window { window_id } => {
            let window = window(*window_id, server).await?;
            Ok(window.map_or(Reading::Absent, |_| Reading::Present))
        }
        Subject::Registry { path, name } => {
            let arguments = json!({"mode": "get", "path": path, "name": name});
            plain_text("registry", arguments, server).await
        }
        Subject::UiElement { role, label: None } if role.as_deref() == Some(CLIPBOARD) => {
            plain_text("read_clipboard", json!({}), server).await
        }
        Subject::UiElement { role, label } => {
            let [role, label] = [role, label].map(|name| name.as_deref().unwrap_or_default());
            element(window_of(probe)?, role, label, server).await
        }
        _ => Err(cannot_read()),
    }
}

pub(super) async fn window(id: u64, server: &Server) -> Result<Option<Value>, ActuatorError> {
    let arguments = json!({"window_id": id});
    json_or_absent("get_window", arguments, "Window not found:", server).await
}

/// Only an error that starts with `missing` shows absence. A refusal starts otherwise.
pub(super) async fn json_or_absent(
    tool: &str,
    arguments: Value,
    missing: &str,
    server: &Server,
) -> Result<Option<Value>, ActuatorError> {
    let reply = server.read(tool, arguments).await?;
    match reply.is_error() {
        false => Ok(Some(reply.into_json()?)),
        true if reply.text().starts_with(missing) => Ok(None),
        true => Err(unreadable(tool)),
    }
}

/// The elements whose label has `label` in it, in any letter case.
pub(super) async fn elements(
    window: u64,
    role: &str,
    label: &str,
    server: &Server,
) -> Result<Vec<Value>, ActuatorError> {
    let mut arguments = json!({"window_id": window, "max_results": 100});
    for (name, value) in [("role", role), ("label", label)] {
        if !value.is_empty() {
            arguments[name] = value.into();
        }
    }
    match server.read_json("find_element", arguments).await? {
        Value::Array(elements) => Ok(elements),
        _ => Err(unreadable("find_element")),
    }
}

async fn element(
    window: u64,
    role: &str,
    label: &str,
    server: &Server,
) -> Result<Reading, ActuatorError> {
    let found = elements(window, role, label, server).await?;
    let is_exact =
        |one: &&Value| label.is_empty() || text(&one["label"]).eq_ignore_ascii_case(label);
    match found.iter().filter(is_exact).collect::<Vec<_>>()[..] {
        [] if found.is_empty() => Ok(Reading::Absent),
        [only] => Ok(only["value"]
            .as_str()
            .map_or(Reading::Present, Reading::content)),
        _ => Err(ActuatorError::failed(
            "the element could not be singled out",
        )),
    }
}

async fn plain_text(
    tool: &str,
    arguments: Value,
    server: &Server,
) -> Result<Reading, ActuatorError> {
    let reply = server.read(tool, arguments).await?;
    if reply.is_error() {
        return Err(unreadable(tool));
    }
    Ok(Reading::content(reply.text()))
}
