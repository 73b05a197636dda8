//! Only the local runtime can order an actuator to act.

use deskgate::local::Dispatch;

fn mistake() -> Dispatch {
    Dispatch {}
}

fn main() {}
