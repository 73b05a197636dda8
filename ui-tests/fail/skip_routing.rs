//! The policy's decision has not been looked at.

use deskgate::Preview;

async fn mistake(preview: Preview) {
    let _ = preview.reserve().await;
}

fn main() {}
