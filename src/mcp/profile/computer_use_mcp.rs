//! The npm package computer-use-mcp: one tool, which names no window and can read nothing back.

use super::vocabulary::{Classes, class_in};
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
        let class = class_in(CLASSES, action.text("action")?);
        Ok(Some(Classification::new(
            class.unwrap_or(ActionClass::Destructive),
        )))
    }

    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        let screenshot = Action::builder("computer").argument("action", "get_screenshot");
        screenshot.build().ok().filter(|_| view == View::Visual)
    }
}
