use std::error::Error;
use std::fmt;

use crate::{ComputerUseError, Effect};

/// A failed step that gives the action back, so that a busy target does not cost an approval.
///
/// The state in it holds nothing; if its preview has expired, `refresh` it before trying again.
/// `?` turns this into its [`ComputerUseError`].
///
/// ```
/// use deskgate::{Approved, Refused, Reserved, Result};
///
/// async fn reserve_or_try_once_more(approved: Approved) -> Result<Reserved> {
///     match approved.reserve().await {
///         Err(Refused { error, state }) if error.is_retryable() => Ok(state.reserve().await?),
///         first_try => Ok(first_try?),
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Refused<State> {
    /// Why the step failed.
    pub error: ComputerUseError,
    /// The state to try again from.
    pub state: State,
}

impl<State> Refused<State> {
    /// Whether this attempt performed the action.
    pub fn effect(&self) -> Effect {
        self.error.effect()
    }
}

impl<State> From<Refused<State>> for ComputerUseError {
    fn from(refused: Refused<State>) -> Self {
        refused.error
    }
}

impl<State> fmt::Display for Refused<State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<State: fmt::Debug> Error for Refused<State> {}
