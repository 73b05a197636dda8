//! Describes the tools to a client that lists them. The checks are in the tools themselves.

use serde_json::{Map, Value, json};

use crate::mcp::governed::wire::{Members, Tool};

/// A `?` marks a member that may be left out.
const ACTION: &str = "session_id tool mode arguments? operation? target? postcondition? \
    provenance? data_labels? agent_id? execution_group_id?";
const PAGE: &str = "session_id after_sequence? limit?";

pub(super) fn describe(tool: Tool) -> rmcp::model::Tool {
    let (description, members): (_, &[&str]) = match tool {
        Tool::StartSession => (
            "Starts a session, or takes up the one with this id.",
            &["session_id? objective? execution_group_id?"],
        ),
        Tool::GetSession => ("Gives the session as it stands.", &["session_id"]),
        Tool::PauseSession => (
            "Revokes the session's leases, reservations and approvals until it is resumed.",
            &["session_id reason?"],
        ),
        Tool::TakeOver => (
            "Pauses the session because a person takes the controls.",
            &["session_id"],
        ),
        Tool::ResumeSession => (
            "Lifts the session's own pause, and never a supervisor's or a stop.",
            &["session_id"],
        ),
        Tool::StopSession => (
            "Ends the session and closes its requests.",
            &["session_id reason?"],
        ),
        Tool::CompleteSession => (
            "Ends the session with the agent's account of it, which is not checked.",
            &[
                "session_id summary postconditions action_counts last_app_id? last_window_id? reason?",
            ],
        ),
        Tool::DeleteSession => (
            "Removes an ended session's events and follow-ups.",
            &["session_id confirm"],
        ),
        Tool::PruneSessions => (
            "Deletes the sessions that ended before a time.",
            &["older_than confirm limit?"],
        ),
        Tool::GetEvents => ("Gives a page of the session's events.", &[PAGE]),
        Tool::SubmitFollowUp => (
            "Adds an instruction for the session's agent.",
            &["session_id instruction"],
        ),
        Tool::GetFollowUps => ("Gives a page of the session's follow-ups.", &[PAGE]),
        Tool::GetCapabilities => (
            "Lists the ways in which a tool can be performed.",
            &["tool app_id?"],
        ),
        Tool::PreviewAction => (
            "Describes an action and gives the policy's decision. Nothing is changed.",
            &[ACTION, "action_id? approval_grant_id? refresh?"],
        ),
        Tool::ReserveTarget => (
            "Sets aside the app or window of the previewed action `intent_id`.",
            &["session_id intent_id app_id window_id? agent_id? execution_group_id?"],
        ),
        Tool::ReleaseTarget => ("Frees a reservation.", &["session_id reservation_id"]),
        Tool::AcquireLease => (
            "Makes the session the one writer, for one previewed action.",
            &["session_id mode action_id? agent_id? app_ids?"],
        ),
        Tool::ReleaseLease => ("Frees a lease that was not used.", &["lease_id"]),
        Tool::ExecuteAction => (
            "Performs an action, at most once. A mutation needs its preview and a lease.",
            &[ACTION, "action_id lease_id? approval_grant_id?"],
        ),
        Tool::EmergencyStop => (
            "Stops every session. No tool lifts it.",
            &["session_id? reason?"],
        ),
        Tool::GetStanding => (
            "Says what became of an action that needed approval.",
            &[ACTION, "action_id preview wait_ms?"],
        ),
        Tool::ObserveSurroundings => (
            "Looks at an action's surroundings, changing nothing.",
            &[ACTION, "view action_id?"],
        ),
    };
    let members = members.iter().flat_map(|names| names.split_whitespace());
    let names = members.clone().map(|name| name.trim_end_matches('?'));
    let properties: Map<_, _> = names.map(|name| (name.into(), schema_of(name))).collect();
    let required: Vec<_> = members.filter(|name| !name.ends_with('?')).collect();
    let schema = Members::of("type", "object")
        .with("properties", properties)
        .with("required", required);
    rmcp::model::Tool::new(tool.name(), description, schema.0)
}

fn schema_of(member: &str) -> Value {
    match member {
        "mode" => json!({ "enum": ["shadow", "background", "foreground"] }),
        "view" => json!({ "enum": ["visual", "semantic"] }),
        "confirm" | "refresh" => json!({ "type": "boolean" }),
        "after_sequence" | "limit" | "wait_ms" => json!({ "type": "integer", "minimum": 0 }),
        "window_id" | "last_window_id" => json!({ "type": ["string", "integer"] }),
        "data_labels" | "app_ids" => json!({ "type": "array", "items": { "type": "string" } }),
        "postconditions" => json!({ "type": "array", "items": { "type": "object" } }),
        "arguments" | "target" | "postcondition" | "provenance" | "preview" | "action_counts" => {
            json!({ "type": "object" })
        }
        _ => json!({ "type": "string" }),
    }
}
