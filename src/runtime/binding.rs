//! Ties each reply to the request that it answers.
//!
//! Parsing proves a shape, not where a value came from. The states run these checks on every
//! reply of every runtime; they are public for those who write a runtime or a server.
//!
//! - A difference is [`IdentityMismatch`](ComputerUseError::IdentityMismatch), which names the
//!   field. An optional field that comes back absent passes.
//! - [`Expired`](ComputerUseError::Expired), [`Inactive`](ComputerUseError::Inactive) and
//!   [`BudgetSpent`](ComputerUseError::BudgetSpent) mean "try again", so they are reported only
//!   when every field agrees.
//!
//! The functions here read the system clock. The states use the governor's
//! [`Clock`](super::Clock).

use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, ControlLease, ExecutionReceipt, Identity,
    LeaseState, ReservationState, TargetEvidence, TargetReservation, Timestamp,
};
use crate::{ComputerUseError, Item, Result};

/// Checks that the envelope was proposed before it expires, and has not expired.
///
/// # Errors
///
/// `InvalidInput` or `Expired`.
pub fn validate_envelope_freshness(envelope: &ActionEnvelope) -> Result<()> {
    freshness_at(envelope, Timestamp::now())
}

/// Checks that the reservation is for this action, covers exactly its app and window, and holds.
///
/// # Errors
///
/// `IdentityMismatch`, `Inactive` or `Expired`. An action that names no app can have no reservation.
pub fn validate_reservation(
    reservation: &TargetReservation,
    envelope: &ActionEnvelope,
) -> Result<()> {
    reservation_at(reservation, envelope, Timestamp::now())
}

/// Checks that the lease is the proposer's, covers the action's target, and holds.
///
/// # Errors
///
/// `IdentityMismatch`, `Inactive`, `Expired` or `BudgetSpent`.
pub fn validate_lease(lease: &ControlLease, envelope: &ActionEnvelope) -> Result<()> {
    lease_at(lease, envelope, Timestamp::now())
}

/// Checks that the receipt is for this action and for the digest that was approved.
///
/// # Errors
///
/// `IdentityMismatch`.
pub fn validate_receipt(receipt: &ExecutionReceipt, envelope: &ActionEnvelope) -> Result<()> {
    let digest = receipt.action_digest.as_str();
    agree(
        Item::Receipt,
        [
            ("session_id", receipt.session_id == envelope.session_id),
            ("action_id", receipt.action_id == envelope.action_id),
            (
                "action_digest",
                same_digest(digest, envelope.args_digest.as_str()),
            ),
        ],
    )
}

/// Checks that the preview describes what `identity` proposed, and has both digests.
///
/// A runtime may add a postcondition where none was proposed. It may not add a target.
///
/// # Errors
///
/// `IdentityMismatch`.
pub fn validate_preview(
    preview: &ActionPreview,
    identity: &Identity,
    action: &Action,
) -> Result<()> {
    let envelope = &preview.envelope;
    let postconditions = envelope.postcondition.as_ref().zip(action.postcondition());
    agree(
        Item::Preview,
        [
            ("session_id", envelope.session_id == identity.session_id),
            (
                "principal_id",
                envelope.principal_id == identity.principal_id,
            ),
            ("agent_id", echoes(&envelope.agent_id, &identity.agent_id)),
            (
                "execution_group_id",
                echoes(&envelope.execution_group_id, &identity.execution_group_id),
            ),
            ("action_id", envelope.action_id == *action.id()),
            ("tool", envelope.tool == *action.tool()),
            ("requested_mode", envelope.requested_mode == action.mode()),
            (
                "target",
                envelope.target.is_none() || action.target().is_some(),
            ),
            (
                "postcondition",
                postconditions.is_none_or(|(echoed, proposed)| echoed == proposed),
            ),
            ("args_digest", !envelope.args_digest.as_str().is_empty()),
            (
                "policy_digest",
                !preview.policy.policy_digest.as_str().is_empty(),
            ),
        ],
    )?;
    let targets = envelope.target.as_ref().zip(action.target());
    targets.map_or(Ok(()), |(echoed, proposed)| same_target(echoed, proposed))
}

