//! A failed postcondition is in the report, not an error.
#![deny(unused_must_use)]
#![allow(dead_code)]

use deskgate::{Executed, Result};

async fn mistake(executed: Executed) -> Result<()> {
    executed.verify().await?;
    Ok(())
}

fn main() {}
