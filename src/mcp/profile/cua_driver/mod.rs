//! cua-driver.
//!
//! Every `get_window_state` voids the window's element tokens, so this profile never calls it. It
//! reads with `list_windows` and `verify_state`, and learns the rest from the agent's own reads.

mod batch;
mod lookup;
mod tokens;

use serde_json::{Value, json};

use self::lookup::{Lookup, Selector};
use self::tokens::{Token, Tokens};
use super::vocabulary::{
    Classes, argument, cannot_read, class_in, element_has, has_line_end, is_among, is_enter, items,
    sounds_secret, text, window_of, with_owner_as_state,
};
use super::{Profile, Server, address, generic};
use crate::contracts::{Action, ActionClass, Subject, WindowId};
use crate::local::{ActuatorError, Classification, Probe, Reading};
use crate::mcp::Reply;
use crate::runtime::View;

const CLASSES: &Classes = &[
    (
        ActionClass::Observe,
        "list_apps list_windows get_window_state verify_state clipboard_read get_screen_size
         get_desktop_state get_cursor_position get_agent_cursor_state check_permissions
         health_report get_config get_accessibility_tree zoom get_browser_state get_recording_state
         get_session list_sessions get_session_state get_guide parse_visual_regions",
    ),
    (
        ActionClass::Navigate,
        "click double_click right_click scroll move_cursor bring_to_front set_window_frame
         browser_click browser_pointer set_agent_cursor_enabled set_agent_cursor_motion
         set_agent_cursor_theme start_session end_session stop_recording",
    ),
    (
        ActionClass::EditReversible,
        "type_text press_key hotkey drag mouse_button_down mouse_drag mouse_button_up
         parallel_mouse_drag clipboard_write browser_type browser_select",
    ),
    (
        // `set_value` also activates the field, which submits a dialog as Enter would.
        ActionClass::CommunicateExternal,
        "set_value browser_navigate browser_set_input_files check_for_update",
    ),
    (
        ActionClass::Destructive,
        "kill_app invoke_menu run_steps browser_dialog browser_download start_recording",
    ),
    (
        // `launch_app` runs any command, and a trajectory can hold any tool.
        ActionClass::PrivilegeChange,
        "run_script replay_trajectory launch_app page install_extension install_ffmpeg set_config
         escalate_session browser_prepare",
    ),
];

#[derive(Default)]
pub(super) struct CuaDriver {
    tokens: Tokens,
}

impl Profile for CuaDriver {
    async fn classify(
        &self,
        action: &Action,
        server: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        let tool = action.tool().as_str();
        let class = match (tool, text(argument(action, "action"))) {
            ("page", "get_text" | "query_dom") | ("browser_dialog", "inspect") => {
                Some(ActionClass::Observe)
            }
            _ if presses_enter(action) => Some(ActionClass::CommunicateExternal),
            ("page", "click_element") => Some(ActionClass::Navigate),
            ("page", "insert_text" | "type_keystrokes") | ("browser_pointer", "drag") => {
                Some(ActionClass::EditReversible)
            }
            _ => class_in(CLASSES, tool),
        };
        let mut call = match class {
            None => return Ok(None),
            // Its `path` leads through a menu.
            Some(class) if tool == "invoke_menu" => Classification::new(class),
            Some(class) => generic::classify(action, class, server),
        };
        if tool == "browser_navigate" {
            address::classify(action.text("url")?, &mut call);
        }
        let token = self.tokens.find(text(argument(action, "element_token")));
        let window = match tool {
            "run_steps" => None,
            _ => aim(action, token.as_ref(), &mut call, server).await?,
        };
        let is_at_password =
            |token: &Token| token.selectors.iter().any(|s| sounds_secret(s.role()));
        match tool {
            "type_text" => enter("text", action, window, token, call, server).await,
            "set_value" => enter("value", action, window, token, call, server).await,
            "press_key" if !presses_enter(action) && token.as_ref().is_some_and(is_at_password) => {
                Ok(call.secret("key"))
            }
            "run_steps" => batch::steps(action, call, &self.tokens, server).await,
            "parallel_mouse_drag" => batch::drags(action, call, &self.tokens, server).await,
            _ => Ok(call),
        }
        .map(|call| Some(with_owner_as_state(call)))
    }

    /// A label is part of the element's own, or `[N]` for the row of a token.
    async fn read_back(&self, probe: Probe<'_>, server: &Server) -> Result<Reading, ActuatorError> {
        let (role, label) = match probe.subject {
            Subject::UiElement { role, label } => (role.as_deref(), label.as_deref()),
            Subject::Window { window_id } => {
                let window = Window::find(None, Some(*window_id), server).await?;
                return Ok(window.map_or(Reading::Absent, |_| Reading::Present));
            }
            Subject::Filesystem { .. } => return server.read_file(probe.path()?).await,
            _ => return Err(cannot_read()),
        };
        let id = window_of(probe)?;
        let pid = probe.resource.process_id.ok_or_else(cannot_read)?;
        let row = label.and_then(|label| label.strip_prefix('[')?.strip_suffix(']')?.parse().ok());
        let selectors = match row {
            Some(row) => self.tokens.selectors(id, row, role.unwrap_or_default()),
            None => vec![Selector::new(
                role.unwrap_or_default(),
                label.unwrap_or_default(),
            )],
        };
        let lookup = Lookup::ask(Window { pid, id }, &selectors, server).await?;
        match lookup.element(row) {
            Some(element) if sounds_secret(&element.role) => Ok(Reading::Present),
            Some(element) => Ok(Reading::content(&element.value)),
            // The server itself holds that it cannot prove an element absent.
            None => Err(ActuatorError::failed(
                "the element could not be singled out",
            )),
        }
    }

