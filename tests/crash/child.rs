//! A child process: it takes one order a line, and says what came of each.

use std::sync::Mutex;
use std::{env, io, process};

use deskgate::contracts::{ReceiptId, RequestId};
use deskgate::{Checkpoint, ComputerUseError, Effect, Governor, Resumed, Supervisor};
use serde::{Deserialize, Serialize};

use crate::desk::{Desk, Task};

pub(crate) const FOLDER_VARIABLE: &str = "DESKGATE_CRASH_FOLDER";

/// Sets a child's words apart from the test harness's.
pub(crate) const MARK: &str = "child says ";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Order {
    Open,
    /// Says `Holding` at this step of the next action, and waits there to be killed.
    HoldAt(Step),
    Run(Task),
    Resume(Checkpoint),
    Approve(RequestId),
    Reject(RequestId),
    EmergencyStop,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Said {
    Started,
    Done,
    Holding,
    Waiting(Checkpoint),
    Blocked,
    Ended(Ending),
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) receipt: ReceiptId,
    pub(crate) effect: Effect,
    pub(crate) is_verified: bool,
    pub(crate) is_replay: bool,
    pub(crate) lease_revision: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) message: String,
    pub(crate) effect: Effect,
    pub(crate) after: Option<Step>,
}

impl Said {
    #[track_caller]
    pub(crate) fn ending(self) -> Ending {
        match self {
            Self::Ended(ending) => ending,
            other => panic!("the action did not end: {other:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn checkpoint(self) -> Checkpoint {
        match self {
            Self::Waiting(checkpoint) => checkpoint,
            other => panic!("the action does not wait: {other:?}"),
        }
    }
}

/// The places between an action's preview and its report, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Step {
    Approved,
    Reserved,
    Leased,
    /// The second look, right before dispatch.
    Classifying,
    Dispatched,
    Performed,
    ReadingBack,
    Executed,
    Verified,
}

impl Step {
    pub(crate) const ALL: [Self; 9] = [
        Self::Approved,
        Self::Reserved,
        Self::Leased,
        Self::Classifying,
        Self::Dispatched,
        Self::Performed,
        Self::ReadingBack,
        Self::Executed,
        Self::Verified,
    ];
}

/// How far the action has got, and where it is to hold. Only a child sets either.
static PROGRESS: Mutex<Option<Step>> = Mutex::new(None);
static HOLD_AT: Mutex<Option<Step>> = Mutex::new(None);

/// The actuator is also called at other times, so a step counts only after the one before it.
pub(crate) fn reach(step: Step) {
    let mut progress = PROGRESS.lock().unwrap();
    if progress.map_or(0, |last| last as usize + 1) != step as usize {
        return;
    }
    *progress = Some(step);
    if *HOLD_AT.lock().unwrap() == Some(step) {
        say(&Said::Holding);
        // Returns only if the parent has gone.
        io::read_to_string(io::stdin()).unwrap();
        process::exit(1);
    }
}

fn say(said: &Said) {
    println!("\n{MARK}{}", serde_json::to_string(said).unwrap());
}

/// Returns at once in a process that is no child, and never in one that is.
pub(crate) async fn serve_if_child() {
    let Some(folder) = env::var_os(FOLDER_VARIABLE) else {
        return;
    };
    let (desk, mut handles, mut line) = (Desk(folder.into()), None, String::new());
    say(&Said::Started);
    while io::stdin().read_line(&mut line).unwrap() > 0 {
        let order = serde_json::from_str(&line).unwrap();
        line.clear();
        *PROGRESS.lock().unwrap() = None;
        let said = obey(order, &desk, &mut handles).await;
        say(&said.unwrap_or_else(|error| {
            Said::Failed(Failure {
                message: error.to_string(),
                effect: error.effect(),
                after: *PROGRESS.lock().unwrap(),
            })
        }));
    }
    process::exit(0);
}

async fn obey(
    order: Order,
    desk: &Desk,
    handles: &mut Option<(Governor, Supervisor)>,
) -> Result<Said, ComputerUseError> {
    let (governor, supervisor) = match handles {
        Some(handles) => handles,
        None => handles.insert(desk.open().await?),
    };
    match order {
        Order::Open => {}
        Order::HoldAt(step) => *HOLD_AT.lock().unwrap() = Some(step),
        Order::Run(task) => {
            let route = governor.preview(task.action()).await?.route();
            return go_on(route.into()).await;
        }
        Order::Resume(checkpoint) => return go_on(governor.resume(checkpoint).await?).await,
        Order::Approve(id) => drop(supervisor.approve(&id).await?),
        Order::Reject(id) => supervisor.reject(&id, "no").await?,
        Order::EmergencyStop => supervisor.emergency_stop().await?,
    }
    Ok(Said::Done)
}

async fn go_on(resumed: Resumed) -> Result<Said, ComputerUseError> {
    let report = match resumed {
        Resumed::Waiting(pending) => return Ok(Said::Waiting(pending.checkpoint())),
        Resumed::Blocked(_) => return Ok(Said::Blocked),
        Resumed::Finished(report) => *report,
        Resumed::Approved(approved) => {
            reach(Step::Approved);
            let reserved = approved.reserve().await?;
            reach(Step::Reserved);
            let leased = reserved.acquire_lease().await?;
            reach(Step::Leased);
            let executed = leased.execute_action().await?;
            reach(Step::Executed);
            let report = executed.verify().await?;
            reach(Step::Verified);
            report
        }
    };
    Ok(Said::Ended(Ending {
        receipt: report.receipt().receipt_id.clone(),
        effect: report.effect(),
        is_verified: report.is_verified(),
        is_replay: report.is_replay(),
        lease_revision: report.output().and_then(|output| output.as_u64()),
    }))
}
