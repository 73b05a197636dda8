//! Reads elements through `verify_state`, which describes one only if a selector has no other match.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Window;
use crate::local::ActuatorError;
use crate::mcp::profile::Server;
use crate::mcp::profile::vocabulary::{items, text};

#[derive(Clone, Serialize)]
pub(super) struct Selector {
    #[serde(skip_serializing_if = "String::is_empty")]
    role: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    label_contains: String,
}

impl Selector {
    pub(super) fn new(role: &str, label: &str) -> Self {
        Self {
            role: role.to_owned(),
            label_contains: label.to_owned(),
        }
    }

    pub(super) fn role(&self) -> &str {
        &self.role
    }
}

#[derive(Deserialize)]
pub(super) struct Element {
    element_index: u64,
    pub(super) role: String,
    /// An empty field has none, and neither has a password field.
    #[serde(default)]
    pub(super) value: String,
}

pub(super) struct Lookup {
    /// The selectors' elements.
    elements: Vec<Element>,
    passwords: Passwords,
}

enum Passwords {
    None,
    InRow(u64),
    Several,
}

impl Lookup {
    /// Tries up to seven selectors, and looks for password fields, in one call.
    pub(super) async fn ask(
        window: Window,
        selectors: &[Selector],
        server: &Server,
    ) -> Result<Self, ActuatorError> {
        let exists = |selector| json!({"element": {"selector": selector, "exists": true}});
        let password = Selector::new("password text", "");
        let expect: Vec<_> = [&password]
            .into_iter()
            .chain(selectors)
            .map(exists)
            .collect();
        let arguments = json!({
            "pid": window.pid,
            "window_id": window.id,
            "expect": expect,
            "timeout_ms": 0,
            "stable_samples": 1,
        });
        let reply = server.read("verify_state", arguments).await?;
        let verdict = reply.into_json().unwrap_or_default();
        let (passwords, found) = items(&verdict["predicates"])
            .split_first()
            .unwrap_or((&Value::Null, &[]));
        Ok(Self {
            elements: found.iter().filter_map(observed).collect(),
            passwords: match observed(passwords) {
                Some(field) => Passwords::InRow(field.element_index),
                None if passwords["status"] == "satisfied" => Passwords::Several,
                None => Passwords::None,
            },
        })
    }

    /// The element in this row or, with no row, the one that was found.
    pub(super) fn element(&self, row: Option<u64>) -> Option<&Element> {
        let mut elements = self.elements.iter();
        elements.find(|element| row.is_none_or(|row| element.element_index == row))
    }

    /// With no row, input goes wherever the focus is.
    pub(super) fn may_be_password(&self, row: Option<u64>) -> bool {
        match self.passwords {
            Passwords::None => false,
            Passwords::InRow(password) => row.is_none_or(|row| row == password),
            Passwords::Several => true,
        }
    }
}

/// The server cuts a description off at 2,000 characters, and it then fails to parse.
fn observed(predicate: &Value) -> Option<Element> {
    serde_json::from_str(text(&predicate["observed_json"])).ok()
}
