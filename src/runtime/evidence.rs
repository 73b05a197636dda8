//! Turns a receipt into a [`VerificationOutcome`]. Absence of evidence is never success.
//!
//! Evidence is the `verification` member of a receipt's `result`:
//!
//! | Receipt | Outcome |
//! |---|---|
//! | Not committed, or `satisfied` is `false` | `Failed` |
//! | No postcondition was declared, or there is no evidence | `CommittedUnverified` |
//! | A digest is expected, and `observedDigest` equals it | `Verified` |
//! | A digest is expected, and `observedDigest` differs | `Failed` |
//! | A digest is expected, and `observedDigest` is missing | `CommittedUnverified` |
//! | Only existence is declared, and `satisfied` is `true` | `Verified` |
//! | Only existence is declared, and `satisfied` is no boolean | `CommittedUnverified` |

use serde_json::Value;

use crate::contracts::VerificationOutcome::{CommittedUnverified, Failed, Verified};
use crate::contracts::{ActionPostcondition, ExecutionReceipt, ReceiptStatus, VerificationOutcome};

/// Applies the table above.
pub fn evaluate(
    receipt: &ExecutionReceipt,
    postcondition: Option<&ActionPostcondition>,
) -> VerificationOutcome {
    let failed = |reason: &str| Failed {
        reason: reason.to_owned(),
    };
    let unverified = |reason: &str| CommittedUnverified {
        reason: reason.to_owned(),
    };

    if receipt.status != ReceiptStatus::Committed {
        return Failed {
            reason: format!("the receipt is {}, not committed", receipt.status),
        };
    }
    let evidence = receipt
        .result
        .as_ref()
        .map_or(&Value::Null, |result| &result["verification"]);
    let satisfied = evidence["satisfied"].as_bool();
    if satisfied == Some(false) {
        return failed("a read-back shows that the postcondition does not hold");
    }
    let Some(postcondition) = postcondition else {
        return unverified("no postcondition was declared");
    };
    match (
        postcondition.expected().digest(),
        evidence["observedDigest"].as_str(),
    ) {
        (Some(expected), Some(observed)) if observed.parse().ok() == Some(expected) => Verified,
        (Some(_), Some(_)) => failed("the observed digest differs from the expected one"),
        (None, _) if satisfied == Some(true) => Verified,
        _ => unverified("there is no evidence that the postcondition holds"),
    }
}

/// A runtime's opinion can lower what the evidence shows, and can never raise it.
pub(crate) fn weaker(
    from_evidence: VerificationOutcome,
    from_runtime: VerificationOutcome,
) -> VerificationOutcome {
    match (&from_evidence, &from_runtime) {
        (Verified, _) | (CommittedUnverified { .. }, Failed { .. }) => from_runtime,
        _ => from_evidence,
    }
}
