//! Captures what is traced. The MCP and live tests share this.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

/// What is traced on this thread, by any crate.
#[derive(Clone, Default)]
pub(crate) struct Trace(Arc<Mutex<Vec<u8>>>);

impl Trace {
    /// Listens, up to `level`, until the result is dropped.
    pub(crate) fn capture(&self, level: Level, spans: FmtSpan) -> impl Sized + use<> {
        let sink = self.clone();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_span_events(spans)
            .with_writer(move || sink.clone());
        // With only one subscriber, `tracing` lets another test's thread cache "nobody listens".
        let second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
        (
            tracing::subscriber::set_default(subscriber.finish()),
            second,
        )
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }
}

impl Write for Trace {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
