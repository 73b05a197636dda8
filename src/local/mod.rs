//! An authority that runs in your own process, over an [`Actuator`] of yours.

mod actuator;
mod classification;
mod path;
mod policy;

pub use actuator::{Actuator, ActuatorError, Dispatch, Probe, Reading};
pub use classification::Classification;
pub use path::TouchedPath;
pub use policy::{DefaultPolicy, Policy, Proposal, Ruling};
#[cfg(feature = "policy-file")]
pub use policy::file::*;
