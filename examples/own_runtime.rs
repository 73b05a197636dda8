//! A runtime of your own: a noticeboard that is its own authority.
//!
//! The states check every reply and release on every path. What is left to the runtime is what no
//! caller can check: one writer at a time, and one execution of each action id. This one never asks
//! for approval, and needs no feature and no Tokio.
//!
//! Run it with `--features testkit` to try it against the conformance check too.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use deskgate::contracts::{
    ActionClass, ActionEnvelope, ActionId, ActionPostcondition, ActionPreview, ContentDigest,
    ControlLease, Decision, ExecutionReceipt, Expected, LeaseId, PolicyDecision, ReceiptStatus,
    ReservationScope, SessionId, Subject, TargetReservation, Timestamp,
};
use deskgate::{
    Action, ComputerUseError, ComputerUseRuntime, Governor, Identity, Item, Outcome, Permit,
    Result, Scope,
};
use serde_json::json;

const LIFETIME: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
struct Noticeboard(Arc<Mutex<Board>>);

#[derive(Default)]
struct Board {
    notices: Vec<String>,
    writer: Option<ControlLease>,
    leases_given: u64,
    receipts: HashMap<(SessionId, ActionId), ExecutionReceipt>,
}

impl Noticeboard {
    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap()
    }
}

impl Board {
    /// A lease expires, so that a holder that has crashed does not keep it.
    fn writer(&self) -> Option<&LeaseId> {
        let lease = self.writer.as_ref()?;
        (Timestamp::now() < lease.expires_at).then_some(&lease.lease_id)
    }
}

impl ComputerUseRuntime for Noticeboard {
    async fn preview_action(&self, identity: &Identity, action: &Action) -> Result<ActionPreview> {
        // Bad arguments are refused here, before anything is held.
        action.text("notice")?;
        let decision = match action.tool().as_str() {
            "post" => Decision::Allow,
            _ => Decision::Deny,
        };
        let digest = ContentDigest::of(json!(action).to_string())
            .to_string()
            .into();
        let (class, now) = (ActionClass::EditReversible, Timestamp::now());
        let envelope = ActionEnvelope::new(identity, action, class, digest, now, LIFETIME);
        Ok(ActionPreview::new(
            envelope,
            PolicyDecision::new(decision, "board-1"),
        ))
    }

    /// There is one board and the lease covers it, so a reservation has nothing to exclude.
    async fn reserve_target(
        &self,
        envelope: &ActionEnvelope,
        scope: ReservationScope,
    ) -> Result<TargetReservation> {
        Ok(TargetReservation::new(
            "board",
            envelope,
            scope,
            Timestamp::now(),
            LIFETIME,
        ))
    }

    async fn release_target(&self, _: &Identity, _: &TargetReservation) -> Result<()> {
        Ok(())
    }

    async fn acquire_lease(&self, envelope: &ActionEnvelope) -> Result<ControlLease> {
        let mut board = self.board();
        if board.writer().is_some() {
            return Err(ComputerUseError::Busy { item: Item::Lease });
        }
        board.leases_given += 1;
        let id = board.leases_given.to_string();
        let mut lease = ControlLease::new(id, envelope, Timestamp::now(), LIFETIME);
        lease.revision = board.leases_given;
        Ok(board.writer.insert(lease).clone())
    }

    async fn release_lease(&self, lease: &ControlLease) -> Result<()> {
        self.board()
            .writer
            .take_if(|held| held.lease_id == lease.lease_id);
        Ok(())
    }

    async fn execute_action(&self, permit: Permit) -> Result<ExecutionReceipt> {
        let (mut board, envelope) = (self.board(), permit.envelope());
        let presented = permit.lease().map(|lease| &lease.lease_id);
        if presented.is_none() || presented != board.writer() {
            return Err(ComputerUseError::Inactive { item: Item::Lease });
        }
        let key = (envelope.session_id.clone(), envelope.action_id.clone());
        match board.receipts.get(&key) {
            Some(first) if first.action_digest == envelope.args_digest => return Ok(first.clone()),
            Some(_) => return Err(ComputerUseError::ActionIdReused),
            None => {}
        }

        // The permit is the only way to the action, and is void once its caller has gone.
        board
            .notices
            .push(permit.action()?.text("notice")?.to_owned());

        // Evidence is what the board holds now, and not what was asked for.
        let observed = board.notices.last().map(ContentDigest::of);
        let id = board.notices.len().to_string();
        let mut receipt =
            ExecutionReceipt::new(id, envelope, ReceiptStatus::Committed, Timestamp::now());
        receipt.result = Some(json!({ "verification": { "observedDigest": observed } }));
        board.receipts.insert(key, receipt.clone());
        Ok(receipt)
    }
}

fn identity() -> Identity {
    Identity::new("user", "own-runtime").scope(Scope::Background)
}

fn post(notice: &str) -> Result<Action> {
    let newest = Subject::UiElement {
        role: None,
        label: Some("newest notice".into()),
    };
    Action::builder("post")
        .argument("notice", notice)
        .postcondition(ActionPostcondition::new(newest, Expected::content(notice))?)
        .build()
}

fn main() -> Result<()> {
    pollster::block_on(async {
        let noticeboard = Noticeboard::default();
        let governor = Governor::open(noticeboard.clone(), identity()).await?;

        let lunch = post("Lunch is at noon")?;
        for attempt in ["first run", "same action again"] {
            let Outcome::Finished(report) = governor.run(lunch.clone()).await? else {
                panic!("posting is allowed");
            };
            println!(
                "{attempt}: {}, receipt {}",
                report.outcome(),
                report.receipt().receipt_id
            );
            assert!(report.is_verified());
        }
        assert_eq!(noticeboard.board().notices, ["Lunch is at noon"]);

        #[cfg(feature = "testkit")]
        {
            let noticeboard = Noticeboard::default();
            let found = deskgate::testkit::check_runtime(noticeboard.clone(), &noticeboard).await;
            print!("\n{found}");
            found.assert_passed();
        }
        governor.shutdown().await
    })
}

#[cfg(feature = "testkit")]
impl deskgate::testkit::Fixture for Noticeboard {
    fn identity(&self) -> Identity {
        identity()
    }

    fn allowed(&self, n: usize) -> Action {
        post(&format!("notice {n}")).unwrap()
    }

    fn effects(&self) -> usize {
        self.board().notices.len()
    }
}
