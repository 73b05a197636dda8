//! `policy`, `--help` and completions.

use crate::SERVER;
use crate::support::{Site, assert_has};

#[test]
fn a_draft_is_valid_and_trusts_no_hint() {
    let site = Site::new();
    let draft = site.run(&["policy", "init", "--", SERVER]);
    assert_has(
        &draft,
        "name = \"echo\"\nclass = \"destructive\"  # the server says",
    );
    site.write("draft.toml", &draft);
    let explain = [
        "policy",
        "explain",
        "--policy",
        "draft.toml",
        "echo",
        "--",
        SERVER,
    ];
    assert_has(&site.run(&explain), "decision  confirm");

    let draft = site.run(&["policy", "init", "--", SERVER, "files", "files"]);
    assert_has(&draft, "# tool = \"write_file\"");
    site.write("draft.toml", &draft);
    assert_has(&site.run(&["policy", "check", "draft.toml"]), "has 0 rules");
}

#[test]
fn check_names_the_file_the_line_and_the_nearest_word() {
    let site = Site::with_policy("[[rule]]\ndecision = 'deny'\ntol = 'a'");
    let message = site.refuse(&["policy", "check", "policy.toml"]);
    assert_has(
        &message,
        "policy.toml:3: unknown key `tol`; the nearest is `tool`",
    );
}

#[test]
fn explain_gives_the_gateways_decision_and_runs_nothing() {
    let site = Site::with_policy("default = 'deny'\n[[rule]]\npath = './**'\ndecision = 'allow'");
    let explain = |arguments: &str| {
        let call = [
            "policy",
            "explain",
            "--policy",
            "policy.toml",
            "write_file",
            arguments,
        ];
        site.run(&[&call[..], &["--", SERVER, "files", "."]].concat())
    };
    let allowed = explain(r#"{"path": "files/../a", "content": ""}"#);
    assert_has(&allowed, "decision  allow\nbecause   rule 1, at line 2");
    assert_has(&allowed, &format!("path      {}\n", site.path("a")));
    let secret = explain(r#"{"path": "a", "content": "", "password": "p"}"#);
    assert_has(&secret, "decision  confirm\nbecause   it touches a secret");
    assert_has(
        &explain(r#"{"path": "policy.toml", "content": ""}"#),
        "decision  deny",
    );
    for path in ["store/store.db", "store/store.db-wal", "store"] {
        assert_has(
            &explain(&format!(r#"{{"path": "{path}", "content": ""}}"#)),
            "decision  deny\nbecause   it touches deskgate's own store",
        );
    }
    assert_eq!((site.read("a"), site.read("store/store.db")), (None, None));
    assert_has(
        &site.refuse(&["policy", "explain", "echo", "[]", "--", SERVER]),
        "JSON object",
    );
}

#[test]
fn no_path_rule_allows_the_files_of_a_server_that_is_said_to_be_elsewhere() {
    let site = Site::with_policy("default = 'deny'\n[[rule]]\npath = './**'\ndecision = 'allow'");
    let write = serde_json::json!({"path": "a.txt", "content": "x"});
    let mut remote = site.files(&["--remote-files"]);
    remote
        .call("write_file", write.clone())
        .fails_with("not performed");
    site.files(&[])
        .call("write_file", write)
        .succeeds_with("verified");
}

#[test]
fn help_has_examples_and_completions_have_the_commands() {
    let site = Site::new();
    assert_has(&site.run(&["--help"]), "Examples:");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&site.run(&["completions", shell]), "not-performed");
    }
}
