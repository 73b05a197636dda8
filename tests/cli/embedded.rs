//! The gateway as a library, with settings that the command does not offer, under rmcp's client.

use std::process::Command;
use std::time::Duration;

use deskgate::contracts::Timestamp;
use deskgate::local::DefaultPolicy;
use deskgate::mcp::{Gateway, McpActuator};
use deskgate::testkit::ManualClock;
use deskgate::{Governor, Identity, LocalRuntime, Scope};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult,
    Implementation, ProtocolVersion,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, ErrorData, RoleClient};
use serde_json::json;

use crate::SERVER;
use crate::support::{Answer, Site, assert_has};

/// A client whose user says yes to everything.
struct Agreeable;

impl ClientHandler for Agreeable {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_elicitation().build();
        ClientConfig::new(capabilities, Implementation::new("test", "1"))
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let yes = json!({"action": "accept", "content": {"approve": true}});
        Ok(serde_json::from_value(yes).unwrap())
    }
}

struct Rig {
    site: Site,
    clock: ManualClock,
    server: McpActuator,
    client: RunningService<RoleClient, Agreeable>,
}

impl Rig {
    async fn start(configure: fn(Gateway) -> Gateway) -> Self {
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
        tokio::spawn(configure(gateway.wait(Duration::ZERO)).serve(theirs));
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let newest = ClientLifecycleMode::Discover { preferred_versions };
        let client = Agreeable.serve_with_lifecycle(ours, newest).await.unwrap();
        Self {
            site,
            clock,
            server,
            client,
        }
    }

    async fn call(&self) -> Answer {
        let result = self.client.call_tool(CallToolRequestParams::new("effect"));
        Answer(json!(result.await.unwrap()))
    }
}

#[tokio::test]
async fn a_real_client_of_the_newer_protocol_can_approve() {
    let rig = Rig::start(|gateway| gateway).await;
    rig.call().await.succeeds_with("performed");
    assert_eq!(rig.site.effects(), 1);
    rig.server.shutdown().await;
}

#[tokio::test]
async fn past_the_deadline_approver_agent_and_log_all_say_expired() {
    let rig = Rig::start(Gateway::without_elicitation).await;
    // To the command, which reads the system's clock, the request is then twenty minutes old.
    let now = Timestamp::now();
    rig.clock.set(now - Duration::from_secs(20 * 60));
    let id = rig.call().await.request();
    rig.clock.set(now);

    assert_has(&rig.site.refuse(&["approve", &id]), "has expired");
    rig.call()
        .await
        .fails_with("expired")
        .fails_with("asks again");
    assert_eq!(rig.site.events().last().unwrap()["event"], "expired");
    assert_eq!(rig.site.effects(), 0);
    rig.server.shutdown().await;
}
