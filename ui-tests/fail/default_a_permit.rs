//! A permit cannot come from nowhere.

use deskgate::Permit;

fn mistake() -> Permit {
    Permit::default()
}

fn main() {}
