//! Lifting a stop is for the `Supervisor`.

use deskgate::Governor;

async fn mistake(governor: Governor) {
    let _ = governor.lift_emergency_stop().await;
}

fn main() {}
