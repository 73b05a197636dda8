//! An actuator performs a dispatch, not an action.

use deskgate::{Action, Actuator};

async fn mistake(actuator: impl Actuator, action: Action) {
    let _ = actuator.perform(action).await;
}

fn main() {}
