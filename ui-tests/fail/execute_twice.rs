//! Executing consumes the lease.

use deskgate::Leased;

async fn mistake(leased: Leased) {
    let _ = leased.execute_action().await;
    let _ = leased.execute_action().await;
}

fn main() {}
