//! Stands between the transport and rmcp's service loop.
//!
//! That loop logs every message at `trace` level, so arguments and results go round it. It also
//! lingers for five seconds after the input ends, which is too long to keep a lease.

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, CustomResult, JsonRpcMessage,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use tokio::sync::watch;

use super::Shared;
use crate::mcp::governed::wire::Members;

/// An extension of a tool call. It holds the arguments, and later the result.
#[derive(Clone)]
pub(super) struct Parcel(pub(super) Arc<Shared<Members>>);

pub(super) struct Tap<T> {
    transport: T,
    in_flight: HashMap<RequestId, Parcel>,
    presence: Option<watch::Sender<()>>,
}

/// Tells whether the client is still there.
#[derive(Clone)]
pub(super) struct Presence(watch::Receiver<()>);

impl Presence {
    pub(super) fn is_gone(&self) -> bool {
        self.0.has_changed().is_err()
    }

    pub(super) async fn gone(&self) {
        self.0.clone().changed().await.ok();
    }
}

impl<T> Tap<T> {
    pub(super) fn new(transport: T) -> (Self, Presence) {
        let (presence, watcher) = watch::channel(());
        let tap = Self {
            transport,
            in_flight: HashMap::new(),
            presence: Some(presence),
        };
        (tap, Presence(watcher))
    }

    fn take_out(&mut self, message: &mut ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(message) => {
                if let ClientRequest::CallToolRequest(call) = &mut message.request {
                    let arguments = Members(call.params.arguments.take().unwrap_or_default());
                    let parcel = Parcel(Arc::new(Shared::new(arguments)));
                    call.extensions.insert(parcel.clone());
                    self.in_flight.insert(message.id.clone(), parcel);
                }
            }
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(notice) = &message.notification
                    && let Some(id) = &notice.params.request_id
                {
                    self.in_flight.remove(id);
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
    }

    fn fill_in(&mut self, message: &mut ServerJsonRpcMessage) {
        match message {
            JsonRpcMessage::Response(response) => {
                if let Some(parcel) = self.in_flight.remove(&response.id) {
                    // rmcp has fitted the empty result to the client's revision of MCP.
                    let mut result = Members::spread(&response.result).0;
                    result.append(&mut parcel.0.lock().0);
                    response.result = ServerResult::CustomResult(CustomResult(result.into()));
                }
            }
            JsonRpcMessage::Error(error) => {
                error.id.as_ref().map(|id| self.in_flight.remove(id));
            }
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => {}
        }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.fill_in(&mut message);
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message = self.transport.receive().await;
        match &mut message {
            Some(message) => self.take_out(message),
            None => self.presence = None,
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
