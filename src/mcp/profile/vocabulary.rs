//! Small things that the profiles say in the same way.

use serde_json::Value;

use crate::Result;
use crate::contracts::{
    Action, ActionClass, ActionPostcondition, ContentDigest, Expected, Subject, WindowId,
};
use crate::local::{ActuatorError, Classification, Probe};

/// Tools by class. Each list is separated by white space.
pub(super) type Classes = [(ActionClass, &'static str)];

pub(super) fn class_in(classes: &Classes, tool: &str) -> Option<ActionClass> {
    let found = classes.iter().find(|(_, tools)| is_among(tools, tool));
    found.map(|(class, _)| *class)
}

pub(super) fn is_among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

/// An argument, or null.
pub(super) fn argument<'a>(action: &'a Action, name: &str) -> &'a Value {
    action.arguments().get(name).unwrap_or(&Value::Null)
}

/// A string, or an empty one.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, or none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether one of `names` is a member of `value`, at any depth.
pub(super) fn mentions(value: &Value, names: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| mentions(item, names)),
        Value::Object(members) => members
            .iter()
            .any(|(name, inner)| is_among(names, name) || mentions(inner, names)),
        _ => false,
    }
}

/// Whether a field's role or label says that it takes a secret.
pub(super) fn sounds_secret(words: &str) -> bool {
    let words = words.to_lowercase();
    let signs = ["password", "passphrase", "passcode", "secure", "secret"];
    signs.iter().any(|sign| words.contains(sign))
}

/// Whether a key, or a combination such as `ctrl+Return`, presses Enter, which sends a form or a
/// message, or runs a command.
pub(super) fn is_enter(keys: &str) -> bool {
    let names = keys.to_ascii_lowercase();
    names.contains("enter") || names.contains("return") || has_line_end(keys)
}

/// Typed key by key, a line end is the Enter key.
pub(super) fn has_line_end(text: &str) -> bool {
    text.contains(['\n', '\r'])
}

/// Expects an element to have exactly this value.
pub(super) fn element_has(role: &str, label: &str, value: &str) -> Result<ActionPostcondition> {
    let named = |name: &str| (!name.is_empty()).then(|| name.to_owned());
    let (role, label) = (named(role), named(label));
    ActionPostcondition::new(Subject::UiElement { role, label }, Expected::content(value))
}

/// The number of the window that an element is to be found in.
pub(super) fn window_of(probe: Probe<'_>) -> Result<u64, ActuatorError> {
    match probe.resource.target_window_id {
        Some(WindowId::Number(window)) => Ok(window),
        _ => Err(ActuatorError::refused("the action names no window")),
    }
}

pub(super) fn cannot_read() -> ActuatorError {
    ActuatorError::refused("this server cannot read that back")
}

/// Gives what the profile has read as the target's state, which spares the runtime its own reads.
/// Files are left to the runtime.
pub(super) fn with_state(classification: Classification, state: &str) -> Classification {
    if classification.paths.is_empty() {
        classification.target_state(ContentDigest::of(state))
    } else {
        classification
    }
}

/// The state of a window is who owns it. Its contents change all the time.
pub(super) fn with_owner_as_state(classification: Classification) -> Classification {
    let resource = &classification.resource;
    let owner = format!("{:?} {:?}", resource.target_app_id, resource.process_id);
    with_state(classification, &owner)
}
