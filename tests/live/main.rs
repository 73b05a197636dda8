//! Tests against real servers and clients. `tests/live/run` installs them and runs these.

mod browser;
mod clients;
#[path = "../mcp/desk.rs"]
mod desk;
mod desktop;
#[path = "../mcp/file_cases.rs"]
mod file_cases;
mod files;
mod page;
mod support;
#[path = "../states/trace.rs"]
mod trace;
