//! The policy file, through the public API.

mod mistakes;
mod paths;
mod properties;
mod rules;

use deskgate::contracts::{ActionClass, Decision};
use deskgate::local::{Classification, PolicyFile, Proposal, Ruling};
use deskgate::{Action, Identity};
use serde_json::{Value, json};

fn policy(text: &str) -> PolicyFile {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn rule_on(policy: &PolicyFile, call: Value, classification: &Classification) -> Ruling {
    let (identity, action) = (Identity::new("user", "s"), Action::try_from(call).unwrap());
    Proposal::new(&identity, &action, classification).ruling(policy)
}

fn edit() -> Classification {
    Classification::new(ActionClass::EditReversible)
}

fn decide(policy: &PolicyFile, tool: &str, classification: &Classification) -> Decision {
    rule_on(policy, json!({ "tool": tool }), classification).decision()
}
