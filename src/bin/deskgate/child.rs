//! Starts the user's server, and sees that it ends before we do.

use std::io;
use std::pin::pin;
use std::process::Command;
use std::time::Duration;

use deskgate::local::PolicyFile;
use deskgate::mcp::{Connection, McpActuator};
use tokio::time::sleep;

use crate::arguments::ServerOptions;
use crate::failure::{Failure, Result};

/// After a signal, the time for what was dropped to clean up in the background.
const GRACE: Duration = Duration::from_millis(250);

/// Runs `work` on a new server, and then shuts that down. A signal drops `work`, and gives `None`.
pub(crate) async fn with_server<T>(
    options: &ServerOptions,
    policy: &PolicyFile,
    work: impl AsyncFnOnce(&McpActuator) -> Result<T>,
) -> Result<Option<T>> {
    let (mut started, signalled) = (None, pin!(signalled()?));
    let outcome = tokio::select! {
        outcome = async { work(started.insert(spawn(options, policy).await?)).await } => {
            Some(outcome)
        }
        () = signalled => None,
    };
    if let Some(server) = started {
        server.shutdown().await;
    }
    if outcome.is_none() {
        // rmcp kills a server that was still starting, and the runtime records what was running.
        sleep(GRACE).await;
    }
    outcome.transpose()
}

async fn spawn(options: &ServerOptions, policy: &PolicyFile) -> Result<McpActuator> {
    let Some((program, arguments)) = options.command.split_first() else {
        return Err(Failure::Said("give the server's command after `--`".into()));
    };
    let mut command = Command::new(program);
    command.args(arguments);
    let server = McpActuator::builder(Connection::spawn(command).await?).tool_classes(policy);
    Ok(match options.profile {
        Some(profile) => server.builtin(profile).build(),
        None => server.build(),
    })
}

/// Listens from now on. The server has its own process group, so it misses the terminal's signals.
#[cfg(unix)]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    })
}
