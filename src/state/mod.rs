//! The states of an action: one file for each, and the guard that travels with them.

/// Gives a state its view of the action, and a `Debug` that shows no arguments.
macro_rules! state_accessors {
    ($state:ident, $($job:ident).+) => {
        impl $state {
            /// The action, as proposed.
            pub fn action(&self) -> &$crate::Action {
                &self.$($job).+.case.action
            }

            /// The runtime's account of the action, bound to the proposal.
            pub fn envelope(&self) -> &$crate::contracts::ActionEnvelope {
                self.$($job).+.case.envelope()
            }

            /// What the policy decided, and why.
            pub fn policy(&self) -> &$crate::contracts::PolicyDecision {
                &self.$($job).+.case.preview.policy
            }
        }

        impl std::fmt::Debug for $state {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($state))
                    .field("action", self.action())
                    .field("digest", &self.envelope().args_digest)
                    .finish_non_exhaustive()
            }
        }
    };
}

mod approved;
mod blocked;
mod checkpoint;
mod cleanups;
mod context;
mod executed;
mod guard;
mod leased;
mod pending;
mod preview;
mod refused;
mod reserved;
mod resumed;
mod slot;

pub use approved::Approved;
pub use blocked::Blocked;
pub use checkpoint::Checkpoint;
pub(crate) use cleanups::{Cleanups, FailureHook};
pub(crate) use context::Context;
pub use executed::Executed;
pub use leased::Leased;
pub use pending::Pending;
pub use preview::{Preview, Route};
pub use refused::Refused;
pub use reserved::Reserved;
pub use resumed::{Outcome, Resumed};
