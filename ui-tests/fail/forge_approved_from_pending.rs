//! A request cannot be repackaged as its own answer.

use deskgate::{Approved, Pending};

fn mistake(pending: Pending) -> Approved {
    Approved { job: pending.job }
}

fn main() {}
