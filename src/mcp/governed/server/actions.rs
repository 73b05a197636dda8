//! The tools that carry an action: observe, preview, ask after, execute.

use std::sync::Arc;
use std::time::Duration;

use super::handler::Call;
use super::holdings::{HeldLease, interrupted};
use super::{Answer, Served};
use crate::contracts::{
    Action, ActionEnvelope, ActionId, ActionPreview, AppId, Approval, Authority, Blocker, Decision,
    ExecutionReceipt, GrantId, Identity, LeaseId, SessionId, TargetEvidence, ToolName,
};
use crate::local::Actuator;
use crate::mcp::governed::kept::action_weight;
use crate::mcp::governed::wire::{
    Failure, HELD_GRANT, Members, Reply, put_output, receipt_reply, take_action,
};
use crate::runtime::{Case, Mandate, Span, Standing, binding};
use crate::{ComputerUseError, ComputerUseRuntime, Item, Permit, Result};

impl<A: Actuator> Served<A> {
    pub(super) async fn get_capabilities(&self, mut request: Members) -> Answer {
        let mut action = Action::builder(request.required::<ToolName>("tool")?);
        if let Some(app) = request.optional::<AppId>("app_id")? {
            action = action.target(TargetEvidence::new(app, "none"));
        }
        let (identity, action) = (self.outside_any_session(), action.build()?);
        let found = self.runtime().discover_capabilities(&identity, &action);
        Ok(Members::of("capabilities", found.await?).into())
    }

    pub(super) async fn observe(&self, mut request: Members) -> Answer {
        let (identity, view) = (self.identity(&mut request)?, request.required("view")?);
        let action = take_action(request)?;
        self.mandate(&identity, &action)?;
        let seen = self.runtime().observe(&identity, &action, view).await?;
        Ok(put_output(Reply::default(), seen))
    }

    pub(super) async fn preview_action(&self, mut request: Members) -> Answer {
        let identity = self.identity(&mut request)?;
        let is_refresh = request.optional("refresh")?.unwrap_or(false);
        let grant = take_grant(&mut request)?;
        let case = self.preview(&identity, take_action(request)?, is_refresh);
        let case = case.await?;
        self.keep(&case);
        if let Some(grant) = grant {
            let approval = Approval::new(&case.preview, Authority::Grant(grant));
            self.runtime()
                .confirm_approval(case.envelope(), &approval)
                .await?;
        }
        let mut preview = case.preview.clone();
        preview.policy.grant_id = preview.policy.grant_id.map(|_| HELD_GRANT.into());
        Ok(Members::spread(preview).into())
    }

    pub(super) async fn get_standing(&self, mut request: Members, call: &Call) -> Answer {
        let identity = self.identity(&mut request)?;
        let preview: ActionPreview = request.required("preview")?;
        let wait = Duration::from_millis(request.optional("wait_ms")?.unwrap_or(0));
        let action = take_action(request)?;
        let case = bind(self.mandate(&identity, &action)?, action, preview)?;
        let asked = self
            .runtime()
            .standing(&identity, &case.action, &case.preview, wait);
        let mut standing = tokio::select! {
            biased;
            standing = self.waiting(asked) => standing?,
            () = self.client.gone() => return Err(interrupted()),
            () = call.ct.cancelled() => return Err(interrupted()),
        };
        // The runtime has now vouched for the client's preview.
        match &mut standing {
            Standing::Waiting => self.keep(&case),
            Standing::Approved(approval) => {
                approval.authority = Authority::RuntimeHeld;
                self.keep(&case);
            }
            _ => {}
        }
        Ok(Members::of("standing", standing).into())
    }

    /// A lease serves one call, whatever comes of it: some clients never release.
    pub(super) async fn execute_action(&self, mut request: Members) -> Answer {
        let identity = self.identity(&mut request)?;
        let lease: Option<LeaseId> = request.optional("lease_id")?;
        let mut held = lease.as_ref().and_then(|id| self.take_lease(&identity, id));
        let mut reply = match self.execute(&identity, request, held.as_mut()).await {
            Ok(receipt) => receipt_reply(receipt),
            Err(ComputerUseError::Inactive { item: Item::Lease }) if lease.is_none() => {
                Failure::refusal("lease_conflict", "a mutation needs a `lease_id`").into()
            }
            Err(error) => Failure::from(error).into(),
        };
        if let Some(held) = held {
            let is_released = self.give_back(held).await.is_ok();
            reply.body.put("lease_released", Some(is_released.into()));
        }
        Ok(reply)
    }

