//! Does with the protocol's own tools what deskgate's server has additions for.
//!
//! Such a server gives no receipt with a first failure, and cannot be asked what became of an
//! action. Its events say both.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::ComputerUseMcpRuntime;
use super::runtime::with_effect;
use crate::contracts::{
    Action, ActionDigest, ActionEnvelope, ActionPreview, Approval, Authority, Blocker, DataLabel,
    Effect, ExecutionMode, ExecutionReceipt, Identity, ReceiptStatus, RequestId,
};
use crate::mcp::governed::wire::{Failure, Members, Tool, action_request, take_receipt};
use crate::mcp::governed::{EventKind, SessionEvent};
use crate::runtime::{Standing, View, binding};
use crate::{ComputerUseError, Item, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What the events say of one action.
#[derive(Default)]
struct History {
    read_up_to: u64,
    was_previewed: bool,
    /// The digest that approval was last asked for, before any dispatch.
    digest: Option<ActionDigest>,
    has_started: bool,
    ending: Option<(ReceiptStatus, SessionEvent)>,
    /// Of any action, since one approval can cover several.
    approvals: u64,
}

impl History {
    fn note(&mut self, envelope: &ActionEnvelope, event: SessionEvent) {
        self.approvals += u64::from(event.kind == EventKind::Approved);
        if event.action_id.as_ref() != Some(&envelope.action_id) || self.ending.is_some() {
            return;
        }
        match event.kind {
            EventKind::Previewed => self.was_previewed = true,
            EventKind::ApprovalRequired if !self.has_started => {
                self.digest = event.payload.action_digest;
            }
            EventKind::Started => self.has_started = true,
            EventKind::Committed => self.ending = Some((ReceiptStatus::Committed, event)),
            EventKind::Rejected => self.ending = Some((ReceiptStatus::Rejected, event)),
            EventKind::Interrupted => self.ending = Some((ReceiptStatus::Interrupted, event)),
            EventKind::Indeterminate => self.ending = Some((ReceiptStatus::Indeterminate, event)),
            _ => {}
        }
    }

    /// The recorded outcome, if the events show that it is of the envelope's digest.
    fn receipt(&self, envelope: &ActionEnvelope) -> Option<ExecutionReceipt> {
        let (status, event) = self.ending.as_ref()?;
        let mut receipt = ExecutionReceipt::new(
            event.payload.receipt_id.clone()?,
            envelope,
            *status,
            event.at,
        );
        receipt.result = Some(Members::of("replayed", true).0.into());
        (self.digest.as_ref() == Some(&envelope.args_digest)).then_some(receipt)
    }

    fn effect(&self) -> Effect {
        match self.ending {
            Some((ReceiptStatus::Rejected | ReceiptStatus::Interrupted, _)) => Effect::NotPerformed,
            None if self.was_previewed && !self.has_started => Effect::NotPerformed,
            _ => Effect::Unknown,
        }
    }
}

impl ComputerUseMcpRuntime {
    async fn catch_up(&self, history: &mut History, envelope: &ActionEnvelope) -> Result<()> {
        let after = history.read_up_to;
        let read = self.read_events(after, |event| history.note(envelope, event));
        history.read_up_to = read.await?;
        Ok(())
    }

    /// A code such as `stale_target` is also given after a real effect, so it proves nothing.
    pub(super) async fn explain_failure(
        &self,
        failure: Failure,
        envelope: &ActionEnvelope,
    ) -> Result<ExecutionReceipt> {
        let mut history = History::default();
        let is_read = self.catch_up(&mut history, envelope).await.is_ok();
        let effect = if failure.is_at_the_gate() {
            // A spent approval gives `approval_required` where a replay is due.
            if let Some(receipt) = history.receipt(envelope) {
                return Ok(receipt);
            }
            Effect::NotPerformed
        } else if is_read && !failure.is_indeterminate() {
            history.effect()
        } else {
            Effect::Unknown
        };
        Err(with_effect(failure.into(), effect))
    }

    pub(super) async fn poll_standing(
        &self,
        identity: &Identity,
        action: &Action,
        preview: &ActionPreview,
        wait: Duration,
    ) -> Result<Standing> {
        let (envelope, began) = (&preview.envelope, Instant::now());
        let (mut history, mut approvals_seen) = (History::default(), None);
        loop {
            self.catch_up(&mut history, envelope).await?;
            let digest = history.digest.as_ref();
            let digest = digest.ok_or_else(|| ComputerUseError::UnknownRequest {
                request: RequestId::of(&self.session, action.id()),
            })?;
            let is_same = *digest == envelope.args_digest;
            binding::agree(Item::Preview, [("args_digest", is_same)])?;
            if let Some(receipt) = history.receipt(envelope) {
                return Ok(Standing::Finished(Box::new(receipt)));
            }
            if history.has_started {
                return Err(ComputerUseError::runtime("it is still running").during_execution());
            }
            // Each preview leaves events behind, so there is one only when something has changed.
            if approvals_seen.replace(history.approvals) != Some(history.approvals) {
                let now = self.preview(identity, action, Members::default()).await?;
                match standing_from(now, preview)? {
                    Standing::Waiting => {}
                    decided => return Ok(decided),
                }
            }
            match wait.saturating_sub(began.elapsed()) {
                Duration::ZERO => return Ok(Standing::Waiting),
                left => tokio::time::sleep(left.min(POLL_INTERVAL)).await,
            }
        }
    }

    /// Looks through the tools that the protocol's first server had for it.
    pub(super) async fn observe_in_shadow(
        &self,
        identity: &Identity,
        action: &Action,
        view: View,
    ) -> Result<Option<Value>> {
        let app = action.target().map(|target| &target.app_id);
        let window = action.target().and_then(|target| target.window_id.as_ref());
        let (tool, arguments) = match (view, window) {
            (View::Visual, _) => (
                "snapshot",
                Members::of("target_app", app).with("use_vision", true),
            ),
            (View::Semantic, Some(window)) => ("get_ui_tree", Members::of("window_id", window)),
            (View::Semantic, None) => ("list_windows", Members::of("bundle_id", app)),
        };
        let look = Action::builder(tool)
            .arguments(arguments.0)
            .mode(ExecutionMode::Shadow)
            .data_label(DataLabel::Private)
            .build()?;
        let reply = match self
            .ask(Tool::ExecuteAction, action_request(identity, &look))
            .await
        {
            Err(ComputerUseError::Unsupported { .. } | ComputerUseError::Blocked { .. }) => {
                return Ok(None);
            }
            reply => reply?,
        };
        let receipt = take_receipt(reply)?;
        self.check_ours(&receipt.session_id, None)?;
        binding::agree(
            Item::Receipt,
            [("action_id", receipt.action_id == *look.id())],
        )?;
        Ok(receipt
            .result
            .and_then(|mut result| result.get_mut("output").map(Value::take)))
    }
}

/// Reads a new preview of an action, which must be the `known` one but for its times.
fn standing_from(mut now: ActionPreview, known: &ActionPreview) -> Result<Standing> {
    let envelope = &mut now.envelope;
    (envelope.proposed_at, envelope.expires_at) =
        (known.envelope.proposed_at, known.envelope.expires_at);
    if untimed(&envelope.target_sensitivity) == untimed(&known.envelope.target_sensitivity) {
        (envelope.target_sensitivity).clone_from(&known.envelope.target_sensitivity);
    }
    binding::validate_same_envelope(&known.envelope, envelope)?;
    if now.policy.policy_digest != known.policy.policy_digest {
        return Ok(Standing::Outdated);
    }
    let is_same_decision = now.policy.decision == known.policy.decision;
    binding::agree(Item::Preview, [("policy", is_same_decision)])?;
    Ok(match (now.executable, now.blocker) {
        (true, None) => Standing::Approved(Approval::new(&now, Authority::RuntimeHeld)),
        (false, Some(Blocker::ApprovalRequired)) => Standing::Waiting,
        (_, blocker) => Standing::Closed {
            blocker: blocker.unwrap_or(Blocker::ContradictoryPreview),
            reason: None,
        },
    })
}

fn untimed(sensitivity: impl serde::Serialize) -> Value {
    let mut members = Members::spread(sensitivity).0;
    members.remove("observedAt");
    members.into()
}
