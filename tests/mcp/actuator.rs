use std::fs;
use std::time::Duration;

use deskgate::contracts::{ActionClass, ActionPostcondition, Expected};
use deskgate::local::{ActuatorError, Classification, DefaultPolicy, Limits, PolicyFile};
use deskgate::mcp::profile::{Builtin, Profile, Server};
use deskgate::mcp::{Connection, McpActuator};
use deskgate::{Action, Actuator, ComputerUseError, Effect, Route};
use serde_json::json;
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::desk::{Desk, FAILED, UNVERIFIED, action, said};
use crate::support::Scene;
use crate::trace::Trace;

async fn impatient(connection: Connection) -> Desk {
    let mut limits = Limits::default();
    limits.action_time = Duration::from_secs(1);
    Desk::with(
        McpActuator::builder(connection).build(),
        DefaultPolicy,
        limits,
    )
    .await
}

async fn is_closed(desk: &Desk) -> bool {
    let outcome = desk.try_run(action("effect", json!({}))).await;
    matches!(outcome, Err(ComputerUseError::TargetClosed { .. }))
}

#[tokio::test]
async fn an_unknown_tool_is_a_mutation_whatever_its_hints_say() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    assert_eq!(desk.server.builtin(), Some(Builtin::Generic));
    let tools = desk.server.tools().await.unwrap();
    let echo = tools.iter().find(|tool| tool.name == "echo").unwrap();
    assert_eq!(
        echo.annotations.as_ref().unwrap().read_only_hint,
        Some(true)
    );
    let pending = desk.pending("echo", json!({"a": [1]})).await;
    assert_eq!(pending.envelope().action_class, ActionClass::Destructive);
    assert_eq!(scene.lines("log"), [""; 0]);

    let report = desk.approve(pending).await.unwrap();
    assert_eq!(report.outcome().status(), UNVERIFIED);
    assert_eq!(
        report.output().unwrap()["structuredContent"],
        json!({"a": [1]})
    );
}

#[tokio::test]
async fn bad_arguments_and_missing_tools_are_refused_before_anyone_is_asked() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let cases = [
        (
            "sleep",
            json!({"ms": "hunter2"}),
            "`arguments.ms`: the value is not of type \"integer\"",
        ),
        ("sleep", json!({}), "\"ms\" is a required property"),
        (
            "efect",
            json!({}),
            "no tool `efect`; the nearest is `effect`",
        ),
    ];
    for (tool, arguments, message) in cases {
        let error = desk
            .governor
            .preview(action(tool, arguments))
            .await
            .unwrap_err();
        assert!(matches!(error, ComputerUseError::InvalidInput { .. }));
        assert!(error.to_string().ends_with(message), "{error}");
    }
    assert!(desk.supervisor.pending().await.unwrap().is_empty());
    assert_eq!(scene.lines("log"), [""; 0]);
}

#[tokio::test]
async fn new_tools_are_found_whether_or_not_the_server_says_so() {
    let scene = Scene::new();
    let desk = scene.desk(&["--page-size", "4"]).await;
    let count = desk.server.tools().await.unwrap().len();
    let mut changes = desk.server.tool_changes();
    assert_eq!(
        desk.status("add_tool", json!({"name": "loud"})).await,
        UNVERIFIED
    );
    assert!(changes.changed().await);
    assert_eq!(desk.server.tools().await.unwrap().len(), count + 1);

    let quiet = json!({"name": "quiet", "quietly": true});
    assert_eq!(desk.status("add_tool", quiet).await, UNVERIFIED);
    assert_eq!(desk.status("quiet", json!({})).await, UNVERIFIED);
}

#[tokio::test]
async fn progress_goes_to_whoever_asked_about_that_action() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let watched = action("progress", json!({"steps": 3}));
    let mut reports = desk.server.progress(watched.id());
    assert_eq!(
        desk.status("progress", json!({"steps": 5})).await,
        UNVERIFIED
    );
    assert_eq!(reports.try_next(), None);

    assert_eq!(
        desk.try_run(watched).await.unwrap().effect(),
        Effect::Performed
    );
    let mut messages = Vec::new();
    while let Some(report) = reports.next().await {
        messages.extend(report.message);
    }
    assert_eq!(messages, ["step 1", "step 2", "step 3"]);
}

