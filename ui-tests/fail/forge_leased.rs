//! Only `acquire_lease` makes one.

use deskgate::Leased;

fn mistake() -> Leased {
    Leased {}
}

fn main() {}
