//! What counts as evidence on a page, and what does not.

use deskgate::contracts::{ActionPostcondition, ContentDigest, Expected, Subject};
use serde_json::{Value, json};

use super::{open, open_with, playwright};
use crate::desk::{Desk, FAILED, Folder, UNVERIFIED, VERIFIED, action};
use crate::page::Page;

const FIELDS: &str = r#"<!doctype html><meta charset="utf-8">
<input id="text"><input id="number" type="number"><input id="colour" type="color">
<input id="date" type="date"><input id="time" type="time"><input id="id" type="hidden" value="7">
<div id="rich" contenteditable>old</div>
<select id="count"><option value="2">1<option value="3">2</select>
<select id="place"><option>-<option value="ny">&nbsp;New&nbsp;York<option value="s">Sub&shy;urb</select>
<select id="twin" onchange="this.value = 'il'">
  <option>-<option value="il">Springfield<option value="ma">Springfield
</select>
<input id="more" type="checkbox" onchange="this.after(Object.assign(document.createElement('input'), {id: 'late'}))">
<button id="save" value="1">Save<span id="inner" hidden>Saved</span></button>
<ul><li id="item">Milk</ul>
<p id="hidden" hidden>Saved</p><p id="clear" style="opacity: 0">Saved</p>
<div style="display: none"><output id="nested">Saved</output></div>
<p id="unboxed" style="display: contents">Saved</p>"#;

fn field(target: &str, kind: &str, value: &str) -> Value {
    json!({"target": target, "name": "a field", "type": kind, "value": value})
}

async fn choose(desk: &Desk, target: &str, value: &str) -> &'static str {
    let choice = json!({"target": target, "values": [value]});
    desk.status("browser_select_option", choice).await
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_declared_postcondition_goes_by_what_the_page_shows() {
    let (folder, page) = (Folder::new(), Page::with(FIELDS).await);
    let desk = open(&folder, &page).await;
    let saved = Expected::content("Saved");
    let cases = [
        ("#hidden", saved, UNVERIFIED),
        ("#hidden", Expected::Present, UNVERIFIED),
        ("#clear", saved, UNVERIFIED),
        ("#nested", saved, UNVERIFIED),
        ("#inner", Expected::Present, UNVERIFIED),
        ("#unboxed", saved, VERIFIED),
        ("#id", Expected::content("7"), VERIFIED),
        ("#item", Expected::content("Milk"), VERIFIED),
        ("#save", Expected::content("Save"), VERIFIED),
        ("#count", Expected::content("1"), VERIFIED),
    ];
    for (target, expected, status) in cases {
        let (role, label) = (None, Some(target.to_owned()));
        let declared = ActionPostcondition::new(Subject::UiElement { role, label }, expected);
        let hover = action("browser_hover", json!({"target": "#save"})).to_builder();
        let hover = hover.postcondition(declared.unwrap()).build().unwrap();
        let report = desk.try_run(hover).await.unwrap();
        assert_eq!(report.outcome().status(), status, "{target}");
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn an_option_is_picked_as_the_server_picks_it_and_told_from_its_namesake() {
    let (folder, page) = (Folder::new(), Page::with(FIELDS).await);
    let desk = open(&folder, &page).await;
    assert_eq!(choose(&desk, "#twin", "ma").await, FAILED);
    assert_eq!(choose(&desk, "#twin", "il").await, VERIFIED);
    assert_eq!(choose(&desk, "#count", "2").await, VERIFIED);
    assert_eq!(choose(&desk, "#place", "Suburb").await, VERIFIED);
    for (target, label) in [("#count", "2"), ("#place", "New  York")] {
        let form = json!({"fields": [field(target, "combobox", label)]});
        assert_eq!(
            desk.status("browser_fill_form", form).await,
            VERIFIED,
            "{target}"
        );
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn text_that_the_browser_respells_is_verified() {
    let (folder, page) = (Folder::new(), Page::with(FIELDS).await);
    let desk = open(&folder, &page).await;
    let cases = [
        ("#rich", "Hi Bob,\n\nThanks"),
        ("#rich", "One.  Two "),
        ("#rich", ""),
        ("#colour", "#FF00AA"),
        ("#number", " 1.50 "),
        ("#date", " 2027-01-04"),
        ("#time", "10:30 "),
        ("#text", " \"a\" \\  b :deskgate-end "),
    ];
    for (target, text) in cases {
        let typing = json!({"target": target, "text": text});
        assert_eq!(
            desk.status("browser_type", typing).await,
            VERIFIED,
            "{text:?}"
        );
    }
    let slowly = json!({"target": "#rich", "text": "a  b", "slowly": true});
    assert_eq!(desk.status("browser_type", slowly).await, VERIFIED);
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_value_that_the_server_redacts_is_no_evidence() {
    let (folder, page) = (Folder::new(), Page::with(FIELDS).await);
    std::fs::write(folder.path("secrets"), "USER=ada\nKEY='a\"b'\n").unwrap();
    let mut command = playwright(&folder);
    command.args(["--secrets", "secrets"]);
    let desk = open_with(command, &page).await;
    let cases = [
        ("USER", UNVERIFIED),
        ("KEY", UNVERIFIED),
        ("Canada", UNVERIFIED),
        ("Peru", VERIFIED),
    ];
    for (text, status) in cases {
        let typing = json!({"target": "#text", "text": text});
        assert_eq!(desk.status("browser_type", typing).await, status, "{text}");
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn text_for_a_field_that_is_not_there_yet_has_no_bare_digest_and_is_verified() {
    let (folder, page) = (Folder::new(), Page::with(FIELDS).await);
    let desk = open(&folder, &page).await;
    let fields = [
        field("#more", "checkbox", "true"),
        field("#late", "textbox", "hunter2"),
    ];
    let calls = [
        (
            "browser_type",
            json!({"target": "#late", "text": "hunter2"}),
            FAILED,
        ),
        ("browser_fill_form", json!({"fields": fields}), VERIFIED),
    ];
    for (tool, arguments, status) in calls {
        let expected = desk.classify(tool, arguments.clone()).await.postconditions;
        let digest = expected.last().unwrap().expected().digest().unwrap();
        assert_ne!(digest, ContentDigest::of("hunter2"), "{tool}");
        assert_eq!(desk.status(tool, arguments).await, status, "{tool}");
    }
    desk.server.shutdown().await;
}
