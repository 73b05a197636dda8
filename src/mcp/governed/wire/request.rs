//! The action request, which previews and executions share.

use serde_json::Value;

use super::Members;
use crate::contracts::{Action, Identity};
use crate::{ComputerUseError, Result};

pub(crate) fn action_request(identity: &Identity, action: &Action) -> Members {
    let mut request = Members::spread(action);
    // Set aside meanwhile: the tool's own names must go as they are.
    let arguments = request.0.remove_entry("arguments");
    let mut request = snake_case(request);
    request.0.extend(arguments);
    request
        .with("session_id", &identity.session_id)
        .with("agent_id", &identity.agent_id)
        .with("execution_group_id", &identity.execution_group_id)
}

/// Reads what is left of a request once the members that are no part of the action are out.
///
/// An unknown member is refused: a misspelt `postcondition` must not pass for none.
pub(crate) fn take_action(mut request: Members) -> Result<Action> {
    if request.0.get("mode").is_none_or(Value::is_null) {
        return Err(ComputerUseError::invalid("mode", "is missing"));
    }
    for without_effect in ["attempt", "certification_id", "expires_in_ms"] {
        request.0.remove(without_effect);
    }
    Action::try_from(Value::from(request.0))
}

/// Respells every name, at every depth. A server drops a `contentDigest` without a word.
pub(crate) fn snake_case(members: Members) -> Members {
    fn respelt(value: Value) -> Value {
        match value {
            Value::Object(members) => snake_case(Members(members)).0.into(),
            Value::Array(items) => items.into_iter().map(respelt).collect(),
            scalar => scalar,
        }
    }
    let respell = |(name, value): (String, Value)| {
        let mut snake = String::with_capacity(name.len() + 2);
        for letter in name.chars() {
            if letter.is_ascii_uppercase() {
                snake.push('_');
            }
            snake.push(letter.to_ascii_lowercase());
        }
        (snake, respelt(value))
    };
    Members(members.0.into_iter().map(respell).collect())
}
