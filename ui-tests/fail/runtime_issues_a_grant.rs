//! Whoever holds the runtime still cannot approve.

use deskgate::{Actuator, LocalRuntime, Pending};

async fn mistake(runtime: LocalRuntime<impl Actuator>, pending: Pending) {
    let _ = runtime.approve(&pending.id()).await;
}

fn main() {}
