//! A wrapping runtime can pass a permit on once.

use deskgate::{ComputerUseRuntime, Permit};

async fn mistake(inner: impl ComputerUseRuntime, permit: Permit) {
    let _ = inner.execute_action(permit).await;
    let _ = inner.execute_action(permit).await;
}

fn main() {}
