//! The `deskgate` command: flags and terminal output, over the library's public API.

mod arguments;
mod audit;
mod change;
mod child;
mod control;
mod failure;
mod host;
mod keyboard;
mod policy;
mod requests;
mod review;
mod signal;
mod store;
mod style;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use arguments::{Arguments, AuditCommand, Command, PolicyCommand};
use failure::{Failure, Result};
use store::Store;
use style::BAD;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let tokio = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = tokio.map_err(Failure::from).and_then(|tokio| {
        let outcome = tokio.block_on(run(arguments));
        // A read of standard input cannot be cancelled, and must not hold up the exit.
        tokio.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) | Err(Failure::ReaderLeft) => ExitCode::SUCCESS,
        Err(Failure::Said(message)) => {
            anstream::eprintln!("{BAD}error:{BAD:#} {message}");
            ExitCode::FAILURE
        }
    }
}

async fn run(Arguments { store, command }: Arguments) -> Result {
    let store = Store::new(store);
    match command {
        Command::Gateway(options) => host::gateway(&store, &options).await,
        Command::Serve(options) => host::serve(&store, &options).await,
        Command::Pending { json } => requests::pending(&store, json).await,
        Command::Approve { id } => requests::approve(&store, &id).await,
        Command::Reject { id, reason } => requests::reject(&store, &id, reason.as_deref()).await,
        Command::Review => review::review(&store).await,
        Command::Stop => control::stop(&store).await,
        Command::Resume => control::resume(&store).await,
        Command::Status => control::status(&store).await,
        Command::Resolve { id, finding } => control::resolve(&store, &id, finding.into()).await,
        Command::Audit(AuditCommand::Export) => audit::export(&store).await,
        Command::Audit(AuditCommand::Verify { file, head }) => {
            audit::verify(&store, file.as_deref(), head).await
        }
        Command::Policy(PolicyCommand::Init { server }) => policy::init(&server).await,
        Command::Policy(PolicyCommand::Check { file }) => policy::check(&file),
        Command::Policy(PolicyCommand::Explain(call)) => policy::explain(&store, &call).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "deskgate", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
