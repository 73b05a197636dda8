//! A runtime executes a permit, not an action.

use deskgate::{Action, ComputerUseRuntime};

async fn mistake(runtime: impl ComputerUseRuntime, action: Action) {
    let _ = runtime.execute_action(action).await;
}

fn main() {}
