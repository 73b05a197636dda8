//! The command line. The doc comments here are the `--help`.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use deskgate::contracts::RequestId;
use deskgate::local::Resolution;
use deskgate::local::audit::Head;
use deskgate::mcp::profile::Builtin;

const EXAMPLES: &str = "\
Examples:
  Put this in your MCP host's configuration, in place of the server's own command:
    deskgate gateway --policy policy.toml -- mcp-server-filesystem ~/notes

  Then decide its requests as they come, in a terminal of your own:
    deskgate review

  Or one at a time:
    deskgate pending
    deskgate reject 3f9c2a71b0de --reason 'keep the old notes'

  Draft a policy, and try a call against it:
    deskgate policy init -- mcp-server-filesystem ~/notes > policy.toml
    deskgate policy explain --policy policy.toml create_directory '{\"path\": \"a\"}' \\
      -- mcp-server-filesystem ~/notes";

/// Governs what an AI agent does through an MCP server
#[derive(Parser)]
#[command(name = "deskgate", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The database of requests and the audit log [default: one in your data folder]
    #[arg(
        long,
        global = true,
        env = "DESKGATE_STORE",
        value_name = "FILE",
        display_order = 50
    )]
    pub(crate) store: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Offer a server's tools on stdio, governed
    Gateway(HostOptions),
    /// Speak the governed protocol on stdio, over a server
    Serve(HostOptions),
    /// List the requests that wait for you
    Pending {
        /// Print a JSON array, with the arguments that are not secret
        #[arg(long)]
        json: bool,
    },
    /// Approve one request, for one use
    Approve {
        /// The request, as `pending` lists it
        #[arg(value_parser = request_id)]
        id: RequestId,
    },
    /// Reject one request
    Reject {
        /// The request, as `pending` lists it
        #[arg(value_parser = request_id)]
        id: RequestId,
        /// Why, for the agent and the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Wait for requests, and approve, reject, edit or remember each
    Review,
    /// Refuse every call, and close all requests, until `resume`
    Stop,
    /// Lift the stop
    Resume,
    /// Show what is stopped, waiting, running and unknown
    Status,
    /// Say how an action with an unknown outcome ended, and so open its target again
    Resolve {
        /// The action, as `status` lists it
        #[arg(value_parser = request_id)]
        id: RequestId,
        #[command(flatten)]
        finding: Finding,
    },
    /// Export or verify the audit log
    #[command(subcommand)]
    Audit(AuditCommand),
    /// Draft, validate or try a policy file
    #[command(subcommand)]
    Policy(PolicyCommand),
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub(crate) enum AuditCommand {
    /// Print the log as JSON Lines
    Export,
    /// Check the log's chain, and the order of its events
    Verify {
        /// An export to check, in place of the store
        file: Option<PathBuf>,
        /// A head that `verify` or `status` printed earlier; it shows a tail that was cut off
        #[arg(long)]
        head: Option<Head>,
    },
}

#[derive(Subcommand)]
pub(crate) enum PolicyCommand {
    /// Print a first policy for a server's tools
    Init {
        #[command(flatten)]
        server: ServerOptions,
    },
    /// Validate a policy file
    Check {
        /// The policy file
        file: PathBuf,
    },
    /// Show which rule decides a call, without making it
    Explain(TrialCall),
}

#[derive(Args)]
pub(crate) struct TrialCall {
    /// The policy file [default: ask about every mutation]
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// The tool's name
    pub(crate) tool: String,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}")]
    pub(crate) arguments: String,
    #[command(flatten)]
    pub(crate) server: ServerOptions,
}

#[derive(Args)]
pub(crate) struct HostOptions {
    /// The policy file [default: ask about every mutation]
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// How long a call waits for a decision, and for its turn
    #[arg(long, value_name = "SECS", default_value = "45", value_parser = seconds)]
    pub(crate) wait: Duration,
    /// How long a tool may take before its outcome is unknown
    #[arg(long, value_name = "SECS", default_value = "60", value_parser = some_seconds)]
    pub(crate) timeout: Duration,
    #[command(flatten)]
    pub(crate) server: ServerOptions,
}

#[derive(Args)]
pub(crate) struct ServerOptions {
    /// What the server's tools mean [default: chosen by the server's name]
    #[arg(long, value_name = "NAME", value_parser = profile(), ignore_case = true)]
    pub(crate) profile: Option<Builtin>,
    /// The server's files are another machine's or a container's, and its command line hides that
    #[arg(long)]
    pub(crate) remote_files: bool,
    /// The MCP server's own command line
    #[arg(last = true, required = true, value_name = "CMD")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Finding {
    /// You looked, and it happened
    #[arg(long)]
    performed: bool,
    /// You looked, and it did not happen and will not
    #[arg(long)]
    not_performed: bool,
}

impl From<Finding> for Resolution {
    fn from(finding: Finding) -> Self {
        if finding.performed {
            Self::Performed
        } else {
            Self::NotPerformed
        }
    }
}

fn request_id(text: &str) -> Result<RequestId, Infallible> {
    Ok(text.trim().to_ascii_lowercase().into())
}

fn profile() -> impl TypedValueParser<Value = Builtin> {
    let names = Builtin::ALL.iter().map(|profile| profile.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Builtin>())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const DAY: f64 = 86_400.0;
    let seconds = text.parse().ok().filter(|n| (0.0..=DAY).contains(n));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds up to 86400, such as 45 or 0.5")
}

fn some_seconds(text: &str) -> Result<Duration, &'static str> {
    let time = Some(seconds(text)?).filter(|time| !time.is_zero());
    time.ok_or("give more than 0 seconds")
}