#[tokio::test]
async fn a_call_that_works_and_is_badly_answered_is_unknown_and_closes_nothing() {
    let scene = Scene::new();
    let connection = Connection::builder().max_reply_bytes(50_000);
    let connection = connection.spawn(scene.command(&[])).await.unwrap();
    let desk = Desk::new(McpActuator::builder(connection).build()).await;
    let calls = [
        ("fail", json!({})),
        ("reject", json!({})),
        ("reply", json!({"result": {}})),
        ("image", json!({"bytes": 60_000})),
    ];
    for (tool, arguments) in &calls {
        let report = desk.run(tool, arguments.clone()).await;
        assert_eq!(
            (report.outcome().status(), report.effect()),
            (FAILED, Effect::Unknown)
        );
        let message = &report.receipt().error.as_ref().unwrap().message;
        assert!(message.contains(&format!("`{tool}`")), "{message}");
    }
    assert_eq!(scene.lines("log"), calls.map(|(tool, _)| tool));
    assert!(said(&desk.run("reject", json!({})).await).starts_with("it went wrong"));
}

#[tokio::test]
async fn a_call_that_works_and_is_never_answered_closes_the_backend() {
    for tool in ["die", "hang"] {
        let scene = Scene::new();
        let desk = impatient(scene.connect(&[]).await).await;
        let call = action(tool, json!({}));
        assert_eq!(desk.try_run(call).await.unwrap().effect(), Effect::Unknown);
        assert!(is_closed(&desk).await, "{tool}");
        assert_eq!(scene.lines("effects"), [tool]);
    }
}

#[tokio::test]
async fn a_reply_after_both_time_limits_still_opens_the_backend() {
    let scene = Scene::new();
    let connection = Connection::builder().time_limit(Duration::from_secs(2));
    let connection = connection.spawn(scene.command(&[])).await.unwrap();
    let desk = impatient(connection).await;
    assert_eq!(
        desk.run("sleep", json!({"ms": 3000})).await.effect(),
        Effect::Unknown
    );
    let opened = async {
        while is_closed(&desk).await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), opened)
        .await
        .unwrap();
    assert_eq!(scene.lines("effects"), ["sleep", "effect"]);
}

#[tokio::test]
async fn a_server_that_has_gone_performs_nothing() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let pending = desk.pending("effect", json!({})).await;
    desk.server.shutdown().await;
    let outcome = desk.approve(pending).await;
    let effect = outcome.map_or_else(|error| error.effect(), |report| report.effect());
    assert_eq!(effect, Effect::NotPerformed);
    assert_eq!(scene.lines("log"), [""; 0]);
}

#[tokio::test]
async fn a_secret_is_asked_about_and_appears_in_no_trace_log_or_error() {
    let (scene, trace) = (Scene::new(), Trace::default());
    let _capture = trace.capture(Level::TRACE, FmtSpan::NONE);
    let server = scene
        .actuator(&["--noisy", "--name", "hunter", "--token", "hunter2"])
        .await;
    let policy: PolicyFile = "default = 'allow'".parse().unwrap();
    let desk = Desk::with(server, policy, Limits::default()).await;
    let mut ours = format!("{:?} {}", desk.server, desk.server.backend());
    for tool in ["echo", "fail", "reject"] {
        let pending = desk
            .pending(tool, json!({"login": {"API_key": "hunter2"}}))
            .await;
        let report = desk.approve(pending).await.unwrap();
        assert!(
            said(&report).contains("hunter2"),
            "the caller gets the reply"
        );
        ours += &format!("{report:?} {}", report.outcome());
    }
    ours += &desk.audit_log().await;
    ours += &trace.text();
    assert!(ours.contains("rmcp") && ours.contains("reject"));
    assert!(!ours.contains("hunter2"), "{ours}");
}

