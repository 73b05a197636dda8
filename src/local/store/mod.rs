//! The seam between the authority's rules and the place where its state is kept.

mod in_use;
mod memory;
#[cfg(feature = "sqlite")]
mod sqlite;
mod watch;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub(crate) use in_use::open_unless_store;
#[cfg(feature = "sqlite")]
pub(super) use sqlite::with_companions;
pub(super) use watch::{Listener, Topic, Watchers};

use super::audit::Head;
use super::record::{Claim, Orders, Owner, Record, SessionHalt, Stage};
use crate::Result;
use crate::contracts::{Action, ActionDigest, RequestId, SessionId, Timestamp};

/// One serialisable transaction. It has no rules: it keeps what it is given.
///
/// Every failure is a [`Store`](crate::ComputerUseError::Store) error, and undoes the transaction.
/// Any other error is a rule's refusal, and what was written before it stands.
pub(super) trait Tables {
    fn orders(&self) -> &Orders;
    fn set_orders(&mut self, orders: Orders) -> Result<()>;

    fn halt(&mut self, session: &SessionId) -> Result<Option<SessionHalt>>;
    fn set_halt(&mut self, session: &SessionId, halt: Option<SessionHalt>) -> Result<()>;
    fn halts(&mut self) -> Result<Vec<(SessionId, SessionHalt)>>;

    fn claims(&self) -> &BTreeMap<u64, Claim>;
    /// Returns a number higher than any that it has returned before.
    fn add_claim(&mut self, claim: Claim) -> Result<u64>;
    fn set_claim(&mut self, number: u64, claim: Option<Claim>) -> Result<()>;

    fn record(&mut self, id: &RequestId) -> Result<Option<Record>>;
    fn put_record(&mut self, record: &Record) -> Result<()>;
    fn remove_record(&mut self, id: &RequestId) -> Result<()>;
    /// The first `limit` records of a stage whose [time](Record::index) is at most `up_to`.
    fn records(&mut self, stage: Stage, up_to: Timestamp, limit: usize) -> Result<Vec<Record>>;
    fn count(&mut self, stage: Stage) -> Result<usize>;
    /// The waiting and decided records that have this [digest](Record::call_digest).
    fn requests_with(&mut self, digest: &ActionDigest) -> Result<Vec<Record>>;

    fn arguments(&mut self, id: &RequestId) -> Result<Option<Action>>;
    fn set_arguments(&mut self, id: &RequestId, action: Option<&Action>) -> Result<()>;

    fn head(&self) -> Head;
    fn append(&mut self, head: Head, line: String) -> Result<()>;
    /// The first `limit` audit lines whose sequence is above `after`, with their sequences.
    fn lines(&mut self, after: u64, limit: usize) -> Result<Vec<(u64, String)>>;
    fn remove_lines(&mut self, through: u64) -> Result<()>;

    fn owner(&mut self) -> Result<Owner>;
    /// False only if the owner is known to be gone.
    fn is_alive(&self, owner: &Owner) -> bool;
}

/// What a commit must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Survives {
    /// The death of the process. A later synced commit covers it too.
    Crash,
    /// The loss of power, which costs a sync.
    PowerLoss,
}

pub(super) enum Store {
    Memory(Box<Mutex<(memory::Memory, Watchers)>>),
    #[cfg(feature = "sqlite")]
    Sqlite(sqlite::Sqlite),
}

impl Store {
    pub(super) fn in_memory() -> Self {
        Self::Memory(Box::default())
    }

    #[cfg(feature = "sqlite")]
    pub(super) async fn open(path: &std::path::Path) -> Result<Self> {
        sqlite::Sqlite::open(path).await.map(Self::Sqlite)
    }

    /// The files and folders that the store is made of.
    pub(super) fn files(&self) -> &[std::path::PathBuf] {
        match self {
            Self::Memory(_) => &[],
            #[cfg(feature = "sqlite")]
            Self::Sqlite(sqlite) => sqlite.files(),
        }
    }

    #[cfg_attr(
        not(feature = "sqlite"),
        expect(unused_variables, reason = "memory survives nothing")
    )]
    pub(super) async fn transact<T: Send + 'static>(
        &self,
        survives: Survives,
        work: impl FnOnce(&mut dyn Tables, &mut Watchers) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match self {
            Self::Memory(memory) => {
                let (tables, watchers) =
                    &mut *memory.lock().unwrap_or_else(PoisonError::into_inner);
                work(tables, watchers)
            }
            #[cfg(feature = "sqlite")]
            Self::Sqlite(sqlite) => sqlite.transact(survives, work).await,
        }
    }
}
