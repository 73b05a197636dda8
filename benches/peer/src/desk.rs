//! An actuator that answers at once, and the policy and observations that the benchmarks use.

use deskgate::contracts::ActionClass;
use deskgate::local::{ActuatorError, Classification, Dispatch, PolicyFile, Probe, Reading};
use deskgate::runtime::View;
use deskgate::{Action, Actuator};
use serde_json::{Value, json};

/// With no screenshot it suggests no observations.
pub struct Desk {
    pub screenshot: Option<Value>,
}

impl Actuator for Desk {
    async fn classify(&self, action: &Action) -> Result<Classification, ActuatorError> {
        Ok(match action.tool().as_str() {
            "snapshot" | "get_ui_tree" => Classification::new(ActionClass::Observe),
            _ => Classification::new(ActionClass::EditReversible).app("org.example.Form"),
        })
    }

    async fn perform(&self, dispatch: Dispatch) -> Result<Value, ActuatorError> {
        Ok(match dispatch.action().tool().as_str() {
            "snapshot" => self.screenshot.clone().unwrap_or_default(),
            "get_ui_tree" => json!({"content": [], "structuredContent": tree(3)}),
            _ => Value::Null,
        })
    }

    async fn read_back(&self, _: Probe<'_>) -> Result<Reading, ActuatorError> {
        Ok(Reading::Present)
    }

    /// The two that the peer's client asks for by name.
    fn observation(&self, view: View, _: &Action) -> Option<Action> {
        self.screenshot.as_ref()?;
        let tool = match view {
            View::Visual => "snapshot",
            View::Semantic => "get_ui_tree",
        };
        Action::builder(tool).build().ok()
    }
}

/// A tool's reply with `bytes` of base64, which must be a multiple of four.
pub fn screenshot(bytes: usize) -> Value {
    json!({"content": [{"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)}]})
}

pub fn tree(nodes: usize) -> Value {
    let node = |n| json!({"id": n, "role": "button", "label": format!("Item {n}"), "bounds": {"x": n, "y": n, "width": 80, "height": 24}});
    json!({"nodes": (0..nodes).map(node).collect::<Value>()})
}

/// Of its 100 rules, on tools, apps and arguments, the last allows `type_text`.
pub fn hundred_rules() -> PolicyFile {
    let rule = |n: usize| match n % 3 {
        0 => format!("tool = 'tool_{n}_*'\ndecision = 'deny'"),
        1 => format!("app = 'org.example.App{n}'\ndecision = 'confirm'"),
        _ => format!("tool = 'type_*'\nargs.text = 'word{n}*'\ndecision = 'deny'"),
    };
    let last = "tool = 'type_text'\ndecision = 'allow'".to_owned();
    let rules = (0..99).map(rule).chain([last]);
    let text: String = rules.map(|rule| format!("[[rule]]\n{rule}\n")).collect();
    text.parse().expect("the policy is valid")
}
