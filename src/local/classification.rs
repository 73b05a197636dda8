use std::path::PathBuf;

use super::TouchedPath;
use crate::contracts::{
    ActionClass, ActionPostcondition, ActionResource, AppId, ContentDigest, WindowId,
};

/// What an action would do, as its [`Actuator`](super::Actuator) sees it.
///
/// Policy decides on this, and not on what the proposer claims.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Classification {
    /// The kind of risk.
    pub class: ActionClass,
    /// The app, window, process or site. With neither these nor paths, the target is unknown.
    pub resource: ActionResource,
    /// Every file or folder that it reads or changes.
    pub paths: Vec<TouchedPath>,
    /// What follows from the arguments. The action is verified only if all of it holds.
    pub postconditions: Vec<ActionPostcondition>,
    /// The names of the arguments that hold secrets.
    pub secret_arguments: Vec<String>,
    /// The target's present state, if the actuator has already read it.
    pub target_state: Option<ContentDigest>,
}

impl Classification {
    /// An action of this class, of which nothing else is known.
    pub fn new(class: ActionClass) -> Self {
        Self {
            class,
            resource: ActionResource::default(),
            paths: Vec::new(),
            postconditions: Vec::new(),
            secret_arguments: Vec::new(),
            target_state: None,
        }
    }

    /// Adds a path of this machine, and [resolves](TouchedPath::resolve) it.
    ///
    /// A mutation's paths are read back at preview and before dispatch, and it is stale if they
    /// have changed in between.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(TouchedPath::resolve(path));
        self
    }

    /// Names the app, which will be reserved.
    pub fn app(mut self, app: impl Into<AppId>) -> Self {
        self.resource.target_app_id = Some(app.into());
        self
    }

    /// Names the window. A numeric one is watched for changes as a path is.
    pub fn window(mut self, window: impl Into<WindowId>) -> Self {
        self.resource.target_window_id = Some(window.into());
        self
    }

    /// Names the process.
    pub fn process(mut self, pid: u32) -> Self {
        self.resource.process_id = Some(pid);
        self
    }

    /// Adds something that should be true afterwards.
    pub fn expect(mut self, postcondition: ActionPostcondition) -> Self {
        self.postconditions.push(postcondition);
        self
    }

    /// Marks an argument as secret. The action then never runs without asking.
    pub fn secret(mut self, argument: impl Into<String>) -> Self {
        self.secret_arguments.push(argument.into());
        self
    }

    /// Gives a digest of the target's state, which is then compared in place of read-backs.
    pub fn target_state(self, state: ContentDigest) -> Self {
        Self {
            target_state: Some(state),
            ..self
        }
    }
}
