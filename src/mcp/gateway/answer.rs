//! What the model is told: what happened, and whether trying again can help.

use std::collections::BTreeSet;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::contracts::{Blocker, Effect, ReceiptStatus, RequestId, Visible};
use crate::{Action, Blocked, ComputerUseError, Report, VerificationOutcome};

/// The member of a result's `_meta` that says the same to programs.
const META_KEY: &str = "deskgate";

const LOOK_FIRST: &str = "Look at the present state before you try again.";

/// The tool's own result and, for a mutation, the verdict after it.
pub(super) fn executed(
    report: Report,
    id: &RequestId,
    is_mutation: bool,
    edit: Option<String>,
) -> CallToolResult {
    let has_reply = report.output().is_some();
    let verdict = (is_mutation || !has_reply).then(|| verdict(&report, has_reply));
    let (mut meta, has_failed) = (json!(report), !report.outcome().is_committed());
    meta["requestId"] = json!(id);
    let mut result = report.into_output().map(tool_result).unwrap_or_default();
    if has_failed {
        result.is_error = Some(true);
    }
    match joined([edit, verdict]) {
        Some(note) => with_note(result, &note, meta),
        None => result,
    }
}

/// The recorded outcome of an action that an earlier call ran.
pub(super) fn replayed(report: &Report, owes_structure: bool) -> CallToolResult {
    let note = format!(
        "an earlier, identical call already took this request up, so it was not run again, and \
         its reply is not kept. Its outcome: {}",
        verdict(report, false)
    );
    let mut result = CallToolResult::default();
    // Clients refuse a success that lacks the structure which the tool's schema promises.
    result.is_error = Some(owes_structure || !report.outcome().is_committed());
    with_note(result, &note, json!(report))
}

fn verdict(report: &Report, has_reply: bool) -> String {
    let receipt = report.receipt();
    let cause = receipt.error.as_ref().map(|error| Visible(&error.message));
    let cause = cause.unwrap_or(Visible("it was called off"));
    match (report.outcome(), report.effect()) {
        (VerificationOutcome::Verified, _) => {
            "verified. A fresh look shows the intended result.".to_owned()
        }
        (VerificationOutcome::CommittedUnverified { reason }, _) => {
            format!("performed, but not verified: {}.", Visible(reason))
        }
        (VerificationOutcome::Failed { reason }, _)
            if receipt.status == ReceiptStatus::Committed =>
        {
            let reason = Visible(reason);
            format!("performed, but verification failed: {reason}. {LOOK_FIRST}")
        }
        (_, Effect::NotPerformed) => format!("not performed: {cause}."),
        _ if has_reply => {
            format!("the tool reported an error, and may have done part of its work. {LOOK_FIRST}")
        }
        _ => format!("the outcome is unknown: {cause}. It may have been performed. {LOOK_FIRST}"),
    }
}

pub(super) fn waiting(id: &RequestId, edit: Option<String>) -> CallToolResult {
    let waits = format!(
        "not performed yet: request {id} waits for a person's approval. Ask the user to run \
         `deskgate review` or `deskgate approve {id}` in their own terminal; do not run it \
         yourself. Then repeat this exact call, and it will run once."
    );
    let note = joined([edit, Some(waits)]).unwrap_or_default();
    let meta = json!({
        "effect": Effect::NotPerformed,
        "blocker": Blocker::ApprovalRequired,
        "requestId": id,
        "retryable": true,
    });
    refusal(&note, meta)
}

pub(super) fn blocked(blocked: &Blocked) -> CallToolResult {
    refused_by(blocked.blocker(), &blocked.to_string())
}

fn refused_by(blocker: Blocker, why: &str) -> CallToolResult {
    let (retryable, advice) = match blocker {
        Blocker::ApprovalExpired | Blocker::ApproverUnavailable | Blocker::ApprovalRequired => {
            (true, "Repeating the call asks again.")
        }
        Blocker::ApprovalRejected | Blocker::ApprovalRevoked | Blocker::Superseded => {
            (false, "Do not try again unless the user asks you to.")
        }
        _ => (false, "Trying again will not help."),
    };
    let meta = json!({"effect": Effect::NotPerformed, "blocker": blocker, "retryable": retryable});
    refusal(&format!("not performed: {why}. {advice}"), meta)
}

pub(super) fn error(error: &ComputerUseError) -> CallToolResult {
    use ComputerUseError::{Blocked, Halted, InvalidInput, LimitExceeded, StaleTarget};
    let advice = match error {
        Blocked { blocker } => return refused_by(*blocker, &error.to_string()),
        _ if error.effect() != Effect::NotPerformed => LOOK_FIRST,
        _ if error.is_retryable() => "Trying again may help.",
        StaleTarget => "If the call still makes sense then, repeat it.",
        InvalidInput { .. } | LimitExceeded { .. } => "The same call will fail the same way.",
        Halted { .. } => "Trying again will not help until a person runs `deskgate resume`.",
        _ => "Trying again will not help until that is dealt with; tell the user.",
    };
    let effect = match error.effect() {
        Effect::NotPerformed => "not performed",
        Effect::Performed => "performed",
        Effect::Unknown => "perhaps performed",
    };
    let meta = json!({"effect": error.effect(), "retryable": error.is_retryable()});
    refusal(&format!("{effect}: {error}. {advice}"), meta)
}

/// Names the arguments that a person changed. The new values may be that person's secrets.
pub(super) fn edit(sent: &Action, edited: &Action) -> String {
    let (sent, edited) = (sent.arguments(), edited.arguments());
    let names = sent.keys().chain(edited.keys());
    let changed: BTreeSet<_> = names
        .filter(|&name| sent.get(name) != edited.get(name))
        .map(|name| format!("`{}`", Visible(name)))
        .collect();
    let changed = Vec::from_iter(changed).join(", ");
    format!("a person edited this call, and changed {changed}. The edited call:")
}

fn joined(notes: [Option<String>; 2]) -> Option<String> {
    notes.into_iter().flatten().reduce(|a, b| a + " " + &b)
}

fn refusal(note: &str, meta: Value) -> CallToolResult {
    with_note(CallToolResult::error(Vec::new()), note, meta)
}

fn with_note(mut result: CallToolResult, note: &str, meta: Value) -> CallToolResult {
    let note = ContentBlock::text(format!("deskgate: {note}"));
    result.content.push(note);
    let members = &mut result.meta.get_or_insert_default().0;
    members.insert(META_KEY.to_owned(), meta);
    result
}

fn tool_result(mut output: Value) -> CallToolResult {
    let mut take = |member| output.get_mut(member).map(Value::take);
    let mut result = CallToolResult::default();
    if let Some(Value::Array(blocks)) = take("content") {
        // A kind of content that is newer than rmcp goes on as text.
        let read = |block: Value| {
            ContentBlock::deserialize(&block)
                .unwrap_or_else(|_| ContentBlock::text(block.to_string()))
        };
        result.content = blocks.into_iter().map(read).collect();
    }
    result.structured_content = take("structuredContent");
    result.is_error = take("isError").and_then(|flag| flag.as_bool());
    result.meta = take("_meta").and_then(|meta| serde_json::from_value(meta).ok());
    result
}
