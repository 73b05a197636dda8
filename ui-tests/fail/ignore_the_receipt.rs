//! A receipt is not success.
#![deny(unused_must_use)]
#![allow(dead_code)]

use deskgate::{Leased, Result};

async fn mistake(leased: Leased) -> Result<()> {
    leased.execute_action().await?;
    Ok(())
}

fn main() {}
