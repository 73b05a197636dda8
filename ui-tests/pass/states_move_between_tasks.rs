//! States are `Send` and `'static`, and so are their transitions.
#![deny(warnings)]
#![allow(dead_code)]

use deskgate::contracts::Approval;
use deskgate::{
    Action, Approved, Blocked, Checkpoint, Executed, Governor, Leased, Pending, Permit, Preview,
    Report, Reserved, Result, Supervisor,
};

fn spawnable(_: impl Future + Send + 'static) {}

fn transitions(approved: Approved, reserved: Reserved, leased: Leased, executed: Executed) {
    spawnable(approved.reserve());
    spawnable(reserved.acquire_lease());
    spawnable(leased.execute_action());
    spawnable(executed.verify());
}

fn waiting(pending: Pending, approval: Approval, governor: Governor, action: Action) {
    spawnable(pending.approve(approval));
    spawnable(async move { governor.run(action).await });
}

fn shareable<T: Send + Sync + 'static>() {}

fn main() {
    shareable::<(
        Preview,
        Pending,
        Blocked,
        Approved,
        Reserved,
        Leased,
        Executed,
    )>();
    shareable::<(Governor, Supervisor, Permit, Checkpoint, Result<Report>)>();
}
