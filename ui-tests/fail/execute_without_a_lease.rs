//! A reservation does not make its holder the one writer.

use deskgate::Reserved;

async fn mistake(reserved: Reserved) {
    let _ = reserved.execute_action().await;
}

fn main() {}