    async fn execute(
        &self,
        identity: &Identity,
        mut request: Members,
        mut held: Option<&mut HeldLease>,
    ) -> Result<ExecutionReceipt> {
        if request.0.get("action_id").is_none_or(|id| id.is_null()) {
            return Err(ComputerUseError::invalid("action_id", "is missing"));
        }
        let grant = take_grant(&mut request)?;
        let action = take_action(request)?;
        let case = match self.case(identity, action.id().clone()) {
            Some(case) if case.action != action => return Err(ComputerUseError::ActionIdReused),
            Some(case) => case,
            // Enough for an observation. A mutation has no lease without an earlier preview.
            None => self.preview(identity, action, false).await?,
        };
        binding::validate_preview(&case.preview, identity, &case.action)?;
        if let Some(held) = &mut held {
            self.turn_to(&case, held).await?;
        }
        let (envelope, lease) = (case.envelope(), held.map(|held| &held.lease));

        // The protocol's clients reserve only for a `target`, and the runtime may know of an app.
        let own_reservation = match (envelope.reservation_scope(), self.reservation_for(envelope)) {
            (Some(scope), None) if lease.is_some() && envelope.target.is_none() => {
                Some(self.runtime().reserve_target(envelope, scope).await?)
            }
            _ => None,
        };
        let reservation = own_reservation
            .clone()
            .or_else(|| self.reservation_for(envelope));
        let approval = approval_for(&case, grant).map(Arc::new);
        let leased = lease.cloned().map(Arc::new);
        let outcome = match Permit::issue(Arc::clone(&case), approval, reservation.as_ref(), leased)
        {
            Ok((permit, _validity)) => {
                let outcome = self.runtime().execute_action(permit).await;
                outcome.map_err(ComputerUseError::during_execution)
            }
            Err(refusal) => self.recorded_outcome(&case).await.ok_or(refusal),
        };
        if let Some(reservation) = own_reservation {
            // It must not cost the receipt, and what is not released lapses.
            self.runtime()
                .release_target(identity, &reservation)
                .await
                .ok();
        }
        if outcome.is_ok() {
            self.cases.lock().mark_executed(&key(&case));
        }
        self.note_outcome(&case, lease, &outcome);
        outcome
    }

    /// A replay needs no lease.
    async fn recorded_outcome(&self, case: &Case) -> Option<ExecutionReceipt> {
        let (identity, wait) = (&case.mandate.identity, Duration::ZERO);
        let standing = self
            .runtime()
            .standing(identity, &case.action, &case.preview, wait);
        match standing.await {
            Ok(Standing::Finished(receipt)) => Some(*receipt),
            _ => None,
        }
    }

    async fn preview(&self, identity: &Identity, action: Action, anew: bool) -> Result<Arc<Case>> {
        let mandate = self.mandate(identity, &action)?;
        let preview = if anew {
            self.runtime().refresh_action(identity, &action).await?
        } else {
            self.runtime().preview_action(identity, &action).await?
        };
        let case = bind(mandate, action, preview)?;
        self.note_preview(&case);
        Ok(case)
    }

    /// The identity's mandate, if it reaches to the action's mode.
    fn mandate(&self, identity: &Identity, action: &Action) -> Result<Mandate> {
        let mandate = Mandate::new(identity.clone(), self.runtime().clock());
        mandate.authorise(action.mode())?;
        Ok(mandate)
    }

    pub(super) fn case(&self, identity: &Identity, action: ActionId) -> Option<Arc<Case>> {
        let key = (identity.session_id.clone(), action);
        self.cases.lock().get(&key).cloned()
    }

    fn keep(&self, case: &Arc<Case>) {
        let bytes = action_weight(&case.action);
        self.cases.lock().insert(key(case), Arc::clone(case), bytes);
    }
}

fn key(case: &Case) -> (SessionId, ActionId) {
    let ActionEnvelope {
        session_id,
        action_id,
        ..
    } = case.envelope();
    (session_id.clone(), action_id.clone())
}

fn bind(mandate: Mandate, action: Action, preview: ActionPreview) -> Result<Arc<Case>> {
    let (span, halts) = (Span::of_action(&mandate.identity, &action), mandate.halts());
    Case::bind(Arc::new(mandate), action, preview, span, halts)
}

/// The grant that the client presents, if it is a real one.
fn take_grant(request: &mut Members) -> Result<Option<GrantId>> {
    let grant: Option<GrantId> = request.optional("approval_grant_id")?;
    Ok(grant.filter(|grant| grant.as_str() != HELD_GRANT))
}

/// The claim to put to the runtime, which alone knows whether it is true.
fn approval_for(case: &Case, presented: Option<GrantId>) -> Option<Approval> {
    let policy = &case.preview.policy;
    let is_needed =
        policy.decision == Decision::Confirm || case.blocker() == Some(Blocker::ApprovalRequired);
    let grant = presented.or_else(|| policy.grant_id.clone());
    let authority = grant.map_or(Authority::RuntimeHeld, Authority::Grant);
    is_needed.then(|| Approval::new(&case.preview, authority))
}
