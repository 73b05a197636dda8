//! What can go wrong at a step, and what must follow. It knows nothing of how the states work.

use deskgate::ComputerUseError::Unavailable;
use deskgate::Item;
use deskgate::testkit::Step::*;
use deskgate::testkit::{Fault, Gate, Step};

use crate::support::{LONG_AGO, broken};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Mishap {
    Error,
    Refusal,
    Panic,
    LostReply,
    Hang,
    SlowStart,
    SlowReply,
    OverdueStart,
    OverdueReply,
    Change(&'static str, &'static str),
    Meanwhile(Meanwhile),
}

/// Authority that is lost while a call is under way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Meanwhile {
    Expiry,
    LostScope,
    Stop,
}

const UNREADABLE: &str = "soon";

fn changes_at(step: Step) -> &'static [(&'static str, &'static str)] {
    match step {
        Preview | Refresh => &[
            ("envelope.sessionId", "other"),
            ("envelope.tool", "other"),
            ("envelope.target.appId", "other"),
            ("envelope.argsDigest", ""),
            ("envelope.expiresAt", LONG_AGO),
            ("envelope.expiresAt", UNREADABLE),
            ("policy.decision", "deny"),
            ("policy.decision", "probably"),
        ],
        Reserve => &[
            ("sessionId", "other"),
            ("intentId", "other"),
            ("scope.windowId", "42"),
            ("state", "cancelled"),
            ("expiresAt", LONG_AGO),
            ("expiresAt", UNREADABLE),
        ],
        Lease => &[
            ("sessionId", "other"),
            ("agentId", "other"),
            ("executionMode", "foreground"),
            ("boundaries.appIds.0", "other"),
            ("state", "revoked"),
            ("expiresAt", LONG_AGO),
            ("expiresAt", UNREADABLE),
        ],
        Execute => &[
            ("actionId", "other"),
            ("actionDigest", "other"),
            ("status", "indeterminate"),
            ("createdAt", UNREADABLE),
            ("result", "ok"),
            ("result.verification.observedDigest", "other"),
        ],
        _ => &[],
    }
}

impl Mishap {
    pub(super) fn all_at(step: Step) -> Vec<Self> {
        use self::Meanwhile::{Expiry, LostScope, Stop};
        use Mishap::*;
        let mut all = vec![
            Error,
            Refusal,
            Panic,
            LostReply,
            Hang,
            SlowStart,
            SlowReply,
            OverdueStart,
            OverdueReply,
        ];
        all.extend(
            changes_at(step)
                .iter()
                .map(|(field, value)| Change(field, value)),
        );
        all.extend([Expiry, LostScope, Stop].map(Meanwhile));
        all
    }

    pub(super) fn fault(self, step: Step, gate: Gate) -> Fault {
        match self {
            Self::Error => broken(),
            Self::Refusal => Fault::Error(Unavailable("no route".into())),
            Self::Panic => Fault::Panic,
            Self::LostReply => Fault::LostReply,
            Self::Hang => Fault::Hang,
            Self::Change(field, value) => Fault::change(field, value),
            Self::SlowStart | Self::OverdueStart => Fault::LateStart(gate),
            Self::Meanwhile(_) if step == Execute => Fault::LateStart(gate),
            Self::SlowReply | Self::OverdueReply | Self::Meanwhile(_) => Fault::LateReply(gate),
        }
    }

    pub(super) fn outlasts_the_limit(self) -> bool {
        matches!(self, Self::Hang | Self::OverdueStart | Self::OverdueReply)
    }

    pub(super) fn prevents_the_effect(self, step: Step) -> bool {
        match (self, step) {
            (_, Verify | ReleaseLease | ReleaseTarget)
            | (Self::SlowStart | Self::SlowReply, _)
            | (Self::LostReply | Self::OverdueReply | Self::Change(..), Execute)
            // No envelope exists yet.
            | (Self::Meanwhile(Meanwhile::Expiry), Discover | ObserveVisual | ObserveSemantic)
            // The approval outlasts the envelope, which is refreshed.
            | (Self::Meanwhile(Meanwhile::Expiry), Standing) => false,
            _ => true,
        }
    }

    /// Whether `item` must be left to expire: its id never arrived, it is someone else's, its
    /// release cannot work, or its action never ends.
    pub(super) fn strands(self, step: Step, item: Item) -> bool {
        let (grant, release) = match item {
            Item::Lease => (Lease, ReleaseLease),
            _ => (Reserve, ReleaseTarget),
        };
        match self {
            Self::LostReply | Self::Change(_, UNREADABLE) => step == grant,
            Self::Change("sessionId", _) => step == Lease && item == Item::Lease,
            Self::Error | Self::Refusal | Self::Panic => step == release,
            Self::Hang => step == release || step == Execute,
            _ => false,
        }
    }
}
