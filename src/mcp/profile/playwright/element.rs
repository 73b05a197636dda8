//! Reads an element of the page, and disturbs nothing.
//!
//! `browser_snapshot` will not do. Given a target it voids every other reference that the agent
//! holds, it folds white space in values, and it does not tell a password field from another.

use serde::Deserialize;
use serde_json::json;

use crate::local::ActuatorError;
use crate::mcp::profile::Server;

const MARK: &str = "deskgate-element:";

/// The answer is thrown, because after a function that returns the server waits half a second
/// for the page to settle. No text of the agent's is ever part of this code.
const INSPECT: &str = r#"(target) => {
  const found = target ?? document.activeElement ?? document.documentElement;
  const e = found.control ?? found.closest("button") ?? found;
  const options = e.localName === "select" ? [...e.options] : [];
  const value = ["checkbox", "radio"].includes(e.type) ? e.checked
    : e.localName === "select" ? e.selectedOptions[0]?.label
    : e.getAttribute("aria-checked") ?? e.value ?? e.innerText;
  const submits = Boolean(e.form) && ["submit", "image"].includes(e.type);
  throw "deskgate-element:" + JSON.stringify({
    value: String(value ?? "").toWellFormed(),
    options: options.map((option) => [option.value, option.label]),
    isSecret: e.type === "password"
      || /password|one-time-code|cc-number|cc-csc/i.test(e.getAttribute("autocomplete") ?? ""),
    submits,
    host: location.hostname,
    identity: JSON.stringify([location.origin, location.pathname, e.localName,
      ...["type", "name", "href"].map((name) => e.getAttribute(name)),
      submits && (e.getAttribute("formaction") ?? e.form.getAttribute("action"))]),
  });
}"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Element {
    /// Its text, its chosen option's label, or whether it is checked.
    pub(super) value: String,
    /// The value and the label of each option.
    options: Vec<(String, String)>,
    pub(super) is_secret: bool,
    /// Whether it is a button that submits a form.
    pub(super) submits: bool,
    host: String,
    /// The page's address and the kind of element, which must not change under an approval.
    pub(super) identity: String,
}

impl Element {
    /// With no target it reads the element that has the focus. `None` means that there is no such
    /// element or more than one, or that a dialog is in the way.
    pub(super) async fn inspect(
        target: Option<&str>,
        server: &Server,
    ) -> Result<Option<Self>, ActuatorError> {
        let mut arguments = json!({"function": INSPECT});
        if let Some(target) = target {
            arguments["target"] = target.into();
        }
        let reply = server.read("browser_evaluate", arguments).await?;
        // An error that quotes the agent's selector must not pass for the answer.
        let thrown = reply.text().strip_prefix("### Error\n");
        let thrown = thrown.map(|thrown| thrown.trim_start_matches("browserBackend.callTool: "));
        let answer = thrown.and_then(|thrown| thrown.strip_prefix(MARK)?.lines().next());
        Ok(answer.and_then(|answer| serde_json::from_str(answer).ok()))
    }

    pub(super) fn site(&self) -> Option<String> {
        Some(self.host.clone()).filter(|host| !host.is_empty())
    }

    /// The [`value`](Self::value) that it should have once it is given `input`.
    pub(super) fn value_after(&self, input: &str) -> String {
        let mut options = self.options.iter();
        match options.find(|(value, label)| value == input || label == input) {
            Some((_, label)) => label.clone(),
            None => input.replace("\r\n", "\n").replace('\r', "\n"),
        }
    }
}
