use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::contracts::{ActionClass, ActionDigest, ExecutionMode, LeaseId, ReceiptId, ToolName};

/// The particulars of a [`SessionEvent`](super::SessionEvent). Which it has depends on its kind.
///
/// No member is lost: one that has no field, or does not fit its field's type, is in
/// [`other`](Self::other).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "Map<String, Value>")]
#[non_exhaustive]
pub struct EventPayload {
    /// The action's tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    /// Its class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_class: Option<ActionClass>,
    /// Its mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<ExecutionMode>,
    /// The digest for which approval is asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_digest: Option<ActionDigest>,
    /// The lease that it runs under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_id: Option<LeaseId>,
    /// Its receipt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt_id: Option<ReceiptId>,
    /// The server's verdict. It is not evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// How many things the server checked for that verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<u64>,
    /// The remaining members, under their names on the wire.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl EventPayload {
    pub(super) fn has_unknown_class(&self) -> bool {
        self.other.get("actionClass").is_some_and(Value::is_string)
    }
}

impl From<Map<String, Value>> for EventPayload {
    fn from(mut other: Map<String, Value>) -> Self {
        Self {
            tool: take(&mut other, "tool"),
            action_class: take(&mut other, "actionClass"),
            mode: take(&mut other, "mode"),
            action_digest: take(&mut other, "actionDigest"),
            lease_id: take(&mut other, "leaseId"),
            receipt_id: take(&mut other, "receiptId"),
            verified: take(&mut other, "verified"),
            checks: take(&mut other, "checks"),
            other,
        }
    }
}

/// Takes a member out, unless it is of another type.
fn take<T: DeserializeOwned>(members: &mut Map<String, Value>, name: &str) -> Option<T> {
    let typed = T::deserialize(members.get(name)?).ok()?;
    members.remove(name);
    Some(typed)
}
