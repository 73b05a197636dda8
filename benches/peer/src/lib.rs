//! deskgate beside adk-computer-use 2.3.0. Run these from the repository's root:
//!
//! | Command | Does |
//! |---|---|
//! | `cargo test --manifest-path benches/peer/Cargo.toml` | The peer's client against `deskgate serve` |
//! | `cargo run --manifest-path benches/peer/Cargo.toml --bin in_process` | Both libraries, and the bare calls |
//! | `cargo run --manifest-path benches/peer/Cargo.toml --bin over_mcp` | Both clients, on one server |
//! | `benches/peer/build-time` | The CPU time of a clean build of a minimal program |
//!
//! The default profile is optimised, so `--release` would only compile the peer a second time.

pub mod desk;
pub mod ours;
pub mod peer;
pub mod race;
pub mod served;
