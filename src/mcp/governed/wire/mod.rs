//! What the two ends agree on. Requests are snake_case, and the objects in replies camelCase.

mod execution;
mod failure;
mod members;
mod reply;
mod request;

pub(super) use execution::{put_output, receipt_reply, take_output, take_receipt};
pub(super) use failure::Failure;
pub(super) use members::{Members, to_json};
pub(super) use reply::Reply;
pub(super) use request::{action_request, snake_case, take_action};

/// Stands for the grant in a preview of deskgate's server, so that the real id stays there.
pub(super) const HELD_GRANT: &str = "runtime-held";

/// The most events, follow-ups or sessions that one call covers.
pub(super) const MAX_PAGE: usize = 1000;

macro_rules! tools {
    ($($tool:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum Tool {
            $($tool,)*
        }

        impl Tool {
            pub(super) const ALL: &[Self] = &[$(Self::$tool,)*];

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$tool => $name,)*
                }
            }
        }
    };
}

tools! {
    StartSession = "start_session",
    GetSession = "get_session",
    PauseSession = "pause_session",
    ResumeSession = "resume_session",
    TakeOver = "take_over",
    StopSession = "stop_session",
    CompleteSession = "complete_session",
    DeleteSession = "delete_session",
    PruneSessions = "prune_sessions",
    GetEvents = "get_session_events",
    SubmitFollowUp = "submit_follow_up",
    GetFollowUps = "get_follow_ups",
    GetCapabilities = "get_execution_capabilities",
    PreviewAction = "preview_action",
    ReserveTarget = "reserve_target",
    ReleaseTarget = "release_target_reservation",
    AcquireLease = "acquire_control_lease",
    ReleaseLease = "release_control_lease",
    ExecuteAction = "execute_action",
    EmergencyStop = "emergency_stop",
    // deskgate's additions.
    GetStanding = "get_action_standing",
    ObserveSurroundings = "observe_surroundings",
}
