//! The MCP connection, actuator and profiles, against `deskgate-test-server`.

mod actuator;
mod classes;
mod connection;
mod desk;
mod file_cases;
mod files;
mod names;
mod own_files;
mod process;
mod support;
#[path = "../states/trace.rs"]
mod trace;
mod zavora;
