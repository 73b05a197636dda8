//! Arguments, screen contents and grant ids stay out of what is printed, and text stays text.

use deskgate::contracts::{Approval, Authority, Decision, Visible};
use deskgate::testkit::Step::{Execute, ObserveVisual, Preview, ReleaseLease};
use deskgate::{Action, Outcome, Route};
use serde_json::json;

use crate::support::*;

const SECRET: &str = "hunter2";

#[tokio::test]
async fn no_state_shows_a_secret_and_each_names_the_tool() {
    let world = World::new().await;
    let builder = action().to_builder().argument(SECRET, SECRET);
    let action = builder.clone().build().unwrap();
    world.runtime.set_decision(Decision::Confirm);
    world.change(Preview, "envelope.resource.filesystemPath", SECRET);
    world.change(Execute, "result.output", SECRET);
    let mut shown = vec![format!("{builder:?}"), format!("{action:?}")];

    let preview = world.governor.preview(action).await.unwrap();
    shown.push(format!("{preview:?} {:?}", preview.envelope()));
    let pending = waiting(preview.route());
    let authority = Authority::Grant(SECRET.into());
    let approval = Approval {
        authority,
        ..world.runtime.approve(&pending)
    };
    shown.push(format!("{pending:?} {approval:?}"));
    shown.push(format!("{:?}", pending.checkpoint()));
    let approved = pending.approve(approval).await.unwrap();
    shown.push(format!("{approved:?}"));
    let reserved = approved.reserve().await.unwrap();
    shown.push(format!("{reserved:?}"));
    let leased = reserved.acquire_lease().await.unwrap();
    shown.push(format!("{leased:?}"));
    let executed = leased.execute_action().await.unwrap();
    shown.push(format!("{executed:?} {:?}", executed.receipt()));

    for text in shown {
        assert!(text.contains("save") && !text.contains(SECRET), "{text}");
    }
}

#[tokio::test]
async fn a_report_hands_over_the_screen_and_the_reply_and_prints_neither() {
    let world = World::new().await;
    let leak = || {
        world.change(ObserveVisual, "view", SECRET);
        world.change(Execute, "result.output", SECRET);
        world.change(
            Execute,
            "error",
            json!({ "code": "odd", "message": SECRET }),
        );
    };
    leak();
    let Ok(Outcome::Finished(report)) = world.governor.run(action()).await else {
        panic!("it did not finish");
    };
    leak();
    world.runtime.inject(ReleaseLease, broken());
    let error = world.error().await;

    let shown = format!("{report:?} {} {error} {error:?}", json!(report));
    assert!(!shown.contains(SECRET), "{shown}");
    assert_eq!(
        report.observations().visual,
        Some(json!({ "view": SECRET }))
    );
    assert_eq!(report.output(), Some(&json!(SECRET)));
    assert_eq!(report.into_output(), Some(json!(SECRET)));
}

#[test]
fn a_parse_error_does_not_quote_the_arguments() {
    let calls = [
        json!(SECRET),
        json!({ "tool": "type", "arguments": SECRET }),
        json!({ "tool": "type", "arguments": [SECRET] }),
        json!({ "tool": "type", "function": SECRET }),
        json!({ "tool": "type", "password": SECRET }),
        json!({ "tool": "type", "postcondition": SECRET }),
        json!({ "tool": "type", "postcondition": { "kind": "ui_element", "valueDigest": SECRET } }),
    ];
    for call in calls {
        let error = Action::from_json(&call.to_string()).unwrap_err();
        assert!(!format!("{error} {error:?}").contains(SECRET), "{error:?}");
    }
}

#[tokio::test]
async fn text_from_an_agent_or_a_server_cannot_drive_a_terminal() {
    let (hostile, tamed) = (
        "Zoë\x1b[2J\r\n\u{202e}\u{9b}",
        r"Zoë\u{1b}[2J\r\n\u{202e}\u{9b}",
    );
    assert_eq!(Visible(hostile).to_string(), tamed);

    let world = World::new().await;
    world.runtime.set_decision(Decision::Deny);
    world.change(Preview, "policy.reasons", [hostile]);
    let action = Action::builder(hostile).build().unwrap();
    let Ok(Route::Blocked(blocked)) = world.route(action).await else {
        panic!("it was not blocked");
    };
    let error = Action::try_from(json!({ "tool": "t", hostile: 1 })).unwrap_err();
    for shown in [
        blocked.to_string(),
        blocked.action().tool().to_string(),
        error.to_string(),
    ] {
        assert!(
            shown.contains(tamed) && !shown.contains(char::is_control),
            "{shown:?}"
        );
    }
}

#[test]
fn a_long_name_in_an_error_is_cut_off_and_says_so() {
    let error = Action::try_from(json!({ "tool": "t", "é".repeat(100_000): 1 })).unwrap_err();
    let message = error.to_string();
    assert!(
        message.len() < 2000 && message.contains("(cut off)"),
        "{message}"
    );
}
