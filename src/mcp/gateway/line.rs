//! The client's transport, which also ends when the server does.

use std::pin::Pin;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

use crate::mcp::McpActuator;

#[derive(Clone, Copy)]
pub(super) enum Ending {
    ClientGone,
    ServerGone,
}

/// When input ends, rmcp lets calls finish for five more seconds and does not tell them. This tells
/// them, so that no approval runs an action for a client that has left.
pub(super) struct Line<T> {
    client: T,
    server_gone: Pin<Box<dyn Future<Output = ()> + Send>>,
    ending: watch::Sender<Option<Ending>>,
}

impl<T> Line<T> {
    pub(super) fn new(
        client: T,
        server: McpActuator,
        ending: watch::Sender<Option<Ending>>,
    ) -> Self {
        Self {
            client,
            server_gone: Box::pin(async move { server.closed().await }),
            ending,
        }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Line<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.client.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        if self.ending.borrow().is_some() {
            return None;
        }
        let ending = tokio::select! {
            message = self.client.receive() => match message {
                Some(message) => return Some(message),
                None => Ending::ClientGone,
            },
            () = &mut self.server_gone => Ending::ServerGone,
        };
        self.ending.send_replace(Some(ending));
        None
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.client.close()
    }
}
