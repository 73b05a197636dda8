//! Starts the user's server, and sees that it ends before we do.

use std::pin::pin;
use std::process::Command;
use std::time::Duration;

use deskgate::local::PolicyFile;
use deskgate::mcp::profile::Files;
use deskgate::mcp::{Connection, McpActuator};
use tokio::time::sleep;

use crate::arguments::ServerOptions;
use crate::failure::{Failure, Result};
use crate::signal::signalled;

/// After a signal, the time for what was dropped to clean up in the background.
const GRACE: Duration = Duration::from_millis(250);

/// Runs `work` on a new server, and then shuts that down. A signal drops `work`, and gives `None`.
///
/// The server has its own process group, so it misses the terminal's signals.
pub(crate) async fn with_server<T>(
    options: &ServerOptions,
    policy: &PolicyFile,
    work: impl AsyncFnOnce(&McpActuator) -> Result<T>,
) -> Result<Option<T>> {
    let (mut started, mut signalled) = (None, pin!(signalled()?));
    let outcome = tokio::select! {
        outcome = async {
            let connection = started.insert(spawn(options).await?);
            work(&actuator(connection, options, policy)).await
        } => Some(outcome),
        () = &mut signalled => None,
    };
    // Whoever signals will kill us soon, and nothing would end the server then.
    match (started, &outcome) {
        (None, _) => {}
        (Some(server), None) => server.terminate().await,
        (Some(server), Some(_)) => {
            let hurry = async {
                signalled.await;
                server.terminate().await;
            };
            tokio::select! {
                () = server.shutdown() => {}
                () = hurry => {}
            }
        }
    }
    if outcome.is_none() {
        // The runtime records what was running.
        sleep(GRACE).await;
    }
    outcome.transpose()
}

async fn spawn(options: &ServerOptions) -> Result<Connection> {
    let Some((program, arguments)) = options.command.split_first() else {
        return Err(Failure::Said("give the server's command after `--`".into()));
    };
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(Connection::spawn(command).await?)
}

fn actuator(connection: &Connection, options: &ServerOptions, policy: &PolicyFile) -> McpActuator {
    let mut server = McpActuator::builder(connection.clone()).tool_classes(policy);
    if let Some(profile) = options.profile {
        server = server.builtin(profile);
    }
    if options.remote_files {
        server = server.files(Files::Remote);
    }
    server.build()
}
