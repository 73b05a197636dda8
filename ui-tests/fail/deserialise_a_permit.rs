//! Parsing proves a shape, not that any check was made.

use deskgate::contracts::from_json;
use deskgate::{Permit, Result};

fn mistake(text: &str) -> Result<Permit> {
    from_json(text)
}

fn main() {}
