//! Approving is for the `Supervisor`.

use deskgate::{Governor, Pending};

async fn mistake(governor: Governor, pending: Pending) {
    let _ = governor.approve(&pending.id()).await;
}

fn main() {}
