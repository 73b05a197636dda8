//! Keeps this process from opening a store's files behind SQLite's back.
//!
//! Closing any handle to a file drops all of the process's POSIX locks on it, after which two
//! processes could write at once. An actuator looks at a path before anyone has refused it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

static STORE_FILES: RwLock<BTreeSet<PathBuf>> = RwLock::new(BTreeSet::new());

#[cfg(feature = "sqlite")]
pub(super) fn register(files: &[PathBuf]) {
    STORE_FILES
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .extend(files.iter().cloned());
}

/// As [`File::open`], for a path that an agent chose.
pub(crate) fn open_unless_store(path: &Path) -> io::Result<File> {
    let is_store = {
        let files = STORE_FILES.read().unwrap_or_else(PoisonError::into_inner);
        !files.is_empty() && files.contains(&dunce::canonicalize(path)?)
    };
    if is_store {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it is deskgate's own store",
        ));
    }
    File::open(path)
}
