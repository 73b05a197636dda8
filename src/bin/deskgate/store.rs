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

    /// The person's handle. The audit log credits its decisions to them, through `channel`.
    async fn supervisor(&self, channel: &str) -> Result<Supervisor> {
        let supervisor = Supervisor::open(self.path()?).await?;
        Ok(supervisor.acting_as(&user(), channel))
    }

    /// For a command that is of use before any gateway has started.
    pub(crate) async fn existing_or_new(&self, channel: &str) -> Result<Supervisor> {
        let is_new = self.absence()?.is_some();
        let supervisor = self.supervisor(channel).await?;
        if is_new {
            let name = self.name()?;
            say!("{BAD}{name} is new, so no running gateway uses it.{BAD:#} Check --store.");
        }
        Ok(supervisor)
    }

    /// For a command that a new, empty store would make misleading.
    pub(crate) async fn existing(&self) -> Result<Supervisor> {
        match self.absence()? {
            Some(message) => Err(Failure::Said(message)),
            None => self.supervisor(CHANNEL).await,
        }
    }

    /// For a command that only looks, and for which no store is an answer too.
    pub(crate) async fn if_any(&self) -> Result<Option<Supervisor>> {
        let Some(message) = self.absence()? else {
            return self.supervisor(CHANNEL).await.map(Some);
        };
        anstream::eprintln!("{NOTE}note:{NOTE:#} {message}");
        Ok(None)
    }

    /// What to tell the person, if there is no store.
    fn absence(&self) -> Result<Option<String>> {
        let (name, exists) = (self.name()?, self.path()?.try_exists());
        Ok(matches!(exists, Ok(false)).then(|| {
            format!(
                "there is no store at {name}; --store or DESKGATE_STORE must name the gateway's"
            )
        }))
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
