//! Two copies could spend one approval twice.

use deskgate::Approved;

fn mistake(approved: Approved) -> Approved {
    approved.clone()
}

fn main() {}
