//! Nothing is retried.

use deskgate::Executed;

async fn mistake(executed: Executed) {
    let _ = executed.execute_action().await;
}

fn main() {}
