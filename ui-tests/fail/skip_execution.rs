//! There is no receipt to verify.

use deskgate::Leased;

async fn mistake(leased: Leased) {
    let _ = leased.verify().await;
}

fn main() {}
