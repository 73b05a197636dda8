use deskgate::contracts::Decision::{Allow, Confirm, Deny};
use deskgate::contracts::{ActionClass, TargetEvidence};
use deskgate::local::{Classification, Policy, PolicyFile};
use serde_json::json;

use crate::{decide, edit, policy, rule_on};

#[test]
fn an_empty_file_allows_observation_and_asks_about_mutations() {
    for empty in [policy(""), PolicyFile::default()] {
        let look = Classification::new(ActionClass::Observe);
        assert_eq!(decide(&empty, "read", &look), Allow);
        assert_eq!(decide(&empty, "write", &edit()), Confirm);
    }
    assert_eq!(decide(&policy("default = 'deny'"), "write", &edit()), Deny);
}

#[test]
fn each_decision_names_its_rule() {
    let policy = policy(
        "[[rule]]\ntool = '*'\ndecision = 'allow'\n\n\
         [[rule]]\ntool = 'pay'\ndecision = 'deny'\nreason = 'no spending'",
    );
    let reason = |tool| {
        let ruling = rule_on(&policy, json!({ "tool": tool }), &edit());
        ruling.reason().to_owned()
    };
    assert_eq!(reason("write"), "rule 1, at line 1");
    assert_eq!(reason("pay"), "rule 2, at line 5: no spending");
}

#[test]
fn all_keys_of_a_rule_must_match() {
    let policy = policy(
        "[[rule]]\ntool = ['type_*', 'click']\nclass = 'edit_reversible'\napp = 'Notes'\n\
         decision = 'allow'",
    );
    assert_eq!(decide(&policy, "type_text", &edit().app("Notes")), Allow);
    assert_eq!(decide(&policy, "click", &edit().app("Notes")), Allow);
    assert_eq!(decide(&policy, "clicks", &edit().app("Notes")), Confirm);
    assert_eq!(decide(&policy, "click", &edit().app("Bank")), Confirm);
    assert_eq!(decide(&policy, "click", &edit()), Confirm);
    let destructive = Classification::new(ActionClass::Destructive).app("Notes");
    assert_eq!(decide(&policy, "click", &destructive), Confirm);
}

#[test]
fn the_app_is_the_classifications_and_not_the_proposers() {
    let policy = policy("[[rule]]\napp = 'Notes'\ndecision = 'allow'");
    let call = json!({ "tool": "click", "target": TargetEvidence::new("Notes", "seen") });
    let ruling = rule_on(&policy, call, &edit().app("Bank"));
    assert_eq!(ruling.decision(), Confirm);
}

#[test]
fn only_deny_and_confirm_ignore_case_and_unicode_form() {
    let rule = |decision| policy(&format!("[[rule]]\napp = 'Café*'\ndecision = '{decision}'"));
    for app in ["CAFÉ Pay", "cafe\u{301}"] {
        assert_eq!(decide(&rule("deny"), "click", &edit().app(app)), Deny);
        assert_eq!(decide(&rule("allow"), "click", &edit().app(app)), Confirm);
    }
}

