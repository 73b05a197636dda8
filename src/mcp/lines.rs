//! JSON-RPC on a pair of streams, where a line that cannot be read still gets its answer.
//!
//! rmcp passes over such a line in silence. A call whose reply has half of a surrogate pair would
//! wait out its time limit and close its target, and a client would wait for ever.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::{io, mem};

use rmcp::model::{ErrorData, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::sync::mpsc;

use crate::contracts::from_json;

/// Room for the largest action, also from a client that escapes all but ASCII.
pub(super) const MAX_REQUEST_BYTES: usize = 64 << 20;

pub(super) struct Lines<Role: ServiceRole, R: AsyncRead + Unpin, W: AsyncWrite> {
    transport: AsyncRwTransport<Role, Witness<R>, W>,
    line: Line,
    passed_over: mpsc::UnboundedReceiver<Unreadable>,
}

impl<Role: ServiceRole, R, W> Lines<Role, R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    pub(super) fn new(input: R, output: W, max_bytes: usize) -> Self {
        let (line, (report, passed_over)) = (Line::default(), mpsc::unbounded_channel());
        let witness = Witness {
            input: BufReader::with_capacity(1 << 16, input),
            line: line.clone(),
            max_bytes,
            report,
        };
        Self {
            transport: AsyncRwTransport::new(witness, output).with_max_line_length(max_bytes),
            line,
            passed_over,
        }
    }
}

impl<Role: ServiceRole, R, W> Transport<Role> for Lines<Role, R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<Role>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<Role>> {
        loop {
            let unreadable = tokio::select! {
                biased;
                Some(unreadable) = self.passed_over.recv() => unreadable,
                message = self.transport.receive() => {
                    self.line.take();
                    return message;
                }
            };
            let (id, error) = (Some(unreadable.id), unreadable.error);
            if !unreadable.is_request {
                return Some(JsonRpcMessage::error(error, id));
            }
            tokio::spawn(self.transport.send(JsonRpcMessage::error(error, id)));
        }
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.transport.close()
    }
}

/// What rmcp has been given since it last made a message of a line.
#[derive(Clone, Default)]
struct Line(Arc<Mutex<Vec<u8>>>);

impl Line {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Vec<u8> {
        mem::take(&mut self.bytes())
    }
}

/// Gives rmcp no more than a line at a time. If it asks again while a whole line is still here, it
/// has passed over that line.
struct Witness<R> {
    input: BufReader<R>,
    line: Line,
    max_bytes: usize,
    report: mpsc::UnboundedSender<Unreadable>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Witness<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        room: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = &mut *self;
        let mut line = this.line.bytes();
        if line.ends_with(b"\n")
            && let Some(unreadable) = Unreadable::of(&mem::take(&mut *line))
        {
            this.report.send(unreadable).ok();
        }
        let bytes = ready!(Pin::new(&mut this.input).poll_fill_buf(context))?;
        let bytes = &bytes[..bytes.len().min(room.remaining())];
        let length = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
        room.put_slice(&bytes[..length]);
        // rmcp answers for a line that is too long, and what is left of one here has no id.
        if line.len() + length > this.max_bytes {
            line.clear();
        }
        line.extend_from_slice(&bytes[..length]);
        Pin::new(&mut this.input).consume(length);
        Poll::Ready(Ok(()))
    }
}

struct Unreadable {
    id: RequestId,
    is_request: bool,
    error: ErrorData,
}

impl Unreadable {
    /// `None` for a line that nobody waits on, such as a server's chatter.
    fn of(line: &[u8]) -> Option<Self> {
        /// Skipping a value checks neither its escapes nor its depth.
        #[derive(Deserialize)]
        struct Head {
            #[serde(rename = "jsonrpc")]
            _version: IgnoredAny,
            id: RequestId,
            method: Option<IgnoredAny>,
            #[serde(alias = "error")]
            result: Option<IgnoredAny>,
        }
        // Python writes these, though JSON has no such numbers.
        let lenient = String::from_utf8_lossy(line);
        let lenient = lenient.replace("NaN", "0").replace("Infinity", "0");
        let Head {
            id, method, result, ..
        } = from_json(&lenient).ok()?;
        // Taking a stray line for the reply would free the lease of a call that still runs.
        method.or(result)?;
        let cause = match str::from_utf8(line).map(from_json::<Value>) {
            Err(_) => "it is not UTF-8".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Ok(Ok(_)) => "it is not an MCP message".to_owned(),
        };
        let what = if method.is_some() { "request" } else { "reply" };
        let message = format!("deskgate cannot read the {what}: {cause}");
        Some(Self {
            id,
            is_request: method.is_some(),
            error: ErrorData::parse_error(message, None),
        })
    }
}
