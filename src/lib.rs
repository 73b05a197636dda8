//! Governs what an AI agent does to a desktop, a browser or files.
//!
//! An action is previewed, approved, reserved, leased, executed at most once, then verified from
//! evidence. Each step is its own type, and consumes the one before it:
//!
//! ```
//! use deskgate::{Action, Governor, Result, Route};
//!
//! async fn act(governor: &Governor, tool_call: &str) -> Result<String> {
//!     let approved = match governor.preview(Action::from_json(tool_call)?).await?.route() {
//!         Route::Allowed(approved) => approved,
//!         Route::NeedsApproval(pending) => return Ok(format!("waiting: {}", pending.id())),
//!         Route::Blocked(blocked) => return Ok(format!("refused: {blocked}")),
//!     };
//!     let reserved = approved.reserve().await?;
//!     let leased = reserved.acquire_lease().await?;
//!     let executed = leased.execute_action().await?;
//!     let report = executed.verify().await?;
//!     Ok(report.outcome().to_string())
//! }
//! ```
//!
//! No state can be built, cloned or parsed, so the only way to [`Leased::execute_action`] is
//! through every check, and it can be taken once:
//!
//! ```compile_fail,E0382
//! async fn twice(leased: deskgate::Leased) {
//!     let _ = leased.execute_action().await;
//!     let _ = leased.execute_action().await; // error: use of moved value
//! }
//! ```
//!
//! For a whole program, run `cargo run --example quickstart`, or see the README.
//!
//! # The states
//!
//! | State | What it proves | What it holds | Next |
//! |---|---|---|---|
//! | [`Preview`] | The runtime judged what was proposed | Nothing | [`route`](Preview::route) |
//! | [`Pending`] | Policy wants a person to decide | Nothing | [`approve`](Pending::approve), [`wait`](Pending::wait), [`checkpoint`](Pending::checkpoint) |
//! | [`Blocked`] | It will not run | Nothing | |
//! | [`Approved`] | Policy or a person allowed it | Nothing | [`reserve`](Approved::reserve) |
//! | [`Reserved`] | Its app or window is set aside | The reservation | [`acquire_lease`](Reserved::acquire_lease) |
//! | [`Leased`] | Its proposer is the one writer | Both | [`execute_action`](Leased::execute_action) |
//! | [`Executed`] | It has a receipt of its own | Both | [`verify`](Executed::verify) |
//!
//! An early `?`, a panic or a dropped future releases what is held, in the background.
//! [`Governor::shutdown`] waits for that. [`Governor::run`] takes all the steps in one call.
//!
//! # Who does what
//!
//! - The agent has a [`Governor`], which proposes actions and cannot approve them.
//! - A [`ComputerUseRuntime`] is the authority. None of its replies is believed until it is
//!   [bound](runtime::binding) to the request. [`LocalRuntime`] is one that runs in your process.
//! - An [`Actuator`] does the work: yours, or any MCP server. deskgate does none itself.
//! - A person has the [`Supervisor`], which approves, rejects, stops and audits.
//!
//! # When something fails
//!
//! Needing approval, being blocked and failing verification are values. For the rest there is
//! [`ComputerUseError`], which always says whether the action happened:
//!
//! ```
//! use deskgate::{Approved, Effect};
//!
//! async fn advice(approved: Approved) -> &'static str {
//!     match approved.run().await {
//!         Ok(report) if report.is_verified() => "done",
//!         Ok(report) if report.effect() == Effect::NotPerformed => "it was refused",
//!         Err(error) if error.is_retryable() => "nothing happened; try again",
//!         Err(error) if error.effect() == Effect::NotPerformed => "nothing happened",
//!         Ok(_) | Err(_) => "something may have changed; look before you go on",
//!     }
//! }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | None | The states, the governor, the runtime trait and the wire types, on any executor |
//! | `local` (default) | [`LocalRuntime`] in memory, [`Supervisor`], the audit log; implies `tokio` |
//! | `tracing` (default) | A span for each action and each runtime call |
//! | `tokio` | Clean-ups run on the current Tokio runtime, where there is one, and not on threads |
//! | `sqlite` | The local runtime on one SQLite file, shared by processes |
//! | `policy-file` | Policy in TOML |
//! | `mcp` | MCP servers as actuators, the gateway, the governed protocol; implies `policy-file` |
//! | `cli` | The `deskgate` command |
//! | `testkit` | A scripted runtime, faults, a manual clock, a conformance check |
#![cfg_attr(docsrs, feature(doc_cfg))]
// The overview links to items that only the default features have.
#![cfg_attr(not(feature = "local"), allow(rustdoc::broken_intra_doc_links))]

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
#[cfg(feature = "mcp")]
#[doc(inline)]
pub use mcp::governed::ComputerUseMcpRuntime;
#[doc(inline)]
pub use runtime::{ComputerUseRuntime, Permit};
pub use state::{
    Approved, Blocked, Checkpoint, Executed, Leased, Outcome, Pending, Preview, Refused, Reserved,
    Resumed, Route,
};

/// Compiles every Rust snippet of the README and the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(#[doc = include_str!($path)] mod $name {})*};
    }

    #[cfg(feature = "local")]
    pages! {
        readme: "../README.md",
    }

    #[cfg(all(feature = "cli", feature = "testkit"))]
    pages! {
        actions: "../docs/actions.md",
        approvals: "../docs/approvals.md",
        architecture: "../docs/architecture.md",
        audit: "../docs/audit.md",
        command: "../docs/command.md",
        from_adk_computer_use: "../docs/from-adk-computer-use.md",
        guarantees: "../docs/guarantees.md",
        local_runtime: "../docs/local-runtime.md",
        mcp_servers: "../docs/mcp-servers.md",
        performance: "../docs/performance.md",
        policy: "../docs/policy.md",
        protocol: "../docs/protocol.md",
        testing: "../docs/testing.md",
        threat_model: "../docs/threat-model.md",
    }
}
