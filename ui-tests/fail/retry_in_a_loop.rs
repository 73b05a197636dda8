//! An execution that failed may still have happened.

use deskgate::Leased;

async fn mistake(leased: Leased) {
    while leased.execute_action().await.is_err() {}
}

fn main() {}
