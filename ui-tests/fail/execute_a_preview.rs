//! A preview is no authority to act.

use deskgate::Preview;

async fn mistake(preview: Preview) {
    let _ = preview.execute_action().await;
}

fn main() {}
