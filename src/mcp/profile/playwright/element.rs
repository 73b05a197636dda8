//! Reads an element of the page, and disturbs nothing.
//!
//! `browser_snapshot` will not do. Given a target it voids every other reference that the agent
//! holds, it folds white space in values, and it does not tell a password field from another.

use serde::Deserialize;
use serde_json::json;

use crate::local::ActuatorError;
use crate::mcp::profile::Server;

/// The answer is thrown, because after a function that returns the server waits half a second
/// for the page to settle. No text of the agent's is ever part of this code.
const INSPECT: &str = include_str!("inspect.js");
const START: &str = "deskgate-element:";
const END: &str = ":deskgate-end";

/// What the server puts in place of a value that it was given with `--secrets`.
const REDACTION: &str = "<secret>";

pub(super) enum Inspection {
    Found(Element),
    /// The server says that there is no such element or more than one, or that a dialog is in the
    /// way. It will say the same to the call itself.
    OutOfReach,
    /// It may be any element.
    Unreadable,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Element {
    /// The field's text, its chosen labels, or whether it is checked. Hidden text is `None`.
    value: Option<String>,
    /// The target's own value, where it is only a part of the field or of its label.
    own_value: Option<(Option<String>,)>,
    /// A form field's `type`, or `rich` for other editable text.
    pub(super) kind: String,
    pub(super) options: Vec<Choice>,
    pub(super) is_secret: bool,
    /// Whether pressing it may submit a form.
    pub(super) submits: bool,
    /// Whether it can take the focus. If not, keys for it go to whatever has that.
    pub(super) takes_keys: bool,
    host: String,
    /// The page's address and the kind of element, which must not change under an approval.
    pub(super) identity: String,
    #[serde(skip)]
    is_redacted: bool,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    pub(super) value: String,
    pub(super) label: String,
    pub(super) selected: bool,
}

impl Inspection {
    /// With no target it reads the element that has the focus.
    pub(super) async fn of(target: Option<&str>, server: &Server) -> Result<Self, ActuatorError> {
        let mut arguments = json!({"function": INSPECT});
        if let Some(target) = target {
            arguments["target"] = target.into();
        }
        let reply = server.read("browser_evaluate", arguments).await?;
        // Only the start counts, since an error may go on to quote the agent's selector.
        let thrown = reply.text().strip_prefix("### Error\n").unwrap_or_default();
        let thrown = thrown.trim_start_matches("browserBackend.callTool: ");
        Ok(match thrown.strip_prefix(START).and_then(Element::parse) {
            Some(element) => Self::Found(element),
            None if is_out_of_reach(thrown, target.unwrap_or_default()) => Self::OutOfReach,
            None => Self::Unreadable,
        })
    }

    pub(super) fn element(&self) -> Option<&Element> {
        match self {
            Self::Found(element) => Some(element),
            Self::OutOfReach | Self::Unreadable => None,
        }
    }

    /// Whether the element has this risk, or may have.
    pub(super) fn may(&self, has_risk: impl Fn(&Element) -> bool) -> bool {
        matches!(self, Self::Unreadable) || self.element().is_some_and(has_risk)
    }
}

fn is_out_of_reach(error: &str, target: &str) -> bool {
    let starts = [
        &format!("\"{target}\" does not match any elements."),
        &format!("Ref {target} not found in the current page snapshot."),
        "strict mode violation: ",
        "Tool \"browser_evaluate\" does not handle the modal state.",
    ];
    let error = error.trim_start_matches("Error: ");
    starts.iter().any(|start| error.starts_with(start))
}

impl Element {
    fn parse(answer: &str) -> Option<Self> {
        let (json, rest) = answer.split_once('\n')?;
        let (unescaped, _) = rest.rsplit_once(END)?;
        Some(Self {
            is_redacted: unescaped.contains(REDACTION),
            ..serde_json::from_str(json).ok()?
        })
    }

    pub(super) fn site(&self) -> Option<String> {
        Some(self.host.clone()).filter(|host| !host.is_empty())
    }

    /// The value of the field that the tools would fill, unless it is hidden or redacted.
    pub(super) fn field_value(&self) -> Option<&str> {
        let value = self.value.as_deref();
        value.filter(|value| !self.is_redacted && !value.contains(REDACTION))
    }

    /// The same of the target itself.
    pub(super) fn own_value(&self) -> Option<&str> {
        match &self.own_value {
            Some((own,)) => own.as_deref().filter(|own| !own.contains(REDACTION)),
            None => self.field_value(),
        }
    }
}

impl Choice {
    pub(super) fn is_redacted(&self) -> bool {
        self.value.contains(REDACTION) || self.label.contains(REDACTION)
    }
}
