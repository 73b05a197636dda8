//! The roundabout ways to a submit button or a password field.

use std::time::Duration;

use deskgate::Effect;
use deskgate::contracts::ActionClass::{CommunicateExternal, EditReversible, Navigate};
use serde_json::{Value, json};

use super::open;
use crate::desk::{Desk, Folder, said};
use crate::page::Page;

const NESTED: &str = r#"<!doctype html><meta charset="utf-8">
<form method="post" id="outer">
  <input type="hidden" name="children"><input id="name">
  <table><tr><td id="cell"><button id="pay">Pay</button></table>
  <button><x-text id="text"></x-text></button>
  <label for="pay"><b id="caption">Pay now</b></label>
  <button id="switch" role="checkbox" aria-checked="false">Agree</button>
  <p id="plain"><button type="button">Help</button></p>
</form>
<x-form id="open"></x-form><x-form id="closed"></x-form>
<x-slot id="slotting"><b id="slotted">Send</b></x-slot>
<iframe id="near" src="/form"></iframe><iframe id="far" src="/form" sandbox="allow-forms allow-scripts"></iframe>
<script>
  customElements.define("x-form", class extends HTMLElement {});
  const shade = (id, mode, html) => document.getElementById(id).attachShadow({mode}).innerHTML = html;
  shade("text", "open", "<span>Order</span>");
  shade("open", "open", "<form method=post><input id=pin type=password><button id=go>Go</button></form>");
  shade("closed", "closed", "<form method=post><button style='width:100%'>Go</button></form>");
  shade("slotting", "open", "<form method=post><button><slot></slot></button></form>");
</script>"#;

const NEAR: &str = "#near >> internal:control=enter-frame >> ";
const FAR: &str = "#far >> internal:control=enter-frame >> ";

/// The call must be asked about as a submit, and once approved must really be one.
async fn assert_submits(desk: &Desk, page: &Page, tool: &str, arguments: Value) {
    let before = page.posts().len();
    let pending = desk.pending(tool, arguments.clone()).await;
    assert_eq!(
        pending.envelope().action_class,
        CommunicateExternal,
        "{arguments}"
    );
    // The tool may report an error, since the page goes away under it.
    assert_ne!(
        desk.approve(pending).await.unwrap().effect(),
        Effect::NotPerformed
    );
    let arrives = async {
        while page.posts().len() == before {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let arrived = tokio::time::timeout(Duration::from_secs(30), arrives).await;
    assert!(arrived.is_ok(), "{arguments} posted nothing");
    // In the same tab, the form's own navigation could interrupt this one.
    perform(
        desk,
        "browser_tabs",
        json!({"action": "new", "url": page.url}),
    )
    .await;
}

async fn perform(desk: &Desk, tool: &str, arguments: Value) {
    let report = desk.run(tool, arguments).await;
    assert_eq!(
        report.effect(),
        Effect::Performed,
        "{tool}: {}",
        said(&report)
    );
}

async fn focus(desk: &Desk, target: &str) {
    let focus = json!({"target": target, "function": "(element) => element.focus()"});
    perform(desk, "browser_evaluate", focus).await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_click_that_reaches_a_submit_button_from_outside_or_inside_is_a_submit() {
    let (folder, page) = (Folder::new(), Page::with(NESTED).await);
    let desk = open(&folder, &page).await;
    for target in ["#cell", "#text span", "#caption", "#slotted", "#closed"] {
        assert_submits(&desk, &page, "browser_click", json!({"target": target})).await;
    }
    let drag = json!({"startTarget": "#pay", "endTarget": "#pay"});
    assert_submits(&desk, &page, "browser_drag", drag).await;
    let agree = json!({"target": "#switch", "name": "a", "type": "checkbox", "value": "true"});
    assert_submits(
        &desk,
        &page,
        "browser_fill_form",
        json!({"fields": [agree]}),
    )
    .await;

    let cases = [
        ("#open", CommunicateExternal),
        ("#near", CommunicateExternal),
        ("#far", CommunicateExternal),
        ("#plain", Navigate),
        ("#name", Navigate),
    ];
    for (target, class) in cases {
        let call = desk
            .classify("browser_click", json!({"target": target}))
            .await;
        assert_eq!(call.class, class, "{target}");
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_space_that_reaches_a_submit_button_is_a_submit() {
    let (folder, page) = (Folder::new(), Page::with(NESTED).await);
    let desk = open(&folder, &page).await;
    let (near, far) = (format!("{NEAR}#save"), format!("{FAR}#save"));
    for (target, key) in [
        ("#go", "Space"),
        (&near, " "),
        (&far, "Space"),
        ("#name", "Tab+Space"),
    ] {
        focus(&desk, target).await;
        assert_submits(&desk, &page, "browser_press_key", json!({"key": key})).await;
    }
    // `#plain` cannot take the focus, so its keys go to the button that has it.
    for (focused, target) in [("#name", "#pay"), ("#go", "#plain")] {
        focus(&desk, focused).await;
        let typing = json!({"target": target, "text": " ", "slowly": true});
        assert_submits(&desk, &page, "browser_type", typing).await;
    }
    for target in ["body", &format!("{NEAR}#name")] {
        focus(&desk, target).await;
        let call = desk
            .classify("browser_press_key", json!({"key": "Space"}))
            .await;
        assert_eq!(
            (call.class, call.secret_arguments.len()),
            (EditReversible, 0),
            "{target}"
        );
    }
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn a_key_for_a_password_field_in_a_frame_or_shadow_root_is_secret() {
    let (folder, page) = (Folder::new(), Page::with(NESTED).await);
    let desk = open(&folder, &page).await;
    let assert_secret = async |place: &str| {
        let call = desk
            .classify("browser_press_key", json!({"key": "s"}))
            .await;
        assert_eq!(call.secret_arguments, ["key"], "{place}");
    };
    for target in ["#pin", &format!("{NEAR}#key"), &format!("{FAR}#key")] {
        focus(&desk, target).await;
        assert_secret(target).await;
    }
    focus(&desk, "#go").await;
    perform(&desk, "browser_press_key", json!({"key": "Tab"})).await;
    assert_secret("a closed shadow root").await;
    desk.server.shutdown().await;
}

#[tokio::test]
#[ignore = "live: run tests/live/run"]
async fn an_element_that_cannot_be_read_is_risky_unless_the_server_cannot_reach_it_either() {
    const ODD: &str = r#"<form method="post"><button id="pay">Pay</button></form>
        <p id="plain">a</p><p id="broken">b</p><a id="warn" onclick="alert(1)">c</a>
        <script>
          Array.prototype.toJSON = function () { return "[" + this.join() + "]"; };
          broken.getAttribute = () => { throw new Error("no"); };
        </script>"#;
    let (folder, page) = (Folder::new(), Page::with(ODD).await);
    let desk = open(&folder, &page).await;
    assert_submits(&desk, &page, "browser_click", json!({"target": "#pay"})).await;
    let class = async |target| {
        desk.classify("browser_click", json!({"target": target}))
            .await
            .class
    };
    assert_eq!(class("#broken").await, CommunicateExternal);
    for target in ["#plain", "#missing", "e999", "p"] {
        assert_eq!(class(target).await, Navigate, "{target}");
    }
    perform(&desk, "browser_click", json!({"target": "#warn"})).await;
    assert_eq!(class("#pay").await, Navigate, "a dialog is in the way");
    desk.server.shutdown().await;
}
