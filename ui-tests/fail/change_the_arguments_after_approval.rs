//! What was approved is what runs.

use deskgate::Approved;

fn mistake(approved: &mut Approved) {
    approved.action().arguments().remove("dry_run");
}

fn main() {}
