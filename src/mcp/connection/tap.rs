//! Stands between rmcp's service loop and the transport.
//!
//! That loop logs every message at `trace` level, and hands each notification to a task of its
//! own, in no order. So arguments and replies go round it, and notifications are read here.

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, GetExtensions, GetMeta, JsonRpcError,
    JsonRpcMessage, JsonRpcRequest, JsonRpcResponse, ProgressNotificationParam, ProgressToken,
    RequestId, ServerJsonRpcMessage, ServerNotification, ServerResult,
};
use rmcp::transport::Transport;
use serde_json::{Map, Value};
use tokio::sync::{oneshot, watch};

use super::call::{Progress, ProgressHook};

/// Longer than it takes to terminate and then kill a child, so it is for a transport of the user's.
const CLOSE_LIMIT: Duration = Duration::from_secs(8);

const MAX_ABANDONED: usize = 256;

/// What one call shares with the tap, as an extension of its request.
pub(super) struct Exchange {
    pub(super) stage: Mutex<Stage>,
    pub(super) on_progress: Option<ProgressHook>,
}

pub(super) enum Stage {
    Queued(Map<String, Value>),
    Sent,
    Answered(Box<Result<ServerResult, ErrorData>>),
}

impl Exchange {
    pub(super) fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Tap<T> {
    transport: Option<T>,
    in_flight: HashMap<RequestId, (Option<ProgressToken>, Weak<Exchange>)>,
    tool_changes: watch::Sender<u64>,
    abandoned: Option<oneshot::Sender<T>>,
}

impl<T> Tap<T> {
    /// The last receiver gets the transport back if the tap is dropped unclosed, which is what
    /// rmcp does after a failed handshake.
    pub(super) fn new(transport: T) -> (Self, watch::Receiver<u64>, oneshot::Receiver<T>) {
        let (tool_changes, revision) = watch::channel(0);
        let (abandoned, reclaimed) = oneshot::channel();
        let tap = Self {
            transport: Some(transport),
            in_flight: HashMap::new(),
            tool_changes,
            abandoned: Some(abandoned),
        };
        (tap, revision, reclaimed)
    }

    fn fill_in(&mut self, JsonRpcRequest { id, request, .. }: &mut JsonRpcRequest<ClientRequest>) {
        let Some(exchange) = request.extensions_mut().remove::<Arc<Exchange>>() else {
            return;
        };
        let token = request.get_meta().get_progress_token();
        if let ClientRequest::CallToolRequest(call) = request
            && let Stage::Queued(arguments) = mem::replace(&mut *exchange.stage(), Stage::Sent)
        {
            call.params.arguments = Some(arguments);
        }
        // A call that was given up on is kept for a while, so that its late reply is hidden too.
        if self.in_flight.len() >= MAX_ABANDONED {
            self.in_flight
                .retain(|_, (_, exchange)| exchange.strong_count() > 0);
        }
        self.in_flight
            .insert(id.clone(), (token, Arc::downgrade(&exchange)));
    }

    /// Returns whether rmcp needs to see what is left of the message.
    fn take_out(&mut self, message: &mut ServerJsonRpcMessage) -> bool {
        match message {
            JsonRpcMessage::Response(JsonRpcResponse { id, result, .. }) => {
                self.deliver(id, || Ok(mem::replace(result, ServerResult::empty(()))));
                true
            }
            JsonRpcMessage::Error(JsonRpcError {
                id: Some(id),
                error,
                ..
            }) if !is_rmcps_own(error) => {
                self.deliver(id, || {
                    Err(mem::replace(error, ErrorData::new(error.code, "", None)))
                });
                true
            }
            JsonRpcMessage::Notification(message) => match &mut message.notification {
                ServerNotification::ToolListChangedNotification(_) => {
                    self.tool_changes.send_modify(|revision| *revision += 1);
                    true
                }
                ServerNotification::ProgressNotification(progress) => {
                    self.report(&mut progress.params);
                    false
                }
                _ => false,
            },
            JsonRpcMessage::Request(_) | JsonRpcMessage::Error(_) => true,
        }
    }

    fn deliver(&mut self, id: &RequestId, take: impl FnOnce() -> Result<ServerResult, ErrorData>) {
        if let Some((_, exchange)) = self.in_flight.remove(id) {
            let answer = take();
            if let Some(exchange) = exchange.upgrade() {
                *exchange.stage() = Stage::Answered(Box::new(answer));
            }
        }
    }

    fn report(&self, progress: &mut ProgressNotificationParam) {
        let mut calls = self.in_flight.values();
        let call = calls.find(|(token, _)| token.as_ref() == Some(&progress.progress_token));
        if let Some(exchange) = call.and_then(|(_, exchange)| exchange.upgrade())
            && let Some(hook) = &exchange.on_progress
        {
            hook(Progress {
                progress: progress.progress,
                total: progress.total,
                message: progress.message.take(),
            });
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &mut message {
            self.fill_in(request);
        }
        let transport = self.transport.as_mut();
        let transport = transport.expect("rmcp sends nothing after closing");
        transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let mut message = self.transport.as_mut()?.receive().await?;
            if self.take_out(&mut message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        match self.transport.take() {
            Some(transport) => close(transport).await,
            None => Ok(()),
        }
    }
}

impl<T> Drop for Tap<T> {
    fn drop(&mut self) {
        if let Some((opener, transport)) = self.abandoned.take().zip(self.transport.take()) {
            opener.send(transport).ok();
        }
    }
}

/// rmcp's transports report a broken stream or an oversized reply as a marked error, which only
/// its loop can read.
fn is_rmcps_own(error: &ErrorData) -> bool {
    let members = error.data.as_ref().and_then(Value::as_object);
    let mut names = members.into_iter().flat_map(Map::keys);
    names.any(|name| name.starts_with("io.modelcontextprotocol/"))
}

/// Past the limit the transport is dropped.
pub(super) async fn close<T: Transport<RoleClient>>(mut transport: T) -> Result<(), T::Error> {
    let closed = tokio::time::timeout(CLOSE_LIMIT, transport.close()).await;
    closed.unwrap_or(Ok(()))
}
