//! A governor can give authority up, and cannot gain any.

use deskgate::{Governor, Scope};

fn mistake(governor: &mut Governor) {
    governor.identity().scopes.push(Scope::Foreground);
}

fn main() {}
