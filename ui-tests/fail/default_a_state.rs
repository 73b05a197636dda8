//! A state cannot come from nowhere.

use deskgate::Approved;

fn mistake() -> Approved {
    Approved::default()
}

fn main() {}
