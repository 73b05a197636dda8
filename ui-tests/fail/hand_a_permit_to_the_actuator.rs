//! That would skip spending the grant, the stop and the record.

use deskgate::{Actuator, Permit};

async fn mistake(actuator: impl Actuator, permit: Permit) {
    let _ = actuator.perform(permit).await;
}

fn main() {}
