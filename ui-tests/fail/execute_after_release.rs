//! A lease that was given back is gone.

use deskgate::Leased;

async fn mistake(leased: Leased) {
    let _ = leased.release().await;
    let _ = leased.execute_action().await;
}

fn main() {}
