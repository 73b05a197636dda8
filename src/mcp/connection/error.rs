use std::fmt;
use std::time::Duration;

use rmcp::{ErrorData, ServiceError};

use crate::contracts::ToolName;

/// Why a tool call gave no usable reply. It names the tool, and quotes nothing of the server's.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the call of `{tool}` {failure}")]
#[non_exhaustive]
pub struct CallError {
    /// The tool.
    pub tool: ToolName,
    /// What went wrong.
    pub failure: CallFailure,
}

impl CallError {
    /// How far the call came.
    pub fn delivery(&self) -> Delivery {
        match self.failure {
            CallFailure::NotSent => Delivery::NotSent,
            CallFailure::Disconnected | CallFailure::TimedOut { .. } => Delivery::Lost,
            CallFailure::Rejected(_)
            | CallFailure::TooLarge { .. }
            | CallFailure::Unreadable
            | CallFailure::NoJson => Delivery::Answered,
        }
    }
}

/// How far a failed call came.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// The server never had it.
    NotSent,
    /// The server answered, so the call has ended. It may have done its work.
    Answered,
    /// No answer came. It may have done its work, and may still be running.
    Lost,
}

/// What went wrong with a call.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum CallFailure {
    /// The connection was already closed.
    #[error("was not sent: the server has gone")]
    NotSent,
    /// The connection closed before the answer.
    #[error("got no answer: the server has gone")]
    Disconnected,
    /// The time limit ran out.
    #[error("got no answer in {limit:?}")]
    TimedOut {
        /// The limit.
        limit: Duration,
    },
    /// The answer was a JSON-RPC error, whose message may repeat arguments.
    #[error("was answered with the JSON-RPC error {}", .0.code.0)]
    Rejected(Box<ErrorData>),
    /// The answer was discarded for its size. The connection goes on.
    #[error("was answered with more than the limit of {max} bytes in a reply")]
    TooLarge {
        /// The limit.
        max: usize,
    },
    /// The answer was empty, or asked for input, or was no tool result at all.
    #[error("was answered with something other than a tool result")]
    Unreadable,
    /// From [`Reply::into_json`](super::Reply::into_json): the result held prose, or nothing.
    #[error("was answered without JSON")]
    NoJson,
}

impl From<ServiceError> for CallFailure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Rejected(Box::new(error)),
            ServiceError::ResponseTooLarge { max_line_length } => Self::TooLarge {
                max: max_line_length,
            },
            ServiceError::UnexpectedResponse
            | ServiceError::ResponseDecode { .. }
            | ServiceError::ListPaginationExceeded { .. } => Self::Unreadable,
            _ => Self::Disconnected,
        }
    }
}

impl fmt::Debug for CallFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}
