//! Writes the protocol's events about actions. They hold digests and names, and no arguments.

use super::Served;
use crate::Result;
use crate::contracts::{
    ActionEnvelope, Blocker, ControlLease, Decision, Effect, ExecutionReceipt, ReceiptStatus,
};
use crate::local::Actuator;
use crate::mcp::governed::EventKind;
use crate::mcp::governed::wire::Members;
use crate::runtime::{Case, evidence};

impl<A: Actuator> Served<A> {
    pub(super) fn note(&self, envelope: &ActionEnvelope, kind: EventKind, payload: Members) {
        let (session, action) = (&envelope.session_id, Some(&envelope.action_id));
        (self.journal.lock()).note(session, action, kind, payload, self.now());
    }

    pub(super) fn note_preview(&self, case: &Case) {
        let (envelope, preview) = (case.envelope(), &case.preview);
        let previewed = described(envelope)
            .with("policyDecision", preview.policy.decision)
            .with("executable", preview.executable)
            .with("blocker", preview.blocker);
        self.note(envelope, EventKind::Previewed, previewed);
        if preview.blocker == Some(Blocker::ApprovalRequired) {
            let required = described(envelope)
                .with("actionDigest", &envelope.args_digest)
                .with("expiresAt", envelope.expires_at)
                .with("reasons", &preview.policy.reasons);
            self.note(envelope, EventKind::ApprovalRequired, required);
        }
    }

    /// Written when the action has ended, since only its outcome shows that it was dispatched.
    pub(super) fn note_outcome(
        &self,
        case: &Case,
        lease: Option<&ControlLease>,
        outcome: &Result<ExecutionReceipt>,
    ) {
        let receipt = match outcome {
            Ok(receipt)
                if receipt
                    .result
                    .as_ref()
                    .is_some_and(|r| r["replayed"] == true) =>
            {
                return;
            }
            Err(error) if error.effect() == Effect::NotPerformed => return,
            outcome => outcome.as_ref().ok(),
        };
        let (envelope, lease) = (case.envelope(), lease.map(|lease| &lease.lease_id));
        if case.preview.policy.decision == Decision::Confirm {
            self.note(envelope, EventKind::Approved, described(envelope));
        }
        let mut started = described(envelope);
        started.put("leaseId", Some(lease.map(|id| id.as_str()).into()));
        self.note(envelope, EventKind::Started, started);

        let status = receipt.map_or(ReceiptStatus::Indeterminate, |receipt| receipt.status);
        if let Some(receipt) = receipt
            && status == ReceiptStatus::Committed
            && envelope.action_class.is_mutation()
        {
            let outcome = evidence::evaluate(receipt, envelope.postcondition.as_ref());
            let verified =
                Members::of("verified", outcome.is_verified()).with("status", outcome.status());
            self.note(envelope, EventKind::Verified, verified);
        }
        let error = receipt.and_then(|receipt| receipt.error.as_ref());
        let ended = Members::of("receiptId", receipt.map(|receipt| &receipt.receipt_id))
            .with("actionClass", envelope.action_class)
            .with("leaseId", lease)
            .with("code", error.map(|error| &error.code));
        self.note(envelope, EventKind::ending_in(status), ended);
    }
}

fn described(envelope: &ActionEnvelope) -> Members {
    Members::of("tool", &envelope.tool)
        .with("operation", &envelope.operation)
        .with("actionClass", envelope.action_class)
        .with("mode", envelope.requested_mode)
}
