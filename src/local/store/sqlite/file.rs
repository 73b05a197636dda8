//! Creates the file, or makes sure that an existing one is ours before anything is written to it.

use std::error::Error;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

/// "dskg"
const APPLICATION_ID: i32 = 0x6473_6b67;
const FORMAT_VERSION: i32 = 1;

/// A full check reads every page. In a larger file, damage shows when its page is read.
const MAX_BYTES_CHECKED_WHOLE: u64 = 8 << 20;

pub(super) const OWNERS_SUFFIX: &str = "-owners";

const SCHEMA: &str = "
    CREATE TABLE orders (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL) STRICT;
    CREATE TABLE halts (session TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE claims (number INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;
    CREATE TABLE records (
        id TEXT NOT NULL UNIQUE,
        stage INTEGER NOT NULL,
        time INTEGER NOT NULL,
        digest TEXT NOT NULL,
        body TEXT NOT NULL
    ) STRICT;
    CREATE INDEX records_by_stage ON records (stage, time);
    CREATE INDEX requests_by_digest ON records (digest) WHERE stage IN (1, 2);
    CREATE TABLE arguments (id TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;
    CREATE TABLE audit (sequence INTEGER PRIMARY KEY, line TEXT NOT NULL) STRICT;
";

pub(super) type OpenResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Returns the connection, and the file's real path, on which all processes agree.
pub(super) fn open(path: &Path) -> OpenResult<(Connection, PathBuf)> {
    create_if_missing(path)?;
    let path = dunce::canonicalize(path)?;
    if !path.is_file() {
        return Err("it is not a file".into());
    }
    // SQLite would delete the log, and the store would start afresh with its stop lifted.
    if has_log(&path) && fs::metadata(&path)?.len() == 0 {
        return Err("it is damaged (it is empty, and its write-ahead log is not)".into());
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(&path, flags)?;
    connection.busy_handler(Some(wait_for_lock))?;
    // Closing would otherwise fold a refused file's log into it.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    recognise_or_initialise(&mut connection, &path)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    use_write_ahead_log(&connection)?;
    connection.pragma_update(None, "secure_delete", true)?;
    connection.pragma_update(None, "fullfsync", true)?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok((connection, path))
}

pub(in crate::local) fn with_companions(path: &Path) -> Vec<PathBuf> {
    ["", "-wal", "-shm", "-journal", OWNERS_SUFFIX]
        .map(|suffix| companion(path, suffix))
        .into()
}

pub(super) fn companion(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

/// SQLite's own handler backs off so far that a busy process can starve the others.
pub(super) fn wait_for_lock(attempts: i32) -> bool {
    const ATTEMPTS_IN_TEN_SECONDS: i32 = 5000;
    let attempts_so_far = u64::from(attempts.unsigned_abs());
    thread::sleep(Duration::from_micros((50 + 50 * attempts_so_far).min(2000)));
    attempts < ATTEMPTS_IN_TEN_SECONDS
}

fn has_log(path: &Path) -> bool {
    fs::metadata(companion(path, "-wal")).is_ok_and(|log| log.len() > 0)
}

fn create_if_missing(path: &Path) -> io::Result<()> {
    // Closing any handle drops the whole process's POSIX locks on the file, so no other thread
    // may have reached SQLite by then.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    path.parent().map_or(Ok(()), create_private_folder)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn recognise_or_initialise(connection: &mut Connection, path: &Path) -> OpenResult<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |name| transaction.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let length = fs::metadata(path)?.len();
    match (number("application_id")?, number("user_version")?) {
        (0, 0) if length == 0 => {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        // SQLite would fill the last page up with zeros.
        (APPLICATION_ID, FORMAT_VERSION)
            if length % number("page_size")? as u64 != 0 && !has_log(path) =>
        {
            return Err("it is damaged (it was cut short)".into());
        }
        (APPLICATION_ID, FORMAT_VERSION) if length > MAX_BYTES_CHECKED_WHOLE => {}
        (APPLICATION_ID, FORMAT_VERSION) => {
            let verdict: String =
                transaction.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(format!("it is damaged ({})", verdict.replace('\n', " ")).into());
            }
        }
        (APPLICATION_ID, version) => {
            return Err(format!(
                "it has format version {version}, and this deskgate reads version \
                 {FORMAT_VERSION}; use a newer deskgate"
            )
            .into());
        }
        _ => return Err("it is not a deskgate store".into()),
    }
    restrict_to_owner(path)?;
    Ok(transaction.commit()?)
}

#[cfg(unix)]
fn restrict_to_owner(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let files = with_companions(path)
        .into_iter()
        .filter(|file| file.is_file());
    for file in files {
        match fs::set_permissions(file, fs::Permissions::from_mode(0o600)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// The file inherits its folder's access list.
#[cfg(not(unix))]
fn restrict_to_owner(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Changing the journal mode can report "busy" without calling the busy handler.
fn use_write_ahead_log(connection: &Connection) -> OpenResult<()> {
    let mut attempts = 0;
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| {
            row.get::<_, String>(0)
        }) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => return Err("its file system does not support a write-ahead log".into()),
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && wait_for_lock(attempts) =>
            {
                attempts += 1;
            }
            Err(error) => return Err(error.into()),
        }
    }
}
