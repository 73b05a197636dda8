//! What the approver is shown, and `review` through a pipe.

use serde_json::{Value, json};

use crate::support::{Client, Site, assert_has, finish};
use crate::{NO_WAIT, SERVER};

fn review(site: &Site, keys: &str) -> String {
    let ended = finish(&mut site.command(&["review"]), keys);
    assert!(ended.is_success, "{ended:?}");
    ended.stdout
}

fn write(content: &str) -> Value {
    json!({"path": "a.txt", "content": content})
}

#[test]
fn it_shows_what_will_happen_and_takes_each_decision() {
    let site =
        Site::with_policy("[[rule]]\ntool = '*_file'\ndecision = 'confirm'\nreason = 'mine'");
    site.write("files/a.txt", "one\ntwo\nthree\n");
    let mut gateway = site.files(NO_WAIT);
    let edit = json!({"path": "a.txt", "edits": [{"oldText": "hre", "newText": "HRE"}]});
    let fresh = json!({"path": "b.txt", "content": "fresh"});
    gateway
        .call("write_file", write("one\n2\nthree\n"))
        .request();
    gateway.call("edit_file", edit.clone()).request();
    let skipped = gateway.call("write_file", fresh).request();

    let shown = review(&site, "r\r\nspell it out\r\nA\ns\n");
    for part in [
        "tool       write_file",
        "class      destructive",
        &format!("target     {}", site.path("files/a.txt")),
        "asked by   rule 1, at line 1: mine",
        "time left  1",
        "     one\n    -two\n    +2\n     three\n",
        "    -three\n    +tHREe\n",
        "a new file\n    @@ -0,0 +1 @@\n    +fresh\n    \\ no newline",
    ] {
        assert_has(&shown, part);
    }
    assert!(!shown.contains('\u{1b}'));
    assert_eq!(site.await_requests(), [skipped]);
    gateway
        .call("write_file", write("one\n2\nthree\n"))
        .fails_with("spell it out");
    gateway.call("edit_file", edit).succeeds_with("verified");
}

#[test]
fn a_file_of_this_machine_is_not_shown_for_a_server_elsewhere() {
    let site = Site::new();
    site.write("files/a.txt", "only here\n");
    let server = [SERVER, "files", &site.path("files"), "--root", "container"];
    let mut gateway = Client::start(site.gateway_command(NO_WAIT, &server));
    gateway.call("write_file", write("new\n")).request();
    let shown = review(&site, "");
    assert_has(&shown, "what it replaces cannot be shown");
    assert!(!shown.contains("only here"));
}

#[test]
fn the_end_of_input_or_a_wrong_answer_decides_nothing() {
    let site = Site::new();
    assert_has(&review(&site, ""), "Waiting for requests");
    let id = site.files(NO_WAIT).call("write_file", write("x")).request();
    review(&site, "");
    assert!(!finish(&mut site.command(&["review"]), "yes please\na\n").is_success);
    assert_eq!(site.await_requests(), [id]);
}

#[test]
fn colour_is_for_those_who_want_it() {
    let site = Site::new();
    site.files(NO_WAIT)
        .call("write_file", write("x\n"))
        .request();
    let mut command = site.command(&["review"]);
    command.env("CLICOLOR_FORCE", "1");
    assert_has(&finish(&mut command, "").stdout, "\u{1b}[32m+x");
    assert!(
        !finish(command.env("NO_COLOR", "1"), "")
            .stdout
            .contains('\u{1b}')
    );
}

#[test]
fn an_agents_text_stays_text_everywhere() {
    let (site, mut rng) = (Site::new(), fastrand::Rng::with_seed(1));
    let nasty = [
        '\u{1b}',
        '\r',
        '\u{8}',
        '\u{7f}',
        '\u{9b}',
        '\u{202e}',
        '\u{200b}',
        '\u{e0041}',
    ];
    let mut gateway = site.files(NO_WAIT);
    let mut sent = Vec::new();
    for _ in 0..20 {
        let letters = nasty
            .iter()
            .chain(&['\n', 'é', '[', '"'])
            .collect::<Vec<_>>();
        let text: String = (0..8)
            .map(|_| letters[rng.usize(..letters.len())])
            .collect();
        let arguments = json!({"path": text, "content": text, &text: [text]});
        gateway.call("write_file", arguments.clone()).request();
        sent.push(arguments);
    }
    // Without colour, escapes would be stripped and so not be missed.
    for arguments in [&["pending"][..], &["pending", "--json"], &["review"]] {
        let mut command = site.command(arguments);
        let shown = finish(command.env("CLICOLOR_FORCE", "1"), &"v\ns\n".repeat(20)).stdout;
        let ours = ["0", "1", "2", "31", "32", "36"].map(|code| format!("\u{1b}[{code}m"));
        let plain = ours.iter().fold(shown, |text, code| text.replace(code, ""));
        assert!(!plain.contains(nasty) && plain.contains('é'), "{plain:?}");
    }
    let listed = site
        .pending()
        .into_iter()
        .map(|mut r| r["arguments"].take());
    assert_eq!(listed.collect::<Vec<_>>(), sent);
}

