//! Governs what an AI agent does to a desktop, a browser or files.
#![cfg_attr(docsrs, feature(doc_cfg))]

pub mod contracts;
mod error;
mod governor;
#[cfg(feature = "local")]
pub mod local;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod runtime;
mod state;
#[cfg(feature = "testkit")]
pub mod testkit;

#[doc(inline)]
pub use contracts::{Action, Effect, Halt, Identity, Report, Scope, VerificationOutcome};
pub use error::{ComputerUseError, Item, Result};
pub use governor::{Governor, GovernorBuilder};
#[cfg(feature = "local")]
#[doc(inline)]
pub use local::{Actuator, LocalRuntime, Supervisor};
#[doc(inline)]
pub use runtime::{ComputerUseRuntime, Permit};
pub use state::{
    Approved, Blocked, Checkpoint, Executed, Leased, Outcome, Pending, Preview, Refused, Reserved,
    Resumed, Route,
};
