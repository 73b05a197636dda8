//! What can be said of a call from the names of its arguments alone.

use serde_json::{Map, Value};

use super::{Profile, Server};
use crate::contracts::{Action, ActionClass};
use crate::local::{ActuatorError, Classification};

/// Names are compared in lower case, without `_` and `-`.
const PATH_NAMES: &[&str] = &[
    "cwd",
    "dest",
    "destination",
    "destinationroot",
    "destinations",
    "dst",
    "source",
    "sources",
    "src",
];
const PATH_ENDINGS: &[&str] = &[
    "dir",
    "directories",
    "directory",
    "dirs",
    "file",
    "filename",
    "filenames",
    "files",
    "folder",
    "folders",
    "path",
    "paths",
];
/// Words that end like a path's name and are none.
const NOT_PATHS: &[&str] = &["jsonpath", "profile", "profiles", "xpath"];
/// Beside a path's ending, these say that the tool writes there.
const OUTPUT_WORDS: &[&str] = &["dest", "out", "save"];
const SECRET_ENDINGS: &[&str] = &[
    "accesstoken",
    "apikey",
    "apitoken",
    "approvaltoken",
    "authorization",
    "authtoken",
    "credential",
    "credentials",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "refreshtoken",
    "secret",
    "secretkey",
];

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
///
/// An observation that is told where to put its result overwrites that file.
pub(in crate::mcp) fn classify(
    action: &Action,
    class: ActionClass,
    server: &Server,
) -> Classification {
    let mut classification = Classification::new(class);
    each_text(action.arguments(), &mut |name, text| {
        if is_path(name) {
            classification.paths.extend(server.paths(text));
            if is_output(name) && !classification.class.is_mutation() {
                classification.class = ActionClass::Destructive;
            }
        }
    });
    classification
}

/// Marks the arguments that are named like secrets, or hold a member that is.
pub(in crate::mcp) fn mark_secrets(action: &Action, classification: &mut Classification) {
    for (argument, value) in action.arguments() {
        let mut is_secret = false;
        each_text_in(&plain(argument), value, &mut |name, _| {
            is_secret |= name == "token" || SECRET_ENDINGS.iter().any(|end| name.ends_with(end));
        });
        if is_secret && !classification.secret_arguments.contains(argument) {
            classification.secret_arguments.push(argument.clone());
        }
    }
}

fn is_path(name: &str) -> bool {
    let ends_in = |endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
    PATH_NAMES.contains(&name) || (ends_in(PATH_ENDINGS) && !NOT_PATHS.contains(&name))
}

fn is_output(name: &str) -> bool {
    name == "filename" || OUTPUT_WORDS.iter().any(|word| name.contains(word))
}

fn plain(name: &str) -> String {
    let letters = name.chars().filter(|letter| !matches!(letter, '_' | '-'));
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Visits every string that is not empty, with the name of the nearest member around it.
fn each_text(members: &Map<String, Value>, visit: &mut dyn FnMut(&str, &str)) {
    for (name, value) in members {
        each_text_in(&plain(name), value, visit);
    }
}

fn each_text_in(name: &str, value: &Value, visit: &mut dyn FnMut(&str, &str)) {
    match value {
        Value::String(text) if !text.is_empty() => visit(name, text),
        Value::Array(items) => items
            .iter()
            .for_each(|item| each_text_in(name, item, visit)),
        Value::Object(members) => each_text(members, visit),
        _ => {}
    }
}