    fn notice(&self, action: &Action, reply: &Reply) {
        match (action.tool().as_str(), reply.structured()) {
            ("type_text" | "set_value", _) => self.tokens.note_input(action),
            (_, Some(state)) if !reply.is_error() => self.tokens.note_snapshot(state),
            _ => {}
        }
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        // A new screenshot would replace the one that the agent's coordinates refer to.
        let windows = Action::builder("list_windows").build();
        windows.ok().filter(|_| view == View::Semantic)
    }
}

fn presses_enter(action: &Action) -> bool {
    match action.tool().as_str() {
        "press_key" => is_enter(text(argument(action, "key"))),
        "hotkey" => items(argument(action, "keys"))
            .iter()
            .map(text)
            .any(is_enter),
        "type_text" | "browser_type" => has_line_end(text(argument(action, "text"))),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Window {
    pid: u32,
    id: u64,
}

impl Window {
    /// The first window that fits, and its app.
    async fn find(
        pid: Option<u64>,
        id: Option<u64>,
        server: &Server,
    ) -> Result<Option<(Self, String)>, ActuatorError> {
        let filter = pid.map_or(json!({}), |pid| json!({"pid": pid}));
        let list = server.read_json("list_windows", filter).await?;
        let windows = list["windows"].as_array().ok_or_else(cannot_read)?;
        let fits = |window: &&Value| id.is_none_or(|id| window["window_id"] == id);
        Ok(windows.iter().find(fits).and_then(|window| {
            let app = text(&window["app_name"]).to_owned();
            Some((Self::of(window)?, app))
        }))
    }

    fn of(record: &Value) -> Option<Self> {
        Some(Self {
            pid: record["pid"].as_u64()?.try_into().ok()?,
            id: record["window_id"].as_u64()?,
        })
    }
}

/// Names the app, process and window of a call, and returns the window if the call names one.
async fn aim(
    action: &Action,
    token: Option<&Token>,
    call: &mut Classification,
    server: &Server,
) -> Result<Option<Window>, ActuatorError> {
    let target = argument(action, "target");
    let number = |name| target[name].as_u64().or(argument(action, name).as_u64());
    // An element is acted on where it is, whatever the other arguments claim.
    let (pid, id) = match token {
        Some(token) => (Some(token.window.pid.into()), Some(token.window.id)),
        None => (number("pid"), number("window_id")),
    };
    // Beside a window, `scope: "desktop"` only says how coordinates are meant.
    if target["kind"] == "desktop" || (pid, id) == (None, None) {
        return Ok(None);
    }
    call.resource.target_window_id = id.map(WindowId::Number);
    call.resource.process_id = pid.and_then(|pid| pid.try_into().ok());
    let Some((window, app)) = Window::find(pid, id, server).await? else {
        return Ok(None);
    };
    call.resource.process_id = Some(window.pid);
    call.resource.target_app_id = (!app.is_empty()).then(|| app.into());
    Ok(Some(window))
}

/// Classifies a call that enters its argument `name` into a window.
async fn enter(
    name: &str,
    action: &Action,
    window: Option<Window>,
    token: Option<Token>,
    call: Classification,
    server: &Server,
) -> Result<Classification, ActuatorError> {
    // Wherever the focus is, it may be in a password field.
    let Some(window) = window.filter(|_| argument(action, "scope") != "desktop") else {
        return Ok(call.secret(name));
    };
    let (row, selectors) = token.map_or((None, Vec::new()), |t| (Some(t.row), t.selectors));
    let lookup = Lookup::ask(window, &selectors, server).await?;
    let element = row.and_then(|row| lookup.element(Some(row)));
    let is_secret = match element {
        Some(element) => sounds_secret(&element.role),
        None => lookup.may_be_password(row),
    };
    if is_secret {
        return Ok(call.secret(name));
    }
    let role = element.map(|element| &*element.role);
    let role = role.or(selectors.first().map(Selector::role));
    // `type_text` inserts at the caret, whose place is known only in an empty field.
    let replaces = name == "value" || element.is_some_and(|element| element.value.is_empty());
    Ok(match role.zip(row) {
        // A slider or a spin button would write the number in its own way.
        Some((role, row)) if replaces && is_among("text entry", role) => {
            call.expect(element_has(role, &format!("[{row}]"), action.text(name)?)?)
        }
        _ => call,
    })
}
