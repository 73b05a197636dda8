//! An approval has exactly one authority.

use deskgate::contracts::{Approval, Authority, GrantId};

fn mistake(approval: Approval, grant: GrantId) -> Approval {
    Approval {
        authority: Authority::Grant(grant),
        authority: Authority::RuntimeHeld,
        ..approval
    }
}

fn main() {}
