//! Principal and scopes come from the host, never from a proposal.

use deskgate::contracts::from_json;
use deskgate::{Identity, Result};

fn mistake(text: &str) -> Result<Identity> {
    from_json(text)
}

fn main() {}
