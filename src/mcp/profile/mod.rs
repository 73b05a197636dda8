//! What a server's calls mean, and how to read back what they did.
//!
//! An [`McpActuator`](super::McpActuator) picks a [`Builtin`] profile by the server's name. For
//! another server, classify its tools in the policy file, or implement [`Profile`].

mod address;
mod builtin;
mod computer_use_mcp;
mod cua_driver;
mod erased;
mod filesystem;
pub(super) mod generic;
mod launcher;
mod names;
mod paths;
mod playwright;
mod server;
mod vocabulary;
mod zavora;

pub use builtin::Builtin;
pub(super) use erased::ErasedProfile;
pub use server::{Files, Server};

use super::Reply;
use crate::contracts::Action;
use crate::local::{ActuatorError, Classification, Probe, Reading};
use crate::runtime::View;

/// Knows the tools of one kind of MCP server. Implement its methods with `async fn`.
///
/// A profile is trusted: its own calls of the [`Server`] are not governed, so they must only read.
///
/// ```
/// use deskgate::Action;
/// use deskgate::contracts::ActionClass;
/// use deskgate::local::{ActuatorError, Classification};
/// use deskgate::mcp::profile::{Profile, Server};
///
/// struct Mail;
///
/// impl Profile for Mail {
///     async fn classify(
///         &self,
///         action: &Action,
///         _: &Server,
///     ) -> Result<Option<Classification>, ActuatorError> {
///         Ok(match action.tool().as_str() {
///             "search" => Some(Classification::new(ActionClass::Observe)),
///             "send" => Some(Classification::new(ActionClass::CommunicateExternal)),
///             _ => None,
///         })
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a profile",
    note = "implement `Profile` for it, or name one of deskgate's own with `builtin`"
)]
pub trait Profile: Send + Sync + 'static {
    /// Says what the call would do, or `None` for a tool that this profile does not know.
    ///
    /// The arguments already fit the tool's schema. It is asked again right before dispatch, and
    /// the action is stale if the answer differs.
    fn classify(
        &self,
        action: &Action,
        server: &Server,
    ) -> impl Future<Output = Result<Option<Classification>, ActuatorError>> + Send;

    /// Takes a fresh look. By default only files can be read, and only those of this machine.
    ///
    /// Return an error when you cannot tell: a failed read must not pass for [`Reading::Absent`].
    fn read_back(
        &self,
        probe: Probe<'_>,
        server: &Server,
    ) -> impl Future<Output = Result<Reading, ActuatorError>> + Send {
        async move { server.read_file(probe.path()?).await }
    }

    /// Sees each reply on its way to the agent, to learn what the handles in it stand for.
    fn notice(&self, action: &Action, reply: &Reply) {
        let _ = (action, reply);
    }

    /// The call that gives `view` of the action's surroundings. By default there is none.
    fn observation(&self, view: View, action: &Action) -> Option<Action> {
        let _ = (view, action);
        None
    }
}
