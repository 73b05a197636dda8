use std::fmt;

use crate::contracts::{Timestamp, Visible};
use crate::local::ApprovalRequest;

/// What a person needs to see of a request, as lines that are safe to print.
///
/// Control and direction characters are made visible, secrets are withheld, and nothing is cut off
/// without saying so. `Debug` shows none of it.
#[derive(Clone, Copy)]
#[must_use]
pub struct Summary<'a> {
    request: &'a ApprovalRequest,
    max_chars: usize,
    shows_secrets: bool,
}

impl<'a> Summary<'a> {
    /// All of the request but its secrets.
    pub fn of(request: &'a ApprovalRequest) -> Self {
        Self {
            request,
            max_chars: usize::MAX,
            shows_secrets: false,
        }
    }

    /// Shows no more than this of each argument.
    pub fn cut_at(self, max_chars: usize) -> Self {
        Self { max_chars, ..self }
    }

    /// Shows the secret arguments too.
    pub fn with_secrets(self) -> Self {
        Self {
            shows_secrets: true,
            ..self
        }
    }

    /// The tool, its class, its targets, the rule that asked and the time left, each with a label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let ApprovalRequest {
            envelope, policy, ..
        } = self.request;
        let mut facts = vec![
            ("tool", envelope.tool.to_string()),
            ("class", envelope.action_class.to_string()),
        ];
        let targets = self.targets();
        if targets.is_empty() {
            facts.push(("target", "not known".to_owned()));
        }
        facts.extend(targets.into_iter().map(|target| ("target", target)));
        facts.push(("session", envelope.session_id.to_string()));
        let rules = policy.reasons.iter();
        facts.extend(rules.map(|rule| ("asked by", Visible(rule).to_string())));
        facts.push(("time left", self.time_left()));
        facts
    }

    /// Every path, app, window, site, process and registry key that the action is aimed at.
    pub fn targets(&self) -> Vec<String> {
        let envelope = &self.request.envelope;
        let resource = envelope.resource.clone().unwrap_or_default();
        let named = [
            ("site", resource.browser_domain),
            ("process", resource.process_name),
            ("process", resource.process_id.map(|id| id.to_string())),
            ("registry key", resource.registry_path),
        ];
        let named = named
            .into_iter()
            .filter_map(|(kind, name)| Some(format!("{kind} {}", Visible(&name?))));
        let paths = self.request.paths.iter();
        paths
            .map(|path| Visible(path).to_string())
            .chain(envelope.apps().map(|app| format!("app {app}")))
            .chain(envelope.windows().map(|window| format!("window {window}")))
            .chain(named)
            .collect()
    }

    /// Each argument's name, and its value as one line of JSON.
    pub fn arguments(&self) -> Vec<(String, String)> {
        let ApprovalRequest {
            action,
            secret_arguments,
            ..
        } = self.request;
        let show = |(name, value): (&String, &serde_json::Value)| {
            let shown = if secret_arguments.contains(name) && !self.shows_secrets {
                "(a secret, not shown)".to_owned()
            } else {
                Self::excerpt(&value.to_string(), self.max_chars)
            };
            (Self::excerpt(name, self.max_chars), shown)
        };
        action.arguments().iter().map(show).collect()
    }

    /// The time until the request expires, such as `14m 59s`.
    pub fn time_left(&self) -> String {
        let left = self.request.deadline.duration_since(Timestamp::now());
        match left.as_secs() {
            seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
            seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        }
    }

    /// Up to `max_chars` of any text, made [`Visible`], and how much more there is.
    pub fn excerpt(text: &str, max_chars: usize) -> String {
        let Some((end, _)) = text.char_indices().nth(max_chars) else {
            return Visible(text).to_string();
        };
        let (shown, more) = (Visible(&text[..end]), text[end..].chars().count());
        format!("{shown}... ({more} more characters not shown)")
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (label, fact) in self.facts() {
            writeln!(f, "{label}: {fact}")?;
        }
        f.write_str("arguments:")?;
        let mut arguments = self.arguments().into_iter();
        arguments.try_for_each(|(name, value)| write!(f, "\n  {name} = {value}"))
    }
}

impl fmt::Debug for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Summary").field(&self.request.id).finish()
    }
}