fn same_target(echoed: &TargetEvidence, proposed: &TargetEvidence) -> Result<()> {
    let title = echoes(&echoed.window_title_digest, &proposed.window_title_digest);
    agree(
        Item::Preview,
        [
            ("target.platform", echoed.platform == proposed.platform),
            ("target.app_id", echoed.app_id == proposed.app_id),
            ("target.pid", echoes(&echoed.pid, &proposed.pid)),
            (
                "target.window_id",
                echoes(&echoed.window_id, &proposed.window_id),
            ),
            ("target.window_title_digest", title),
            (
                "target.display_id",
                echoes(&echoed.display_id, &proposed.display_id),
            ),
            ("target.role", echoes(&echoed.role, &proposed.role)),
            (
                "target.label_digest",
                echoes(&echoed.label_digest, &proposed.label_digest),
            ),
            ("target.bounds", echoes(&echoed.bounds, &proposed.bounds)),
            (
                "target.observation_id",
                echoed.observation_id == proposed.observation_id,
            ),
            (
                "target.screenshot_hash",
                echoes(&echoed.screenshot_hash, &proposed.screenshot_hash),
            ),
            (
                "target.ui_tree_revision",
                echoes(&echoed.ui_tree_revision, &proposed.ui_tree_revision),
            ),
            (
                "target.confidence",
                echoed.confidence == proposed.confidence,
            ),
            (
                "target.captured_at",
                echoed.captured_at == proposed.captured_at,
            ),
        ],
    )
}

/// Checks that the approval names this action, its digest and the policy that asked.
///
/// # Errors
///
/// `IdentityMismatch`.
pub fn validate_approval(approval: &Approval, preview: &ActionPreview) -> Result<()> {
    let (action, policy) = (&preview.envelope.args_digest, &preview.policy.policy_digest);
    agree(
        Item::Approval,
        [
            (
                "action_id",
                approval.action_id == preview.envelope.action_id,
            ),
            (
                "action_digest",
                same_digest(approval.action_digest.as_str(), action.as_str()),
            ),
            (
                "policy_digest",
                same_digest(approval.policy_digest.as_str(), policy.as_str()),
            ),
        ],
    )
}

/// For runtimes: checks that an envelope that came back is, in every field, the one given out.
///
/// # Errors
///
/// `IdentityMismatch`.
pub fn validate_same_envelope(given: &ActionEnvelope, known: &ActionEnvelope) -> Result<()> {
    macro_rules! every_field {
        ($($field:ident),*) => {{
            // Destructured, so that a field added to the envelope cannot be left out here.
            let ActionEnvelope { $($field),* } = given;
            [$((stringify!($field), *$field == known.$field)),*]
        }};
    }
    agree(
        Item::Preview,
        every_field![
            session_id,
            principal_id,
            action_id,
            execution_group_id,
            agent_id,
            tool,
            args_digest,
            operation,
            action_class,
            requested_mode,
            target,
            target_sensitivity,
            resource,
            provenance,
            data_labels,
            postcondition,
            reversible,
            external_side_effect,
            proposed_at,
            expires_at
        ],
    )
}

/// For runtimes: as [`validate_same_envelope`], for a whole preview.
///
/// # Errors
///
/// `IdentityMismatch`.
pub fn validate_same_preview(given: &ActionPreview, known: &ActionPreview) -> Result<()> {
    let ActionPreview {
        envelope,
        capability,
        policy,
        executable,
        blocker,
    } = given;
    validate_same_envelope(envelope, &known.envelope)?;
    agree(
        Item::Preview,
        [
            (
                "policy_digest",
                policy.policy_digest == known.policy.policy_digest,
            ),
            ("policy", *policy == known.policy),
            ("capability", *capability == known.capability),
            ("executable", *executable == known.executable),
            ("blocker", *blocker == known.blocker),
        ],
    )
}

