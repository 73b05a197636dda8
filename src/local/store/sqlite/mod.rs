//! The store as one SQLite file, which several processes can share.
//!
//! One thread owns the connection, so the async executor never waits for the disk or for a lock.

mod file;
mod owners;
mod tables;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::{Survives, Tables, Topic, Watchers};
use crate::{ComputerUseError, Result};
pub(in crate::local) use file::with_companions;
use tables::Database;

/// SQLite announces no commits, so the thread looks for those of other processes while anyone
/// waits. It looks often at first for a queue, where the next turn is usually near.
const FIRST_LOOK: Duration = Duration::from_micros(500);
const SLOWEST_LOOK: Duration = Duration::from_millis(25);

/// With no work for this long, a sync costs nobody anything.
const QUIET: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(&mut Database, &mut Watchers) + Send>;

pub(in crate::local) struct Sqlite {
    jobs: mpsc::Sender<Job>,
    files: Vec<PathBuf>,
}

impl Sqlite {
    pub(super) async fn open(path: &Path) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (reply, opened) = oneshot::channel();
        let path = path.to_owned();
        let work = move || match Database::open(&path) {
            Ok(database) => {
                let _ = reply.send(Ok(with_companions(database.path())));
                serve(database, &queue);
            }
            Err(cause) => {
                let _ = reply.send(Err(failure(format!(
                    "cannot open {}: {cause}",
                    path.display()
                ))));
            }
        };
        thread::Builder::new()
            .name("deskgate-store".to_owned())
            .spawn(work)
            .map_err(failure)?;
        let files = opened.await.map_err(failure)??;
        super::in_use::register(&files);
        Ok(Self { jobs, files })
    }

    pub(super) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(super) async fn transact<T: Send + 'static>(
        &self,
        survives: Survives,
        work: impl FnOnce(&mut dyn Tables, &mut Watchers) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        // A job that cannot be sent drops its `reply`, which is reported below.
        let _ = self.jobs.send(Box::new(move |database, watchers| {
            let _ = reply.send(database.transact(survives, |tables| work(tables, watchers)));
        }));
        replied
            .await
            .map_err(|_| failure("its thread has stopped"))?
    }
}

fn serve(mut database: Database, queue: &mpsc::Receiver<Job>) {
    let mut watchers = Watchers::default();
    let (mut pause, mut last_look) = (SLOWEST_LOOK, Instant::now());
    loop {
        let next = match watchers.topics().next() {
            Some(_) => queue.recv_timeout(pause.saturating_sub(last_look.elapsed())),
            None if database.log_holds_dropped_text() => queue
                .recv_timeout(QUIET)
                .inspect_err(|_| database.empty_the_log()),
            None => queue.recv().map_err(Into::into),
        };
        match next {
            Ok(job) => {
                job(&mut database, &mut watchers);
                if watchers
                    .topics()
                    .any(|topic| matches!(topic, Topic::ClaimGone(_)))
                {
                    pause = FIRST_LOOK;
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if last_look.elapsed() >= pause && watchers.topics().next().is_some() {
            database.wake_for_other_processes(&mut watchers);
            (pause, last_look) = (SLOWEST_LOOK.min(pause * 5 / 4), Instant::now());
        }
    }
}

fn failure(cause: impl Into<Box<dyn Error + Send + Sync>>) -> ComputerUseError {
    ComputerUseError::Store(cause.into())
}
