//! Previews: what is recorded when an action is proposed, and when it is proposed again.

use std::sync::Arc;
use std::time::Duration;

use super::Ledger;
use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Blocker, Decision, Identity, PolicyDecision, RequestId,
    TenantId,
};
use crate::local::Limits;
use crate::local::audit::{Entry, Event};
use crate::local::record::{Facts, Phase, Record, Sighting, Stage};
use crate::runtime::binding::agree;
use crate::{ComputerUseError, Item, Result};

/// What the actuator and the policy make of an action.
pub(in crate::local) struct Assessment {
    pub(in crate::local) sighting: Sighting,
    pub(in crate::local) policy: PolicyDecision,
    pub(in crate::local) secret_arguments: Vec<String>,
    pub(in crate::local) can_be_remembered: bool,
}

/// An action, who proposes it, and to which runtime.
pub(in crate::local) struct Proposed {
    pub(in crate::local) identity: Identity,
    pub(in crate::local) action: Action,
    pub(in crate::local) backend: Arc<str>,
    pub(in crate::local) limits: Limits,
}

impl Proposed {
    pub(in crate::local) fn id(&self) -> RequestId {
        RequestId::of(&self.identity.session_id, self.action.id())
    }

    /// Checks that the record is of this very action, from this very proposer.
    pub(super) fn check_is(&self, record: &Record) -> Result<()> {
        let (envelope, identity) = (record.envelope(), &self.identity);
        agree(
            Item::Session,
            [
                ("session_id", envelope.session_id == identity.session_id),
                (
                    "principal_id",
                    envelope.principal_id == identity.principal_id,
                ),
                ("tenant_id", record.facts.tenant == identity.tenant_id),
                ("backend", record.facts.backend == self.backend),
            ],
        )?;
        if envelope.action_id != *self.action.id() || envelope.args_digest != *self.action.digest()
        {
            return Err(ComputerUseError::ActionIdReused);
        }
        Ok(())
    }

    /// A request's envelope lasts as long as the latest approval that could be given for it.
    fn lifetime(&self, decision: Decision) -> Duration {
        let Limits {
            request_lifetime,
            approval_lifetime,
            preview_lifetime,
            queue_wait,
            ..
        } = self.limits;
        match decision {
            Decision::Confirm => request_lifetime.saturating_add(approval_lifetime),
            _ => preview_lifetime.saturating_add(queue_wait.saturating_mul(2)),
        }
    }
}

