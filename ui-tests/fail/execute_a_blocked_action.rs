//! A blocked action has no next step.

use deskgate::Blocked;

async fn mistake(blocked: Blocked) {
    let _ = blocked.execute_action().await;
}

fn main() {}
