//! A server as a child process, which ends together with all that it has started.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::child_process::process_wrap::tokio::{self as wrap, ChildWrapper};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::mcp::lines::Lines;

/// For the server to notice its closed input, and then for it to obey a request to terminate.
const GRACE: Duration = Duration::from_secs(3);

/// In a hurry, the time to obey. Hosts allow two seconds between their own request and their kill.
const SHORT_GRACE: Duration = Duration::from_secs(1);

pub(super) struct Child {
    lines: Lines<RoleClient, ChildStdout, ChildStdin>,
    processes: Processes,
    hurry: watch::Receiver<bool>,
}

impl Child {
    pub(super) fn spawn(
        mut command: Command,
        max_reply_bytes: usize,
        hurry: watch::Receiver<bool>,
    ) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut command = wrap::CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(wrap::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(wrap::JobObject);
        let mut leader = command.spawn()?;
        let pipes = leader.stdout().take().zip(leader.stdin().take());
        let (replies, requests) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            lines: Lines::new(replies, requests, max_reply_bytes),
            processes: Processes {
                #[cfg(unix)]
                group: (leader.id())
                    .and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())),
                leader,
                has_ended: false,
            },
            hurry,
        })
    }
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.lines.receive()
    }

    async fn close(&mut self) -> io::Result<()> {
        let Self {
            lines,
            processes,
            hurry,
        } = self;
        // Closing waits too, if the server has stopped reading in the middle of a request.
        let leaves = async {
            lines.close().await.ok();
            processes.ended().await
        };
        tokio::select! {
            ended = leaves => return ended,
            () = patience(hurry, Duration::ZERO) => {}
        }
        #[cfg(unix)]
        if processes.terminate() {
            tokio::select! {
                ended = processes.ended() => return ended,
                () = patience(hurry, SHORT_GRACE) => {}
            }
        }
        processes.leader.start_kill()?;
        // What was killed may wait for ever to be reaped, in a container with no init.
        timeout(SHORT_GRACE, processes.ended()).await?
    }
}

/// Ends after [`GRACE`], or `when_hurried` after the word to hurry.
async fn patience(hurry: &mut watch::Receiver<bool>, when_hurried: Duration) {
    let hurried = async {
        if hurry.wait_for(|&is_hurried| is_hurried).await.is_err() {
            std::future::pending().await
        }
        sleep(when_hurried).await;
    };
    timeout(GRACE, hurried).await.ok();
}

/// The child's process group or job. Dropping it kills what is left.
struct Processes {
    leader: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
    has_ended: bool,
}

impl Processes {
    async fn ended(&mut self) -> io::Result<()> {
        self.leader.wait().await?;
        // A launcher can exit before the server that it started, which is no child of ours.
        #[cfg(unix)]
        while (self.group).is_some_and(|id| rustix::process::test_kill_process_group(id).is_ok()) {
            sleep(Duration::from_millis(20)).await;
        }
        self.has_ended = true;
        Ok(())
    }

    #[cfg(unix)]
    fn terminate(&self) -> bool {
        let terminate = rustix::process::Signal::TERM.as_raw();
        self.leader.signal(terminate).is_ok()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        if !self.has_ended {
            self.leader.start_kill().ok();
        }
    }
}
