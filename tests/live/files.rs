//! @modelcontextprotocol/server-filesystem.

use std::path::Path;
use std::process::Command;

use deskgate::Route;
use deskgate::mcp::profile::Files;
use serde_json::json;

use crate::desk::{Folder, UNVERIFIED, VERIFIED};
use crate::file_cases::{Site, file_cases};
use crate::support::{assert_profile_is_complete, require_runner};

fn real(folder: &Path) -> Command {
    require_runner();
    let mut command = Command::new("mcp-server-filesystem");
    // Its dates are in its own time zone.
    command.arg(folder).env("TZ", "Asia/Kolkata");
    command
}

file_cases!(real, #[ignore = "live: run tests/live/run"]);

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn the_profile_knows_every_tool() {
    assert_profile_is_complete(real(&Folder::new().root)).await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_tilde_and_another_unicode_form_are_judged_where_they_lead() {
    let site = Site::new(real, Files::Local).await;
    let desk = site.under_path_rules().await;
    let write = |path| json!({"path": path, "content": "a"});
    assert!(matches!(
        desk.route("write_file", write("~/open/a")).await,
        Route::Allowed(_)
    ));
    assert_eq!(desk.status("write_file", write("~/open/a")).await, VERIFIED);
    assert_eq!(site.get("open/a").unwrap(), "a");

    #[cfg(unix)]
    {
        let link = site.folder.path("inside/open/cafe\u{301}");
        std::os::unix::fs::symlink("../closed", link).unwrap();
        let through = write("open/caf\u{e9}/a");
        assert!(matches!(
            desk.route("write_file", through.clone()).await,
            Route::Blocked(_)
        ));
        assert_eq!(site.desk.status("write_file", through).await, VERIFIED);
        assert_eq!(site.get("closed/a").unwrap(), "a");
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn an_edit_that_the_server_matches_loosely_is_not_called_verified() {
    let site = Site::new(real, Files::Local).await;
    site.put("a.py", "if a:\n\tb()\n");
    let edits = json!([{"oldText": "if a:\n  b()", "newText": "if a:\n  c()"}]);
    let edit = json!({"path": "a.py", "edits": edits});
    assert_eq!(site.desk.status("edit_file", edit).await, UNVERIFIED);
    assert!(site.get("a.py").unwrap().contains("c()"));
    site.desk.server.shutdown().await;
}
