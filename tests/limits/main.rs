//! Each limit at its edge and far past it: the refusal names it, and the next call works.
#![cfg(all(feature = "sqlite", feature = "testkit"))]

mod audit_lines;
mod counts;
#[path = "../model/desk.rs"]
mod desk;
mod sizes;

use std::fmt::Debug;

use deskgate::contracts::{ActionBuilder, Decision};
use deskgate::{Action, Checkpoint, ComputerUseError, Effect, Governor, Outcome};

use desk::{Fate, Rig, write};

/// A write to a target of its own.
fn action(id: impl ToString, decision: Decision) -> ActionBuilder {
    write(&id.to_string(), &id.to_string(), decision, Fate::Works)
}

#[track_caller]
fn assert_past(result: Result<impl Debug, impl Into<ComputerUseError>>, what: &str, most: usize) {
    let error = result.map_err(Into::into).unwrap_err();
    let is_named = matches!(error, ComputerUseError::LimitExceeded { limit, max }
        if limit.contains(what) && max == most);
    assert!(is_named, "{error}");
    assert_eq!(error.effect(), Effect::NotPerformed);
}

#[track_caller]
fn assert_verified(outcome: deskgate::Result<Outcome>) {
    let outcome = outcome.unwrap();
    let is_verified = matches!(&outcome, Outcome::Finished(report) if report.is_verified());
    assert!(is_verified, "{outcome:?}");
}

async fn assert_the_next_call_works(rig: &Rig) {
    let next = action("next", Decision::Allow).build().unwrap().again();
    assert_verified(rig.governor("next").await.run(next).await);
}

async fn ask(governor: &Governor, action: Action) -> deskgate::Result<Checkpoint> {
    match governor.run(action).await? {
        Outcome::NeedsApproval(checkpoint) => Ok(checkpoint),
        other => panic!("it does not wait: {other:?}"),
    }
}
