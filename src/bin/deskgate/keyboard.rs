//! The person's answers, a line at a time, from a terminal or a pipe.

use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

/// It reads only when asked, so that an editor can have the terminal in between.
pub(crate) struct Keyboard {
    is_terminal: bool,
    /// A read cannot be cancelled, so one that was abandoned is taken up by the next.
    reading: Option<JoinHandle<io::Result<Option<String>>>>,
    /// An answer that a pipe gave before its question.
    early: Option<String>,
    has_ended: bool,
}

impl Keyboard {
    pub(crate) fn new() -> Self {
        Self {
            is_terminal: io::stdin().is_terminal(),
            reading: None,
            early: None,
            has_ended: false,
        }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// The next line, trimmed, or `None` at the end of the input. It is safe to cancel.
    pub(crate) async fn line(&mut self) -> io::Result<Option<String>> {
        if self.early.is_some() || self.has_ended {
            return Ok(self.early.take());
        }
        let read = || spawn_blocking(|| io::stdin().lines().next().transpose());
        let line = self.reading.get_or_insert_with(read).await;
        self.reading = None;
        let line = line??.map(|line| line.trim().to_owned());
        self.has_ended = line.is_none();
        Ok(line)
    }

    /// Waits until the person quits, while there is nothing to decide. It is safe to cancel.
    pub(crate) async fn quit(&mut self) -> io::Result<()> {
        while let Some(line) = self.line().await? {
            if matches!(&*line.to_lowercase(), "q" | "quit") {
                break;
            }
            if !self.is_terminal {
                self.early = Some(line);
                return std::future::pending().await;
            }
        }
        Ok(())
    }

    /// Drops what was typed ahead: an "a" too many must not approve what nobody has seen.
    pub(crate) async fn forget_typing(&mut self) {
        const SETTLE: Duration = Duration::from_millis(50);
        // No read gives a line that has not been entered yet. On a pipe this does nothing.
        #[cfg(unix)]
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).ok();
        while self.is_terminal && matches!(timeout(SETTLE, self.line()).await, Ok(Ok(Some(_)))) {}
    }
}
