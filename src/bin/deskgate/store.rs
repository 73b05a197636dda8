//! Which store, and who is using it.

use std::env;
use std::path::PathBuf;

use deskgate::Supervisor;

use crate::failure::{Failure, Result};
use crate::style::shown;

pub(crate) struct Store(Option<PathBuf>);

impl Store {
    pub(crate) fn new(chosen: Option<PathBuf>) -> Self {
        let default = || Some(dirs::data_local_dir()?.join("deskgate").join("store.db"));
        Self(chosen.map(expand_home).or_else(default))
    }

    pub(crate) fn path(&self) -> Result<&PathBuf> {
        let message = "there is no data folder for the store; name a file with --store";
        self.0.as_ref().ok_or_else(|| Failure::Said(message.into()))
    }

    pub(crate) fn name(&self) -> Result<String> {
        self.path().map(|path| shown(path))
    }

    /// The person's handle. The audit log credits its decisions to them, through `channel`.
    pub(crate) async fn supervisor(&self, channel: &str) -> Result<Supervisor> {
        let supervisor = Supervisor::open(self.path()?).await?;
        Ok(supervisor.acting_as(&user(), channel))
    }

    /// As [`supervisor`](Self::supervisor), where a new, empty store would mislead.
    pub(crate) async fn existing(&self, channel: &str) -> Result<Supervisor> {
        if let Ok(false) = self.path()?.try_exists() {
            return Err(Failure::Said(format!(
                "there is no store at {}; --store or DESKGATE_STORE must name the gateway's",
                self.name()?
            )));
        }
        self.supervisor(channel).await
    }
}

/// An MCP host starts us without a shell, so a `~` in its configuration arrives as it was typed.
pub(crate) fn expand_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

/// A label for the audit log. It proves nothing: the store's file mode is what keeps others out.
pub(crate) fn user() -> String {
    let mut names = ["USER", "USERNAME"].into_iter().flat_map(env::var);
    names
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| "user".to_owned())
}
