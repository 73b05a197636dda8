use std::time::Duration;

use deskgate::{
    Action, Approved, Governor, Identity, Leased, Outcome, Pending, Report, Route, Scope,
};

pub(crate) const PRINCIPAL: &str = "local-user";

/// Only a test that is going to fail waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) fn identity(session: &str) -> Identity {
    Identity::new(PRINCIPAL, session)
        .scope(Scope::Plan)
        .scope(Scope::Background)
}

pub(crate) async fn approved(governor: &Governor, action: Action) -> Approved {
    match governor.preview(action).await.unwrap().route() {
        Route::Allowed(approved) => approved,
        other => panic!("not allowed: {other:?}"),
    }
}

pub(crate) async fn pending(governor: &Governor, action: Action) -> Pending {
    match governor.preview(action).await.unwrap().route() {
        Route::NeedsApproval(pending) => pending,
        other => panic!("nobody was asked: {other:?}"),
    }
}

pub(crate) async fn leased(governor: &Governor, action: Action) -> Leased {
    let reserved = approved(governor, action).await.reserve().await.unwrap();
    reserved.acquire_lease().await.unwrap()
}

#[track_caller]
pub(crate) fn finished(outcome: deskgate::Result<Outcome>) -> Report {
    match outcome {
        Ok(Outcome::Finished(report)) => *report,
        other => panic!("not finished: {other:?}"),
    }
}

pub(crate) async fn eventually(mut holds: impl FnMut() -> bool) {
    let watch = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, watch).await.unwrap();
}

macro_rules! assert_matches {
    ($value:expr, $pattern:pat) => {
        match $value {
            $pattern => {}
            ref other => panic!("expected {}, found {other:?}", stringify!($pattern)),
        }
    };
}
pub(crate) use assert_matches;
