use std::collections::BTreeMap;
use std::mem;
use std::path::{Path, PathBuf};

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::owners::Owners;
use super::{failure, file};
use crate::contracts::{Action, ActionDigest, RequestId, SessionId, Timestamp};
use crate::local::audit::Head;
use crate::local::record::{Claim, Orders, Owner, Record, SessionHalt, Stage};
use crate::local::store::{Survives, Tables, Topic, Watchers};
use crate::{ComputerUseError, Result};

pub(super) struct Database {
    connection: Connection,
    path: PathBuf,
    owners: Owners,
    cache: Cache,
    survives: Option<Survives>,
    version_announced: Option<i64>,
    has_dropped_arguments: bool,
    /// Every action that ends drops its paths, so these are cut from the log only at a quiet moment.
    has_dropped_paths: bool,
}

/// The small tables, read again only after another process has committed.
#[derive(Default)]
struct Cache {
    version: Option<i64>,
    orders: Orders,
    claims: BTreeMap<u64, Claim>,
    head: Head,
}

impl Database {
    pub(super) fn open(path: &Path) -> file::OpenResult<Self> {
        let (connection, path) = file::open(path)?;
        Ok(Self {
            connection,
            owners: Owners::new(file::companion(&path, file::OWNERS_SUFFIX)),
            path,
            cache: Cache::default(),
            survives: None,
            version_announced: None,
            // A process may have died between dropping arguments and cutting the log.
            has_dropped_arguments: true,
            has_dropped_paths: false,
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn transact<T>(
        &mut self,
        survives: Survives,
        work: impl FnOnce(&mut dyn Tables) -> Result<T>,
    ) -> Result<T> {
        let outcome = match self.begin(survives).and_then(|()| work(self)) {
            Err(failure @ ComputerUseError::Store(_)) => Err(failure),
            verdict => self.run("COMMIT", []).map(|_| verdict),
        };
        if outcome.is_err() {
            // Some failures roll back by themselves, and then there is nothing left to undo.
            let _ = self.run("ROLLBACK", []);
            self.cache.version = None;
        } else if self.has_dropped_arguments {
            self.empty_the_log();
        }
        outcome?
    }

    fn begin(&mut self, survives: Survives) -> Result<()> {
        if self.survives != Some(survives) {
            let level = if survives == Survives::PowerLoss {
                "FULL"
            } else {
                "NORMAL"
            };
            self.connection
                .pragma_update(None, "synchronous", level)
                .map_err(failure)?;
            self.survives = Some(survives);
        }
        self.run("BEGIN IMMEDIATE", [])?;
        let version = self.version()?;
        if self.cache.version != version {
            self.cache = self.read_cache(version)?;
        }
        Ok(())
    }

    /// Deleted text stays in the write-ahead log until that is cut. If a reader is in the way, this
    /// does not hold everyone up: the next transaction tries again.
    pub(super) fn empty_the_log(&mut self) {
        let briefly = |attempts| attempts < 20 && file::wait_for_lock(attempts);
        let _ = self.connection.busy_handler(Some(briefly));
        let is_busy = self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        let _ = self.connection.busy_handler(Some(file::wait_for_lock));
        if matches!(is_busy, Ok(Some(false))) {
            (self.has_dropped_arguments, self.has_dropped_paths) = (false, false);
        }
    }

    pub(super) fn log_holds_dropped_text(&self) -> bool {
        self.has_dropped_arguments || self.has_dropped_paths
    }

    /// On a failure it wakes everyone, and their own transactions report it.
    pub(super) fn wake_for_other_processes(&mut self, watchers: &mut Watchers) {
        let version = self.version().ok().flatten();
        let has_changed = mem::replace(&mut self.version_announced, version) != version;
        watchers.wake_if(|topic| has_changed && self.has_happened(topic).unwrap_or(true));
    }

    fn has_happened(&self, topic: &Topic) -> Result<bool> {
        let still_there: Option<i64> = match topic {
            Topic::ClaimGone(number) => {
                self.value("SELECT 1 FROM claims WHERE number = ?", [*number as i64])?
            }
            Topic::Decided(id) => {
                let sql = "SELECT 1 FROM records WHERE id = ? AND stage = ?";
                self.value(sql, params![id.as_str(), Stage::Waiting as i64])?
            }
            Topic::NewRequest => None,
        };
        Ok(still_there.is_none())
    }

    fn version(&self) -> Result<Option<i64>> {
        self.value("PRAGMA data_version", [])
    }

    fn read_cache(&self, version: Option<i64>) -> Result<Cache> {
        let claims = self.numbered("SELECT number, body FROM claims", [])?;
        let claims = claims
            .into_iter()
            .map(|(number, body)| Ok((number, decode(&body)?)));
        let newest = self.numbered(
            "SELECT sequence, line FROM audit ORDER BY sequence DESC LIMIT 1",
            [],
        )?;
        Ok(Cache {
            version,
            orders: self
                .bodies("SELECT body FROM orders", [])?
                .pop()
                .unwrap_or_default(),
            claims: claims.collect::<Result<_>>()?,
            head: newest
                .first()
                .map(|(sequence, line)| Head::of_line(*sequence, line))
                .unwrap_or_default(),
        })
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params))
            .map_err(failure)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failure)?;
        statement
            .query_map(params, read)
            .and_then(Iterator::collect)
            .map_err(failure)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |row| row.get(0))?.pop())
    }

    fn numbered(&self, sql: &str, params: impl Params) -> Result<Vec<(u64, String)>> {
        self.rows(sql, params, |row| {
            Ok((row.get::<_, i64>(0)? as u64, row.get(1)?))
        })
    }

    fn bodies<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get::<_, String>(0))?
            .iter()
            .map(|body| decode(body))
            .collect()
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(failure)
}

