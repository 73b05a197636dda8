//! Errors on the wire: the protocol's code for any client, and the typed error for deskgate's.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Members, Reply, to_json};
use crate::contracts::{Blocker, Effect, Halt, RequestId, Visible, from_value};
use crate::{ComputerUseError, Item};

#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    error: String,
    /// Never read: another server's words may quote the action's arguments.
    #[serde(skip_deserializing)]
    message: String,
    #[serde(default)]
    details: Value,
}

impl Failure {
    /// A refusal that has a code of its own in the protocol.
    pub(crate) fn refusal(code: &str, message: &str) -> Self {
        Self {
            error: code.to_owned(),
            message: message.to_owned(),
            details: json!({ "effect": Effect::NotPerformed }),
        }
    }

    /// Whether the action happened, if the server says. Its code alone does not.
    pub(crate) fn effect(&self) -> Option<Effect> {
        Effect::deserialize(&self.details["effect"]).ok()
    }

    /// Whether the code is one that is only ever given before dispatch.
    pub(crate) fn is_at_the_gate(&self) -> bool {
        self.blocker().is_some()
            || self.error.starts_with("session_")
            || matches!(
                &*self.error,
                "lease_conflict"
                    | "action_id_conflict"
                    | "principal_mismatch"
                    | "tool_outside_host_profile"
                    | "unknown_tool"
                    | "provider_adapter_requires_translation"
            )
    }

    pub(crate) fn is_indeterminate(&self) -> bool {
        self.error == "indeterminate"
    }

    fn blocker(&self) -> Option<Blocker> {
        let blocker = from_value(self.error.as_str().into()).ok();
        blocker.filter(|blocker| *blocker != Blocker::Unknown)
    }

    fn typed_by_code(&self) -> ComputerUseError {
        use ComputerUseError as E;
        let inactive = |item| E::Inactive { item };
        match &*self.error {
            "stale_target" => E::StaleTarget,
            "lease_conflict" | "lease_revoked" | "lease_not_active" | "interrupted" => {
                inactive(Item::Lease)
            }
            "lease_expired" => E::Expired { item: Item::Lease },
            "reservation_not_active" => inactive(Item::Reservation),
            "target_conflict" => E::Busy {
                item: Item::Reservation,
            },
            "action_id_conflict" => E::ActionIdReused,
            "session_not_running" => inactive(Item::Session),
            "session_not_found" => E::invalid("session_id", "is not known to the server"),
            "session_not_terminal" => E::invalid("session_id", "has not ended"),
            "principal_mismatch" => E::IdentityMismatch {
                item: Item::Session,
                field: "principal_id",
            },
            "tool_outside_host_profile"
            | "unknown_tool"
            | "provider_adapter_requires_translation" => E::Unsupported { what: "that tool" },
            "indeterminate" => E::runtime("the server cannot tell how it ended").during_execution(),
            code => self.blocker().map_or_else(
                || E::runtime(format!("the server answered `{}`", word(code))),
                Into::into,
            ),
        }
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Members::spread(failure).into()
    }
}

impl From<Failure> for ComputerUseError {
    fn from(failure: Failure) -> Self {
        Cause::deserialize(&failure.details["cause"])
            .map_or_else(|_| failure.typed_by_code(), Into::into)
    }
}

impl From<ComputerUseError> for Failure {
    fn from(error: ComputerUseError) -> Self {
        Self {
            error: code(&error),
            message: error.to_string(),
            details: json!({ "effect": error.effect(), "cause": Cause::from(error) }),
        }
    }
}

fn code(error: &ComputerUseError) -> String {
    use ComputerUseError as E;
    use Item::{Approval, Lease, Preview, Reservation, Session};
    let code = match error {
        _ if error.effect() != Effect::NotPerformed => "indeterminate",
        E::Blocked { blocker } => return to_json(blocker).as_str().unwrap_or_default().to_owned(),
        E::StaleTarget => "stale_target",
        E::MissingScope { .. } => "policy_denied",
        E::Busy { item: Lease } => "lease_conflict",
        E::Busy { .. } | E::TargetClosed { .. } => "target_conflict",
        E::Expired { item: Lease } => "lease_expired",
        E::Inactive { item: Lease } | E::BudgetSpent => "lease_revoked",
        E::Inactive { item: Reservation } | E::Expired { item: Reservation } => {
            "reservation_not_active"
        }
        E::Inactive { item: Approval } | E::Expired { item: Approval } => "approval_required",
        E::Inactive { item: Session } | E::Halted { .. } => "session_not_running",
        E::Inactive { item: Preview } | E::Expired { item: Preview } => "preview_required",
        E::ActionIdReused => "action_id_conflict",
        E::InvalidInput { .. } | E::LimitExceeded { .. } | E::IdentityMismatch { .. } => {
            "invalid_request"
        }
        _ => "runtime_error",
    };
    code.to_owned()
}

