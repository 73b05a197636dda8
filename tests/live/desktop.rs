//! cua-driver and computer-use-mcp, on zenity's dialogs. What zenity prints is the last word.

mod targets;

use std::process::{Command, Stdio};
use std::time::Duration;

use deskgate::contracts::{ActionClass, ActionPostcondition, Expected, Subject};
use deskgate::mcp::McpActuator;
use deskgate::mcp::profile::Builtin;
use deskgate::{ComputerUseError, Effect, Route};
use serde_json::{Value, json};
use tokio::process::Child;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{sleep, timeout};

use crate::desk::{Desk, FAILED, Folder, UNVERIFIED, VERIFIED, action, said};
use crate::support::{assert_profile_is_complete, require_runner};

const PATIENCE: Duration = Duration::from_secs(60);

/// There is one display, and one keyboard focus.
static DISPLAY: Mutex<()> = Mutex::const_new(());

fn cua_driver(home: &Folder) -> Command {
    require_runner();
    let mut command = Command::new("cua-driver");
    command
        .args(["mcp", "--direct", "--no-overlay"])
        .env("HOME", &home.root);
    command
}

struct Dialog {
    desk: Desk,
    zenity: Child,
    window: Value,
    rows: Vec<Value>,
    _held: (Folder, MutexGuard<'static, ()>),
}

impl Dialog {
    async fn open(options: &[&str]) -> Self {
        let (home, display) = (Folder::new(), DISPLAY.lock().await);
        let desk = Desk::new(McpActuator::spawn(cua_driver(&home)).await.unwrap()).await;
        let mut zenity = tokio::process::Command::new("zenity");
        zenity
            .args(options)
            .env("HOME", &home.root)
            .kill_on_drop(true);
        let zenity = zenity.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut dialog = Self {
            desk,
            zenity: zenity.unwrap(),
            window: Value::Null,
            rows: Vec::new(),
            _held: (home, display),
        };
        let appears = async {
            while !dialog.rows.iter().any(|row| row["label"] == "OK") {
                sleep(Duration::from_millis(200)).await;
                dialog.look().await;
            }
        };
        timeout(PATIENCE, appears)
            .await
            .expect("the dialog appears");
        dialog
    }

    async fn read(&self, tool: &str, arguments: Value) -> Value {
        let mut output = self.desk.run(tool, arguments).await.into_output().unwrap();
        output["structuredContent"].take()
    }

    /// Reads the window as an agent would, which gives out new tokens.
    async fn look(&mut self) {
        let list = self
            .read("list_windows", json!({"pid": self.zenity.id()}))
            .await;
        self.window = list["windows"][0]["window_id"].clone();
        if !self.window.is_null() {
            let read = self.aimed(json!({"include_screenshot": false, "tree_format": "elements"}));
            let state = self.read("get_window_state", read).await;
            self.rows = state["elements"].as_array().cloned().unwrap_or_default();
        }
    }

    fn aimed(&self, mut arguments: Value) -> Value {
        arguments["pid"] = self.zenity.id().into();
        arguments["window_id"] = self.window.clone();
        arguments
    }

    /// The tokens of the elements that have this role or label.
    fn tokens(&self, name: &str) -> Vec<Value> {
        let rows = self.rows.iter();
        let rows = rows.filter(|row| row["role"] == name || row["label"] == name);
        rows.map(|row| row["element_token"].clone()).collect()
    }

    fn at(&self, name: &str, mut arguments: Value) -> Value {
        arguments["element_token"] = self.tokens(name).remove(0);
        self.aimed(arguments)
    }

    async fn click_ok(self) -> String {
        let click = self.desk.run("click", self.at("OK", json!({}))).await;
        assert_eq!(click.effect(), Effect::Performed);
        self.printed().await
    }

