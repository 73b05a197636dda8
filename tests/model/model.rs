//! The rules, over plain numbers. It shares no logic with the runtime, and has no store.

use deskgate::contracts::{Blocker, Decision};
use deskgate::local::Resolution;
use deskgate::{Effect, Halt};

use crate::desk::Fate;
use crate::moves::{AGENTS, Answer, Move, Plan, SESSIONS, TARGETS};

// The default lifetimes, in seconds.
const CLAIM: u64 = 60;
const PREVIEW: u64 = 300;
const REQUEST: u64 = 900;
const APPROVAL: u64 = 900;

/// An answer that cuts a move short is an `Err`.
type Verdict<T = Answer> = Result<T, Answer>;

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unheard,
    Allowed,
    Waiting,
    Approved { at: u64 },
    Closed(Blocker),
    Dispatched(Effect),
}

#[derive(Clone, Copy)]
struct Story {
    plan: Plan,
    life: Life,
    proposed_at: u64,
    /// How often its target had been written to by then.
    writes_seen: u32,
    approvals: u32,
}

/// What an agent has in hand.
#[derive(Clone, Copy)]
struct Hand {
    action: usize,
    state: Answer,
    fresh_until: u64,
    approval: u32,
    /// An action that has ended has forgotten its target, so its replay reserves nothing.
    has_target: bool,
    reservation: Option<Claim>,
    lease: Option<Claim>,
}

#[derive(Clone, Copy)]
struct Claim {
    until: u64,
    is_revoked: bool,
}

#[derive(Default)]
pub(crate) struct Model {
    now: u64,
    stories: Vec<Story>,
    hands: [Option<Hand>; AGENTS],
    halts: [Option<Halt>; SESSIONS],
    emergency_stop: bool,
    writes: [u32; TARGETS],
    last_writer: [Option<usize>; TARGETS],
    pub(crate) effects: Vec<usize>,
}

fn refuse_if(condition: bool, answer: Answer) -> Verdict<()> {
    if condition { Err(answer) } else { Ok(()) }
}

