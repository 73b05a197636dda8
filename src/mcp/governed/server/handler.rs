//! Leads each tool call to the method that answers it.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::oneshot;

use super::tap::Parcel;
use super::{Answer, Served, schemas};
use crate::ComputerUseError;
use crate::contracts::Halt;
use crate::local::Actuator;
use crate::mcp::governed::kept::weight;
use crate::mcp::governed::wire::{Failure, Members, Tool};

/// The limit on a request that carries no action. Much of such a request is kept.
const MAX_SMALL_REQUEST_BYTES: usize = 64 << 10;

pub(super) type Call = RequestContext<RoleServer>;

pub(super) struct Handler<A> {
    pub(super) served: Arc<Served<A>>,
    /// Dropped when the last call has ended.
    pub(super) _in_use: oneshot::Sender<Infallible>,
}

impl<A: Actuator> ServerHandler for Handler<A> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("deskgate", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Call,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = Tool::ALL.iter().copied().map(schemas::describe);
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        call: Call,
    ) -> Result<CallToolResponse, ErrorData> {
        let parcel = call.extensions.get::<Parcel>();
        let parcel = parcel.ok_or_else(|| ErrorData::internal_error("no arguments came", None))?;
        let request = mem::take(&mut *parcel.0.lock());
        let answer = match Tool::ALL.iter().find(|tool| tool.name() == params.name) {
            Some(&tool) => self.served.answer(tool, request, &call).await,
            None => Err(unknown_tool(&params.name)),
        };
        *parcel.0.lock() = answer.unwrap_or_else(Into::into).into_result();
        Ok(CallToolResult::success(Vec::new()).into())
    }
}

fn unknown_tool(name: &str) -> Failure {
    let message = match name {
        "approve_action" => "this connection cannot approve; a person runs `deskgate approve`",
        _ => "there is no such tool; a backend's tools are reached through `execute_action`",
    };
    Failure::refusal("unknown_tool", message)
}

impl<A: Actuator> Served<A> {
    async fn answer(&self, tool: Tool, request: Members, call: &Call) -> Answer {
        use Tool::{ExecuteAction, GetStanding, ObserveSurroundings, PreviewAction};
        if !matches!(
            tool,
            PreviewAction | ExecuteAction | GetStanding | ObserveSurroundings
        ) {
            let (limit, bytes) = ("bytes in a request with no action", weight(&request.0));
            ComputerUseError::check_limit(limit, bytes, MAX_SMALL_REQUEST_BYTES)?;
        }
        match tool {
            Tool::StartSession => self.start_session(request).await,
            Tool::GetSession => self.get_session(request).await,
            Tool::PauseSession | Tool::TakeOver => self.halt_session(request, Halt::Pause).await,
            Tool::StopSession => self.halt_session(request, Halt::Stop).await,
            Tool::ResumeSession => self.resume_session(request).await,
            Tool::CompleteSession => self.complete_session(request).await,
            Tool::DeleteSession => self.delete_session(request).await,
            Tool::PruneSessions => self.prune_sessions(request).await,
            Tool::EmergencyStop => self.emergency_stop(request).await,
            Tool::GetEvents => self.get_events(request),
            Tool::SubmitFollowUp => self.submit_follow_up(request),
            Tool::GetFollowUps => self.get_follow_ups(request),
            Tool::GetCapabilities => self.get_capabilities(request).await,
            Tool::ReserveTarget => self.reserve_target(request, call).await,
            Tool::ReleaseTarget => self.release_target(request).await,
            Tool::AcquireLease => self.acquire_lease(request, call).await,
            Tool::ReleaseLease => self.release_lease(request).await,
            ObserveSurroundings => self.observe(request).await,
            PreviewAction => self.preview_action(request).await,
            GetStanding => self.get_standing(request, call).await,
            ExecuteAction => self.execute_action(request).await,
        }
    }
}
