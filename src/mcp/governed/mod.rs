//! The governed protocol, for an agent and an authority in different processes.
//!
//! [`GovernedServer`] offers a [`LocalRuntime`](crate::LocalRuntime) as MCP tools, next to the
//! desktop. [`ComputerUseMcpRuntime`] is the runtime that an agent's
//! [`Governor`](crate::Governor) uses to reach it. Neither end believes the other: both run the
//! checks of [`binding`](crate::runtime::binding).

mod client;
mod event;
mod kept;
mod server;
mod session;
mod wire;

pub use client::ComputerUseMcpRuntime;
pub use event::{EventKind, EventPayload, SessionEvent};
pub use server::GovernedServer;
pub use session::{
    Claim, Completion, FollowUp, NewSession, Page, Session, SessionDeletion, SessionState,
};
