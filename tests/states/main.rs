//! The states, the guard and the governor, over a runtime that enforces nothing itself.

#[macro_use]
mod support;

mod actions;
mod approval;
mod binding;
mod conformance;
mod drops;
mod evidence;
mod halting;
mod last_checks;
mod order;
mod properties;
mod release;
mod resume;
mod secrets;
#[cfg(feature = "tracing")]
mod spans;
mod sweep;
mod time_limits;
#[cfg(feature = "tracing")]
mod trace;
mod validators;
mod wire;
