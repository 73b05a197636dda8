use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, mem};

use rmcp::ServiceError;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest};
use rmcp::service::PeerRequestOptions;
use serde_json::{Map, Value};

use super::tap::{Exchange, Stage};
use super::{CallError, CallFailure, Connection, Reply};
use crate::contracts::ToolName;

pub(super) type ProgressHook = Box<dyn Fn(Progress) + Send + Sync>;

/// One call of a tool. Await it to send it.
///
/// It is never repeated, and never cancelled: after a timeout or a drop the server goes on.
#[must_use = "a call is sent when it is awaited"]
pub struct ToolCall {
    connection: Connection,
    tool: ToolName,
    arguments: Map<String, Value>,
    time_limit: Option<Duration>,
    on_progress: Option<ProgressHook>,
}

impl ToolCall {
    pub(super) fn new(
        connection: Connection,
        tool: ToolName,
        arguments: Map<String, Value>,
    ) -> Self {
        Self {
            time_limit: Some(connection.0.time_limit),
            connection,
            tool,
            arguments,
            on_progress: None,
        }
    }

    /// Replaces the connection's time limit. With `None` it waits as long as the server lives.
    pub fn time_limit(self, time_limit: impl Into<Option<Duration>>) -> Self {
        Self {
            time_limit: time_limit.into(),
            ..self
        }
    }

    /// Calls `hook` with each report of progress, in order and before the reply. It must not block.
    pub fn on_progress(self, hook: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            on_progress: Some(Box::new(hook)),
            ..self
        }
    }

    async fn finish(self) -> Result<Reply, CallError> {
        let tool = self.tool.clone();
        let answer = match self.time_limit {
            Some(limit) => tokio::time::timeout(limit, self.send())
                .await
                .unwrap_or(Err(CallFailure::TimedOut { limit })),
            None => self.send().await,
        };
        answer.map_err(|failure| CallError { tool, failure })
    }

    async fn send(mut self) -> Result<Reply, CallFailure> {
        let connection = &*self.connection.0;
        let mut request =
            CallToolRequest::new(CallToolRequestParams::new(self.tool.as_str().to_owned()));
        let stage = if connection.service.is_some() {
            Stage::Queued(self.arguments)
        } else {
            // A peer of the user's own has no tap.
            request.params.arguments = Some(self.arguments);
            Stage::Sent
        };
        let exchange = Arc::new(Exchange {
            stage: Mutex::new(stage),
            on_progress: self.on_progress.take(),
        });
        request.extensions.insert(Arc::clone(&exchange));

        // rmcp's `call_tool` would repeat a call that asks for input, and cancel one on drop.
        let request = ClientRequest::CallToolRequest(request);
        let queued = connection
            .peer
            .send_request_with_option(request, PeerRequestOptions::no_options());
        let handle = queued.await.map_err(|_| CallFailure::NotSent)?;
        let answer = handle.await_response().await;
        let result = match (mem::replace(&mut *exchange.stage(), Stage::Sent), answer) {
            (Stage::Answered(answer), _) => answer.map_err(ServiceError::McpError)?,
            (_, Ok(result)) => result,
            (Stage::Queued(_), Err(_)) => return Err(CallFailure::NotSent),
            // A pipe that refused part of a line has delivered no request. HTTP may have.
            (_, Err(ServiceError::TransportSend(_))) if connection.launch.is_some() => {
                return Err(CallFailure::NotSent);
            }
            (_, Err(error)) => return Err(error.into()),
        };
        Reply::new(self.tool, result).ok_or(CallFailure::Unreadable)
    }
}

impl IntoFuture for ToolCall {
    type Output = Result<Reply, CallError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.finish())
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}

/// How far a call has come, in the server's own units. `Debug` hides the message.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What is done.
    pub progress: f64,
    /// What there is to do, if the server knows.
    pub total: Option<f64>,
    /// What it is doing.
    pub message: Option<String>,
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress")
            .field("progress", &self.progress)
            .field("total", &self.total)
            .finish_non_exhaustive()
    }
}
