//! Starts a server, serves a client on stdio, and shuts both down in order.

use std::path::Path;
use std::pin::pin;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use deskgate::contracts::ContentDigest;
use deskgate::local::{Limits, Policy, PolicyFile};
use deskgate::mcp::rmcp::transport::io::stdio_pipes;
use deskgate::mcp::{Connection, Gateway, McpActuator};
use deskgate::{Actuator, Governor, Identity, LocalRuntime, Scope, Supervisor};
use tokio::time::timeout;

use crate::arguments::{HostOptions, ServerOptions};
use crate::failure::{Failure, Result};
use crate::store::{Store, expand_home, user};

/// How long an outcome may take to be recorded once we have been told to go.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) async fn gateway(store: &Store, options: &HostOptions) -> Result {
    let policy = load_policy(options.policy.as_deref())?;
    let mut signalled = pin!(signalled()?);
    let (server, runtime, supervisor) = tokio::select! {
        started = start(store, options, &policy) => started?,
        () = &mut signalled => return Ok(()),
    };
    // The runtime enforces --wait and --timeout, and the governor's limit must not come first.
    let limit = options.wait + 4 * options.timeout + Duration::from_secs(60);
    let governor = Governor::builder(runtime, identity(&server, &policy)).call_limit(limit);
    let governor = governor.open().await?;
    let gateway = Gateway::new(governor.clone(), supervisor, server.clone()).wait(options.wait);

    let serve = async {
        let served = gateway.serve(stdio_pipes()).await;
        // Closing the server under a running action would leave its outcome unknown.
        served.and(governor.shutdown().await)
    };
    let served = tokio::select! {
        served = serve => served,
        () = signalled => {
            // Lets the calls see that they are cancelled.
            tokio::task::yield_now().await;
            timeout(GRACE, governor.shutdown()).await.unwrap_or(Ok(()))
        }
    };
    server.shutdown().await;
    timeout(GRACE, governor.shutdown()).await.ok();
    Ok(served?)
}

async fn start(
    store: &Store,
    options: &HostOptions,
    policy: &PolicyFile,
) -> Result<(McpActuator, LocalRuntime<McpActuator>, Supervisor)> {
    let mut limits = Limits::default();
    (limits.queue_wait, limits.action_time) = (options.wait, options.timeout);
    // A call may wait longer than a request lasts by default.
    limits.request_lifetime = limits.request_lifetime.max(options.wait);
    let path = store.path()?;
    let server = spawn(&options.server, policy).await?;
    let runtime = LocalRuntime::builder(server.clone(), policy.clone()).limits(limits);
    match runtime.open(path).await {
        Ok((runtime, supervisor)) => Ok((server, runtime, supervisor)),
        Err(error) => {
            server.shutdown().await;
            Err(error.into())
        }
    }
}

pub(crate) fn load_policy(file: Option<&Path>) -> Result<PolicyFile> {
    let file = file.map(|file| PolicyFile::load(expand_home(file.to_owned())));
    Ok(file.transpose()?.unwrap_or_default())
}

pub(crate) async fn spawn(options: &ServerOptions, policy: &PolicyFile) -> Result<McpActuator> {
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

/// The same after a restart, so that a repeated call finds its request. It differs wherever an
/// equal call could mean something else, or be judged otherwise.
fn identity(server: &McpActuator, policy: &PolicyFile) -> Identity {
    let (user, folder) = (user(), env::current_dir().unwrap_or_default());
    let setting = (
        &user,
        folder.to_string_lossy(),
        server.builtin(),
        policy.digest(),
    );
    let digest = ContentDigest::of(format!("{setting:?}")).to_string();
    let session = format!("{}/{}", server.backend(), &digest[digest.len() - 8..]);
    Identity::new(user, session).scope(Scope::Background)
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
