//! A hash-chained log of who proposed, who decided and what ran.
//!
//! Each [`Entry`] is written in the same transaction as the change that it records, and holds
//! digests in place of arguments. [`Supervisor::export_audit`](super::Supervisor::export_audit)
//! writes the log as JSON Lines, [`verify`] checks its chain, and an [`Evaluator`] checks the order
//! of its events.
//!
//! The chain has no key, so whoever can write the log can write a new chain. Keep a [`Head`] out
//! of their reach, and verify against it.

mod chain;
mod entry;
mod evaluate;
mod step;
mod verify;

pub use chain::Head;
pub use entry::{Entry, Event};
pub use evaluate::{Evaluator, Finding};
pub use step::{ActionKey, Step, StepKind};
pub use verify::{AuditError, Verifier, verify};
