//! An authority that runs in your own process, over an [`Actuator`] of yours.
//!
//! [`LocalRuntime`] goes to the agent's [`Governor`](crate::Governor), and its [`Supervisor`] goes
//! to whoever answers for the agent. The runtime asks a [`Policy`], keeps requests and single-use
//! approvals, lets one writer act at a time, records each dispatch before it happens, gets
//! evidence by reading back, and writes it all to an [`audit`] log.

mod actuator;
pub mod audit;
mod classification;
mod limits;
mod path;
mod policy;
mod record;
mod rules;
mod runtime;
mod store;
mod supervisor;

pub use actuator::{Actuator, ActuatorError, Dispatch, Probe, Reading};
pub use classification::Classification;
pub use limits::Limits;
pub use path::TouchedPath;
#[cfg(feature = "policy-file")]
pub use policy::file::*;
pub use policy::{DefaultPolicy, Policy, Proposal, Ruling};
pub use runtime::{LocalRuntime, LocalRuntimeBuilder};
pub(crate) use store::open_unless_store;
pub use supervisor::{
    ActionSummary, ApprovalRequest, Pruned, Remember, Resolution, Status, Supervisor,
};
