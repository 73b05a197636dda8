use std::error::Error;
use std::fmt;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Classification, open_unless_store};
use crate::ComputerUseError;
use crate::contracts::{Action, ActionResource, ContentDigest, Sha256Hex, Subject};
use crate::runtime::View;

/// The hands of a [`LocalRuntime`](super::LocalRuntime). Implement its methods with `async fn`.
///
/// An actuator knows what its tools mean and how to call them. It knows nothing of policy,
/// approvals or leases, and cannot be told to act by anyone but the runtime.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an actuator",
    note = "implement `Actuator` for it: `classify`, `perform` and `read_back`"
)]
pub trait Actuator: Send + Sync + 'static {
    /// Says what the action would do, without doing it. An error refuses the action.
    ///
    /// A mutation is classified again right before dispatch, and is stale if the answer differs.
    fn classify(
        &self,
        action: &Action,
    ) -> impl Future<Output = Result<Classification, ActuatorError>> + Send;

    /// Performs the action, and returns the tool's reply.
    ///
    /// The runtime applies the time limit, and goes on polling this future after it.
    fn perform(
        &self,
        dispatch: Dispatch,
    ) -> impl Future<Output = Result<Value, ActuatorError>> + Send;

    /// Takes a fresh look, changing nothing. This is the only source of evidence.
    ///
    /// Return an error when you cannot tell: a failed read must not pass for [`Reading::Absent`].
    fn read_back(
        &self,
        probe: Probe<'_>,
    ) -> impl Future<Output = Result<Reading, ActuatorError>> + Send;

    /// Names what is driven. Runtimes that share a store and this name share one lease.
    ///
    /// It must stay the same across restarts.
    fn backend(&self) -> &str {
        "default"
    }

    /// The call that gives `view` of the action's surroundings, for
    /// [`Governor::observe`](crate::Governor::observe). By default there is none.
    ///
    /// It is made only if it is classified as an observation and policy allows it.
    fn observation(&self, view: View, action: &Action) -> Option<Action> {
        let _ = (view, action);
        None
    }
}

/// The order to perform one action. Only the local runtime can give it.
///
/// By then the approval is spent, no stop is in force, and the dispatch is on record.
#[derive(Debug)]
#[must_use = "the dispatch is on record, so the action is expected to be performed"]
pub struct Dispatch {
    pub(super) action: Action,
    pub(super) lease_revision: Option<u64>,
}

impl Dispatch {
    /// The action, exactly as it was previewed.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The lease's fencing number, which rises with each lease. An observation has none.
    pub fn lease_revision(&self) -> Option<u64> {
        self.lease_revision
    }
}

/// What to read back. It has no arguments in it, because it may be asked after a restart.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Probe<'a> {
    /// The thing to look at.
    pub subject: &'a Subject,
    /// The app, window and process of the action's [`Classification`].
    pub resource: &'a ActionResource,
}

impl<'a> Probe<'a> {
    /// Asks about `subject`, within `resource`.
    pub fn new(subject: &'a Subject, resource: &'a ActionResource) -> Self {
        Self { subject, resource }
    }

    /// The subject's path.
    ///
    /// # Errors
    ///
    /// If the subject is not a file or folder.
    pub fn path(&self) -> Result<&'a Path, ActuatorError> {
        match self.subject {
            Subject::Filesystem { path } => Ok(Path::new(path)),
            _ => Err(ActuatorError::refused("only files can be read back")),
        }
    }
}

/// What a read-back found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// It is known not to exist.
    Absent,
    /// It exists, and its content is unknown.
    Present,
    /// It exists, and its content has this digest.
    Digest(ContentDigest),
}

impl Reading {
    /// It exists, with this content.
    pub fn content(content: impl AsRef<[u8]>) -> Self {
        Self::Digest(ContentDigest::of(content))
    }

    /// Reads a path of this machine, blocking meanwhile. Only a regular file has a digest.
    ///
    /// # Errors
    ///
    /// Any but "not found", so that "permission denied" is never taken for absence. A store that
    /// this process has opened is refused, since reading it would undo SQLite's locks.
    pub fn of_file(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::Absent),
            found => found?,
        };
        if !path.is_file() {
            return Ok(Self::Present);
        }
        let (mut file, mut hasher) = (
            BufReader::with_capacity(1 << 16, open_unless_store(path)?),
            Sha256::new(),
        );
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(Self::Digest(Sha256Hex::from(hasher).into()))
    }
}

/// Why an actuator did not succeed. `?` turns any error into [`failed`](Self::failed).
///
/// What [`perform`](Actuator::perform) says goes to the caller in the receipt, and is not stored.
/// What [`classify`](Actuator::classify) says becomes an error, so keep argument values out of it.
pub struct ActuatorError {
    pub(super) kind: Failure,
    pub(super) cause: Box<dyn Error + Send + Sync>,
    pub(super) output: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    Refused,
    Failed,
    Lost,
}

impl ActuatorError {
    /// Nothing was done, for certain.
    pub fn refused(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            kind: Failure::Refused,
            cause: cause.into(),
            output: None,
        }
    }

    /// The call has ended in an error, perhaps after doing some of its work.
    pub fn failed(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            kind: Failure::Failed,
            ..Self::refused(cause)
        }
    }

    /// The call was sent and no answer will come. It may still be running, so its target closes.
    pub fn lost(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            kind: Failure::Lost,
            ..Self::refused(cause)
        }
    }

    /// Attaches the tool's own reply, for [`Report::output`](crate::Report::output).
    #[must_use]
    pub fn with_output(self, output: Value) -> Self {
        Self {
            output: Some(output),
            ..self
        }
    }

    /// Reads a failure from before dispatch.
    pub(super) fn into_refusal(self) -> ComputerUseError {
        match (self.cause.downcast::<ComputerUseError>(), self.kind) {
            (Ok(error), _) => *error,
            (Err(cause), Failure::Refused) => {
                ComputerUseError::invalid("action", cause.to_string())
            }
            (Err(cause), Failure::Failed) => ComputerUseError::Runtime(cause),
            (Err(cause), Failure::Lost) => ComputerUseError::Unavailable(cause),
        }
    }
}

impl<E: Error + Send + Sync + 'static> From<E> for ActuatorError {
    fn from(cause: E) -> Self {
        Self::failed(cause)
    }
}

impl fmt::Display for ActuatorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl fmt::Debug for ActuatorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ActuatorError")
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}