impl Ledger<'_> {
    /// Previews an action. For a known one this changes nothing, unless the policy has changed or
    /// `is_refresh`. An action that has ended needs no assessment, and its target may no longer
    /// allow one.
    pub(in crate::local) fn propose(
        &mut self,
        proposed: &Proposed,
        assessment: Result<Assessment>,
        is_refresh: bool,
    ) -> Result<ActionPreview> {
        self.sweep()?;
        let id = proposed.id();
        let known = self.find(&id)?;
        if let Some(record) = &known {
            proposed.check_is(record)?;
            let reopens = is_refresh
                && matches!(
                    record.phase,
                    Phase::Closed {
                        blocker: Blocker::ApprovalExpired,
                        ..
                    }
                );
            if !reopens
                && (record.stage() >= Stage::Unsettled
                    || matches!(record.phase, Phase::Edited { .. }))
            {
                return Ok(self.preview_of_the_past(record, proposed));
            }
        }
        self.check_not_halted(&proposed.identity.session_id)?;
        let assessment = assessment?;
        match known {
            Some(record) if !is_refresh && record.facts.preview.policy == assessment.policy => {
                Ok(preview_with_grant(&record))
            }
            known => self.record_proposal(id, proposed, assessment, known),
        }
    }

    fn record_proposal(
        &mut self,
        id: RequestId,
        proposed: &Proposed,
        assessment: Assessment,
        known: Option<Record>,
    ) -> Result<ActionPreview> {
        let Assessment {
            mut sighting,
            policy,
            secret_arguments,
            can_be_remembered,
        } = assessment;
        match &known {
            Some(old) if old.stage() == Stage::Ended => {
                sighting.state.clone_from(&old.facts.sighting.state)
            }
            Some(old) => sighting.clone_from(&old.facts.sighting),
            None => {}
        }
        let mut envelope = self.envelope_for(proposed, &sighting, policy.decision);
        if known
            .as_ref()
            .is_some_and(|old| old.envelope().expires_at == envelope.expires_at)
        {
            // Even within one tick of the clock, the old envelope must not pass for the new one.
            envelope.expires_at = envelope.expires_at + Duration::from_millis(1);
        }
        let preview = ActionPreview::new(envelope, policy);
        let is_request = preview.blocker == Some(Blocker::ApprovalRequired);
        if preview.executable && !sighting.class.is_mutation() && known.is_none() {
            return Ok(preview);
        }
        if is_request
            && known
                .as_ref()
                .is_none_or(|old| old.stage() != Stage::Waiting)
        {
            let waiting = self.tables.count(Stage::Waiting)?;
            ComputerUseError::check_limit(
                "pending approvals",
                waiting + 1,
                proposed.limits.max_pending,
            )?;
        }
        let tenant = proposed.identity.tenant_id.clone();
        let first_entry = self.log(self.proposal_entry(
            Event::Proposed,
            &id,
            &preview.envelope,
            &preview.policy,
            tenant.clone(),
        ))?;
        if let Some(blocker) = preview.blocker.filter(|_| !is_request) {
            known
                .map(|old| self.close(old, blocker, None))
                .transpose()?;
            return Ok(preview);
        }
        let facts = Arc::new(Facts {
            id,
            backend: Arc::clone(&proposed.backend),
            tenant,
            preview,
            sighting,
            secret_arguments,
            can_be_remembered,
            approval_lifetime: proposed.limits.approval_lifetime,
            first_entry,
            edit_of: known.as_ref().and_then(|old| old.facts.edit_of.clone()),
        });
        Ok(preview_with_grant(&self.open(facts, proposed, known)?))
    }

    /// Puts the action in its first phase, with the approval that carries over or is remembered.
    fn open(
        &mut self,
        facts: Arc<Facts>,
        proposed: &Proposed,
        known: Option<Record>,
    ) -> Result<Record> {
        let policy = &facts.preview.policy;
        let (is_allowed, policy_digest) = (
            policy.decision == Decision::Allow,
            policy.policy_digest.clone(),
        );
        let mut record = Record {
            facts,
            phase: Phase::Allowed,
            grant: None,
        };
        if let Some(old) = known {
            if let Phase::Approved { .. } = old.phase {
                if !is_allowed && old.facts.preview.policy.policy_digest == policy_digest {
                    return self.advance(
                        Record {
                            facts: record.facts,
                            ..old.clone()
                        },
                        old.phase,
                    );
                }
                self.log(self.entry(Event::Revoked, &old))?;
            }
            record.phase = old.phase;
        }
        if is_allowed {
            return self.advance(record, Phase::Allowed);
        }
        self.tables
            .set_arguments(record.id(), Some(&proposed.action))?;
        let until = self.now + proposed.limits.request_lifetime;
        let record = self.advance(record, Phase::Waiting { until })?;
        self.approve_if_remembered(record)
    }

    pub(super) fn envelope_for(
        &self,
        proposed: &Proposed,
        sighting: &Sighting,
        decision: Decision,
    ) -> ActionEnvelope {
        let Proposed {
            identity, action, ..
        } = proposed;
        let (digest, lifetime) = (action.digest().clone(), proposed.lifetime(decision));
        let mut envelope =
            ActionEnvelope::new(identity, action, sighting.class, digest, self.now, lifetime);
        envelope.postcondition = sighting.postconditions.first().cloned();
        envelope.resource = sighting.footprint.is_known().then(|| {
            let mut resource = sighting.footprint.resource.clone();
            let mut paths = sighting.footprint.paths.iter().cloned();
            (resource.filesystem_path, resource.filesystem_destination) =
                (paths.next(), paths.next());
            resource
        });
        envelope
    }

    /// A spent action may go on, since executing it only replays its receipt.
    fn preview_of_the_past(&self, record: &Record, proposed: &Proposed) -> ActionPreview {
        let mut preview = record.facts.preview.clone();
        let ActionPreview {
            envelope,
            policy,
            executable,
            blocker,
            ..
        } = &mut preview;
        (envelope.proposed_at, envelope.expires_at) =
            (self.now, self.now + proposed.lifetime(Decision::Allow));
        envelope.agent_id.clone_from(&proposed.identity.agent_id);
        envelope
            .execution_group_id
            .clone_from(&proposed.identity.execution_group_id);
        if let Some(declared) = proposed.action.postcondition() {
            envelope.postcondition = Some(declared.clone());
        }
        (*blocker, policy.reasons) = match &record.phase {
            Phase::Closed {
                blocker, reason, ..
            } => (Some(*blocker), reason.iter().cloned().collect()),
            Phase::Edited { .. } => (Some(Blocker::Superseded), Vec::new()),
            _ => (
                None,
                vec!["it was already dispatched, and will only be replayed".to_owned()],
            ),
        };
        *executable = blocker.is_none();
        policy.decision = if *executable {
            Decision::Allow
        } else {
            Decision::Deny
        };
        preview
    }

    pub(super) fn proposal_entry(
        &self,
        event: Event,
        id: &RequestId,
        envelope: &ActionEnvelope,
        policy: &PolicyDecision,
        tenant_id: Option<TenantId>,
    ) -> Entry {
        Entry {
            action_id: Some(envelope.action_id.clone()),
            session_id: Some(envelope.session_id.clone()),
            principal_id: Some(envelope.principal_id.clone()),
            tenant_id,
            agent_id: envelope.agent_id.clone(),
            decision: Some(policy.decision),
            policy_digest: Some(policy.policy_digest.clone()),
            reason: policy.reasons.first().cloned(),
            ..self.entry_about(event, id, envelope)
        }
    }
}

fn preview_with_grant(record: &Record) -> ActionPreview {
    let mut preview = record.facts.preview.clone();
    if record.grant.is_some() {
        preview.policy.grant_id.clone_from(&record.grant);
        (preview.executable, preview.blocker) = (true, None);
    }
    preview
}
