//! `Ok` may mean blocked, or waiting for a person.
#![deny(unused_must_use)]
#![allow(dead_code)]

use deskgate::{Action, Governor, Result};

async fn mistake(governor: Governor, action: Action) -> Result<()> {
    governor.run(action).await?;
    Ok(())
}

fn main() {}
