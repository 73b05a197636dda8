//! Makes the moves on the real runtime, through its public API.

use std::collections::HashMap;
use std::time::Duration;

use deskgate::contracts::{RequestId, SessionId};
use deskgate::local::Limits;
use deskgate::local::audit::{Entry, Evaluator};
use deskgate::{
    Action, Approved, Checkpoint, ComputerUseError, Governor, Halt, Item, Leased, Pending, Report,
    Reserved, Result, Resumed,
};

use crate::desk::{Rig, Store, write};
use crate::moves::{AGENTS, Answer, Move, Plan, SESSIONS};

enum Hand {
    Pending(Pending),
    Approved(Approved),
    Reserved(Reserved),
    Leased(Leased),
}

pub(crate) struct Real {
    rig: Rig,
    plans: Vec<Plan>,
    governors: Vec<Governor>,
    hands: [Option<Hand>; AGENTS],
    checkpoints: HashMap<RequestId, String>,
    meddlings: u32,
}

fn session_id(session: usize) -> SessionId {
    session.to_string().into()
}

async fn governors(rig: &Rig) -> Vec<Governor> {
    let mut governors = Vec::new();
    for session in 0..SESSIONS {
        governors.push(rig.governor(session_id(session).as_str()).await);
    }
    governors
}

impl Real {
    pub(crate) async fn new(store: Store, plans: &[Plan]) -> Self {
        let mut limits = Limits::default();
        limits.queue_wait = Duration::ZERO;
        let rig = Rig::new(store, limits).await;
        Self {
            governors: governors(&rig).await,
            rig,
            plans: plans.to_vec(),
            hands: Default::default(),
            checkpoints: HashMap::new(),
            meddlings: 0,
        }
    }

    pub(crate) fn effects(&self) -> Vec<usize> {
        let effects = self.rig.desk.effects().into_iter();
        effects.map(|action| action.parse().unwrap()).collect()
    }

    pub(crate) async fn answer(&mut self, next: Move) -> Answer {
        use ComputerUseError as Error;
        let refusal = |error| match error {
            Error::Blocked { blocker } => Answer::Blocked(blocker),
            Error::Halted { halt } => Answer::Halted(halt),
            Error::Busy { .. } => Answer::Busy,
            Error::OutcomeUnknown { cause } if matches!(*cause, Error::Busy { .. }) => {
                Answer::BusyReplaying
            }
            Error::Expired { .. } => Answer::Expired,
            Error::Inactive { item: Item::Lease } => Answer::LeaseRevoked,
            Error::IdentityMismatch {
                field: "grant_id", ..
            } => Answer::OtherApproval,
            Error::StaleTarget => Answer::Stale,
            Error::TargetClosed { .. } => Answer::TargetClosed,
            Error::UnknownRequest { .. } => Answer::UnknownRequest,
            Error::AlreadyDecided { .. } => Answer::AlreadyDecided,
            other => panic!("{next:?} gave {other:?}, which the model never answers"),
        };
        self.play(next).await.unwrap_or_else(refusal)
    }