    async fn printed(self) -> String {
        let output = timeout(PATIENCE, self.zenity.wait_with_output()).await;
        self.desk.server.shutdown().await;
        String::from_utf8(output.expect("the dialog closes").unwrap().stdout).unwrap()
    }
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn the_profiles_know_every_tool() {
    let home = Folder::new();
    assert_profile_is_complete(cua_driver(&home)).await;
    assert_profile_is_complete(Command::new("computer-use-mcp")).await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_dialog_is_filled_and_verified_and_our_reads_void_no_approved_token() {
    let dialog = Dialog::open(&["--forms", "--add-entry=Name"]).await;
    let desk = &dialog.desk;
    let window_id = dialog.window.as_u64().unwrap();
    let closed = ActionPostcondition::new(Subject::Window { window_id }, Expected::Absent);
    let click = action("click", dialog.at("OK", json!({}))).to_builder();
    let click = click.postcondition(closed.unwrap()).build().unwrap();
    desk.governor.observe(&click).await.unwrap();
    let Route::NeedsApproval(click) = desk.governor.preview(click).await.unwrap().route() else {
        panic!("a click needs approval");
    };
    let approval = desk.supervisor.approve(&click.id()).await.unwrap();
    let click = click.approve(approval).await.unwrap();

    let fill = dialog.at("text", json!({"value": "Hello Zoë 42!"}));
    let app = desk
        .classify("set_value", fill.clone())
        .await
        .resource
        .target_app_id;
    assert_eq!(app.unwrap().as_str(), "Zenity");
    assert_eq!(desk.status("set_value", fill).await, VERIFIED);

    assert_eq!(click.run().await.unwrap().outcome().status(), VERIFIED);
    assert_eq!(dialog.printed().await, "Hello Zoë 42!\n");
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn text_whose_end_is_dropped_without_an_error_fails_verification() {
    let dialog = Dialog::open(&["--forms", "--add-entry=Name"]).await;
    let typing = |text| dialog.at("text", json!({"text": text}));
    assert_eq!(
        dialog.desk.status("type_text", typing("Hello Ada")).await,
        VERIFIED
    );
    assert_eq!(
        dialog.desk.status("type_text", typing("!")).await,
        UNVERIFIED
    );
    let clear = dialog.at("text", json!({"value": ""}));
    assert_eq!(dialog.desk.status("set_value", clear).await, VERIFIED);

    let report = dialog.desk.run("type_text", typing("Hello Zoë 42!")).await;
    assert_ne!(
        report.output().unwrap()["isError"],
        true,
        "{}",
        said(&report)
    );
    assert_eq!(
        (report.outcome().status(), report.effect()),
        (FAILED, Effect::Performed)
    );
    assert_eq!(dialog.click_ok().await, "Hello Zoë 42\n");
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn each_field_of_a_form_is_told_apart_and_its_password_is_secret() {
    let options = [
        "--forms",
        "--add-entry=First",
        "--add-entry=Last",
        "--add-password=Key",
    ];
    let dialog = Dialog::open(&options).await;
    // The default read is Markdown, and its tokens are made from the row numbers.
    let state = dialog
        .read("get_window_state", dialog.aimed(json!({})))
        .await;
    let token = |old: &Value| {
        let (_, row) = old.as_str().unwrap().split_once(':').unwrap();
        format!("{}:{row}", state["snapshot_id"].as_str().unwrap())
    };
    let set = |old, value| json!({"pid": dialog.zenity.id(), "element_token": token(old), "value": value});
    let (fields, key) = (dialog.tokens("text"), dialog.tokens("password text"));
    for (field, value) in fields.iter().zip(["Lovelace", "Ada"]) {
        let call = dialog.desk.classify("set_value", set(field, value)).await;
        assert!(call.secret_arguments.is_empty());
        assert_eq!(
            dialog.desk.status("set_value", set(field, value)).await,
            VERIFIED
        );
    }

    let steps = json!([{"tool": "type_text", "args": {"text": "hunter2"}}]);
    let secrets = [
        ("set_value", set(&key[0], "hunter2"), "value"),
        (
            "type_text",
            dialog.aimed(json!({"text": "hunter2"})),
            "text",
        ),
        ("run_steps", dialog.aimed(json!({"steps": steps})), "steps"),
    ];
    for (tool, arguments, secret) in secrets {
        assert_eq!(
            dialog.desk.classify(tool, arguments).await.secret_arguments,
            [secret]
        );
    }
    assert_eq!(
        dialog
            .desk
            .status("set_value", set(&key[0], "hunter2"))
            .await,
        UNVERIFIED
    );

    let ok = dialog.aimed(json!({"element_token": token(&dialog.tokens("OK")[0])}));
    assert_eq!(dialog.desk.status("click", ok).await, UNVERIFIED);
    assert_eq!(dialog.printed().await, "Ada|Lovelace|hunter2\n");
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn setting_a_value_can_submit_a_dialog_and_is_classed_so() {
    let dialog = Dialog::open(&["--entry"]).await;
    let fill = dialog.at("text", json!({"value": "Ada"}));
    let pending = dialog.desk.pending("set_value", fill).await;
    assert_eq!(
        pending.envelope().action_class,
        ActionClass::CommunicateExternal
    );
    // Whether the field is still there to be read back is a race.
    assert!(
        dialog
            .desk
            .approve(pending)
            .await
            .unwrap()
            .outcome()
            .is_committed()
    );
    assert_eq!(dialog.printed().await, "Ada\n");
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn an_approval_for_a_window_that_has_closed_is_stale() {
    let mut dialog = Dialog::open(&["--entry"]).await;
    let (pid, typing) = (dialog.zenity.id(), dialog.aimed(json!({"text": "a"})));
    let pending = dialog.desk.pending("type_text", typing).await;
    dialog.zenity.kill().await.unwrap();
    let goes = async {
        while dialog.read("list_windows", json!({"pid": pid})).await["windows"] != json!([]) {
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(PATIENCE, goes).await.unwrap();
    let outcome = dialog.desk.approve(pending).await;
    assert!(matches!(outcome, Err(ComputerUseError::StaleTarget)));
    dialog.desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn computer_use_mcp_looks_without_asking_and_types_unverified() {
    let dialog = Dialog::open(&["--entry"]).await;
    let server = McpActuator::spawn(Command::new("computer-use-mcp"))
        .await
        .unwrap();
    assert_eq!(server.builtin(), Some(Builtin::ComputerUseMcp));
    let desk = Desk::new(server).await;
    let Route::Allowed(look) = desk
        .route("computer", json!({"action": "get_screenshot"}))
        .await
    else {
        panic!("a screenshot is an observation");
    };
    let output = look.run().await.unwrap().into_output().unwrap();
    let blocks = output["content"].as_array().unwrap();
    assert!(blocks.iter().any(|block| block["type"] == "image"));

    for (action, text) in [("type", "Hello Ada"), ("key", "Return")] {
        let pending = desk
            .pending("computer", json!({"action": action, "text": text}))
            .await;
        assert_eq!(
            desk.approve(pending).await.unwrap().outcome().status(),
            UNVERIFIED
        );
    }
    desk.server.shutdown().await;
    assert_eq!(dialog.printed().await, "Hello Ada\n");
}