/// A [`ComputerUseError`] as data.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    InvalidInput { field: String, reason: String },
    LimitExceeded { limit: String, max: usize },
    IdentityMismatch { item: Item, field: String },
    Expired(Item),
    Inactive(Item),
    BudgetSpent,
    MissingScope(String),
    Blocked(Blocker),
    Busy(Item),
    StaleTarget,
    TargetClosed(RequestId),
    Halted(Halt),
    ActionIdReused,
    UnknownRequest(RequestId),
    Unsupported(String),
    Unavailable(String),
    Store(String),
    TimedOut(String),
    NotDispatched(Box<Self>),
    OutcomeUnknown(Box<Self>),
    Runtime(String),
}

impl From<ComputerUseError> for Cause {
    fn from(error: ComputerUseError) -> Self {
        use ComputerUseError as E;
        match error {
            E::InvalidInput { field, reason } => Self::InvalidInput { field, reason },
            E::LimitExceeded { limit, max } => Self::LimitExceeded {
                limit: limit.to_owned(),
                max,
            },
            E::IdentityMismatch { item, field } => Self::IdentityMismatch {
                item,
                field: field.to_owned(),
            },
            E::Expired { item } => Self::Expired(item),
            E::Inactive { item } => Self::Inactive(item),
            E::BudgetSpent => Self::BudgetSpent,
            E::MissingScope { scope } => Self::MissingScope(scope.to_string()),
            E::Blocked { blocker } => Self::Blocked(blocker),
            E::Busy { item } => Self::Busy(item),
            E::StaleTarget => Self::StaleTarget,
            E::TargetClosed { request } => Self::TargetClosed(request),
            E::Halted { halt } => Self::Halted(halt),
            E::ActionIdReused => Self::ActionIdReused,
            E::UnknownRequest { request } => Self::UnknownRequest(request),
            E::Unsupported { what } => Self::Unsupported(what.to_owned()),
            E::Unavailable(cause) => Self::Unavailable(cause.to_string()),
            E::Store(cause) => Self::Store(cause.to_string()),
            E::TimedOut { call } => Self::TimedOut(call.to_owned()),
            E::NotDispatched { cause } => Self::NotDispatched(Box::new((*cause).into())),
            E::OutcomeUnknown { cause } => Self::OutcomeUnknown(Box::new((*cause).into())),
            E::Runtime(cause) => Self::Runtime(cause.to_string()),
            other => Self::Runtime(other.to_string()),
        }
    }
}

impl From<Cause> for ComputerUseError {
    fn from(cause: Cause) -> Self {
        let printable = |text: String| Visible(&text).to_string().into();
        match cause {
            Cause::InvalidInput { field, reason } => Self::InvalidInput { field, reason },
            Cause::LimitExceeded { limit, max } => Self::LimitExceeded {
                limit: interned(&limit),
                max,
            },
            Cause::IdentityMismatch { item, field } => Self::IdentityMismatch {
                item,
                field: interned(&field),
            },
            Cause::Expired(item) => Self::Expired { item },
            Cause::Inactive(item) => Self::Inactive { item },
            Cause::BudgetSpent => Self::BudgetSpent,
            Cause::MissingScope(scope) => scope
                .parse()
                .map_or_else(|unknown| unknown, |scope| Self::MissingScope { scope }),
            Cause::Blocked(blocker) => blocker.into(),
            Cause::Busy(item) => Self::Busy { item },
            Cause::StaleTarget => Self::StaleTarget,
            Cause::TargetClosed(request) => Self::TargetClosed { request },
            Cause::Halted(halt) => Self::Halted { halt },
            Cause::ActionIdReused => Self::ActionIdReused,
            Cause::UnknownRequest(request) => Self::UnknownRequest { request },
            Cause::Unsupported(what) => Self::Unsupported {
                what: interned(&what),
            },
            Cause::Unavailable(cause) => Self::Unavailable(printable(cause)),
            Cause::Store(cause) => Self::Store(printable(cause)),
            Cause::TimedOut(call) => Self::TimedOut {
                call: interned(&call),
            },
            Cause::NotDispatched(cause) => Self::NotDispatched {
                cause: Box::new((*cause).into()),
            },
            Cause::OutcomeUnknown(cause) => Self::OutcomeUnknown {
                cause: Box::new((*cause).into()),
            },
            Cause::Runtime(cause) => Self::Runtime(printable(cause)),
        }
    }
}

const UNNAMED: &str = "(unnamed)";

/// A server's name for something, if it is short and safe to print.
fn word(text: &str) -> &str {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain && text.len() <= 80 {
        text
    } else {
        UNNAMED
    }
}

/// Errors name fields and limits with `&'static str`, so a bounded number of a server's are kept.
fn interned(name: &str) -> &'static str {
    const MAX_NAMES: usize = 256;
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = word(name);
    if !names.contains(name) && names.len() < MAX_NAMES {
        names.insert(name.to_owned().leak());
    }
    names.get(name).unwrap_or(&UNNAMED)
}
