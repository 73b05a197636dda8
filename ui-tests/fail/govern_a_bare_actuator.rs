//! An actuator is no authority.

use deskgate::{Actuator, Governor, Identity};

fn mistake(actuator: impl Actuator, identity: Identity) {
    let _ = Governor::builder(actuator, identity);
}

fn main() {}
