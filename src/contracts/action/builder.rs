use std::fmt;

use serde_json::{Map, Value};

use super::{Action, Content, arguments};
use crate::contracts::ids::{check_name, random_id};
use crate::contracts::{
    ActionId, ActionPostcondition, DataLabel, ExecutionMode, Provenance, Subject, TargetEvidence,
    ToolName, WindowId,
};
use crate::{ComputerUseError, Result};

/// Builds an [`Action`].
#[derive(Clone)]
#[must_use = "call `build` to get the action"]
pub struct ActionBuilder {
    pub(super) id: Option<ActionId>,
    pub(super) content: Content,
}

impl ActionBuilder {
    pub(super) fn new(tool: ToolName) -> Self {
        let content = Content {
            tool,
            operation: None,
            arguments: Map::new(),
            mode: ExecutionMode::default(),
            target: None,
            postcondition: None,
            provenance: None,
            data_labels: Vec::new(),
        };
        Self { id: None, content }
    }

    /// Chooses the id, which is otherwise random. Use your own idempotency key, if you have one.
    pub fn id(mut self, id: impl Into<ActionId>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Sets one argument.
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.content.arguments.insert(name.into(), value.into());
        self
    }

    /// Replaces all the arguments.
    pub fn arguments(mut self, arguments: Map<String, Value>) -> Self {
        self.content.arguments = arguments;
        self
    }

    /// Names the operation, for a tool that has several.
    pub fn operation(mut self, operation: impl Into<String>) -> Self {
        self.content.operation = Some(operation.into());
        self
    }

    /// Sets how it is to run.
    pub fn mode(mut self, mode: ExecutionMode) -> Self {
        self.content.mode = mode;
        self
    }

    /// Aims it at an app or window, which will be reserved.
    pub fn target(mut self, target: TargetEvidence) -> Self {
        self.content.target = Some(target);
        self
    }

    /// Declares what should be true afterwards.
    pub fn postcondition(mut self, postcondition: ActionPostcondition) -> Self {
        self.content.postcondition = Some(postcondition);
        self
    }

    /// Says where the instruction came from.
    pub fn provenance(mut self, provenance: Provenance) -> Self {
        self.content.provenance = Some(provenance);
        self
    }

    /// Adds a kind of data that it handles.
    pub fn data_label(mut self, label: DataLabel) -> Self {
        if !self.content.data_labels.contains(&label) {
            self.content.data_labels.push(label);
        }
        self
    }

    /// Checks the action, and writes each whole number one way (`1.0` becomes `1`).
    ///
    /// # Errors
    ///
    /// - [`InvalidInput`](ComputerUseError::InvalidInput) for an empty name, or a number beyond
    ///   ±(2<sup>53</sup> − 1), which JSON readers would round.
    /// - [`LimitExceeded`](ComputerUseError::LimitExceeded) past 16 MiB of JSON, 64 levels of
    ///   nesting, 128 bytes of tool or operation name, or 256 bytes of id.
    pub fn build(self) -> Result<Action> {
        let Self { id, mut content } = self;
        let id = id.unwrap_or_else(random_id);
        check_name("action_id", "bytes in an action id", id.as_str(), 256)?;
        check_name("tool", "bytes in a tool's name", content.tool.as_str(), 128)?;
        if let Some(operation) = &content.operation {
            check_name("operation", "bytes in an operation's name", operation, 128)?;
        }
        check_numbers(&content)?;
        arguments::normalise(&mut content.arguments)?;
        arguments::check_size(&content)?;
        Ok(Action::new(id, content))
    }
}

/// The numbers outside the arguments are hashed too.
fn check_numbers(content: &Content) -> Result<()> {
    let is_inexact = |id: u64| id as f64 > arguments::MAX_EXACT_INTEGER;
    if let Some(&Subject::Window { window_id }) =
        content.postcondition.as_ref().map(|p| p.subject())
        && is_inexact(window_id)
    {
        return Err(arguments::inexact_number("postcondition.window_id"));
    }
    let Some(target) = &content.target else {
        return Ok(());
    };
    if matches!(target.window_id, Some(WindowId::Number(id)) if is_inexact(id)) {
        return Err(arguments::inexact_number("target.window_id"));
    }
    if target
        .bounds
        .is_some_and(|b| ![b.x, b.y, b.width, b.height].iter().all(|n| n.is_finite()))
    {
        return Err(ComputerUseError::invalid("target.bounds", "must be finite"));
    }
    Ok(())
}

impl fmt::Debug for ActionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ActionBuilder")
            .field("tool", &self.content.tool)
            .finish_non_exhaustive()
    }
}
