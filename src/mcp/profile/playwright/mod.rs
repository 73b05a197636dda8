//! @playwright/mcp.

mod element;
mod evidence;

use serde_json::Value;

use self::element::Inspection;
use self::evidence::Input;
use super::vocabulary::{
    Classes, argument, cannot_read, class_in, has_line_end, is_among, is_enter, items, text,
    with_state,
};
use super::{Profile, Server, address, generic};
use crate::contracts::{Action, ActionClass, Subject};
use crate::local::{ActuatorError, Classification, Probe, Reading};
use crate::runtime::View;

/// Without their `browser_`.
const CLASSES: &Classes = &[
    (
        ActionClass::Observe,
        "snapshot find take_screenshot wait_for console_messages network_requests network_request
         generate_locator verify_element_visible verify_list_visible verify_text_visible
         verify_value",
    ),
    (
        ActionClass::Navigate,
        "navigate navigate_back tabs click hover resize emulate_media",
    ),
    (
        ActionClass::EditReversible,
        "type fill_form select_option press_key drag",
    ),
    (ActionClass::CommunicateExternal, "file_upload drop"),
    (ActionClass::Destructive, "close handle_dialog"),
    (ActionClass::PrivilegeChange, "evaluate run_code_unsafe"),
];

/// The tools that act on the open page, and so are stale once it is another.
const ON_THE_PAGE: &str = "click hover drag drop press_key evaluate run_code_unsafe";

pub(super) struct Playwright;

impl Profile for Playwright {
    async fn classify(
        &self,
        action: &Action,
        server: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        let tool = action.tool().as_str().strip_prefix("browser_");
        let tool = tool.unwrap_or_default();
        let class = match (class_in(CLASSES, tool), text(argument(action, "action"))) {
            (None, _) => return Ok(None),
            (_, "list") if tool == "tabs" => ActionClass::Observe,
            (_, "close") if tool == "tabs" => ActionClass::Destructive,
            (Some(class), _) => class,
        };
        // The server does not expand `~`.
        let mut call = generic::classify_with(action, class, |path| server.paths_from(None, path));
        if let Some(url) = argument(action, "url").as_str() {
            address::classify(url, &mut call);
        }
        Ok(Some(match tool {
            "type" | "fill_form" | "select_option" => fill(tool, action, call, server).await?,
            _ if is_among(ON_THE_PAGE, tool) => act(tool, action, call, server).await?,
            _ => call,
        }))
    }

    /// A label is a selector or a reference, as the tools take for `target`.
    async fn read_back(&self, probe: Probe<'_>, server: &Server) -> Result<Reading, ActuatorError> {
        let (role, target) = match probe.subject {
            Subject::UiElement {
                role,
                label: Some(target),
            } => (role.as_deref(), target),
            Subject::Filesystem { .. } => return server.read_file(probe.path()?).await,
            _ => return Err(cannot_read()),
        };
        // Not finding it proves nothing: the page may have moved on, as it does after a login.
        let found = Inspection::of(Some(target), server).await?;
        let content = found
            .element()
            .and_then(|element| evidence::observe(role, target, element));
        let content = content.ok_or_else(|| ActuatorError::failed("the element shows no value"))?;
        Ok(Reading::content(content))
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        // A screenshot would leave a file behind each time.
        let snapshot = Action::builder("browser_snapshot").build();
        snapshot.ok().filter(|_| view == View::Semantic)
    }
}

/// Classifies a click, a key or a script by the element that it goes to.
async fn act(
    tool: &str,
    action: &Action,
    mut call: Classification,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    let target = ["target", "startTarget"].map(|name| argument(action, name).as_str());
    let key = text(argument(action, "key"));
    let found = Inspection::of(target[0].or(target[1]), server).await?;
    // A drag that ends where it began is a click.
    let presses = is_among("click drag", tool) || key.contains("Space") || key.contains(' ');
    // In `Tab+Space` the focus has moved on by the time of the press.
    let submits = key.contains("Tab") || found.may(|element| element.submits);
    if is_enter(key) || (presses && submits) {
        call.class = ActionClass::CommunicateExternal;
    }
    if !key.is_empty() && !is_enter(key) && found.may(|element| element.is_secret) {
        call = call.secret("key");
    }
    let Some(element) = found.element() else {
        return Ok(call);
    };
    call.resource.browser_domain = element.site();
    Ok(with_state(call, &element.identity))
}

/// Classifies a call that gives fields their values.
async fn fill(
    tool: &str,
    action: &Action,
    mut call: Classification,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    let (name, fields) = inputs(tool, action);
    let mut submits = argument(action, "submit") == true;
    let (mut state, mut is_secret, mut expected) = (String::new(), false, Vec::new());
    for (target, input) in fields {
        let found = Inspection::of(Some(target), server).await?;
        let element = found.element();
        let keys_go_astray = matches!(input, Input::Keys(_)) && found.may(|e| !e.takes_keys);
        let is_button = found.may(|element| element.submits);
        submits |= match input {
            Input::Keys(keys) => {
                has_line_end(keys) || is_button || (keys_go_astray && keys.contains(' '))
            }
            // The server checks a box by clicking it.
            Input::Check(_) => is_button,
            _ => false,
        };
        // One that is missing may be a password field that an earlier field of this call brings up.
        is_secret |= keys_go_astray || element.is_none_or(|element| element.is_secret);
        if let Some(element) = element {
            state += &element.identity;
            call.resource.browser_domain = element.site();
        }
        expected.push(evidence::expect(target, element, input));
    }
    if submits {
        call.class = ActionClass::CommunicateExternal;
    } else if let Some(all) = expected.into_iter().collect::<Option<Result<_, _>>>() {
        call.postconditions = all?;
    }
    if is_secret {
        call = call.secret(name);
    }
    Ok(with_state(call, &state))
}

/// The name of the argument that holds the values, and each target with its input.
fn inputs<'a>(tool: &str, action: &'a Action) -> (&'static str, Vec<(&'a str, Input<'a>)>) {
    let (target, typed) = (
        text(argument(action, "target")),
        text(argument(action, "text")),
    );
    match (tool, items(argument(action, "values"))) {
        ("type", _) if argument(action, "slowly") == true => {
            ("text", vec![(target, Input::Keys(typed))])
        }
        ("type", _) => ("text", vec![(target, Input::Fill(typed))]),
        ("select_option", [only]) => (
            "values",
            vec![(target, Input::ChooseValueOrLabel(text(only)))],
        ),
        ("select_option", _) => ("values", vec![(target, Input::ChooseSeveral)]),
        _ => {
            let fields = items(argument(action, "fields"));
            ("fields", fields.iter().map(form_input).collect())
        }
    }
}

fn form_input(field: &Value) -> (&str, Input<'_>) {
    let value = text(&field["value"]);
    let input = match text(&field["type"]) {
        "checkbox" | "radio" => Input::Check(value == "true"),
        "combobox" => Input::ChooseLabel(value),
        _ => Input::Fill(value),
    };
    (text(&field["target"]), input)
}
