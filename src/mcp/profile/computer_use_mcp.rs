//! The npm package computer-use-mcp: one tool, which names no window and can read nothing back.

use super::vocabulary::{Classes, argument, class_in, has_line_end, is_enter, text};
use super::{Profile, Server};
use crate::contracts::{Action, ActionClass};
use crate::local::{ActuatorError, Classification};
use crate::runtime::View;

/// By the argument `action`.
const CLASSES: &Classes = &[
    (ActionClass::Observe, "get_screenshot get_cursor_position"),
    (
        ActionClass::Navigate,
        "mouse_move left_click right_click middle_click double_click scroll",
    ),
    (ActionClass::EditReversible, "key type left_click_drag"),
];

pub(super) struct ComputerUseMcp;

impl Profile for ComputerUseMcp {
    async fn classify(
        &self,
        action: &Action,
        _: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        if action.tool() != "computer" {
            return Ok(None);
        }
        let input = text(argument(action, "text"));
        let class = match action.text("action")? {
            "key" if is_enter(input) => Some(ActionClass::CommunicateExternal),
            "type" if has_line_end(input) => Some(ActionClass::CommunicateExternal),
            other => class_in(CLASSES, other),
        };
        Ok(Some(Classification::new(
            class.unwrap_or(ActionClass::Destructive),
        )))
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        let screenshot = Action::builder("computer").argument("action", "get_screenshot");
        screenshot.build().ok().filter(|_| view == View::Visual)
    }
}
