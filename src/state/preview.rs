use std::sync::Arc;

use super::context::{Context, Job};
use super::{Approved, Blocked, Pending};
use crate::Result;
use crate::contracts::{Action, ActionPreview, Approval, Authority, Blocker, Decision};
use crate::runtime::{Call, Case, Span};

/// An action that the runtime has described and judged. Next: [`route`](Self::route).
///
/// The description is bound to what was proposed, and was fresh when it arrived. It is no
/// authority to act, and holds nothing.
#[must_use = "a preview does nothing until you `route` it"]
pub struct Preview {
    job: Job,
}

/// Where a [`Preview`] leads. Needing approval and being blocked are values, not errors.
#[derive(Debug)]
#[must_use = "match on the route: nothing has run yet"]
pub enum Route {
    /// Policy allows the action, or it already has a grant.
    Allowed(Approved),
    /// A person must decide.
    NeedsApproval(Pending),
    /// It will not run.
    Blocked(Blocked),
}

impl Preview {
    /// Follows the policy's decision. A preview that contradicts itself is blocked.
    pub fn route(self) -> Route {
        let Self { mut job } = self;
        match job.case.blocker() {
            Some(Blocker::ApprovalRequired) => Route::NeedsApproval(Pending { job }),
            Some(blocker) => Route::Blocked(Blocked::by_preview(job, blocker)),
            None => {
                job.approval = approval_in(&job.case.preview).map(Arc::new);
                Route::Allowed(Approved { job })
            }
        }
    }

    pub(crate) async fn propose(
        context: &Arc<Context>,
        action: Action,
        span: Span,
    ) -> Result<Self> {
        let reply = context.runtime.preview(&context.mandate.identity, &action);
        Self::receive(
            context,
            &action,
            context.call("preview_action", &span, reply),
            span,
        )
        .await
    }

    pub(super) async fn refresh(job: &Job) -> Result<Self> {
        let Case {
            mandate,
            action,
            span,
            ..
        } = &*job.case;
        let reply = job.context.runtime.refresh(&mandate.identity, action);
        Self::receive(
            &job.context,
            action,
            job.call("refresh_action", reply),
            span.clone(),
        )
        .await
    }

    async fn receive(
        context: &Arc<Context>,
        action: &Action,
        call: Call<'_, ActionPreview>,
        span: Span,
    ) -> Result<Self> {
        let mandate = &context.mandate;
        mandate.authorise(action.mode())?;
        let halts = mandate.halts();
        let case = Case::bind(
            Arc::clone(mandate),
            action.clone(),
            call.await?,
            span,
            halts,
        )?;
        let job = Job {
            context: Arc::clone(context),
            case,
            approval: None,
        };
        job.check_in_force()?;
        Ok(Self { job })
    }
}

/// The approval of a preview that came with its grant.
fn approval_in(preview: &ActionPreview) -> Option<Approval> {
    let grant = preview.policy.grant_id.clone()?;
    let is_needed = preview.policy.decision == Decision::Confirm;
    is_needed.then(|| Approval::new(preview, Authority::Grant(grant)))
}

state_accessors!(Preview, job);
