//! Two copies could execute twice.

use deskgate::Leased;

fn mistake(leased: Leased) -> Leased {
    leased.clone()
}

fn main() {}
