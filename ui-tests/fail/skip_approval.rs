//! An action that waits for a person can hold nothing.

use deskgate::Pending;

async fn mistake(pending: Pending) {
    let _ = pending.reserve().await;
}

fn main() {}
