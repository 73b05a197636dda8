//! Which store, and who is using it.

use std::env;
use std::path::PathBuf;

use deskgate::Supervisor;

use crate::failure::{Failure, Result};
use crate::style::{BAD, NOTE, say, shown};

/// How the audit log names every command but `review`.
pub(crate) const CHANNEL: &str = "command";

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

    pub(crate) fn is_absent(&self) -> Result<bool> {
        Ok(matches!(self.path()?.try_exists(), Ok(false)))
    }

    /// The person's handle, on a store that is made if it is absent. The audit log credits its
    /// decisions to them, through `channel`.
    pub(crate) async fn supervisor(&self, channel: &str) -> Result<Supervisor> {
        let supervisor = Supervisor::open(self.path()?).await?;
        Ok(supervisor.acting_as(&user(), channel))
    }

    /// For a command that a new, empty store would make misleading.
    pub(crate) async fn existing(&self) -> Result<Supervisor> {
        if self.is_absent()? {
            return Err(Failure::Said(self.absence()?));
        }
        self.supervisor(CHANNEL).await
    }

    /// For a command that only looks, and for which no store is an answer too.
    pub(crate) async fn if_any(&self) -> Result<Option<Supervisor>> {
        if self.is_absent()? {
            anstream::eprintln!("{NOTE}note:{NOTE:#} {}", self.absence()?);
            return Ok(None);
        }
        self.supervisor(CHANNEL).await.map(Some)
    }

    pub(crate) fn say_it_is_new(&self) -> Result {
        let name = self.name()?;
        say!("{BAD}{name} is new, so no running gateway uses it.{BAD:#} Check --store.");
        Ok(())
    }

    fn absence(&self) -> Result<String> {
        Ok(format!(
            "there is no store at {}; --store or DESKGATE_STORE must name the gateway's",
            self.name()?
        ))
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