/// serde's own message could quote an argument.
fn decode<T: DeserializeOwned>(body: &str) -> Result<T> {
    serde_json::from_str(body).map_err(|_| failure("it is damaged: a row cannot be read"))
}

fn saturated(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

impl Tables for Database {
    fn orders(&self) -> &Orders {
        &self.cache.orders
    }

    fn set_orders(&mut self, orders: Orders) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO orders VALUES (1, ?)",
            [encode(&orders)?],
        )?;
        self.cache.orders = orders;
        Ok(())
    }

    fn halt(&mut self, session: &SessionId) -> Result<Option<SessionHalt>> {
        Ok(self
            .bodies(
                "SELECT body FROM halts WHERE session = ?",
                [session.as_str()],
            )?
            .pop())
    }

    fn set_halt(&mut self, session: &SessionId, halt: Option<SessionHalt>) -> Result<()> {
        let session = session.as_str();
        match halt {
            Some(halt) => self.run(
                "INSERT OR REPLACE INTO halts VALUES (?, ?)",
                [session, &encode(&halt)?],
            )?,
            None => self.run("DELETE FROM halts WHERE session = ?", [session])?,
        };
        Ok(())
    }

    fn halts(&mut self) -> Result<Vec<(SessionId, SessionHalt)>> {
        let rows: Vec<(String, String)> =
            self.rows("SELECT session, body FROM halts", [], |row| row.try_into())?;
        rows.into_iter()
            .map(|(session, body)| Ok((session.into(), decode(&body)?)))
            .collect()
    }

    fn claims(&self) -> &BTreeMap<u64, Claim> {
        &self.cache.claims
    }

    fn add_claim(&mut self, claim: Claim) -> Result<u64> {
        self.run("INSERT INTO claims (body) VALUES (?)", [encode(&claim)?])?;
        let number = self.connection.last_insert_rowid() as u64;
        self.cache.claims.insert(number, claim);
        Ok(number)
    }

    fn set_claim(&mut self, number: u64, claim: Option<Claim>) -> Result<()> {
        if let Some(claim) = claim {
            self.run(
                "UPDATE claims SET body = ? WHERE number = ?",
                params![encode(&claim)?, number as i64],
            )?;
            self.cache.claims.insert(number, claim);
        } else {
            self.run("DELETE FROM claims WHERE number = ?", [number as i64])?;
            self.cache.claims.remove(&number);
        }
        Ok(())
    }

    fn record(&mut self, id: &RequestId) -> Result<Option<Record>> {
        Ok(self
            .bodies("SELECT body FROM records WHERE id = ?", [id.as_str()])?
            .pop())
    }

    fn put_record(&mut self, record: &Record) -> Result<()> {
        let sql = "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (id) DO UPDATE SET stage = ?2, time = ?3, digest = ?4, body = ?5";
        let ((stage, time), digest) = (record.index(), record.call_digest().as_str());
        self.has_dropped_paths |= stage == Stage::Ended;
        let row = params![
            record.id().as_str(),
            stage as i64,
            time.unix_millis(),
            digest,
            encode(record)?
        ];
        self.run(sql, row).map(drop)
    }

    fn remove_record(&mut self, id: &RequestId) -> Result<()> {
        self.run("DELETE FROM records WHERE id = ?", [id.as_str()])
            .map(drop)
    }

    fn records(&mut self, stage: Stage, up_to: Timestamp, limit: usize) -> Result<Vec<Record>> {
        // The casts stop SQLite from planning the query afresh for each bound value.
        let sql = "SELECT body FROM records WHERE stage = CAST(? AS INTEGER) AND time <= ?
                   ORDER BY time LIMIT CAST(? AS INTEGER)";
        self.bodies(sql, [stage as i64, up_to.unix_millis(), saturated(limit)])
    }

    fn count(&mut self, stage: Stage) -> Result<usize> {
        let sql = "SELECT count(*) FROM records WHERE stage = CAST(? AS INTEGER)";
        Ok(self.value::<i64>(sql, [stage as i64])?.unwrap_or_default() as usize)
    }

    fn requests_with(&mut self, digest: &ActionDigest) -> Result<Vec<Record>> {
        let sql = "SELECT body FROM records INDEXED BY requests_by_digest WHERE stage IN (1, 2) AND digest = ?";
        self.bodies(sql, [digest.as_str()])
    }

    fn arguments(&mut self, id: &RequestId) -> Result<Option<Action>> {
        Ok(self
            .bodies("SELECT body FROM arguments WHERE id = ?", [id.as_str()])?
            .pop())
    }

    fn set_arguments(&mut self, id: &RequestId, action: Option<&Action>) -> Result<()> {
        self.has_dropped_arguments |=
            self.run("DELETE FROM arguments WHERE id = ?", [id.as_str()])? > 0;
        let Some(action) = action else { return Ok(()) };
        self.run(
            "INSERT INTO arguments VALUES (?, ?)",
            params![id.as_str(), encode(action)?],
        )
        .map(drop)
    }

    fn head(&self) -> Head {
        self.cache.head
    }

    fn append(&mut self, head: Head, line: String) -> Result<()> {
        self.run(
            "INSERT INTO audit VALUES (?, ?)",
            params![head.sequence as i64, line],
        )?;
        self.cache.head = head;
        Ok(())
    }

    fn lines(&mut self, after: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        let sql = "SELECT sequence, line FROM audit WHERE sequence > ? ORDER BY sequence LIMIT ?";
        self.numbered(sql, [saturated(after), saturated(limit)])
    }

    fn remove_lines(&mut self, through: u64) -> Result<()> {
        self.run("DELETE FROM audit WHERE sequence <= ?", [through as i64])
            .map(drop)
    }

    fn owner(&mut self) -> Result<Owner> {
        self.owners.us().map_err(failure)
    }

    fn is_alive(&self, owner: &Owner) -> bool {
        self.owners.is_alive(owner)
    }
}