#[test]
fn arguments_match_strictly_to_allow_and_loosely_to_deny() {
    let cases = [
        (
            "args.url = 'https://a.test/*'",
            json!({"url": "https://a.test/x/y"}),
            true,
            true,
        ),
        (
            "args.url = 'https://a.test/*'",
            json!({"url": "HTTPS://A.test/x"}),
            false,
            true,
        ),
        (
            "args.url = 'https://a.test/*'",
            json!({"url": "https://b.test/"}),
            false,
            false,
        ),
        ("args.url = '*'", json!({}), false, false),
        (
            "args.text = '*rm *'",
            json!({"text": "ls\nrm -r x\n"}),
            true,
            true,
        ),
        ("args.force = false", json!({"force": false}), true, true),
        ("args.force = false", json!({"force": "false"}), false, true),
        ("args.port = [22, 23]", json!({"port": 23}), true, true),
        ("args.port = 22", json!({"port": "22"}), false, true),
        (
            "args.keys = ['a', 'b']",
            json!({"keys": ["a", "b"]}),
            true,
            true,
        ),
        (
            "args.keys = ['a', 'b']",
            json!({"keys": ["a", "c"]}),
            false,
            true,
        ),
        ("args.keys = 'a'", json!({"keys": []}), false, false),
        (
            "args.fields.name = 'a'",
            json!({"fields": [{"name": "a"}]}),
            true,
            true,
        ),
        (
            "args.fields.name = 'a'",
            json!({"fields": [{"name": "a"}, {}]}),
            false,
            true,
        ),
        (
            "args.fields = 'a'",
            json!({"fields": {"name": "a"}}),
            false,
            true,
        ),
    ];
    for (condition, arguments, allows, denies) in cases {
        for (decision, expected) in [(Allow, allows), (Deny, denies)] {
            let policy = policy(&format!("[[rule]]\n{condition}\ndecision = '{decision}'"));
            let ruling = rule_on(&policy, json!({ "tool": "t", "args": arguments }), &edit());
            let matched = ruling.decision() == decision;
            assert_eq!(matched, expected, "{decision} {condition} on {arguments}");
        }
    }
}

#[test]
fn no_rule_allows_what_is_untrusted_or_secret_without_asking() {
    let policy = policy("default = 'allow'\n[[rule]]\ndecision = 'allow'");
    let untrusted = json!({ "tool": "t", "provenance": { "untrustedInstruction": true } });
    assert_eq!(rule_on(&policy, untrusted, &edit()).decision(), Confirm);
    assert_eq!(decide(&policy, "t", &edit().secret("text")), Confirm);
}

#[test]
fn tool_tables_classify_by_exact_name_and_then_by_the_riskiest_glob() {
    let policy = policy(
        "[[tool]]\nname = ['get_*', 'get_rid_preview']\nclass = 'observe'\n\
         [[tool]]\nname = 'get_rid*'\nclass = 'destructive'",
    );
    let class = |tool| policy.class_of(tool);
    assert_eq!(class("get_time"), Some(ActionClass::Observe));
    assert_eq!(class("get_rid_of"), Some(ActionClass::Destructive));
    assert_eq!(class("get_rid_preview"), Some(ActionClass::Observe));
    assert_eq!(class("GET_time"), None);

    let riskiest_first = crate::policy(
        "[[tool]]\nname = 'get_rid*'\nclass = 'destructive'\n\
         [[tool]]\nname = 'get_*'\nclass = 'observe'",
    );
    assert_eq!(
        riskiest_first.class_of("get_rid_of"),
        Some(ActionClass::Destructive)
    );
}

#[test]
fn it_says_how_many_rules_it_has() {
    let policy = policy(&"[[rule]]\ndecision = 'deny'\n".repeat(2));
    assert_eq!(policy.rule_count(), 2);
    assert!(format!("{policy:?}").contains("rules: 2"));
}

#[test]
fn the_digest_follows_the_meaning_and_not_the_layout() {
    let digest = |text: &str| policy(text).digest();
    let plain = "[[rule]]\ntool = ['a', 'b']\nargs.x = 1\nargs.y = 2\ndecision = 'allow'\n\
                 [[rule]]\nclass = 'financial'\ndecision = 'deny'\n";
    let rearranged = "\u{feff}# mine\r\ndefault = \"Confirm\"\r\nrule = [\r\n\
        { decision = 'DENY', class = ['financial'], reason = 'no' },\r\n\
        { args = { y = 2.0, x = 1 }, tool = ['b', 'a', 'b'], decision = 'allow' }]";
    assert_eq!(digest(plain), digest(rearranged));
    assert_eq!(digest(""), PolicyFile::default().digest());
    for changed in [
        plain.replace("'b'", "'c'"),
        plain.replace("x = 1", "x = '1'"),
        plain.replace("deny", "confirm"),
        format!("default = 'deny'\n{plain}"),
        format!("{plain}path = '/a'"),
        format!("{plain}[[tool]]\nname = 'a'\nclass = 'observe'"),
    ] {
        assert_ne!(digest(plain), digest(&changed), "{changed}");
    }
}
