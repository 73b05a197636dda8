//! Nobody has approved the action yet.

use deskgate::Pending;

async fn mistake(pending: Pending) {
    let _ = pending.execute_action().await;
}

fn main() {}