impl Model {
    pub(crate) fn new(plans: &[Plan]) -> Self {
        let story = |&plan| Story {
            plan,
            life: Life::Unheard,
            proposed_at: 0,
            writes_seen: 0,
            approvals: 0,
        };
        Self {
            stories: plans.iter().map(story).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn is_busy(&self, agent: usize) -> bool {
        self.hands[agent].is_some()
    }

    pub(crate) fn answer(&mut self, next: Move) -> Answer {
        let verdict = self.play(next);
        self.let_things_lapse();
        verdict.unwrap_or_else(|refusal| refusal)
    }

    fn play(&mut self, next: Move) -> Verdict {
        match next {
            Move::Propose { agent, action } => return self.propose(agent, action),
            Move::Resume { agent, action } => return self.resume(agent, action),
            Move::Advance { agent } => return self.advance(agent),
            Move::Approve { action } => {
                self.check_undecided(action)?;
                self.check_not_halted(action)?;
                self.stories[action].life = Life::Approved { at: self.now };
                self.stories[action].approvals += 1;
            }
            Move::Reject { action } => {
                self.check_undecided(action)?;
                self.stories[action].life = Life::Closed(Blocker::ApprovalRejected);
            }
            Move::Resolve { action, finding } => {
                let life = &mut self.stories[action].life;
                refuse_if(*life == Life::Unheard, Answer::UnknownRequest)?;
                let is_unknown = *life == Life::Dispatched(Effect::Unknown);
                refuse_if(!is_unknown, Answer::AlreadyDecided)?;
                *life = Life::Dispatched(match finding {
                    Resolution::Performed => Effect::Performed,
                    Resolution::NotPerformed => Effect::NotPerformed,
                });
            }
            Move::Halt { session, halt } => self.halt(session, halt),
            Move::Lift { session } => drop(self.halts[session].take().ok_or(Answer::NothingToDo)?),
            Move::LiftEmergencyStop => {
                refuse_if(!self.emergency_stop, Answer::NothingToDo)?;
                self.emergency_stop = false;
            }
            Move::Meddle { target } => self.write(target, None),
            Move::Wait { seconds } => self.now += seconds,
            Move::Restart => self.hands = Default::default(),
            Move::Look => {
                let count = |life| self.stories.iter().filter(|s| s.life == life).count();
                return Ok(Answer::Status {
                    pending: count(Life::Waiting),
                    unknown: count(Life::Dispatched(Effect::Unknown)),
                    reservations: self.holders(|hand| hand.reservation).count(),
                    leases: self.holders(|hand| hand.lease).count(),
                });
            }
        }
        Ok(Answer::Done)
    }

    fn let_things_lapse(&mut self) {
        let expired = Life::Closed(Blocker::ApprovalExpired);
        for story in &mut self.stories {
            story.life = match story.life {
                Life::Allowed if self.now >= story.proposed_at + PREVIEW => Life::Unheard,
                Life::Waiting if self.now >= story.proposed_at + REQUEST => expired,
                Life::Approved { at } if self.now >= at + APPROVAL => expired,
                life => life,
            };
        }
    }

    fn propose(&mut self, agent: usize, action: usize) -> Verdict {
        self.hands[agent] = None;
        match self.stories[action].life {
            Life::Closed(_) | Life::Dispatched(_) => {}
            _ => self.check_not_halted(action)?,
        }
        let story = &mut self.stories[action];
        if story.life == Life::Unheard {
            story.life = match story.plan.decision {
                Decision::Allow => Life::Allowed,
                Decision::Confirm => Life::Waiting,
                _ => return Err(Answer::Blocked(Blocker::PolicyDenied)),
            };
            (story.proposed_at, story.writes_seen) = (self.now, self.writes[story.plan.target]);
        }
        self.take_in_hand(agent, action)
    }

    fn resume(&mut self, agent: usize, action: usize) -> Verdict {
        let Story { plan, life, .. } = self.stories[action];
        let has_checkpoint = plan.decision == Decision::Confirm && life != Life::Unheard;
        refuse_if(!has_checkpoint, Answer::NothingToDo)?;
        self.hands[agent] = None;
        self.check_not_dispatched(action)?;
        self.take_in_hand(agent, action)
    }

    fn take_in_hand(&mut self, agent: usize, action: usize) -> Verdict {
        let story = self.stories[action];
        let (state, fresh_until) = match story.life {
            Life::Closed(blocker) => return Err(Answer::Blocked(blocker)),
            Life::Waiting => (Answer::Pending, story.proposed_at + REQUEST + APPROVAL),
            Life::Approved { .. } => (Answer::Approved, story.proposed_at + REQUEST + APPROVAL),
            Life::Dispatched(_) => (Answer::Approved, self.now + PREVIEW),
            Life::Allowed | Life::Unheard => (Answer::Approved, story.proposed_at + PREVIEW),
        };
        self.hands[agent] = Some(Hand {
            action,
            state,
            fresh_until,
            approval: story.approvals,
            has_target: !matches!(story.life, Life::Dispatched(known) if known != Effect::Unknown),
            reservation: None,
            lease: None,
        });
        Ok(state)
    }

    /// The hand is put back only if the step succeeds, so every failure releases.
    fn advance(&mut self, agent: usize) -> Verdict {
        let mut hand = self.hands[agent].take().ok_or(Answer::NothingToDo)?;
        if hand.state == Answer::Pending {
            return self.resume(agent, hand.action);
        }
        let claims = hand.reservation.into_iter().chain(hand.lease);
        let deadline = match hand.state {
            Answer::Leased => claims.fold(hand.fresh_until, |soonest, c| soonest.min(c.until)),
            _ => hand.fresh_until,
        };
        refuse_if(self.now >= deadline, Answer::Expired)?;
        let Story { plan, life, .. } = self.stories[hand.action];
        let is_replay = matches!(life, Life::Dispatched(_));
        match life {
            Life::Closed(blocker) => return Err(Answer::Blocked(blocker)),
            Life::Dispatched(_) => {}
            _ => self.check_not_halted(hand.action)?,
        }
        let unapproved = Answer::Blocked(Blocker::ApprovalRequired);
        refuse_if(life == Life::Waiting, unapproved)?;
        if hand.state == Answer::Leased {
            return self.execute(hand);
        }

        for other in 0..self.stories.len() {
            if !is_replay && self.stories[other].plan.target == plan.target {
                let is_unknown = self.read_back(other) == Life::Dispatched(Effect::Unknown);
                refuse_if(is_unknown, Answer::TargetClosed)?;
            }
        }
        let busy = [Answer::Busy, Answer::BusyReplaying][usize::from(is_replay)];
        let claim = Some(Claim {
            until: self.now + CLAIM,
            is_revoked: false,
        });
        if hand.state == Answer::Approved && !hand.has_target {
            hand.state = Answer::Reserved;
        } else if hand.state == Answer::Approved {
            let mut holders = self.holders(|hand| hand.reservation);
            refuse_if(holders.any(|other| other.target == plan.target), busy)?;
            (hand.state, hand.reservation) = (Answer::Reserved, claim);
        } else {
            refuse_if(self.holders(|hand| hand.lease).count() > 0, busy)?;
            (hand.state, hand.lease) = (Answer::Leased, claim);
        }
        self.hands[agent] = Some(hand);
        Ok(hand.state)
    }

    fn execute(&mut self, hand: Hand) -> Verdict {
        self.check_not_dispatched(hand.action)?;
        let story = self.stories[hand.action];
        let (action, target) = (hand.action, story.plan.target);
        refuse_if(hand.approval != story.approvals, Answer::OtherApproval)?;
        let is_revoked = hand.lease.is_none_or(|lease| lease.is_revoked);
        refuse_if(is_revoked, Answer::LeaseRevoked)?;
        if story.writes_seen != self.writes[target] {
            self.stories[action].life = Life::Dispatched(Effect::NotPerformed);
            return Err(Answer::Stale);
        }
        if matches!(story.plan.fate, Fate::Works | Fate::LostAfterEffect) {
            self.write(target, Some(action));
        }
        let effect = match story.plan.fate {
            Fate::Works => Effect::Performed,
            Fate::Refuses => Effect::NotPerformed,
            _ => Effect::Unknown,
        };
        self.stories[action].life = Life::Dispatched(effect);
        Ok(Answer::Executed(effect))
    }

    fn write(&mut self, target: usize, action: Option<usize>) {
        self.writes[target] += 1;
        self.last_writer[target] = action;
        self.effects.extend(action);
    }

    fn read_back(&mut self, action: usize) -> Life {
        let Story { plan, life, .. } = &mut self.stories[action];
        let shows = self.last_writer[plan.target] == Some(action);
        if shows && *life == Life::Dispatched(Effect::Unknown) {
            *life = Life::Dispatched(Effect::Performed);
        }
        *life
    }

    fn halt(&mut self, session: usize, halt: Halt) {
        match halt {
            Halt::EmergencyStop => self.emergency_stop = true,
            _ => self.halts[session] = self.halts[session].max(Some(halt)),
        }
        let is_hit = |story: &Story| halt == Halt::EmergencyStop || story.plan.session == session;
        for story in self.stories.iter_mut().filter(|story| is_hit(story)) {
            if matches!(story.life, Life::Waiting | Life::Approved { .. }) {
                story.life = match halt {
                    Halt::Pause => Life::Waiting,
                    _ => Life::Closed(Blocker::ApprovalRevoked),
                };
            }
        }
        for hand in self.hands.iter_mut().flatten() {
            for claim in hand.reservation.iter_mut().chain(&mut hand.lease) {
                claim.is_revoked |= is_hit(&self.stories[hand.action]);
            }
        }
    }

    fn holders(&self, claim: fn(&Hand) -> Option<Claim>) -> impl Iterator<Item = Plan> {
        let holds = move |hand: &&Hand| {
            claim(hand).is_some_and(|claim| self.now < claim.until && !claim.is_revoked)
        };
        let hands = self.hands.iter().flatten().filter(holds);
        hands.map(|hand| self.stories[hand.action].plan)
    }

    fn check_not_dispatched(&mut self, action: usize) -> Verdict<()> {
        match self.read_back(action) {
            Life::Dispatched(effect) => Err(Answer::Replayed(effect)),
            _ => Ok(()),
        }
    }

    fn check_not_halted(&self, action: usize) -> Verdict<()> {
        let emergency = self.emergency_stop.then_some(Halt::EmergencyStop);
        let halt = emergency.or(self.halts[self.stories[action].plan.session]);
        halt.map_or(Ok(()), |halt| Err(Answer::Halted(halt)))
    }

    fn check_undecided(&self, action: usize) -> Verdict<()> {
        match self.stories[action].life {
            Life::Waiting => Ok(()),
            Life::Unheard => Err(Answer::UnknownRequest),
            Life::Closed(expired @ Blocker::ApprovalExpired) => Err(Answer::Blocked(expired)),
            _ => Err(Answer::AlreadyDecided),
        }
    }
}
