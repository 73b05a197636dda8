use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{ComputerUseError, Result};

/// The longest JSON text that is parsed.
const MAX_JSON_BYTES: usize = 64 << 20;

/// An error may quote a misspelt name, but no more than this of it.
const MAX_QUOTED_CHARS: usize = 300;

/// Parses JSON text of up to 64 MiB, with an error that names the field at fault.
///
/// # Errors
///
/// [`InvalidInput`](ComputerUseError::InvalidInput) or
/// [`LimitExceeded`](ComputerUseError::LimitExceeded).
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    ComputerUseError::check_limit("bytes of JSON", text.len(), MAX_JSON_BYTES)?;
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let value = serde_path_to_error::deserialize(&mut json).map_err(name_the_field)?;
    json.end()
        .map_err(|error| ComputerUseError::invalid(".", error.to_string()))?;
    Ok(value)
}

/// As [`from_json`], for JSON that is already parsed.
///
/// # Errors
///
/// [`InvalidInput`](ComputerUseError::InvalidInput).
pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(name_the_field)
}

fn name_the_field(error: serde_path_to_error::Error<serde_json::Error>) -> ComputerUseError {
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    if let Some((name, _)) = message
        .strip_prefix("missing field `")
        .and_then(|m| m.split_once('`'))
    {
        let field = if path == "." {
            name.to_owned()
        } else {
            format!("{path}.{name}")
        };
        return ComputerUseError::invalid(field, "is missing");
    }
    if message.starts_with("recursion limit exceeded") {
        return ComputerUseError::LimitExceeded {
            limit: "levels of nesting in JSON",
            max: 127,
        };
    }
    // serde quotes a value of the wrong type, and that value may be a secret.
    let reason = match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid type") => {
            format!("expected {expected}")
        }
        _ => message,
    };
    ComputerUseError::invalid(shortened(path), shortened(reason))
}

pub(crate) fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_QUOTED_CHARS) {
        text.replace_range(end.., "... (cut off)");
    }
    text
}
