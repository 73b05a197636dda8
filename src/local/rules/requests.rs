//! What an agent and an approver can learn of a request.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use super::{Ledger, Proposed};
use crate::contracts::{
    Action, ActionDigest, ActionEnvelope, ActionPreview, Approval, Authority, Blocker,
    PolicyDigest, RequestId, SessionId, Timestamp,
};
use crate::local::record::{Phase, Record, Stage, forget_arguments_in};
use crate::local::store::{Listener, Topic};
use crate::runtime::Standing;
use crate::runtime::binding::{
    agree, validate_approval, validate_same_envelope, validate_same_preview,
};
use crate::{ComputerUseError, Item, Result};

impl Ledger<'_> {
    /// The record that `envelope` was given out for, if its action may still go on.
    pub(super) fn admitted(&mut self, id: &RequestId, envelope: &ActionEnvelope) -> Result<Record> {
        let record = self.get(id)?;
        match record.phase {
            Phase::Closed { blocker, .. } => return Err(blocker.into()),
            Phase::Edited { .. } => return Err(Blocker::Superseded.into()),
            _ if record.is_spent() => agree(
                Item::Preview,
                [
                    (
                        "principal_id",
                        envelope.principal_id == record.envelope().principal_id,
                    ),
                    (
                        "args_digest",
                        envelope.args_digest == record.envelope().args_digest,
                    ),
                ],
            )?,
            _ => validate_same_envelope(envelope, record.envelope())?,
        }
        if !record.is_spent() {
            self.check_not_halted(&envelope.session_id)?;
        }
        match record.phase {
            Phase::Waiting { .. } => Err(Blocker::ApprovalRequired.into()),
            _ => Ok(record),
        }
    }

    pub(in crate::local) fn confirm(
        &mut self,
        envelope: &ActionEnvelope,
        approval: &Approval,
    ) -> Result<()> {
        let id = RequestId::of(&envelope.session_id, &envelope.action_id);
        check_approval(&self.admitted(&id, envelope)?, Some(approval))
    }

    /// What became of the request, or else a way to wait for its decision.
    pub(in crate::local) fn standing(
        &mut self,
        proposed: &Proposed,
        mut preview: ActionPreview,
        policy: &PolicyDigest,
    ) -> Result<ControlFlow<Standing, Listener>> {
        let record = self.get(&proposed.id())?;
        proposed.check_is(&record).map_err(|error| match error {
            ComputerUseError::ActionIdReused => ComputerUseError::IdentityMismatch {
                item: Item::Checkpoint,
                field: "args_digest",
            },
            other => other,
        })?;
        let known = &record.facts.preview;
        if record.stage() >= Stage::Unsettled {
            // Nothing more can run, so the checkpoint from before a refresh may learn the outcome.
            let envelope = &mut preview.envelope;
            (envelope.proposed_at, envelope.expires_at) =
                (known.envelope.proposed_at, known.envelope.expires_at);
        }
        if record.stage() == Stage::Ended {
            forget_arguments_in(&mut preview);
        }
        validate_same_preview(&preview, known)?;

        Ok(Break(match record.phase.clone() {
            Phase::Waiting { .. } | Phase::Approved { .. }
                if known.policy.policy_digest != *policy =>
            {
                Standing::Outdated
            }
            Phase::Waiting { .. } => {
                return Ok(Continue(
                    self.watchers.listen(Topic::Decided(record.id().clone())),
                ));
            }
            Phase::Closed {
                blocker, reason, ..
            } => Standing::Closed { blocker, reason },
            Phase::Edited { .. } => Standing::Edited(self.arguments_of(&record)?),
            Phase::Running { .. } if record.grant.is_none() => {
                Standing::Finished(Box::new(self.replay(&record)))
            }
            Phase::Unknown { .. } | Phase::Finished { .. } => {
                Standing::Finished(Box::new(self.replay(&record)))
            }
            // One that is running queues behind its own execution, and then replays it.
            Phase::Allowed | Phase::Approved { .. } | Phase::Running { .. } => {
                Standing::Approved(approval_of(&record).ok_or(Blocker::ApprovalRequired)?)
            }
        }))
    }

    /// Up to `limit` of the waiting requests that are due first and not among `seen`, oldest first.
    pub(in crate::local) fn waiting_requests(
        &mut self,
        seen: &HashSet<RequestId>,
        limit: usize,
    ) -> Result<Vec<(Record, Action)>> {
        self.sweep()?;
        let mut records = self.tables.records(
            Stage::Waiting,
            Timestamp::MAX,
            seen.len().saturating_add(limit),
        )?;
        records.sort_by_key(|record| record.facts.first_entry);
        let unseen = records
            .into_iter()
            .filter(|record| !seen.contains(record.id()))
            .take(limit);
        unseen
            .map(|record| self.arguments_of(&record).map(|action| (record, action)))
            .collect()
    }

    pub(in crate::local) fn listen_for_requests(&mut self) -> Listener {
        self.watchers.listen(Topic::NewRequest)
    }

    /// The session's request that a repeat of the call with this digest takes up, and the edit that
    /// it holds if it is one. An unknown outcome comes first, then a decided one, then the oldest.
    pub(in crate::local) fn open_request(
        &mut self,
        session: &SessionId,
        digest: &ActionDigest,
    ) -> Result<Option<(Record, Option<Action>)>> {
        let mut records = self.unsettled()?;
        records.extend(self.tables.requests_with(digest)?);
        let is_open = |record: &Record| match (&record.phase, &record.facts.edit_of) {
            (Phase::Waiting { until } | Phase::Approved { until }, _) => self.now < *until,
            // In these two phases the store no longer has the record's own arguments.
            (Phase::Edited { until }, None) => self.now < *until,
            (Phase::Unknown { .. }, None) => record.grant.is_some(),
            _ => false,
        };
        let open = records.into_iter().filter(|record| {
            record.envelope().session_id == *session
                && record.call_digest() == digest
                && is_open(record)
        });
        let first = open.min_by_key(|record| (Reverse(record.stage()), record.facts.first_entry));
        let Some(record) = first else {
            return Ok(None);
        };
        let edit = (record.facts.edit_of.is_some()).then(|| self.arguments_of(&record));
        Ok(Some((record, edit.transpose()?)))
    }

    pub(in crate::local) fn arguments_of(&mut self, record: &Record) -> Result<Action> {
        let action = self.tables.arguments(record.id())?;
        action.ok_or_else(|| {
            ComputerUseError::Store("it is damaged: a request has no arguments".into())
        })
    }
}

pub(super) fn approval_of(record: &Record) -> Option<Approval> {
    record
        .grant
        .clone()
        .map(|grant| Approval::new(&record.facts.preview, Authority::Grant(grant)))
}

/// Checks that the record holds the approval that is claimed.
pub(super) fn check_approval(record: &Record, approval: Option<&Approval>) -> Result<()> {
    let (approval, held) = approval
        .zip(record.grant.as_ref())
        .ok_or(Blocker::ApprovalRequired)?;
    validate_approval(approval, &record.facts.preview)?;
    agree(
        Item::Approval,
        [(
            "grant_id",
            approval
                .authority
                .grant_id()
                .is_none_or(|claimed| claimed == held),
        )],
    )
}
