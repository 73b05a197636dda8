//! zavora-ai's computer-use-mcp. Written from its source, and never run against it.
//!
//! Its replies say `verified` where nothing was read back, so they are not looked at.

mod files;
mod reads;

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::vocabulary::{
    Classes, argument, class_in, element_has, has_line_end, is_among, is_enter, items, mentions,
    sounds_secret, text, with_owner_as_state,
};
use super::{Profile, Server, generic};
use crate::ComputerUseError;
use crate::contracts::{
    Action, ActionClass, ActionPostcondition, ActionResource, AppId, Expected, Subject,
};
use crate::local::{ActuatorError, Classification, Probe, Reading};
use crate::runtime::View;

const CLASSES: &Classes = &[
    (
        ActionClass::Observe,
        "screenshot zoom snapshot read_window_text read_clipboard cursor_position list_windows
         get_window get_cursor_window get_frontmost_app list_running_apps discover_applications
         get_display_size list_displays get_ui_tree get_focused_element find_element list_menu_bar
         get_app_dictionary get_app_capabilities list_spaces get_active_space wait wait_for_window
         wait_for_text wait_for_stable get_target control_status doctor policy_status
         get_tool_guide get_tool_metadata browser_tabs browser_page_text browser_find export_steps",
    ),
    (
        // The server calls the last two read-only, but they decide where later input goes.
        ActionClass::Navigate,
        "click left_click right_click middle_click double_click triple_click click_text
         click_element press_button multi_select mouse_move scroll agent_pointer open_application
         activate_app activate_window hide_app unhide_app resize_window create_agent_space
         move_window_to_space remove_window_from_space set_target hand_off",
    ),
    (
        ActionClass::EditReversible,
        "type key hold_key set_value fill_form multi_edit write_clipboard left_click_drag
         mouse_drag left_mouse_down left_mouse_up notification",
    ),
    // Read-only to the server too, but an address or a query carries data out.
    (ActionClass::CommunicateExternal, "scrape web_search"),
    (
        ActionClass::Destructive,
        "run_steps openai_computer select_menu_item destroy_space filesystem process_kill",
    ),
    (ActionClass::PrivilegeChange, "run_script registry"),
];

/// The members by which a step of a batch names a target of its own.
const TARGETS: &str = "window_id target_window_id target_app target_title bundle_id";

/// The role under which the clipboard is read back, since it is no element of a window.
const CLIPBOARD: &str = "clipboard";

pub(super) struct Zavora;

impl Profile for Zavora {
    async fn classify(
        &self,
        action: &Action,
        server: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        let (tool, mode) = (action.tool().as_str(), text(argument(action, "mode")));
        let input = text(argument(action, "text"));
        let class = match (class_in(CLASSES, tool), tool) {
            (None, _) => return Ok(None),
            (_, "filesystem") if is_among("read list search info", mode) => ActionClass::Observe,
            (_, "registry") if is_among("get list", mode) => ActionClass::Observe,
            (_, "process_kill") if mode == "list" => ActionClass::Observe,
            // It overrides the guard that refuses input while a person is at the desk.
            (Some(ActionClass::Navigate | ActionClass::EditReversible), _)
                if argument(action, "force") == true =>
            {
                ActionClass::Destructive
            }
            (_, "key" | "hold_key") if is_enter(input) => ActionClass::CommunicateExternal,
            (_, "type") if has_line_end(input) || argument(action, "press_enter") == true => {
                ActionClass::CommunicateExternal
            }
            (Some(class), _) => class,
        };
        let mut call = match tool {
            "filesystem" => return files::classify(action, class, server).await.map(Some),
            "registry" => return Ok(Some(registry(action, class)?)),
            "process_kill" => return Ok(Some(process(action, class))),
            _ => generic::classify(action, class, server),
        };
        let steps = argument(action, "steps");
        let window = if mentions(steps, TARGETS) {
            call.resource.target_app_id = Some(app_of_steps(action, server).await?);
            None
        } else {
            aim(action.arguments(), &mut call.resource, server).await?
        };
        let call = match (tool, window) {
            ("write_clipboard", _) => {
                call.expect(element_has(CLIPBOARD, "", action.text("text")?)?)
            }
            ("set_value", Some(window)) => {
                let field = Value::Object(action.arguments().clone());
                fill("value", &[field], window, call, server).await?
            }
            ("fill_form", Some(window)) => {
                let fields = items(argument(action, "fields"));
                fill("fields", fields, window, call, server).await?
            }
            ("run_steps", _) if sounds_secret(&steps.to_string()) => call.secret("steps"),
            _ => call,
        };
        Ok(Some(with_owner_as_state(call)))
    }

