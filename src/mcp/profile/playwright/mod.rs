//! @playwright/mcp.

mod element;

use serde_json::Value;

use self::element::Element;
use super::vocabulary::{
    Classes, argument, cannot_read, class_in, element_has, has_line_end, is_among, is_enter, items,
    text, with_state,
};
use super::{Profile, Server, address, generic};
use crate::contracts::{Action, ActionClass, ActionPostcondition, Subject};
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

/// The role of a postcondition whose digest covers the selector too. A password's bare digest
/// could be looked up in a table.
const PASSWORD: &str = "password";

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
        let mut call = generic::classify(action, class, server);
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
        let element = Element::inspect(Some(target), server).await?;
        let element = element.ok_or_else(|| ActuatorError::failed("the element was not found"))?;
        Ok(match role {
            Some(PASSWORD) => Reading::content(salted(target, &element.value)),
            _ => Reading::content(element.value),
        })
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
    if is_enter(key) {
        call.class = ActionClass::CommunicateExternal;
    }
    let Some(element) = Element::inspect(target[0].or(target[1]), server).await? else {
        return Ok(call);
    };
    let presses = tool == "click" || key.ends_with("Space") || key.ends_with(' ');
    if presses && element.submits {
        call.class = ActionClass::CommunicateExternal;
    } else if element.is_secret && call.class == ActionClass::EditReversible && !key.is_empty() {
        call = call.secret("key");
    }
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
    let target = argument(action, "target");
    let (name, fields): (_, Vec<(&Value, Option<&str>)>) = match tool {
        "type" => ("text", vec![(target, argument(action, "text").as_str())]),
        "select_option" => match items(argument(action, "values")) {
            [only] => ("values", vec![(target, only.as_str())]),
            _ => ("values", vec![(target, None)]),
        },
        _ => {
            let fields = items(argument(action, "fields")).iter();
            let fields = fields.map(|field| (&field["target"], field["value"].as_str()));
            ("fields", fields.collect())
        }
    };
    let is_slow = argument(action, "slowly") == true;
    let submits = argument(action, "submit") == true
        || (is_slow && has_line_end(text(argument(action, "text"))));

    let (mut state, mut is_secret, mut expected) = (String::new(), false, Vec::new());
    for (target, value) in fields {
        let Some(element) = Element::inspect(target.as_str(), server).await? else {
            // It may be a password field that an earlier field of this call brings up.
            is_secret = true;
            expected.push(value.map(|value| element_has("", text(target), value)));
            continue;
        };
        is_secret |= element.is_secret;
        state += &element.identity;
        call.resource.browser_domain = element.site();
        // Keys go in at the caret, whose place is not known.
        let value = value.filter(|_| !is_slow || element.value.is_empty());
        expected.push(value.map(|value| filled(text(target), &element, value)));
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

fn filled(target: &str, element: &Element, value: &str) -> crate::Result<ActionPostcondition> {
    if element.is_secret {
        element_has(PASSWORD, target, &salted(target, value))
    } else {
        element_has("", target, &element.value_after(value))
    }
}

fn salted(target: &str, password: &str) -> String {
    format!("deskgate\0{target}\0{password}")
}
