//! Keep a `checkpoint` instead.

use deskgate::Pending;

fn mistake(pending: Pending) -> Pending {
    pending.clone()
}

fn main() {}
