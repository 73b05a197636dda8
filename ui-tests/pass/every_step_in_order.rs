//! The steps that the failing cases get wrong, done right.
#![deny(warnings)]
#![allow(dead_code)]

use deskgate::{
    Action, Checkpoint, ComputerUseRuntime, Governor, Leased, Outcome, Permit, Refused, Report,
    Reserved, Result, Route, Supervisor,
};

async fn govern(
    governor: &Governor,
    supervisor: &Supervisor,
    action: Action,
) -> Result<Option<Report>> {
    let approved = match governor.preview(action).await?.route() {
        Route::Allowed(approved) => approved,
        Route::NeedsApproval(pending) => {
            let approval = supervisor.approve(&pending.id()).await?;
            pending.approve(approval).await?
        }
        Route::Blocked(_) => return Ok(None),
    };
    let leased = approved.reserve().await?.acquire_lease().await?;
    Ok(Some(leased.execute_action().await?.verify().await?))
}

async fn try_for_the_lease_again(reserved: Reserved) -> Result<Leased> {
    match reserved.acquire_lease().await {
        Ok(leased) => Ok(leased),
        Err(Refused { state, .. }) => Ok(state.reserve().await?.acquire_lease().await?),
    }
}

async fn pass_a_permit_on(inner: impl ComputerUseRuntime, permit: Permit) -> Result<()> {
    inner.execute_action(permit).await.map(drop)
}

async fn resume_from_text(governor: &Governor, text: &str) -> Result<Outcome> {
    governor
        .resume(Checkpoint::from_json(text)?)
        .await?
        .run()
        .await
}

fn main() {}
