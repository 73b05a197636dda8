//! One request yields one approved action.

use deskgate::Pending;
use deskgate::contracts::Approval;

async fn mistake(pending: Pending, approval: Approval) {
    let _ = pending.approve(approval.clone()).await;
    let _ = pending.approve(approval).await;
}

fn main() {}