    async fn read_back(&self, probe: Probe<'_>, server: &Server) -> Result<Reading, ActuatorError> {
        reads::read_back(probe, server).await
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        let tool = match view {
            View::Visual => "screenshot",
            _ => "list_windows",
        };
        Action::builder(tool).build().ok()
    }
}

/// Names the app and window of a call. A window's real owner counts, and not the app claimed.
async fn aim(
    arguments: &Map<String, Value>,
    resource: &mut ActionResource,
    server: &Server,
) -> Result<Option<u64>, ActuatorError> {
    let first = |names: [&str; 2]| names.into_iter().find_map(|name| arguments.get(name));
    let Some(id) = first(["window_id", "target_window_id"]).and_then(Value::as_u64) else {
        // A title may find a window of any app.
        if arguments.get("target_title").is_none_or(Value::is_null) {
            let app = first(["bundle_id", "target_app"]).and_then(Value::as_str);
            resource.target_app_id = app.map(Into::into);
        }
        return Ok(None);
    };
    resource.target_window_id = Some(id.into());
    if let Some(window) = reads::window(id, server).await? {
        resource.target_app_id = window["bundleId"].as_str().map(Into::into);
        resource.process_id = window["pid"].as_u64().and_then(|pid| pid.try_into().ok());
    }
    Ok(Some(id))
}

/// The one app of a batch whose steps name targets, so that a rule for that app sees the batch.
async fn app_of_steps(batch: &Action, server: &Server) -> Result<AppId, ActuatorError> {
    let mut apps = BTreeSet::new();
    for step in items(argument(batch, "steps")) {
        let own = step["args"].as_object();
        let own = own.filter(|_| mentions(&step["args"], TARGETS));
        let mut resource = ActionResource::default();
        aim(own.unwrap_or(batch.arguments()), &mut resource, server).await?;
        apps.insert(resource.target_app_id);
    }
    let only = apps.pop_first().flatten().filter(|_| apps.is_empty());
    only.ok_or_else(|| {
        let reason = "may reach more than one app; split the batch by app, and name each step's \
                      window by its id";
        ActuatorError::refused(ComputerUseError::invalid("arguments.steps", reason))
    })
}

/// A secret field never shows its value, so a call that fills one cannot be verified.
async fn fill(
    name: &str,
    fields: &[Value],
    window: u64,
    mut call: Classification,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    for field in fields {
        let (role, label) = (text(&field["role"]), text(&field["label"]));
        let found = reads::elements(window, role, label, server).await;
        let is_sensitive = found.is_ok_and(|all| all.iter().any(|one| one["sensitive"] == true));
        if is_sensitive || sounds_secret(role) || sounds_secret(label) {
            call.postconditions.clear();
            return Ok(call.secret(name));
        }
        call = call.expect(element_has(role, label, text(&field["value"]))?);
    }
    Ok(call)
}

fn registry(action: &Action, class: ActionClass) -> crate::Result<Classification> {
    let mut call = Classification::new(class);
    let [path, name, value, kind] =
        ["path", "name", "value", "type"].map(|n| text(argument(action, n)));
    call.resource.registry_path = Some(path.to_owned());
    // `get` trims, and prints other types in its own way.
    let reads_back = matches!(kind, "" | "String") && !value.is_empty() && value.trim() == value;
    if argument(action, "mode") == "set" && reads_back && !name.is_empty() {
        let (path, name) = (path.to_owned(), name.to_owned());
        let subject = Subject::Registry { path, name };
        call = call.expect(ActionPostcondition::new(subject, Expected::content(value))?);
    }
    Ok(call)
}

/// The server lists only some processes, so nothing can show that one has gone.
fn process(action: &Action, class: ActionClass) -> Classification {
    let mut call = Classification::new(class);
    call.resource.process_id = argument(action, "pid")
        .as_u64()
        .and_then(|pid| pid.try_into().ok());
    call.resource.process_name = argument(action, "name").as_str().map(str::to_owned);
    call
}
