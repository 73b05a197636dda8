use std::sync::Arc;
use std::time::Duration;

use super::context::{Context, Job};
use super::executed::judge;
use super::{Approved, Blocked, Checkpoint, Pending, Preview, Route};
use crate::contracts::{Blocker, Report};
use crate::runtime::{Call, Case, Span, Standing, binding};
use crate::{ComputerUseError, Item, Result};

/// Where an action that needed approval stands now.
///
/// If a person edited it, this is where the edit stands: a new action, with its own decision.
#[derive(Debug)]
#[must_use = "match on it, or call `run`: resuming performs nothing"]
pub enum Resumed {
    /// It may run.
    Approved(Approved),
    /// Nobody has decided yet.
    Waiting(Pending),
    /// It was rejected, expired or otherwise closed.
    Blocked(Blocked),
    /// It was already dispatched, and this is its recorded outcome.
    Finished(Box<Report>),
}

/// How far an action got in one call.
#[derive(Debug)]
#[must_use = "the action may be blocked, or waiting for approval"]
pub enum Outcome {
    /// It was executed, now or earlier.
    Finished(Box<Report>),
    /// A person must decide. Keep this, and [`resume`](crate::Governor::resume) it.
    NeedsApproval(Checkpoint),
    /// It will not run.
    Blocked(Blocked),
}

impl Resumed {
    /// Takes the action as far as it can go without a person.
    ///
    /// # Errors
    ///
    /// As [`Approved::run`].
    pub async fn run(self) -> Result<Outcome> {
        Ok(match self {
            Self::Approved(approved) => Outcome::Finished(Box::new(approved.run().await?)),
            Self::Waiting(pending) => Outcome::NeedsApproval(pending.checkpoint()),
            Self::Blocked(blocked) => Outcome::Blocked(blocked),
            Self::Finished(report) => Outcome::Finished(report),
        })
    }

    pub(crate) async fn restore(context: &Arc<Context>, checkpoint: Checkpoint) -> Result<Self> {
        let (action, preview) = checkpoint.into_only_entry()?;
        let mandate = Arc::clone(&context.mandate);
        mandate.authorise(action.mode())?;
        let (span, halts) = (Span::of_action(&mandate.identity, &action), mandate.halts());
        let case = Case::bind(mandate, action, preview, span, halts)?;
        // Only a pending action makes a checkpoint, so any other route has been written in.
        let is_pending = case.blocker() == Some(Blocker::ApprovalRequired);
        binding::agree(Item::Checkpoint, [("blocker", is_pending)])?;
        Self::inquire(
            Job {
                context: Arc::clone(context),
                case,
                approval: None,
            },
            Duration::ZERO,
        )
        .await
    }

    pub(super) async fn inquire(job: Job, wait: Duration) -> Result<Self> {
        let Job { context, case, .. } = &job;
        let limit = context.call_limit.saturating_add(wait);
        match Call::new(
            "standing",
            limit,
            &case.span,
            context.runtime.standing(case, wait),
        )
        .await?
        {
            Standing::Waiting => Ok(Self::Waiting(Pending { job })),
            Standing::Approved(approval) => {
                case.check_route(Some(&approval))?;
                match job.check_in_force() {
                    Err(ComputerUseError::Expired { .. }) => {}
                    Err(error) => return Err(error),
                    Ok(()) => {
                        let approval = Some(Arc::new(approval));
                        return Ok(Self::Approved(Approved {
                            job: Job { approval, ..job },
                        }));
                    }
                }
                // People take longer than envelopes last. The approval has to fit the new one too.
                match Preview::refresh(&job).await?.route() {
                    Route::NeedsApproval(pending) => {
                        let approved = pending.approve(approval).await;
                        Ok(approved
                            .map_or_else(|refused| Self::Waiting(refused.state), Self::Approved))
                    }
                    route => Ok(route.into()),
                }
            }
            Standing::Outdated => {
                case.check_not_halted()?;
                Ok(Preview::refresh(&job).await?.route().into())
            }
            Standing::Edited(action) => {
                case.check_not_halted()?;
                let span = Span::of_action(&context.mandate.identity, &action);
                Ok(Preview::propose(context, action, span)
                    .await?
                    .route()
                    .into())
            }
            Standing::Closed { blocker, reason } => Ok(Self::Blocked(Blocked {
                job,
                blocker,
                reasons: reason.into_iter().collect(),
            })),
            Standing::Finished(receipt) => {
                binding::validate_receipt(&receipt, case.envelope())?;
                Ok(Self::Finished(Box::new(judge(&job, *receipt).await?)))
            }
        }
    }
}

impl From<Route> for Resumed {
    fn from(route: Route) -> Self {
        match route {
            Route::Allowed(approved) => Self::Approved(approved),
            Route::NeedsApproval(pending) => Self::Waiting(pending),
            Route::Blocked(blocked) => Self::Blocked(blocked),
        }
    }
}