#[test]
fn nothing_is_cut_off_in_silence_and_all_can_be_seen() {
    let site = Site::new();
    let content = format!("{}{}the end\n", "line\n".repeat(100), "x".repeat(5000));
    site.files(NO_WAIT)
        .call("write_file", write(&content))
        .request();
    assert_has(&site.run(&["pending"]), "more characters not shown");
    let first = review(&site, "");
    assert_has(&first, "(41 more lines not shown)");
    assert!(!first.contains("the end"));
    assert_has(&review(&site, "v\n"), "xxthe end\n");
}

#[test]
fn a_secret_is_shown_only_on_request() {
    let site = Site::new();
    site.scripted(NO_WAIT)
        .call("effect", json!({"password": "hunter2"}))
        .request();
    for shown in [
        site.run(&["pending"]),
        site.run(&["pending", "--json"]),
        review(&site, ""),
    ] {
        assert!(
            shown.contains("password") && !shown.contains("hunter2"),
            "{shown}"
        );
    }
    assert_has(&review(&site, "v\n"), "hunter2");
}

#[test]
fn a_remembered_approval_covers_the_same_tool_on_the_same_target() {
    let site = Site::with_policy("[[tool]]\nname = 'effect'\nclass = 'edit_reversible'");
    let mut gateway = site.scripted(NO_WAIT);
    let mut call =
        |file, note| gateway.call("effect", json!({"path": site.path(file), "note": note}));
    call("a", "1").request();
    assert_has(&review(&site, "m\n"), "next 20 calls");
    call("a", "1").succeeds_with("performed");
    call("a", "2").succeeds_with("performed");
    call("b", "2").request();
    assert_eq!(site.effects(), 2);
}

#[cfg(unix)]
mod edits {
    use super::*;
    use crate::support::Ended;

    fn edit_to(site: &Site, json: &str) -> Ended {
        site.write("edited.json", json);
        let mut review = site.command(&["review"]);
        finish(review.env("EDITOR", "cp edited.json"), "e\n")
    }

    #[test]
    fn an_edit_is_a_new_request_that_the_original_call_takes_up_also_after_a_restart() {
        for restarts in [false, true] {
            let site = Site::new();
            let mut gateway = site.files(NO_WAIT);
            let original = gateway.call("write_file", write("draft")).request();
            assert_has(&edit_to(&site, "{\"path\": ").stderr, "not a JSON object");
            let edited = edit_to(&site, &format!("\u{feff}{}\r\n", write("final")));
            let (_, announced) = edited.stdout.split_once("becomes request ").unwrap();
            assert_has(
                &site.refuse(&["approve", &announced[..12]]),
                "names an edit",
            );

            let answer = gateway.call("write_file", write("draft"));
            let edit = answer
                .fails_with("edited this call, and changed `content`")
                .request();
            assert!(edit != original && edit == announced[..12]);
            assert_eq!(site.read("files/a.txt"), None);
            site.run(&["approve", &edit]);
            if restarts {
                gateway = site.files(NO_WAIT);
            }
            let answer = gateway.call("write_file", write("draft"));
            answer
                .succeeds_with("edited this call")
                .succeeds_with("verified");
            assert_eq!(site.read("files/a.txt").unwrap(), "final");
        }
    }

    #[test]
    fn an_edit_that_the_tool_would_refuse_is_told_once_and_does_not_block_the_call() {
        let site = Site::new();
        let mut gateway = site.files(NO_WAIT);
        let original = gateway.call("write_file", write("draft")).request();
        assert!(edit_to(&site, r#"{"path": "a.txt", "contnet": "final"}"#).is_success);

        let answer = gateway.call("write_file", write("draft"));
        answer.fails_with("a person replaced").fails_with("content");
        assert_ne!(
            gateway.call("write_file", write("draft")).request(),
            original
        );
        assert_eq!(site.read("files/a.txt"), None);
    }

    #[test]
    fn an_interrupt_during_an_edit_leaves_no_arguments_behind() {
        let site = Site::new();
        site.files(NO_WAIT).call("write_file", write("draft"));
        site.write(
            "editor",
            "echo \"$1\" > opened; kill -INT $PPID; kill -INT $$",
        );
        let mut review = site.command(&["review"]);
        assert!(!finish(review.env("EDITOR", "sh editor"), "e\n").is_success);
        let opened = site.read("opened").unwrap();
        assert!(!std::path::Path::new(opened.trim_end()).exists());
    }
}
