//! What can be done, and what can be answered. Agents, actions and the rest are numbers.

use deskgate::contracts::{Blocker, Decision};
use deskgate::local::Resolution;
use deskgate::{Effect, Halt};
use fastrand::Rng;

use crate::desk::Fate;

pub(crate) const AGENTS: usize = 3;
pub(crate) const SESSIONS: usize = 2;
pub(crate) const TARGETS: usize = 4;

/// Moves pick among a few actions at a time, so that they meet on the same ones.
const ACTIONS_IN_PLAY: usize = 3;
const MOVES_AN_ACTION: usize = 15;

/// One action, as it is whenever it is proposed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) session: usize,
    pub(crate) target: usize,
    pub(crate) decision: Decision,
    pub(crate) fate: Fate,
}

impl Plan {
    pub(crate) fn enough_for(moves: usize, random: &mut Rng) -> Vec<Self> {
        let plan = |_| Self {
            session: random.usize(..SESSIONS),
            target: random.usize(..TARGETS),
            decision: match random.u8(..12) {
                0 => Decision::Deny,
                1..5 => Decision::Allow,
                _ => Decision::Confirm,
            },
            fate: match random.u8(..8) {
                0 => Fate::Refuses,
                1 => Fate::LostBeforeEffect,
                2 => Fate::LostAfterEffect,
                _ => Fate::Works,
            },
        };
        let count = moves / MOVES_AN_ACTION + ACTIONS_IN_PLAY;
        (0..count).map(plan).collect()
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Move {
    /// The agent drops what it has in hand, and previews the action.
    Propose {
        agent: usize,
        action: usize,
    },
    /// The same, from the action's checkpoint, if it has ever had one.
    Resume {
        agent: usize,
        action: usize,
    },
    /// The agent takes the next step with what it has in hand.
    Advance {
        agent: usize,
    },
    Approve {
        action: usize,
    },
    Reject {
        action: usize,
    },
    Resolve {
        action: usize,
        finding: Resolution,
    },
    Halt {
        session: usize,
        halt: Halt,
    },
    Lift {
        session: usize,
    },
    LiftEmergencyStop,
    /// Someone who is not governed writes to the target.
    Meddle {
        target: usize,
    },
    Wait {
        seconds: u64,
    },
    Restart,
    Look,
}

impl Move {
    pub(crate) fn random(number: usize, random: &mut Rng, is_busy: impl Fn(usize) -> bool) -> Self {
        let action = number / MOVES_AN_ACTION + random.usize(..ACTIONS_IN_PLAY);
        let (agent, session) = (random.usize(..AGENTS), random.usize(..SESSIONS));
        match random.u8(..100) {
            0..50 if is_busy(agent) => Self::Advance { agent },
            0..37 | 50..53 => Self::Propose { agent, action },
            37..50 | 53..55 => Self::Resume { agent, action },
            55..70 => Self::Approve { action },
            70 => Self::Reject { action },
            71..75 => Self::Resolve {
                action: action.saturating_sub(random.usize(..4)),
                finding: [Resolution::Performed, Resolution::NotPerformed][random.usize(..2)],
            },
            75..77 => Self::Halt {
                session,
                halt: [Halt::Pause, Halt::Pause, Halt::Stop, Halt::EmergencyStop]
                    [random.usize(..4)],
            },
            77..87 => Self::Lift { session },
            87..91 => Self::LiftEmergencyStop,
            91 => Self::Meddle {
                target: random.usize(..TARGETS),
            },
            // At, and just short of, each lifetime.
            92..96 => Self::Wait {
                seconds: [1, 1, 59, 60, 299, 300, 899, 900][random.usize(..8)],
            },
            96 => Self::Restart,
            _ => Self::Look,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Done,
    NothingToDo,
    Pending,
    Approved,
    Reserved,
    Leased,
    Blocked(Blocker),
    Executed(Effect),
    Replayed(Effect),
    Halted(Halt),
    Busy,
    /// Refused while the action is already dispatched, which "not performed" would deny.
    BusyReplaying,
    Expired,
    LeaseRevoked,
    OtherApproval,
    Stale,
    TargetClosed,
    UnknownRequest,
    AlreadyDecided,
    Status {
        pending: usize,
        unknown: usize,
        reservations: usize,
        leases: usize,
    },
}

impl Answer {
    /// A run that never meets one of these has become too tame to prove much.
    pub(crate) const WORTH_MEETING: [Self; 20] = [
        Self::Executed(Effect::Performed),
        Self::Executed(Effect::NotPerformed),
        Self::Executed(Effect::Unknown),
        Self::Replayed(Effect::Performed),
        Self::Replayed(Effect::NotPerformed),
        Self::Replayed(Effect::Unknown),
        Self::Blocked(Blocker::PolicyDenied),
        Self::Blocked(Blocker::ApprovalRequired),
        Self::Blocked(Blocker::ApprovalRejected),
        Self::Blocked(Blocker::ApprovalExpired),
        Self::Blocked(Blocker::ApprovalRevoked),
        Self::Halted(Halt::Pause),
        Self::Halted(Halt::Stop),
        Self::Halted(Halt::EmergencyStop),
        Self::Busy,
        Self::BusyReplaying,
        Self::Expired,
        Self::LeaseRevoked,
        Self::Stale,
        Self::TargetClosed,
    ];
}
