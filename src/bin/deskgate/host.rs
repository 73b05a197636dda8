//! `gateway` and `serve`: a server on stdio, over the user's own.

use std::env;
use std::time::Duration;

use deskgate::contracts::ContentDigest;
use deskgate::local::{Limits, LocalRuntimeBuilder, Policy, PolicyFile};
use deskgate::mcp::governed::GovernedServer;

use deskgate::mcp::{Gateway, McpActuator};
use deskgate::{Actuator, Governor, Identity, LocalRuntime, Scope};

use crate::arguments::HostOptions;
use crate::child::with_server;
use crate::failure::Result;
use crate::policy::load_policy;
use crate::store::{Store, user};

/// The governed protocol's name for whoever is at the other end of stdio.
const LOCAL_PRINCIPAL: &str = "local-user";

pub(crate) async fn gateway(store: &Store, options: &HostOptions) -> Result {
    let (path, policy) = (store.path()?, load_policy(options.policy.as_deref())?);
    let serve = async |server: &McpActuator| {
        let (runtime, supervisor) = runtime(server, &policy, options).open(path).await?;
        // The runtime enforces --wait and --timeout, and the governor's limit must not come first.
        let limit = options.wait + 4 * options.timeout + Duration::from_secs(60);
        let governor = Governor::builder(runtime, identity(server, &policy)).call_limit(limit);
        let governor = governor.open().await?;
        let gateway = Gateway::new(governor.clone(), supervisor, server.clone());
        let served = gateway.wait(options.wait).serve_stdio().await;
        // Closing the server under a running action would leave its outcome unknown.
        Ok(served.and(governor.shutdown().await)?)
    };
    with_server(&options.server, &policy, serve).await.map(drop)
}

pub(crate) async fn serve(store: &Store, options: &HostOptions) -> Result {
    let (path, policy) = (store.path()?, load_policy(options.policy.as_deref())?);
    let serve = async |server: &McpActuator| {
        let (runtime, _) = runtime(server, &policy, options).open(path).await?;

        let governed = GovernedServer::new(runtime, LOCAL_PRINCIPAL, Scope::ALL);
        Ok(governed.serve_stdio().await?)
    };
    with_server(&options.server, &policy, serve).await.map(drop)
}

fn runtime(
    server: &McpActuator,
    policy: &PolicyFile,
    options: &HostOptions,
) -> LocalRuntimeBuilder<McpActuator> {
    let mut limits = Limits::default();
    (limits.queue_wait, limits.action_time) = (options.wait, options.timeout);
    // A call may wait longer than a request lasts by default.
    limits.request_lifetime = limits.request_lifetime.max(options.wait);
    LocalRuntime::builder(server.clone(), policy.clone()).limits(limits)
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
