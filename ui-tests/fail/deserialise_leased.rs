//! Parsing proves a shape, not that any check was made.

use deskgate::contracts::from_json;
use deskgate::{Leased, Result};

fn mistake(text: &str) -> Result<Leased> {
    from_json(text)
}

fn main() {}