pub(crate) fn freshness_at(envelope: &ActionEnvelope, now: Timestamp) -> Result<()> {
    if envelope.proposed_at >= envelope.expires_at {
        return Err(ComputerUseError::invalid(
            "expires_at",
            "must be later than `proposed_at`",
        ));
    }
    unexpired(Item::Preview, envelope.expires_at, now)
}

pub(crate) fn reservation_at(
    reservation: &TargetReservation,
    envelope: &ActionEnvelope,
    now: Timestamp,
) -> Result<()> {
    let item = Item::Reservation;
    let group = echoes(
        &reservation.execution_group_id,
        &envelope.execution_group_id,
    );
    agree(
        item,
        [
            ("session_id", reservation.session_id == envelope.session_id),
            (
                "principal_id",
                reservation.principal_id == envelope.principal_id,
            ),
            (
                "agent_id",
                echoes(&reservation.agent_id, &envelope.agent_id),
            ),
            ("execution_group_id", group),
            ("intent_id", reservation.intent_id == envelope.action_id),
        ],
    )?;
    let scope = envelope.reservation_scope();
    let scope = scope.ok_or(ComputerUseError::IdentityMismatch {
        item,
        field: "scope",
    })?;
    agree(
        item,
        [
            ("scope.app_id", reservation.scope.app_id == scope.app_id),
            (
                "scope.window_id",
                reservation.scope.window_id == scope.window_id,
            ),
        ],
    )?;
    if reservation.state != ReservationState::Active {
        return Err(ComputerUseError::Inactive { item });
    }
    unexpired(item, reservation.expires_at, now)
}

pub(crate) fn lease_at(
    lease: &ControlLease,
    envelope: &ActionEnvelope,
    now: Timestamp,
) -> Result<()> {
    let (item, boundaries) = (Item::Lease, &lease.boundaries);
    let display = envelope
        .target
        .as_ref()
        .and_then(|target| target.display_id.as_ref());
    agree(
        item,
        [
            ("session_id", lease.session_id == envelope.session_id),
            ("principal_id", lease.principal_id == envelope.principal_id),
            ("agent_id", echoes(&lease.agent_id, &envelope.agent_id)),
            (
                "execution_mode",
                lease.execution_mode == envelope.requested_mode,
            ),
            (
                "boundaries.app_ids",
                within(&boundaries.app_ids, envelope.apps()),
            ),
            (
                "boundaries.window_ids",
                within(&boundaries.window_ids, envelope.windows()),
            ),
            (
                "boundaries.display_ids",
                display.is_none() || within(&boundaries.display_ids, display),
            ),
        ],
    )?;
    if lease.state != LeaseState::Active {
        return Err(ComputerUseError::Inactive { item });
    }
    unexpired(item, lease.expires_at, now)?;
    if lease.actions_used >= lease.action_budget {
        return Err(ComputerUseError::BudgetSpent);
    }
    Ok(())
}

/// Fails with the first field that does not agree.
pub(crate) fn agree<const N: usize>(item: Item, fields: [(&'static str, bool); N]) -> Result<()> {
    match fields.into_iter().find(|(_, agrees)| !agrees) {
        Some((field, _)) => Err(ComputerUseError::IdentityMismatch { item, field }),
        None => Ok(()),
    }
}

pub(crate) fn unexpired(item: Item, expires_at: Timestamp, now: Timestamp) -> Result<()> {
    if now < expires_at {
        Ok(())
    } else {
        Err(ComputerUseError::Expired { item })
    }
}

fn echoes<T: PartialEq>(reply: &Option<T>, request: &Option<T>) -> bool {
    reply.is_none() || reply == request
}

fn same_digest(reply: &str, request: &str) -> bool {
    !reply.is_empty() && reply == request
}

/// A list that restricts must hold all that the action names, and the action must name something.
fn within<'a, T: PartialEq + 'a>(list: &[T], named: impl IntoIterator<Item = &'a T>) -> bool {
    let mut named = named.into_iter().peekable();
    list.is_empty() || (named.peek().is_some() && named.all(|name| list.contains(name)))
}
