//! The gateway as a library, with a clock and limits that the command does not offer.

use std::process::Command;
use std::time::Duration;

use deskgate::local::DefaultPolicy;
use deskgate::mcp::{Connection, Gateway, McpActuator};
use deskgate::testkit::ManualClock;
use deskgate::{Governor, Identity, LocalRuntime, Scope};
use serde_json::Map;

use crate::SERVER;
use crate::support::{Answer, Site, assert_has};

#[tokio::test]
async fn past_the_deadline_approver_agent_and_log_all_say_expired() {
    let (site, clock) = (Site::new(), ManualClock::new());
    let mut command = Command::new(SERVER);
    command.args(["--effects", &site.path("effects")]);
    let server = McpActuator::spawn(command).await.unwrap();
    let runtime = LocalRuntime::builder(server.clone(), DefaultPolicy).clock(clock.clone());
    let (runtime, supervisor) = runtime.open(site.path("store/store.db")).await.unwrap();
    let identity = Identity::new("user", "session").scope(Scope::Background);
    let governor = Governor::builder(runtime, identity).clock(clock.clone());
    let gateway = Gateway::new(governor.open().await.unwrap(), supervisor, server.clone());
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let serving = tokio::spawn(gateway.wait(Duration::ZERO).serve(theirs));
    let client = Connection::over(ours).await.unwrap();
    let call = async || {
        Answer(
            client
                .call("effect", Map::new())
                .await
                .unwrap()
                .into_result(),
        )
    };

    // To the command, which reads the system's clock, the request is then twenty minutes old.
    let now = deskgate::contracts::Timestamp::now();
    clock.set(now - Duration::from_secs(20 * 60));
    let id = call().await.request();
    clock.set(now);

    assert_has(&site.refuse(&["approve", &id]), "has expired");
    call().await.fails_with("expired").fails_with("asks again");
    assert_eq!(site.events().last().unwrap()["event"], "expired");
    assert_eq!(site.effects(), 0);

    client.shutdown().await;
    serving.await.unwrap().unwrap();
    server.shutdown().await;
}
