//! What the gateway answers to each MCP method.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{Mutex, watch};

use super::desk::Desk;
use super::line::Ending;
use super::{Gateway, answer};

pub(super) struct Handler {
    pub(super) gateway: Gateway,
    pub(super) desk: Desk,
    /// Stale calls are proposed again one at a time, or each would make all the others stale again.
    pub(super) second_tries: Mutex<()>,
    pub(super) ending: watch::Receiver<Option<Ending>>,
}

impl Handler {
    /// Waits until no more is read from the client.
    pub(super) async fn ended(&self) {
        // An error means that the transport has been dropped, which is an end too.
        self.ending.clone().wait_for(Option::is_some).await.ok();
    }

    async fn relay_tool_changes<Sent: Future<Output = bool>>(&self, notify: impl Fn() -> Sent) {
        let mut changes = self.gateway.server.tool_changes();
        tokio::select! {
            () = async { while changes.changed().await && notify().await {} } => {}
            () = self.ended() => {}
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let identity = Implementation::new("deskgate", env!("CARGO_PKG_VERSION"));
        let mut info =
            ServerConfig::new(tools.enable_tool_list_changed().build()).with_server_info(identity);
        let server = self.gateway.server.server_info();
        info.instructions = server.and_then(|server| server.instructions.clone());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        match self.gateway.server.tools().await {
            Ok(tools) => Ok(ListToolsResult::with_all_items(tools.to_vec())),
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tokio::select! {
            // The call is not polled again once it is cancelled, so nothing starts afterwards.
            biased;
            () = context.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
            response = Box::pin(self.call(request, &context)) => {
                Ok(response.unwrap_or_else(|error| answer::error(&error).into()))
            }
        }
    }

    /// Up to protocol 2025-11-25, every client is told of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let notify = || async { context.peer.notify_tool_list_changed().await.is_ok() };
        self.relay_tool_changes(notify).await;
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        Some(filter)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let notify = || async { context.sink().notify_tool_list_changed().await.is_ok() };
        tokio::select! {
            () = self.relay_tool_changes(notify) => {}
            () = context.cancelled() => {}
        }
        Ok(())
    }
}
