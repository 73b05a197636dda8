//! What a field should hold once the server has filled it, and how that is compared.

use serde_json::json;

use super::element::{Choice, Element};
use crate::Result;
use crate::contracts::ActionPostcondition;
use crate::mcp::profile::vocabulary::{element_has, is_among};

// The role of a postcondition that this profile derives says how its digest is taken.
const EXACT: &str = "field";
/// Browsers respell the white space in rich text, and the server ignores that in a label.
const FOLDED: &str = "field, with white space folded";
/// Two options may have one label, so their values count too.
const CHOSEN: &str = "chosen option";
/// It covers the selector too. A password's bare digest could be looked up in a table.
const SALTED: &str = "password";

/// The types of field that lose the white space around their value.
const TRIMMED: &str = "color date datetime-local email month number range time url week";
/// The types of field whose value is the keys that were pressed.
const TYPED: &str = "email number password rich search tel text textarea url";

/// What the server does to a field.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Fill(&'a str),
    Keys(&'a str),
    Check(bool),
    ChooseLabel(&'a str),
    ChooseValueOrLabel(&'a str),
    ChooseSeveral,
}

/// `None` if no result follows from the input. `element` is `None` if it was not found.
pub(super) fn expect(
    target: &str,
    element: Option<&Element>,
    input: Input<'_>,
) -> Option<Result<ActionPostcondition>> {
    let kind = element.map_or("", |element| &element.kind);
    let (role, value) = match input {
        // Keys go in at the caret, whose place is known only in an empty field.
        Input::Keys(_) if !element.is_some_and(is_ready_for_keys) => return None,
        Input::Fill(text) | Input::Keys(text) if kind == "rich" => (FOLDED, fold(text)),
        Input::Fill(text) | Input::Keys(text) => (EXACT, as_kept(kind, text)),
        Input::Check(is_checked) => (EXACT, is_checked.to_string()),
        Input::ChooseLabel(label) => match pick(element, label, None) {
            Some(choice) if choice.is_redacted() => return None,
            Some(choice) => (CHOSEN, describe([choice])),
            // An earlier field of the call may bring the option up.
            None => (FOLDED, fold(label)),
        },
        Input::ChooseValueOrLabel(wanted) => {
            let choice = pick(element, wanted, Some(wanted));
            (
                CHOSEN,
                describe([choice.filter(|choice| !choice.is_redacted())?]),
            )
        }
        Input::ChooseSeveral => return None,
    };
    Some(match element {
        Some(element) if !element.is_secret => element_has(role, target, &value),
        _ => element_has(SALTED, target, &salted(target, &value)),
    })
}

/// The content to compare under a postcondition's role, if the element gives any.
pub(super) fn observe(role: Option<&str>, target: &str, element: &Element) -> Option<String> {
    match role {
        Some(EXACT) => element.field_value().map(str::to_owned),
        Some(FOLDED) => element.field_value().map(fold),
        Some(CHOSEN) => {
            let chosen = || element.options.iter().filter(|choice| choice.selected);
            (!chosen().any(Choice::is_redacted)).then(|| describe(chosen()))
        }
        // The digest does not say in which way such a field's value was spelt.
        Some(SALTED) if element.kind == "rich" || !element.options.is_empty() => None,
        Some(SALTED) => element.field_value().map(|value| salted(target, value)),
        _ => element.own_value().map(str::to_owned),
    }
}

fn is_ready_for_keys(element: &Element) -> bool {
    let is_empty = |value: &str| value.is_empty() || (element.kind == "rich" && value == "\n");
    element.takes_keys
        && is_among(TYPED, &element.kind)
        && element.field_value().is_some_and(is_empty)
}

/// The server takes the first option that fits.
fn pick<'a>(element: Option<&'a Element>, label: &str, value: Option<&str>) -> Option<&'a Choice> {
    let label = fold(label);
    let fits = |choice: &&Choice| value == Some(&choice.value) || fold(&choice.label) == label;
    element?.options.iter().find(fits)
}

fn describe<'a>(choices: impl IntoIterator<Item = &'a Choice>) -> String {
    let pairs = choices
        .into_iter()
        .map(|choice| [&choice.value, &choice.label]);
    json!(Vec::from_iter(pairs)).to_string()
}

fn as_kept(kind: &str, text: &str) -> String {
    match kind {
        "color" => text.trim_matches(is_space).to_lowercase(),
        _ if is_among(TRIMMED, kind) => text.trim_matches(is_space).to_owned(),
        _ => text.replace("\r\n", "\n").replace('\r', "\n"),
    }
}

/// The words, with one space between them and without invisible breaks.
fn fold(text: &str) -> String {
    let visible = text.replace(['\u{200b}', '\u{ad}'], "");
    Vec::from_iter(visible.split(is_space).filter(|word| !word.is_empty())).join(" ")
}

/// As JavaScript has it.
fn is_space(letter: char) -> bool {
    letter == '\u{feff}' || (letter.is_whitespace() && letter != '\u{85}')
}

fn salted(target: &str, password: &str) -> String {
    format!("deskgate\0{target}\0{password}")
}
