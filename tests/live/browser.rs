//! @playwright/mcp, with Chromium.

mod evidence;
mod submits;

use std::process::Command;

use deskgate::contracts::{ActionClass, ContentDigest};
use deskgate::local::{Limits, PolicyFile};
use deskgate::mcp::McpActuator;
use deskgate::{ComputerUseError, Effect, Resumed, Route};
use serde_json::json;
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::desk::{Desk, FAILED, Folder, UNVERIFIED, VERIFIED, action, said};
use crate::page::Page;
use crate::support::{assert_profile_is_complete, require_runner};
use crate::trace::Trace;

fn playwright(folder: &Folder) -> Command {
    require_runner();
    let config = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/playwright.json");
    let mut command = Command::new("playwright-mcp");
    command.args(["--no-webmcp", "--config", config]);
    command.current_dir(&folder.root).env("HOME", &folder.root);
    command
}

/// Opens the form, under a policy that allows all but sending and overwriting.
async fn open(folder: &Folder, page: &Page) -> Desk {
    open_with(playwright(folder), page).await
}

async fn open_with(command: Command, page: &Page) -> Desk {
    let policy = "[[rule]]\nclass = ['navigate', 'edit_reversible']\ndecision = 'allow'";
    let policy: PolicyFile = policy.parse().unwrap();
    let server = McpActuator::spawn(command).await.unwrap();
    let desk = Desk::with(server, policy, Limits::default()).await;
    let report = desk.run("browser_navigate", json!({"url": page.url})).await;
    assert_eq!(report.outcome().status(), UNVERIFIED, "{}", said(&report));
    desk
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn the_profile_knows_every_tool() {
    assert_profile_is_complete(playwright(&Folder::new())).await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_form_is_filled_and_verified_and_the_agents_references_stay_valid() {
    let (folder, page) = (Folder::new(), Page::serve().await);
    let desk = open(&folder, &page).await;
    let snapshot = desk.run("browser_snapshot", json!({})).await;
    let reference = |name: &str| {
        let line = said(&snapshot).lines().find(|line| line.contains(name));
        line.unwrap()
            .split("[ref=")
            .nth(1)
            .unwrap()
            .split(']')
            .next()
            .unwrap()
    };
    let field = |target: &str, kind: &str, value: &str| json!({"target": target, "name": "a field", "type": kind, "value": value});
    let fields = [
        field("#notes", "textbox", "one\r\n  two: \"2\""),
        field(reference("checkbox \"Agree\""), "checkbox", "true"),
        field("#plan", "combobox", "Pro"),
        field("#rich", "textbox", "rich text"),
    ];
    let name = reference("textbox \"Name\"");
    let calls = [
        ("browser_fill_form", json!({"fields": fields}), VERIFIED),
        (
            "browser_type",
            json!({"target": name, "text": " Zoë  42!"}),
            VERIFIED,
        ),
        (
            "browser_select_option",
            json!({"target": "#plan", "values": ["f"]}),
            VERIFIED,
        ),
        // The page keeps three characters, and the tool reports success.
        (
            "browser_type",
            json!({"target": "#code", "text": "12345"}),
            FAILED,
        ),
    ];
    for (tool, arguments, status) in calls {
        let report = desk.run(tool, arguments.clone()).await;
        assert_eq!(
            report.outcome().status(),
            status,
            "{arguments}: {}",
            said(&report)
        );
        assert_eq!(report.effect(), Effect::Performed);
    }

    let save = json!({"target": reference("button \"Save\"")});
    let report = desk
        .approve(desk.pending("browser_click", save).await)
        .await;
    assert_eq!(report.unwrap().effect(), Effect::Performed);
    assert_eq!(page.posts(), ["name=+Zo%C3%AB++42%21&key="]);
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_rejected_or_stale_submit_never_reaches_the_pages_server() {
    let (folder, page) = (Folder::new(), Page::serve().await);
    let desk = open(&folder, &page).await;
    let submits = [
        ("browser_click", json!({"target": "#save"})),
        ("browser_click", json!({"target": "#word"})),
        (
            "browser_type",
            json!({"target": "#name", "text": "Ada", "submit": true}),
        ),
        (
            "browser_type",
            json!({"target": "#name", "text": "Ada\n", "slowly": true}),
        ),
        ("browser_press_key", json!({"key": "Enter"})),
    ];
    for (tool, arguments) in submits {
        let pending = desk.pending(tool, arguments).await;
        assert_eq!(
            pending.envelope().action_class,
            ActionClass::CommunicateExternal
        );
        desk.supervisor
            .reject(&pending.id(), "not yet")
            .await
            .unwrap();
        let resumed = desk.governor.resume(pending.checkpoint()).await.unwrap();
        assert!(matches!(resumed, Resumed::Blocked(_)));
    }

    let pending = desk
        .pending("browser_click", json!({"target": "#save"}))
        .await;
    let elsewhere = json!({"url": format!("{}other", page.url)});
    assert_eq!(desk.status("browser_navigate", elsewhere).await, UNVERIFIED);
    assert!(matches!(
        desk.approve(pending).await,
        Err(ComputerUseError::StaleTarget)
    ));
    assert_eq!(page.posts(), [""; 0]);

    assert_eq!(
        desk.status("browser_click", json!({"target": "#save"}))
            .await,
        UNVERIFIED
    );
    assert_eq!(page.posts(), ["name=&key="], "an approved one does arrive");

    let saving = desk
        .route("browser_snapshot", json!({"filename": "page.md"}))
        .await;
    assert!(matches!(saving, Route::NeedsApproval(_)));
    assert!(!folder.path("page.md").exists());
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_typed_password_is_asked_about_and_appears_in_no_log_or_error() {
    const PASSWORD: &str = "correct-horse";
    let (folder, page, trace) = (Folder::new(), Page::serve().await, Trace::default());
    let _capture = trace.capture(Level::TRACE, FmtSpan::NONE);
    let desk = open(&folder, &page).await;

    let pending = desk
        .pending("browser_type", json!({"target": "#key", "text": PASSWORD}))
        .await;
    let request = desk.supervisor.request(&pending.id()).await.unwrap();
    assert_eq!(request.secret_arguments, ["text"]);
    let mut ours = format!("{pending:?} {request:?} {}", json!(request.envelope));
    let typed = desk.approve(pending).await.unwrap();
    assert!(typed.is_verified());
    let seen = desk.run("browser_snapshot", json!({})).await;
    assert!(said(&typed).contains(PASSWORD) && said(&seen).contains(PASSWORD));

    let missed = desk
        .run("browser_type", json!({"target": "#save", "text": PASSWORD}))
        .await;
    assert_eq!(missed.outcome().status(), FAILED);
    let invalid = action(
        "browser_type",
        json!({"target": "#key", "text": [PASSWORD]}),
    );
    let invalid = desk.try_run(invalid).await.unwrap_err();
    desk.server.shutdown().await;

    ours += &format!(
        "{typed:?} {seen:?} {missed:?} {} {invalid} {invalid:?}",
        json!(missed)
    );
    ours += &desk.audit_log().await;
    ours += &trace.text();
    assert!(ours.contains("rmcp") && ours.contains("browser_type"));
    assert!(!ours.contains(PASSWORD));
    assert!(!ours.contains(&ContentDigest::of(PASSWORD).to_string()));
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_tilde_in_a_filename_is_judged_as_the_plain_name_that_it_is() {
    let (folder, page) = (Folder::new(), Page::serve().await);
    let desk = open(&folder, &page).await;
    let save = json!({"filename": "~/out/s.md"});
    let paths = desk.classify("browser_snapshot", save.clone()).await.paths;
    let places = Vec::from_iter(paths.iter().filter_map(|path| path.resolved()));
    assert_eq!(places, [folder.path("~/out/s.md")]);
    assert_eq!(desk.status("browser_snapshot", save).await, UNVERIFIED);
    assert!(places[0].exists());
    desk.server.shutdown().await;
}
