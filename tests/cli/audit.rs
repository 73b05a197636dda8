use serde_json::json;

use crate::ALLOW;
use crate::support::{Site, assert_has};

#[test]
fn an_export_verifies_until_it_is_edited_reordered_or_cut() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = site.scripted(&[]);
    for _ in 0..2 {
        gateway.call("effect", json!({})).succeeds_with("performed");
    }
    let verdict = site.run(&["audit", "verify"]);
    assert_has(&verdict, "6 events");
    assert_has(&verdict, "2 mutations committed without being verified");
    let head = verdict.lines().find_map(|line| line.strip_prefix("Head: "));
    let verify = ["audit", "verify", "log", "--head", head.unwrap()];

    let log = site.run(&["audit", "export"]);
    site.write("log", &format!("\u{feff}{}", log.replace('\n', "\r\n")));
    assert_has(&site.run(&verify), "Intact");

    let lines: Vec<_> = log.lines().collect();
    for (tampered, finding) in [
        (log.replacen("effect", "sleep", 1), "line 1 was edited"),
        (
            [lines[0], lines[2], lines[1]].join("\n"),
            "removed or reordered",
        ),
        (lines[..5].join("\n"), "tail was cut off"),
    ] {
        site.write("log", &tampered);
        assert_has(&site.refuse(&verify), finding);
    }
}

#[test]
fn a_whole_chain_of_events_out_of_order_does_not_verify() {
    use deskgate::contracts::ContentDigest;
    let site = Site::new();
    let entry = format!(
        r#"{{"sequence":1,"previous":"{}","at":"2027-01-01T00:00:00Z","event":"committed","request":"a""#,
        ContentDigest::of("")
    );
    site.write(
        "log",
        &format!(r#"{entry},"hash":"{}"}}"#, ContentDigest::of(&entry)),
    );
    assert_has(
        &site.refuse(&["audit", "verify", "log"]),
        "committed without a start",
    );
}

#[test]
fn a_missing_store_or_file_is_not_an_intact_log() {
    let site = Site::new();
    assert_has(&site.refuse(&["audit", "verify"]), "there is no store");
    assert_has(&site.refuse(&["audit", "export"]), "there is no store");
    assert_has(
        &site.refuse(&["audit", "verify", "absent"]),
        "cannot read absent",
    );
}
