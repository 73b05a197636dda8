//! Errors, as the person is told of them.

use std::io;

use deskgate::ComputerUseError;
use deskgate::contracts::{Blocker, RequestId};
use deskgate::local::PolicyError;
use deskgate::local::audit::AuditError;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) enum Failure {
    /// The cause and the next step.
    Said(String),
    /// Our output was piped to a program that has had enough, such as `head`.
    ReaderLeft,
}

impl Failure {
    pub(crate) fn interrupted() -> Self {
        Self::Said("interrupted".into())
    }

    /// An error in deciding request `id`.
    pub(crate) fn about(id: &RequestId, error: ComputerUseError) -> Self {
        Self::Said(match error {
            ComputerUseError::Blocked {
                blocker: Blocker::ApprovalExpired,
            } => format!("request {id} has expired; if the agent repeats its call, it asks anew"),
            ComputerUseError::UnknownRequest { .. } => format!(
                "{error}; `deskgate pending` and `deskgate status` list the open ones, and \
                 --store must name the gateway's store"
            ),
            other => return other.into(),
        })
    }
}

impl From<ComputerUseError> for Failure {
    fn from(error: ComputerUseError) -> Self {
        Self::Said(match error {
            ComputerUseError::Halted { halt } => format!("{halt}; `deskgate resume` lifts it"),
            ComputerUseError::Unavailable(cause) | ComputerUseError::Runtime(cause) => {
                cause.to_string()
            }
            other => other.to_string(),
        })
    }
}

impl From<PolicyError> for Failure {
    fn from(error: PolicyError) -> Self {
        Self::Said(error.to_string())
    }
}

impl From<AuditError> for Failure {
    fn from(error: AuditError) -> Self {
        match error {
            AuditError::Io(error) => error.into(),
            other => Self::Said(other.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ReaderLeft,
            _ => Self::Said(error.to_string()),
        }
    }
}
