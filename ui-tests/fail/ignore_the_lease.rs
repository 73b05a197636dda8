//! The lease would be released at once.
#![deny(unused_must_use)]
#![allow(dead_code)]

use deskgate::{Reserved, Result};

async fn mistake(reserved: Reserved) -> Result<()> {
    reserved.acquire_lease().await?;
    Ok(())
}

fn main() {}
