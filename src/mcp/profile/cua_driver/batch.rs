//! Finds the one app that a batch works in, so that a rule for that app sees the batch.

use serde_json::{Value, json};

use super::Window;
use super::lookup::Lookup;
use super::tokens::Tokens;
use crate::ComputerUseError;
use crate::contracts::{Action, WindowId};
use crate::local::{ActuatorError, Classification};
use crate::mcp::profile::Server;
use crate::mcp::profile::vocabulary::{
    argument, cannot_read, is_among, items, mentions, sounds_secret, text,
};

/// Later steps inherit a window that is named by these, and not one that is named by a token or a
/// `target`. A step with nothing to inherit goes to whichever window has the focus.
const LASTING_NAMES: &str = "pid window_id app window";

const SEVERAL_APPS: &str = "the steps may reach more than one app; split the batch by app, or \
    name each window by `pid` and `window_id`";
const UNKNOWN_APP: &str = "the app of a step cannot be told; split the batch, or name an open \
    window by `pid` and `window_id`, with tokens from its latest read";

/// Classifies `run_steps`.
pub(super) async fn steps(
    action: &Action,
    mut call: Classification,
    tokens: &Tokens,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    let (batch, steps) = (json!(action.arguments()), argument(action, "steps"));
    let mut places = vec![&batch, &batch["observe"]];
    let (mut has_default, mut follows_focus) = (has_any(&batch, LASTING_NAMES), false);
    let mut enters_text = false;
    for step in items(steps) {
        places.push(&step["wait_for"]);
        places.extend(items(&step["expect"]).iter().chain([&step["expect"]]));
        for input in inputs(step) {
            let is_named = names_a_window(input);
            follows_focus |= !is_named && (!has_default || input["scope"] == "desktop");
            follows_focus |= input["target"]["kind"] == "desktop";
            has_default |= has_any(input, LASTING_NAMES);
            // The tools that do so have several names.
            enters_text |= has_any(input, "text value");
            places.push(input);
        }
    }
    places.retain(|place| names_a_window(place));
    if follows_focus && !places.is_empty() {
        return Err(refusal(UNKNOWN_APP));
    }
    let window = aim(&places, &mut call, tokens, server).await?;
    let is_secret = match window {
        _ if !enters_text => false,
        // Its steps may go to windows that are not even open yet.
        None => true,
        _ if mentions(steps, "app window") || sounds_secret(&steps.to_string()) => true,
        Some(window) => Lookup::ask(window, &[], server)
            .await?
            .may_be_password(None),
    };
    Ok(if is_secret {
        call.secret("steps")
    } else {
        call
    })
}

/// The arguments of a step's action. It is `{tool, args}`, `{<tool>: args}`, or only a check.
fn inputs(step: &Value) -> Vec<&Value> {
    let members = step.as_object().into_iter().flatten();
    let others =
        members.filter(|(name, _)| !is_among("tool args wait_for expect timeout_ms", name));
    let args = has_any(step, "tool args").then(|| &step["args"]);
    others.map(|(_, input)| input).chain(args).collect()
}

/// Classifies `parallel_mouse_drag`.
pub(super) async fn drags(
    action: &Action,
    mut call: Classification,
    tokens: &Tokens,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    let places = Vec::from_iter(items(argument(action, "drags")));
    aim(&places, &mut call, tokens, server).await?;
    Ok(call)
}

/// Names the app that all `places` lead to, and returns their window if they are tied to one.
async fn aim(
    places: &[&Value],
    call: &mut Classification,
    tokens: &Tokens,
    server: &Server,
) -> Result<Option<Window>, ActuatorError> {
    if places.is_empty() {
        return Ok(None);
    }
    let list = server.read_json("list_windows", json!({})).await?;
    let open = list["windows"].as_array().ok_or_else(cannot_read)?;
    let mut reached = Vec::new();
    for place in places {
        reached.extend(candidates(place, open, tokens).ok_or_else(|| refusal(UNKNOWN_APP))?);
    }
    let shared = |name: &str| {
        let first = &reached.first()?[name];
        reached
            .iter()
            .all(|window| window[name] == *first)
            .then_some(first)
    };
    let app = text(shared("app_name").ok_or_else(|| refusal(SEVERAL_APPS))?);
    if app.is_empty() {
        return Err(refusal(UNKNOWN_APP));
    }
    call.resource.target_app_id = Some(app.into());
    // An app's name or a title may come to mean another window while the batch runs.
    if places.iter().any(|place| has_any(place, "app window")) {
        return Ok(None);
    }
    let [pid, id] = ["pid", "window_id"].map(|name| shared(name).and_then(Value::as_u64));
    call.resource.process_id = pid.and_then(|pid| pid.try_into().ok());
    call.resource.target_window_id = id.map(WindowId::Number);
    Ok(call
        .resource
        .process_id
        .zip(id)
        .map(|(pid, id)| Window { pid, id }))
}

/// Every open window that one of the place's names fits, or `None` if a name fits none.
fn candidates<'a>(place: &Value, open: &'a [Value], tokens: &Tokens) -> Option<Vec<&'a Value>> {
    let mut found = Vec::new();
    let mut add = |fits: &dyn Fn(&Value) -> bool| {
        let before = found.len();
        found.extend(open.iter().filter(|window| fits(window)));
        (found.len() > before).then_some(())
    };
    if !place["element_token"].is_null() {
        let token = tokens.find(text(&place["element_token"]))?;
        add(&|window| Window::of(window) == Some(token.window))?;
    }
    for ids in [place, &place["target"]] {
        let given = ["pid", "window_id"]
            .into_iter()
            .filter(|name| !ids[name].is_null());
        if given.clone().next().is_some() {
            add(&|window| {
                given
                    .clone()
                    .all(|name| is_same_number(&ids[name], &window[name]))
            })?;
        }
    }
    if !place["app"].is_null() {
        add(&|window| holds_text(&window["app_name"], &place["app"]))?;
    } else if !place["window"].is_null() && place["pid"].is_null() {
        add(&|window| holds_text(&window["title"], &place["window"]))?;
    }
    Some(found).filter(|found| !found.is_empty())
}

fn names_a_window(place: &Value) -> bool {
    has_any(place, LASTING_NAMES)
        || has_any(place, "element_token")
        || has_any(&place["target"], LASTING_NAMES)
}

fn has_any(place: &Value, names: &str) -> bool {
    names.split(' ').any(|name| !place[name].is_null())
}

/// In a step the server also takes a number that is written as text.
fn is_same_number(given: &Value, real: &Value) -> bool {
    given == real || text(given).parse::<u64>().is_ok_and(|given| *real == given)
}

fn holds_text(whole: &Value, part: &Value) -> bool {
    let whole = text(whole).to_lowercase();
    part.as_str()
        .is_some_and(|part| whole.contains(&part.trim().to_lowercase()))
}

fn refusal(reason: &'static str) -> ActuatorError {
    ActuatorError::refused(ComputerUseError::invalid("arguments", reason))
}
