//! deskgate beside adk-computer-use 2.3.0. Run these from the repository's root:
//!
//! | Command | Does |
//! |---|---|
//! | `cargo test --manifest-path benches/peer/Cargo.toml` | The peer's client against `deskgate serve` |
//! | `cargo bench --manifest-path benches/peer/Cargo.toml --profile dev --bench in_process` | Both libraries, and the bare calls |
//! | `cargo bench --manifest-path benches/peer/Cargo.toml --profile dev --bench over_mcp` | Both clients, on one server |
//! | `benches/peer/build-time` | The CPU time of a clean build of a minimal program |
//!
//! Here `dev` has the settings of `release`. Without `--profile dev` the peer is compiled again.

pub mod desk;
pub mod ours;
pub mod peer;
pub mod race;
pub mod served;
