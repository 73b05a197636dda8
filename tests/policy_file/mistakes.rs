use std::fs;

use deskgate::local::PolicyFile;

#[test]
fn a_mistake_is_reported_with_its_line_and_its_cure() {
    let rule = |body: &str| format!("# rules\n[[rule]]\n{body}\ndecision = 'deny'");
    let cases = [
        ("defualt = 'deny'".to_owned(), 1, "the nearest is `default`"),
        ("\n[[rules]]".to_owned(), 2, "the nearest is `rule`"),
        ("default = 'alow'".to_owned(), 1, "the nearest is `allow`"),
        ("default = deny".to_owned(), 1, "not valid TOML"),
        ("[rule]\ndecision = 'deny'".to_owned(), 1, "double brackets"),
        ("\n[[rule]]\ntool = 'a'".to_owned(), 2, "needs a `decision`"),
        (
            "[[tool]]\nname = 'a'\nclass = 'observ'".to_owned(),
            3,
            "`observe`",
        ),
        (rule("paths = '/a'"), 3, "the nearest is `path`"),
        (
            rule("class = 'destuctive'"),
            3,
            "the nearest is `destructive`",
        ),
        (rule("default = 'deny'"), 3, "must stand above"),
        (rule("tool = []"), 3, "empty list"),
        (rule("tool = ''"), 3, "empty pattern"),
        (rule("tool = 7"), 3, "expected a string, found integer"),
        (rule("tool = 'a[b'"), 3, "not a valid glob"),
        (rule("tool = '[!a]*'"), 3, "cannot exclude"),
        (rule("args = 'a'"), 3, "args.NAME"),
        (rule("args.when = 2027-01-01"), 3, "found datetime"),
        (rule("path = '$HOME/.ssh'"), 3, "only `~/` is expanded"),
        (rule("path = '{/a,/b}/**'"), 3, "give a list"),
        (rule("path = '/a/*/../b'"), 3, "cannot follow a wildcard"),
        (
            rule(&format!("tool = '{}'", "*a".repeat(3000))),
            3,
            "4096 bytes",
        ),
        (rule("\"\\u001b[2J\" = 1"), 3, r"`\u{1b}[2J`"),
    ];
    for (text, line, cure) in cases {
        let error = text.parse::<PolicyFile>().unwrap_err();
        assert_eq!(error.line(), Some(line), "{error}");
        assert!(error.to_string().contains(cure), "{error}");
    }
}

#[test]
fn an_error_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.toml");
    let error = || PolicyFile::load(&file).unwrap_err().to_string();
    assert!(error().contains("policy.toml: cannot be read"));
    for (bytes, message) in [
        (&b"\r\n\r\nrules = 1"[..], "policy.toml:3: unknown key"),
        (b"\xff\xfed\0", "policy.toml: is not UTF-8"),
        (&vec![b'#'; 2 << 20], "1 MiB at most"),
    ] {
        fs::write(&file, bytes).unwrap();
        assert!(error().contains(message), "{}", error());
    }
}

#[test]
fn a_file_may_have_exactly_one_mib() {
    assert!("#".repeat(1 << 20).parse::<PolicyFile>().is_ok());
}

#[test]
fn a_mistake_at_the_end_of_a_line_is_on_that_line() {
    let error = "# first\ndefault =\n# third"
        .parse::<PolicyFile>()
        .unwrap_err();
    assert!(error.to_string().starts_with("policy:2:"), "{error}");
}
