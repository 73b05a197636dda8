use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LocalRuntime, Shared};
use crate::local::rules::Books;
use crate::local::store::Store;
use crate::local::{Actuator, Limits, Policy, Supervisor, TouchedPath};
use crate::runtime::{Clock, SystemClock};

/// Settings for a [`LocalRuntime`].
#[must_use = "call `in_memory` or `open` to get the runtime"]
pub struct LocalRuntimeBuilder<A> {
    actuator: A,
    policy: Box<dyn Policy>,
    limits: Limits,
    clock: Arc<dyn Clock>,
    other_store_files: Vec<PathBuf>,
}

impl<A: Actuator> LocalRuntimeBuilder<A> {
    pub(super) fn new(actuator: A, policy: Box<dyn Policy>) -> Self {
        Self {
            actuator,
            policy,
            limits: Limits::default(),
            clock: Arc::new(SystemClock),
            other_store_files: Vec::new(),
        }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Judges expiry by `clock` in place of the system's. Give the governor the same one.
    pub fn clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Arc::new(clock),
            ..self
        }
    }

    /// Keeps actions away from another runtime's SQLite store, as from this one's own. That store
    /// is not opened, and need not exist yet.
    #[cfg(feature = "sqlite")]
    pub fn protect_store(mut self, path: impl AsRef<Path>) -> Self {
        let files = crate::local::store::with_companions(locate(path.as_ref()).as_path());
        self.other_store_files.extend(files);
        self
    }

    /// As [`LocalRuntime::in_memory`].
    pub fn in_memory(self) -> (LocalRuntime<A>, Supervisor) {
        self.on(Store::in_memory())
    }

    /// As [`LocalRuntime::open`].
    ///
    /// # Errors
    ///
    /// As [`Supervisor::open`].
    #[cfg(feature = "sqlite")]
    pub async fn open(
        self,
        path: impl AsRef<Path>,
    ) -> crate::Result<(LocalRuntime<A>, Supervisor)> {
        Ok(self.on(Store::open(path.as_ref()).await?))
    }

    fn on(self, store: Store) -> (LocalRuntime<A>, Supervisor) {
        let Self {
            actuator,
            policy,
            limits,
            clock,
            other_store_files,
        } = self;
        let books = Books {
            store: Arc::new(store),
            clock,
        };
        let shared = Shared {
            backend: actuator.backend().into(),
            actuator,
            policy_digest: policy.digest(),
            policy_file: policy.source().map(locate),
            other_store_files,
            policy,
            limits,
            books: books.clone(),
        };
        (LocalRuntime(Arc::new(shared)), Supervisor::new(books))
    }
}

fn locate(path: &Path) -> TouchedPath {
    TouchedPath::resolve(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

impl<A> fmt::Debug for LocalRuntimeBuilder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalRuntimeBuilder")
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