    async fn play(&mut self, next: Move) -> Result<Answer> {
        let supervisor = self.rig.supervisor.clone();
        let lifted = |was_on| [Answer::NothingToDo, Answer::Done][usize::from(was_on)];
        match next {
            Move::Propose { agent, action } => {
                self.empty_hand(agent).await;
                let preview = self.governor(action).preview(self.action(action)).await?;
                return Ok(self.take_in_hand(agent, preview.route().into()));
            }
            Move::Resume { agent, action } => {
                let Some(json) = self.checkpoints.get(&self.id(action)) else {
                    return Ok(Answer::NothingToDo);
                };
                let checkpoint = Checkpoint::from_json(json)?;
                self.empty_hand(agent).await;
                let resumed = self.governor(action).resume(checkpoint).await?;
                return Ok(self.take_in_hand(agent, resumed));
            }
            Move::Advance { agent } => return self.advance(agent).await,
            Move::Approve { action } => drop(supervisor.approve(&self.id(action)).await?),
            Move::Reject { action } => supervisor.reject(&self.id(action), "no").await?,
            Move::Resolve { action, finding } => {
                supervisor.resolve(&self.id(action), finding).await?;
            }
            Move::Halt { session, halt } => match halt {
                Halt::Pause => supervisor.pause(&session_id(session)).await?,
                Halt::Stop => supervisor.stop(&session_id(session)).await?,
                Halt::EmergencyStop => supervisor.emergency_stop().await?,
            },
            Move::Lift { session } => {
                return supervisor.resume(&session_id(session)).await.map(lifted);
            }
            Move::LiftEmergencyStop => return supervisor.lift_emergency_stop().await.map(lifted),
            Move::Meddle { target } => {
                self.meddlings += 1;
                let content = format!("meddling {}", self.meddlings);
                self.rig.desk.put(&target.to_string(), &content);
            }
            Move::Wait { seconds } => self.rig.clock.advance(Duration::from_secs(seconds)),
            Move::Restart => {
                for agent in 0..AGENTS {
                    self.empty_hand(agent).await;
                }
                self.rig.restart().await;
                self.governors = governors(&self.rig).await;
            }
            Move::Look => {
                let status = supervisor.status().await?;
                return Ok(Answer::Status {
                    pending: status.pending,
                    unknown: status.unknown.len(),
                    reservations: status.reservations,
                    leases: status.leases,
                });
            }
        }
        Ok(Answer::Done)
    }

    async fn advance(&mut self, agent: usize) -> Result<Answer> {
        let (hand, answer) = match self.hands[agent].take() {
            None => return Ok(Answer::NothingToDo),
            Some(Hand::Pending(pending)) => {
                return Ok(self.take_in_hand(agent, pending.wait(Duration::ZERO).await?));
            }
            Some(Hand::Approved(state)) => {
                (Hand::Reserved(state.reserve().await?), Answer::Reserved)
            }
            Some(Hand::Reserved(state)) => {
                (Hand::Leased(state.acquire_lease().await?), Answer::Leased)
            }
            Some(Hand::Leased(state)) => {
                return Ok(reported(&state.execute_action().await?.verify().await?));
            }
        };
        self.hands[agent] = Some(hand);
        Ok(answer)
    }

    fn take_in_hand(&mut self, agent: usize, resumed: Resumed) -> Answer {
        let (hand, answer) = match resumed {
            Resumed::Blocked(blocked) => return Answer::Blocked(blocked.blocker()),
            Resumed::Finished(report) => return reported(&report),
            Resumed::Approved(approved) => (Hand::Approved(approved), Answer::Approved),
            Resumed::Waiting(pending) => {
                let first = self.checkpoints.entry(pending.id());
                first.or_insert_with(|| pending.checkpoint().to_json());
                (Hand::Pending(pending), Answer::Pending)
            }
        };
        self.hands[agent] = Some(hand);
        answer
    }

    /// Leaves the release to the drop guard, and waits for it.
    async fn empty_hand(&mut self, agent: usize) {
        self.hands[agent] = None;
        for governor in &self.governors {
            governor.shutdown().await.unwrap();
        }
    }

    fn governor(&self, action: usize) -> &Governor {
        &self.governors[self.plans[action].session]
    }

    fn action(&self, action: usize) -> Action {
        let (plan, id) = (self.plans[action], action.to_string());
        let action = write(&id, &plan.target.to_string(), plan.decision, plan.fate);
        action.build().unwrap()
    }

    fn id(&self, action: usize) -> RequestId {
        let session = session_id(self.plans[action].session);
        RequestId::of(&session, &action.to_string().into())
    }

    pub(crate) async fn assert_the_log_is_sound(&self) {
        let (supervisor, mut evaluator) = (&self.rig.supervisor, Evaluator::new());
        supervisor.verify_audit(None).await.unwrap();
        let read = supervisor.read_audit(|line| {
            evaluator.step(serde_json::from_str::<Entry>(line).unwrap());
            Ok(())
        });
        read.await.unwrap();
        assert_eq!(evaluator.finish(), []);
    }
}

fn reported(report: &Report) -> Answer {
    if report.is_replay() {
        Answer::Replayed(report.effect())
    } else {
        Answer::Executed(report.effect())
    }
}
