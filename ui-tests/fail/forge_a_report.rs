//! Only `verify` says how an action ended.

use deskgate::Report;

fn mistake() -> Report {
    Report {}
}

fn main() {}
