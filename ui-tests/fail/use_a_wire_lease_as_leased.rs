//! A lease that a runtime sent has not been checked.

use deskgate::contracts::ControlLease;

async fn mistake(lease: ControlLease) {
    let _ = lease.execute_action().await;
}

fn main() {}
