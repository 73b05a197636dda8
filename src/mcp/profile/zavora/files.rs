//! The `filesystem` tool.

use std::path::Path;

use serde_json::json;

use super::reads::json_or_absent;
use crate::contracts::{Action, ActionClass, ActionPostcondition, Expected};
use crate::local::{ActuatorError, Classification, Reading};
use crate::mcp::profile::vocabulary::{argument, text};
use crate::mcp::profile::{Files, Server};

pub(super) async fn classify(
    action: &Action,
    class: ActionClass,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    let (mode, path) = (action.text("mode")?, action.text("path")?);
    let destination = argument(action, "destination").as_str();
    let mut call = Classification::new(class);
    for given in [path].into_iter().chain(destination) {
        let is_relative = Path::new(given).is_relative() && !Path::new(given).starts_with("~");
        call.paths.extend(match server.files() {
            Files::Local if is_relative => server.paths(&format!("~/Desktop/{given}")),
            _ => server.paths(given),
        });
    }

    let is_plain_write = argument(action, "append") != true
        && matches!(text(argument(action, "encoding")), "" | "utf8" | "utf-8");
    let mut expected = Vec::new();
    match (mode, destination) {
        ("write", _) if is_plain_write => {
            expected.push((path, Expected::content(text(argument(action, "content")))));
        }
        ("delete", _) => expected.push((path, Expected::Absent)),
        // A copy onto a file that exists does nothing and still succeeds, so its mere presence
        // would verify nothing.
        ("copy" | "move", Some(destination)) => {
            if let Ok(Reading::Digest(digest)) = read(path, server).await {
                expected.push((destination, Expected::Digest(digest)));
                expected.extend((mode == "move").then_some((path, Expected::Absent)));
            }
        }
        _ => {}
    }
    for (path, expected) in expected {
        call = call.expect(ActionPostcondition::file(path, expected)?);
    }
    Ok(call)
}

pub(super) async fn read(path: &str, server: &Server) -> Result<Reading, ActuatorError> {
    let arguments = json!({"mode": "info", "path": path, "include_digest": true});
    let info = json_or_absent("filesystem", arguments, "Not found:", server).await?;
    Ok(info.map_or(Reading::Absent, |info| {
        let digest = text(&info["contentDigest"]).parse();
        digest.map_or(Reading::Present, Reading::Digest)
    }))
}
