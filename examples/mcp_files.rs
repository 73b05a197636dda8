//! Governs a real file server: one write is verified, and another is stopped because a person
//! changed the file while it waited for approval.
//!
//! ```sh
//! npm install --global @modelcontextprotocol/server-filesystem
//! cargo run --example mcp_files --features mcp
//! ```

use std::error::Error;
use std::fs;
use std::process::Command;

use deskgate::local::DefaultPolicy;
use deskgate::mcp::McpActuator;
use deskgate::{Action, ComputerUseError, Governor, Identity, LocalRuntime, Route, Scope};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new("mcp-server-filesystem");
    command.arg(folder.path());

    let server = McpActuator::spawn(command).await?;
    let (runtime, supervisor) = LocalRuntime::in_memory(server.clone(), DefaultPolicy);
    let identity = Identity::new("user", "notes").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;

    let propose_and_approve = async |content: &str| -> Result<_, Box<dyn Error>> {
        let write = Action::builder("write_file")
            .argument("path", "notes.txt")
            .argument("content", content);
        let Route::NeedsApproval(pending) = governor.preview(write.build()?).await?.route() else {
            return Err("the default policy asks about every mutation".into());
        };
        // In your program, a person decides here.
        let approval = supervisor.approve(&pending.id()).await?;
        Ok(pending.approve(approval).await?)
    };

    let leased = propose_and_approve("Buy milk.")
        .await?
        .reserve()
        .await?
        .acquire_lease()
        .await?;
    let report = leased.execute_action().await?.verify().await?;
    println!("first write: {}", report.outcome());
    assert!(report.is_verified());

    let approved = propose_and_approve("Buy bread.").await?;
    fs::write(folder.path().join("notes.txt"), "Buy milk and eggs.")?;
    match approved.run().await {
        Err(error @ ComputerUseError::StaleTarget) => println!("second write: {error}"),
        other => return Err(format!("the person's edit was not protected: {other:?}").into()),
    }

    server.shutdown().await;
    Ok(())
}
