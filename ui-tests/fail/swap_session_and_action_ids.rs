//! Each kind of id is a type of its own.

use deskgate::contracts::ActionEnvelope;

fn mistake(envelope: &ActionEnvelope) {
    let _ = deskgate::contracts::RequestId::of(&envelope.action_id, &envelope.session_id);
}

fn main() {}
