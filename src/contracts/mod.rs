//! The data that passes between an agent, a runtime and an approver.
//!
//! Everything here is plain data, in the camelCase wire form. It can be cloned and parsed, so
//! holding a value proves nothing: a [`ControlLease`] is what a runtime *said*, and a
//! [`Leased`](crate::Leased) is what deskgate has checked.

mod action;
mod approval;
mod digest;
mod envelope;
mod grant;
mod identity;
mod ids;
mod json;
mod lease;
mod postcondition;
mod preview;
mod receipt;
mod report;
mod reservation;
mod sensitivity;
mod target;
mod text;
mod time;

pub use action::{Action, ActionBuilder};
pub use approval::{Approval, Authority};
pub use digest::ContentDigest;
pub use envelope::{ActionClass, ActionEnvelope, DataLabel, ExecutionMode, Provenance};
pub use grant::{ApprovalGrant, GrantScope, GrantTerms};
pub use identity::{Halt, Identity, Scope};
pub use ids::{
    ActionDigest, ActionId, AgentId, AppId, CorrelationId, DisplayId, ExecutionGroupId, GrantId,
    LeaseId, ObservationId, PolicyDigest, PrincipalId, ReceiptId, RequestId, ReservationId,
    SessionId, TenantId, ToolName,
};
pub use json::{from_json, from_value};
pub use lease::{ControlLease, LeaseBoundaries, LeaseKind, LeaseState};
pub use postcondition::{ActionPostcondition, Expected, Subject};
pub use preview::{ActionPreview, Blocker, Decision, ExecutionCapability, PolicyDecision};
pub use receipt::{Effect, ExecutionReceipt, ReceiptError, ReceiptStatus};
pub use report::{Observations, Report, VerificationOutcome};
pub use reservation::{ReservationScope, ReservationState, TargetReservation};
pub use sensitivity::{Assessment, SensitivitySignal, SensitivitySource, TargetSensitivity};
pub use target::{ActionResource, Bounds, Confidence, TargetEvidence, WindowId};
pub use text::Visible;
pub use time::Timestamp;

#[cfg(feature = "local")]
pub(crate) use digest::Sha256Hex;
#[cfg(feature = "local")]
pub(crate) use ids::{check_id, random_id};
#[cfg(feature = "local")]
pub(crate) use json::shortened;
