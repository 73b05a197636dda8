use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Visible;
use super::digest::{Sha256Hex, encode_hex};
use crate::{ComputerUseError, Result};

macro_rules! text_newtype {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The text, exactly as it was given.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }
    };
}

macro_rules! printable_newtypes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        text_newtype!($(#[$doc])* $name);

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        /// Safe to print: see [`Visible`].
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Visible(&self.0).fmt(f)
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                *self.0 == *other
            }
        }
    )*};
}

printable_newtypes! {
    /// Names one action within a session. An action id is executed at most once.
    ActionId,
    /// Names one run of an agent.
    SessionId,
    /// Names the user or service on whose behalf an agent acts.
    PrincipalId,
    /// Names the organisation that a principal belongs to.
    TenantId,
    /// Names one agent among those that share a session.
    AgentId,
    /// Names a group of cooperating agents.
    ExecutionGroupId,
    /// The host's own id for a request or a trace.
    CorrelationId,
    /// Names a [`TargetReservation`](super::TargetReservation).
    ReservationId,
    /// Names a [`ControlLease`](super::ControlLease).
    LeaseId,
    /// Names an [`ExecutionReceipt`](super::ExecutionReceipt).
    ReceiptId,
    /// Names the observation in which a target was seen.
    ObservationId,
    /// Names an application, such as a bundle id or a process name.
    AppId,
    /// Names a display.
    DisplayId,
    /// Names a tool.
    ToolName,
    /// A runtime's digest of all that decides an action's effect. An empty one matches nothing.
    ActionDigest,
    /// A runtime's digest of the policy that made a decision. An empty one matches nothing.
    PolicyDigest,
    /// The short name under which a person approves, rejects or resolves an action.
    RequestId,
}

text_newtype! {
    /// Names an [`ApprovalGrant`](super::ApprovalGrant). It has no `Display`, and `Debug` hides it.
    GrantId
}

impl fmt::Debug for GrantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("GrantId(..)")
    }
}

impl RequestId {
    /// The request id of an action: twelve hex digits, the same in every process.
    pub fn of(session: &SessionId, action: &ActionId) -> Self {
        // The length keeps ("ab", "c") apart from ("a", "bc").
        let length = (session.0.len() as u64).to_be_bytes();
        let digest = Sha256Hex::of_parts(&[&length, session.0.as_bytes(), action.0.as_bytes()]);
        digest.as_str()[..12].into()
    }
}

/// 128 bits from the standard library's hasher, which the operating system keys.
pub(crate) fn random_id<Id: for<'a> From<&'a str>>() -> Id {
    let keyed = RandomState::new();
    let bits = u128::from(keyed.hash_one(0)) << 64 | u128::from(keyed.hash_one(1));
    encode_hex(&bits.to_be_bytes(), &mut [0; 32]).into()
}

pub(super) fn check_name(field: &str, limit: &'static str, name: &str, max: usize) -> Result<()> {
    if name.is_empty() {
        return Err(ComputerUseError::invalid(field, "must not be empty"));
    }
    ComputerUseError::check_limit(limit, name.len(), max)
}

pub(crate) fn check_id(field: &str, id: &str) -> Result<()> {
    check_name(field, "bytes in an id", id, 256)
}
