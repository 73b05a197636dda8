//! Governs MCP servers, and speaks the governed protocol.

mod actuator;
mod connection;
mod gateway;
pub mod governed;
mod lines;
pub mod profile;

pub use actuator::*;
pub use connection::*;
pub use gateway::*;
/// The MCP library that this module is built on, for connections of your own.
pub use rmcp;
