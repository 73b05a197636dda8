//! The MCP connection, actuator and profiles, against `deskgate-test-server`.

mod connection;
mod process;
mod support;
