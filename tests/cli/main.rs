//! The command and the gateway, run as a host and a person would run them.

mod approval;
mod audit;
mod elicitation;
mod embedded;
mod failures;
mod passing;
mod policy;
mod queueing;
mod review;
mod store;
mod support;

use std::process::Command;

use support::{Client, Site};

const SERVER: &str = env!("CARGO_BIN_EXE_deskgate-test-server");

const ALLOW: &str = "default = 'allow'\n[[tool]]\nname = ['echo', 'image']\nclass = 'observe'";

/// A call that needs approval returns at once.
const NO_WAIT: &[&str] = &["--wait", "0"];

impl Site {
    fn scripted_command(&self, options: &[&str]) -> Command {
        self.gateway_command(options, &[SERVER, "--effects", "effects"])
    }

    /// A gateway to the scripted tools, which count their [`effects`](Self::effects).
    fn scripted(&self, options: &[&str]) -> Client {
        Client::start(self.scripted_command(options))
    }

    /// A gateway to a file server on the site's `files`.
    fn files(&self, options: &[&str]) -> Client {
        Client::start(self.gateway_command(options, &[SERVER, "files", "files"]))
    }
}
