//! What can be said of a call from the names of its arguments alone.

use serde_json::Value;

use super::names::Name;
use super::{Profile, Server};
use crate::contracts::{Action, ActionClass};
use crate::local::{ActuatorError, Classification, TouchedPath};

/// The profile of a server that deskgate does not know.
pub(super) struct Generic;

impl Profile for Generic {
    async fn classify(
        &self,
        _: &Action,
        _: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        Ok(None)
    }
}

/// A call of this class, which touches the arguments that are named like paths.
pub(in crate::mcp) fn classify(
    action: &Action,
    class: ActionClass,
    server: &Server,
) -> Classification {
    classify_with(action, class, |given| server.paths(given))
}

/// As [`classify`], for a server that is known to `locate` a path in a way of its own.
///
/// An observation that is told where to put its result overwrites that file.
pub(super) fn classify_with(
    action: &Action,
    class: ActionClass,
    locate: impl Fn(&str) -> Vec<TouchedPath>,
) -> Classification {
    let mut classification = Classification::new(class);
    for (argument, value) in action.arguments() {
        each_path(&Name::new(argument), value, &mut |name, given| {
            classification.paths.extend(locate(given));
            if name.is_output() && !classification.class.is_mutation() {
                classification.class = ActionClass::Destructive;
            }
        });
    }
    classification
}

/// Visits every path in the member `name`, with the name that makes it one.
fn each_path(name: &Name, value: &Value, visit: &mut dyn FnMut(&Name, &str)) {
    match value {
        Value::String(text) if !text.is_empty() && name.is_path() => visit(name, text),
        Value::Array(items) => items.iter().for_each(|item| each_path(name, item, visit)),
        Value::Object(members) => {
            let describes_files = name.is_path();
            for (key, member) in members {
                // Files may be listed as a map from path to content.
                if describes_files && key.contains(['/', '\\']) {
                    visit(name, key);
                    if member.is_string() {
                        continue;
                    }
                }
                let inner = Name::new(key);
                let names_the_file = describes_files && inner.is_name();
                each_path(if names_the_file { name } else { &inner }, member, visit);
            }
        }
        _ => {}
    }
}

/// Marks the arguments that are named like secrets, or hold a member that is.
pub(in crate::mcp) fn mark_secrets(action: &Action, classification: &mut Classification) {
    for (argument, value) in action.arguments() {
        if holds_secret(value, Name::new(argument).is_secret())
            && !classification.secret_arguments.contains(argument)
        {
            classification.secret_arguments.push(argument.clone());
        }
    }
}

fn holds_secret(value: &Value, is_under_secret_name: bool) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        Value::Number(_) => is_under_secret_name,
        Value::String(text) => is_under_secret_name && !text.is_empty(),
        Value::Array(items) => items
            .iter()
            .any(|item| holds_secret(item, is_under_secret_name)),
        Value::Object(members) => members.iter().any(|(name, member)| {
            holds_secret(member, is_under_secret_name || Name::new(name).is_secret())
        }),
    }
}
