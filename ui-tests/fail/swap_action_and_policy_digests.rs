//! Each kind of digest is a type of its own.

use deskgate::Pending;
use deskgate::contracts::Approval;

fn mistake(approval: &mut Approval, pending: &Pending) {
    approval.action_digest = pending.policy().policy_digest.clone();
}

fn main() {}
