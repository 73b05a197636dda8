//! Two copies could execute twice.

use deskgate::Permit;

fn mistake(permit: Permit) -> Permit {
    permit.clone()
}

fn main() {}
