//! A lease that a runtime sent has not been checked.

use deskgate::Leased;
use deskgate::contracts::ControlLease;

async fn mistake(lease: ControlLease) {
    let _ = Leased::execute_action(lease).await;
}

fn main() {}
