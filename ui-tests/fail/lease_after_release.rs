//! A reservation that was given back is gone.

use deskgate::Reserved;

async fn mistake(reserved: Reserved) {
    let _ = reserved.release().await;
    let _ = reserved.acquire_lease().await;
}

fn main() {}
