use deskgate::contracts::ContentDigest;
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

/// An endless log whose entries are chained, and all have these members.
fn chain(members: &str) -> impl Iterator<Item = String> {
    (1..).scan(ContentDigest::of(""), move |hash, sequence: u64| {
        let entry = format!(
            r#"{{"sequence":{sequence},"previous":"{hash}","at":"2027-01-01T00:00:00Z",{members}"#
        );
        *hash = ContentDigest::of(&entry);
        Some(format!(r#"{entry},"hash":"{hash}"}}"#))
    })
}

#[cfg(unix)]
#[test]
fn a_long_verification_shows_its_progress_apart_from_its_verdict() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let site = Site::new();
    let mut verify = site.command(&["audit", "verify", "/dev/stdin"]);
    verify.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut verify = verify.stderr(Stdio::piped()).spawn().unwrap();
    let (mut log, said) = (verify.stdin.take().unwrap(), verify.stderr.take().unwrap());
    let progress = std::thread::spawn(|| BufReader::new(said).lines().next());

    let entries = chain(r#""event":"observed""#).take(10_000_000);
    let entries = entries.take_while(|_| !progress.is_finished());
    let written = entries.map(|line| writeln!(log, "{line}").unwrap()).count();
    drop(log);

    assert_has(&progress.join().unwrap().unwrap().unwrap(), "000 entries");
    let verdict = String::from_utf8(verify.wait_with_output().unwrap().stdout).unwrap();
    assert!(
        verdict.starts_with(&format!("Intact: {written} events")),
        "{verdict}"
    );
}

#[test]
fn a_whole_chain_of_events_out_of_order_does_not_verify() {
    let site = Site::new();
    let mut log = chain(r#""event":"committed","request":"a""#);
    site.write("log", &log.next().unwrap());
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
    assert_has(
        &site.refuse(&["audit", "verify", "files"]),
        "cannot read files",
    );
}
