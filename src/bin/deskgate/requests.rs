//! `pending`, `approve` and `reject`.

use std::fmt::Write;

use deskgate::contracts::{RequestId, Visible};
use deskgate::local::ApprovalRequest;
use deskgate::mcp::Summary;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::store::Store;
use crate::style::{FAINT, STRONG, say};

const MAX_ARGUMENT_CHARS: usize = 100;

pub(crate) async fn pending(store: &Store, as_json: bool) -> Result {
    let requests = match store.if_any().await? {
        Some(supervisor) => supervisor.pending().await?,
        None => Vec::new(),
    };
    if as_json {
        let list = Value::from_iter(requests.iter().map(to_json));
        say!("{}", escape_invisible(&format!("{list:#}")));
        return Ok(());
    }
    if requests.is_empty() {
        say!("No request waits in {}.", store.name()?);
    }
    for request in &requests {
        let (id, tool, class) = (
            &request.id,
            request.action.tool(),
            request.envelope.action_class,
        );
        let summary = Summary::of(request).cut_at(MAX_ARGUMENT_CHARS);
        let left = summary.time_left();
        say!("{STRONG}{id}{STRONG:#}  {tool}  {class}  {FAINT}{left} left{FAINT:#}");
        for target in summary.targets() {
            say!("    {FAINT}on{FAINT:#} {target}");
        }
        for (name, value) in summary.arguments() {
            say!("    {name} = {value}");
        }
    }
    Ok(())
}

fn to_json(request: &ApprovalRequest) -> Value {
    let mut arguments = request.action.arguments().clone();
    arguments.retain(|name, _| !request.secret_arguments.contains(name));
    json!({
        "id": request.id,
        "tool": request.action.tool(),
        "class": request.envelope.action_class,
        "session": request.envelope.session_id,
        "paths": request.paths,
        "resource": request.envelope.resource,
        "arguments": arguments,
        "secretArguments": request.secret_arguments,
        "reasons": request.policy.reasons,
        "expiresAt": request.deadline,
    })
}

/// The same JSON, with `\u` escapes for what serde leaves raw and a terminal would obey.
pub(crate) fn escape_invisible(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        let is_plain = matches!(character, '\n' | ' '..='~') || {
            let text = character.to_string();
            Visible(&text).to_string() == text
        };
        if is_plain {
            escaped.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(escaped, "\\u{unit:04x}").expect("a string has room");
            }
        }
    }
    escaped
}

pub(crate) async fn approve(store: &Store, id: &RequestId) -> Result {
    let supervisor = store.existing().await?;
    let approved = supervisor.approve(id).await;
    approved.map_err(|error| Failure::about(id, error))?;
    say!("Approved {id}. It runs once: now if its call still waits, or else when it is repeated.");
    Ok(())
}

pub(crate) async fn reject(store: &Store, id: &RequestId, reason: Option<&str>) -> Result {
    let supervisor = store.existing().await?;
    let rejected = supervisor.reject(id, reason.unwrap_or_default()).await;
    rejected.map_err(|error| Failure::about(id, error))?;
    say!("Rejected {id}.");
    Ok(())
}