#[tokio::test]
async fn the_backend_follows_the_command_line_unless_it_is_named() {
    let scene = Scene::new();
    let (first, again) = (scene.actuator(&[]).await, scene.actuator(&[]).await);
    assert_eq!(first.backend(), again.backend());
    assert_ne!(first.backend(), scene.actuator(&["zavora"]).await.backend());
    let named = McpActuator::builder(scene.connect(&[]).await).backend("desktop");
    assert_eq!(named.build().backend(), "desktop");
}

#[tokio::test]
async fn a_tool_table_classifies_an_unknown_tool_and_lowers_no_known_one() {
    let scene = Scene::new();
    let policy: PolicyFile = "[[tool]]\nname = '*'\nclass = 'observe'".parse().unwrap();
    let open = async |words| {
        let server = McpActuator::builder(scene.connect(words).await).tool_classes(&policy);
        Desk::with(server.build(), policy.clone(), Limits::default()).await
    };
    let (unknown, known) = (open(&[]).await, open(&["zavora"]).await);
    assert!(matches!(
        unknown.route("echo", json!({"path": "/a"})).await,
        Route::Allowed(_)
    ));
    assert!(matches!(
        known.route("type", json!({"text": "a"})).await,
        Route::NeedsApproval(_)
    ));
    for name in ["filename", "screenshot_out_file", "outputPath", "save_dir"] {
        let call = unknown
            .classify("echo", json!({name: scene.path("shot.png")}))
            .await;
        assert_eq!(call.class, ActionClass::Destructive, "{name}");
        assert_eq!(call.paths[0].resolved(), Some(&*scene.path("shot.png")));
    }
}

#[tokio::test]
async fn a_tool_table_raises_the_class_that_a_profile_gives() {
    let scene = Scene::new();
    let policy = "[[tool]]\nname = 'read_media_file'\nclass = 'secret_access'\n\
        [[tool]]\nname = ['create_*', 'write_*']\nclass = 'financial'\n\
        [[rule]]\nclass = ['secret_access', 'financial']\ndecision = 'deny'";
    let policy: PolicyFile = policy.parse().unwrap();
    let server = McpActuator::builder(scene.connect(&["files", "."]).await).tool_classes(&policy);
    let desk = Desk::with(server.build(), policy, Limits::default()).await;
    for tool in ["read_media_file", "create_directory"] {
        let route = desk.route(tool, json!({"path": "a"})).await;
        assert!(matches!(route, Route::Blocked(_)), "{tool}");
    }
    let write = desk
        .classify("write_file", json!({"path": "a", "content": ""}))
        .await;
    assert_eq!(write.class, ActionClass::Destructive);
}

#[tokio::test]
async fn an_unknown_servers_file_is_watched_for_changes() {
    let scene = Scene::new();
    let desk = scene.desk(&[]).await;
    let pending = desk.pending("effect", json!({"path": "notes.txt"})).await;
    fs::write(scene.path("notes.txt"), "person").unwrap();
    assert!(matches!(
        desk.approve(pending).await,
        Err(ComputerUseError::StaleTarget)
    ));
    assert_eq!(scene.lines("effects"), [""; 0]);
}

/// Expects `effect` to write its note to its path, which it never does.
struct Hopeful;

impl Profile for Hopeful {
    async fn classify(
        &self,
        action: &Action,
        _: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        let path = action.text("path")?;
        let written = ActionPostcondition::file(path, Expected::content(action.text("note")?))?;
        let call = Classification::new(ActionClass::EditReversible);
        Ok(Some(call.path(path).expect(written)))
    }
}

#[tokio::test]
async fn a_tool_that_says_ok_and_changes_nothing_fails_verification() {
    let scene = Scene::new();
    let server = McpActuator::builder(scene.connect(&[]).await).profile(Hopeful);
    let desk = Desk::new(server.build()).await;
    let report = desk
        .run("effect", json!({"path": scene.path("a"), "note": "a"}))
        .await;
    assert_eq!(
        (report.outcome().status(), report.effect()),
        (FAILED, Effect::Performed)
    );
}
