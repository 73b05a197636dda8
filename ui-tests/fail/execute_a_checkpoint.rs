//! Resuming is the only way back in.

use deskgate::Checkpoint;

async fn mistake(checkpoint: Checkpoint) {
    let _ = checkpoint.execute_action().await;
}

fn main() {}
