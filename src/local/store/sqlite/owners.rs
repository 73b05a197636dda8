//! Tells whether the holder of a claim is alive.
//!
//! Each holder keeps a file locked. The system drops the lock the moment that the process dies, so
//! there is no heartbeat to wait for, and a slow process is never taken for a dead one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::file::create_private_folder;
use crate::contracts::random_id;
use crate::local::record::Owner;

pub(super) struct Owners {
    folder: PathBuf,
    us: Option<(Owner, File)>,
}

impl Owners {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, us: None }
    }

    /// Called within a write transaction, so nobody sweeps our file between its creation and lock.
    pub(super) fn us(&mut self) -> io::Result<Owner> {
        if let Some((owner, _)) = &self.us {
            return Ok(owner.clone());
        }
        create_private_folder(&self.folder)?;
        for path in fs::read_dir(&self.folder)?
            .flatten()
            .map(|entry| entry.path())
        {
            if is_abandoned(&path) {
                let _ = fs::remove_file(path);
            }
        }
        let owner = Owner(random_id());
        let file = File::create_new(self.folder.join(&*owner.0))?;
        file.lock()?;
        self.us = Some((owner.clone(), file));
        Ok(owner)
    }

    pub(super) fn is_alive(&self, owner: &Owner) -> bool {
        self.us.as_ref().is_some_and(|(us, _)| us == owner)
            || !is_abandoned(&self.folder.join(&*owner.0))
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        if let Some((owner, _)) = &self.us {
            let _ = fs::remove_file(self.folder.join(&*owner.0));
        }
    }
}

fn is_abandoned(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_ok(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
