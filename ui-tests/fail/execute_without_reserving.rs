//! An approved action holds nothing yet.

use deskgate::Approved;

async fn mistake(approved: Approved) {
    let _ = approved.execute_action().await;
}

fn main() {}
