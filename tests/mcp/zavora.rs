//! The profile of zavora-ai's server, on a stand-in: the real one does not install here.

use std::fs;

use deskgate::contracts::{ActionResource, Subject};
use deskgate::local::{Probe, Reading};
use deskgate::{Actuator, ComputerUseError, Effect};
use serde_json::{Value, json};

use crate::desk::{FAILED, UNVERIFIED, VERIFIED, action};
use crate::support::Scene;

fn field(label: &str) -> Value {
    json!({"window_id": 42, "role": "AXTextField", "label": label, "value": "Zoë"})
}

#[tokio::test]
async fn fields_the_clipboard_and_the_registry_are_read_back() {
    let scene = Scene::new();
    let desk = scene.desk(&["zavora"]).await;
    let form = |labels: [&str; 2]| json!({"window_id": 42, "fields": labels.map(field)});
    let cases = [
        ("set_value", field("Name"), VERIFIED),
        ("fill_form", form(["Name", "Name of pet"]), VERIFIED),
        ("fill_form", form(["Name", "Missing"]), FAILED),
        ("fill_form", form(["Name", "Password"]), UNVERIFIED),
        ("write_clipboard", json!({"text": "a\r\nb"}), VERIFIED),
        (
            "registry",
            json!({"mode": "set", "path": "K", "name": "n", "value": "v"}),
            VERIFIED,
        ),
        (
            "registry",
            json!({"mode": "set", "path": "K", "name": "n", "value": " v"}),
            UNVERIFIED,
        ),
        (
            "type",
            json!({"text": "the reply says verified"}),
            UNVERIFIED,
        ),
    ];
    for (tool, arguments, status) in cases {
        assert_eq!(
            desk.status(tool, arguments.clone()).await,
            status,
            "{tool} {arguments}"
        );
    }
    assert_eq!(
        desk.classify("set_value", field("Password"))
            .await
            .secret_arguments,
        ["value"]
    );
}

#[tokio::test]
async fn the_app_is_the_windows_owner_and_not_the_one_claimed() {
    let scene = Scene::new();
    let desk = scene.desk(&["zavora"]).await;
    let typing = json!({"text": "a", "target_window_id": 42, "target_app": "org.example.Notes"});
    let resource = desk.classify("type", typing).await.resource;
    assert_eq!(resource.target_app_id.unwrap().as_str(), "org.example.Form");
}

#[tokio::test]
async fn a_batch_has_the_one_app_of_its_steps_or_is_refused() {
    let scene = Scene::new();
    let desk = scene.desk(&["zavora"]).await;
    let app_of = async |targets: &[Value]| {
        let step = |args| json!({"tool": "type", "args": args});
        let steps = Vec::from_iter(targets.iter().map(step));
        let batch = action("run_steps", json!({"steps": steps, "target_window_id": 42}));
        let call = desk.server.classify(&batch).await;
        call.map(|call| call.resource.target_app_id.unwrap().to_string())
    };
    let bank = json!({"target_app": "org.example.Bank"});
    let (form, default) = (json!({"target_window_id": 42}), json!({}));
    assert_eq!(
        app_of(&[bank.clone(), bank.clone()]).await.unwrap(),
        "org.example.Bank"
    );
    assert_eq!(
        app_of(&[form.clone(), default.clone()]).await.unwrap(),
        "org.example.Form"
    );
    for targets in [[bank, default], [form, json!({"target_title": "Pay"})]] {
        let refusal = app_of(&targets).await.unwrap_err();
        assert!(refusal.to_string().contains("split the batch"));
    }
}

#[tokio::test]
async fn files_are_verified_and_a_copy_that_did_nothing_is_not() {
    let scene = Scene::new();
    let desk = scene.desk(&["zavora"]).await;
    let [a, b, c] = ["a", "b", "c"].map(|name| scene.path(name));
    fs::write(&c, "old").unwrap();
    let cases = [
        (
            json!({"mode": "write", "path": a, "content": "new"}),
            VERIFIED,
        ),
        (
            json!({"mode": "write", "path": a, "content": "er", "append": true}),
            UNVERIFIED,
        ),
        (
            json!({"mode": "move", "path": a, "destination": b}),
            VERIFIED,
        ),
        (json!({"mode": "copy", "path": b, "destination": c}), FAILED),
        (
            json!({"mode": "copy", "path": b, "destination": c, "overwrite": true}),
            VERIFIED,
        ),
        (json!({"mode": "delete", "path": b}), VERIFIED),
    ];
    for (arguments, status) in cases {
        let report = desk.run("filesystem", arguments.clone()).await;
        assert_eq!(report.outcome().status(), status, "{arguments}");
        assert_eq!(report.effect(), Effect::Performed);
    }

    let pending = desk
        .pending("filesystem", json!({"mode": "delete", "path": c}))
        .await;
    fs::write(&c, "person").unwrap();
    assert!(matches!(
        desk.approve(pending).await,
        Err(ComputerUseError::StaleTarget)
    ));
    let relative = desk
        .classify("filesystem", json!({"mode": "read", "path": "a"}))
        .await;
    assert_eq!(
        relative.paths[0].resolved(),
        Some(&*scene.path("home/Desktop/a"))
    );
}

#[tokio::test]
async fn only_not_found_means_absent() {
    let scene = Scene::new();
    let server = scene.actuator(&["zavora"]).await;
    let file = |path: &str| Subject::Filesystem { path: path.into() };
    let (path, name) = ("K".to_owned(), "none".to_owned());
    let cases = [
        (file("none"), Some(Reading::Absent)),
        (file("forbidden"), None),
        (Subject::Window { window_id: 42 }, Some(Reading::Present)),
        (Subject::Window { window_id: 7 }, Some(Reading::Absent)),
        (Subject::Registry { path, name }, None),
        (Subject::Process { pid: 7 }, None),
    ];
    for (subject, reading) in cases {
        let resource = ActionResource::default();
        assert_eq!(
            server.read_back(Probe::new(&subject, &resource)).await.ok(),
            reading
        );
    }
}

#[tokio::test]
async fn the_governor_observes_through_the_profile() {
    let scene = Scene::new();
    let desk = scene.desk(&["zavora"]).await;
    let seen = desk
        .governor
        .observe(&action("type", json!({"text": "a"})))
        .await
        .unwrap();
    assert_eq!(seen.visual.unwrap()["content"][0]["type"], "image");
    assert_eq!(
        seen.semantic.unwrap()["structuredContent"]["windows"][0]["windowId"],
        42
    );
}
