//! Only the last checks of a `Leased` make one.

use deskgate::Permit;

fn mistake() -> Permit {
    Permit {}
}

fn main() {}
