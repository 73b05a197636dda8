//! The reservation comes before the lease.

use deskgate::Approved;

async fn mistake(approved: Approved) {
    let _ = approved.acquire_lease().await;
}

fn main() {}
