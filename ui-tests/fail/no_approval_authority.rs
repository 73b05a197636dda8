//! An approval has exactly one authority.

use deskgate::Pending;
use deskgate::contracts::Approval;

fn mistake(pending: &Pending) -> Approval {
    Approval {
        action_id: pending.action().id().clone(),
        action_digest: pending.envelope().args_digest.clone(),
        policy_digest: pending.policy().policy_digest.clone(),
    }
}

fn main() {}
