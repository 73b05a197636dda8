//! Tools for testing an agent, or a runtime of your own. They need no particular executor.
//!
//! - [`ScriptedRuntime`] gives valid replies, records its calls, and suffers the [`Fault`]s that
//!   you inject.
//! - [`ManualClock`] makes things expire without sleeping.
//! - [`check_runtime`] tries a runtime of your own against the contract.
//!
//! Nothing here makes a state or a [`Permit`](crate::Permit). A test gets those from a
//! [`Governor`](crate::Governor), through the same checks as any other program.
//!
//! ```
//! use deskgate::testkit::{Fault, ScriptedRuntime, Step};
//! use deskgate::{Action, Effect, Governor, Identity, Scope};
//!
//! # pollster::block_on(async {
//! let runtime = ScriptedRuntime::new();
//! let identity = Identity::new("user", "session").scope(Scope::Background);
//! let governor = Governor::open(runtime.clone(), identity).await?;
//!
//! runtime.inject(Step::Execute, Fault::LostReply);
//! let error = governor.run(Action::builder("send").build()?).await.unwrap_err();
//!
//! assert_eq!(error.effect(), Effect::Unknown);
//! assert_eq!(runtime.performed().len(), 1);
//! assert!(runtime.held().is_empty());
//! # Ok::<(), deskgate::ComputerUseError>(())
//! # }).unwrap();
//! ```

mod clock;
mod conformance;
mod fault;
mod gate;
mod replies;
mod scripted;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use clock::ManualClock;
pub use conformance::{Conformance, Fixture, check_runtime};
pub use fault::Fault;
pub use gate::Gate;
pub use scripted::{Event, ScriptedRuntime, Step};

use crate::Pending;
use crate::contracts::{Approval, Authority};

/// The claim that `authority` approves the action. Only a runtime can make it count.
fn claim(pending: &Pending, authority: Authority) -> Approval {
    Approval {
        action_id: pending.action().id().clone(),
        action_digest: pending.envelope().args_digest.clone(),
        policy_digest: pending.policy().policy_digest.clone(),
        authority,
    }
}

/// One failed assertion must not turn every later one into a poison error.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
