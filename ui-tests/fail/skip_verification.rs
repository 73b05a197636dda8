//! A receipt is not success.

use deskgate::Executed;

fn mistake(executed: Executed) -> bool {
    executed.is_verified()
}

fn main() {}
