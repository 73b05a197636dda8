//! A decision among 100 rules, against the same decision among one.

mod support;

use std::hint::black_box;
use std::path::Path;

use deskgate::contracts::{ActionClass, ActionPostcondition, Decision, Expected};
use deskgate::local::{Classification, PolicyFile, Proposal};
use deskgate::{Action, Identity};

/// The keys of the rule with some number.
type Keys = fn(usize, &str) -> String;

const SHAPES: [(&str, Keys); 4] = [
    ("by tool", |n, _| format!("tool = 'tool_{n}_*'")),
    ("by folder", |n, root| format!("path = '{root}/p{n}/**'")),
    ("by name, anywhere", |n, _| format!("path = '**/*.x{n}'")),
    ("of every kind", |n, root| match n % 5 {
        0 => format!("tool = ['tool_{n}', 'other_{n}_*']"),
        1 => format!("tool = 'write_*'\npath = '{root}/p{n}/**'"),
        2 => format!("path = '**/*.x{n}'"),
        3 => format!("class = 'edit_reversible'\napp = 'App {n}'"),
        _ => format!("args.content = '*word{n}*'"),
    }),
];

/// Rules that do not match, and then the one that does, so that all are tried.
fn policy(rules: usize, keys: Keys, root: &Path) -> PolicyFile {
    let root = root.to_str().unwrap();
    let misses = (1..rules).map(|n| {
        let decision = ["deny", "confirm", "allow"][n % 3];
        format!("[[rule]]\n{}\ndecision = '{decision}'\n", keys(n, root))
    });
    let hit = format!("[[rule]]\ntool = 'write_*'\npath = '{root}/scratch/**'\ndecision = 'allow'");
    misses.chain([hit]).collect::<String>().parse().unwrap()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scratch/notes/today.md");
    let action = Action::builder("write_file")
        .argument("path", file.to_str())
        .argument("content", "hello")
        .build()
        .unwrap();
    let classification = Classification::new(ActionClass::EditReversible)
        .path(&file)
        .expect(ActionPostcondition::file(&file, Expected::content("hello")).unwrap());
    let identity = Identity::new("user", "bench");
    let proposal = Proposal::new(&identity, &action, &classification);
    let decide = |policy: &PolicyFile| {
        let ruling = black_box(&proposal).ruling(policy);
        assert_eq!(ruling.decision(), Decision::Allow);
    };

    for (shape, keys) in SHAPES {
        let [one, hundred] = [1, 100].map(|rules| policy(rules, keys, folder.path()));
        let times = support::compare(100, async || decide(&one), async || decide(&hundred)).await;
        support::print_ratio(&format!("a decision among 1 -> 100 rules {shape}"), times);
    }
}
