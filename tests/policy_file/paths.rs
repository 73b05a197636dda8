use std::fs;
use std::path::PathBuf;

use deskgate::contracts::Decision::{self, Allow, Confirm, Deny};
use deskgate::contracts::{ActionClass, ActionPostcondition, Expected};
use deskgate::local::{Classification, Policy, PolicyFile, TouchedPath};
use tempfile::TempDir;

use crate::{decide, edit, policy};

/// A folder with some files, and a policy file of one rule.
struct Tree(TempDir);

impl Tree {
    fn with(files: &[&str]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for file in files.iter().map(|file| tree.at(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        tree
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn rule(&self, decision: Decision, pattern: &str) -> PolicyFile {
        let text = format!("[[rule]]\npath = '{pattern}'\ndecision = '{decision}'");
        fs::write(self.at("policy.toml"), text).unwrap();
        PolicyFile::load(self.at("policy.toml")).unwrap()
    }

    fn change(&self, policy: &PolicyFile, paths: &[&str]) -> Decision {
        let touching = paths.iter().fold(edit(), |so, path| so.path(self.at(path)));
        decide(policy, "change", &touching)
    }
}

#[test]
fn an_allow_rule_must_cover_every_path_and_there_must_be_one() {
    let tree = Tree::with(&["scratch/a", "work/b"]);
    for pattern in ["scratch/**", "./scratch/"] {
        let policy = tree.rule(Allow, pattern);
        assert_eq!(tree.change(&policy, &["scratch/a", "scratch/new/c"]), Allow);
        for paths in [
            &["scratch/a", "work/b"][..],
            &["scratch/../work/b"],
            &["scratch/missing/../../work/b"],
            &["scratchy/a"],
            &["work/scratch/a"],
            &["scratch"],
            &[],
        ] {
            assert_eq!(tree.change(&policy, paths), Confirm, "{paths:?}");
        }
    }
}

#[test]
fn a_file_saved_with_its_accents_apart_allows_the_same() {
    let tree = Tree::with(&["ne\u{301}/a"]);
    let policy = tree.rule(Allow, "cafe\u{301}/*e\u{301}");
    assert_eq!(tree.change(&policy, &["café/thé"]), Allow);
    let policy = tree.rule(Allow, "ne\u{301}/**");
    assert_eq!(tree.change(&policy, &["ne\u{301}/a"]), Allow);
}

#[test]
fn one_star_stays_within_a_folder() {
    let tree = Tree::with(&[]);
    let policy = tree.rule(Allow, "notes/*.md");
    assert_eq!(tree.change(&policy, &["notes/a.md"]), Allow);
    assert_eq!(tree.change(&policy, &["notes/deep/a.md"]), Confirm);
}

#[test]
fn a_deny_rule_needs_one_path_in_any_spelling() {
    let tree = Tree::with(&["work/a"]);
    for pattern in ["./Clés/**", "./Clés", "Clés/", "**/Clés/*", "./Cl*s"] {
        let policy = tree.rule(Deny, pattern);
        for path in ["Clés/k", "CLÉS/k", "cle\u{301}s/deep/k", "work/../Clés/k"] {
            assert_eq!(tree.change(&policy, &["work/a", path]), Deny, "{pattern}");
        }
        assert_eq!(tree.change(&policy, &["work/a", "Clés2/k"]), Confirm);
        assert_eq!(tree.change(&policy, &[]), Confirm);
    }
}

#[test]
fn a_bare_relative_pattern_denies_in_every_folder_and_allows_in_one() {
    let tree = Tree::with(&[]);
    let deep = ["deep/key.pem"];
    assert_eq!(tree.change(&tree.rule(Deny, "*.pem"), &deep), Deny);
    assert_eq!(tree.change(&tree.rule(Deny, "key.pem"), &deep), Deny);
    assert_eq!(tree.change(&tree.rule(Deny, "./*.pem"), &deep), Confirm);
    assert_eq!(tree.change(&tree.rule(Allow, "*.pem"), &deep), Confirm);
    assert_eq!(tree.change(&tree.rule(Allow, "**/*.pem"), &deep), Allow);
}

#[test]
fn an_unresolved_path_is_never_allowed_and_always_caught() {
    let tree = Tree::with(&[]);
    let mut remote = edit();
    remote.paths.push(TouchedPath::unresolved(tree.at("a")));
    for unknown in [remote, edit().path("relative/a")] {
        assert_eq!(decide(&tree.rule(Allow, "**"), "t", &unknown), Confirm);
        assert_eq!(decide(&tree.rule(Deny, "./keys/**"), "t", &unknown), Deny);
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let file = std::env::home_dir().unwrap().join("deskgate-absent/a");
    let policy = policy("[[rule]]\npath = '~/deskgate-absent/**'\ndecision = 'allow'");
    assert_eq!(decide(&policy, "t", &edit().path(file)), Allow);
}

#[test]
fn moving_or_deleting_a_folder_that_holds_something_protected_is_caught() {
    let tree = Tree::with(&["app/conf/.env", "app/docs/a", "staged/hooks/run"]);
    for pattern in ["./app/conf/.env", "./app/*/.env", "**/.env"] {
        let policy = tree.rule(Deny, pattern);
        assert_eq!(tree.change(&policy, &["app"]), Deny, "{pattern}");
        assert_eq!(tree.change(&policy, &["app/conf", "b"]), Deny, "{pattern}");
        assert_eq!(tree.change(&policy, &["app/docs", "b"]), Confirm);

        let listing = Classification::new(ActionClass::Observe).path(tree.at("app"));
        assert_eq!(decide(&policy, "list", &listing), Allow);
        let exists = ActionPostcondition::file(tree.at("app"), Expected::Present).unwrap();
        let creating = edit().path(tree.at("app")).expect(exists);
        assert_eq!(decide(&policy, "create", &creating), Confirm);
        let gone = ActionPostcondition::file(tree.at("app"), Expected::Absent).unwrap();
        let deleting = edit().path(tree.at("app")).expect(gone);
        assert_eq!(decide(&policy, "delete", &deleting), Deny);
    }
    let policy = tree.rule(Deny, "./app/*/hooks/**");
    assert_eq!(tree.change(&policy, &["staged", "app/new"]), Deny);
}

#[cfg(unix)]
#[test]
fn links_are_followed_on_both_sides() {
    let tree = Tree::with(&["real/a", "keys/k", "outside/b"]);
    let link = |name, target| std::os::unix::fs::symlink(tree.at(target), tree.at(name)).unwrap();
    link("alias", "real");
    link("real/door", "keys");
    link("real/dangling", "keys/new");
    link("keys/exit", "outside");

    let allow = tree.rule(Allow, "alias/**");
    assert_eq!(tree.change(&allow, &["real/a", "alias/new"]), Allow);
    assert_eq!(tree.change(&allow, &["alias/door/k"]), Confirm);
    assert_eq!(tree.change(&allow, &["alias/dangling"]), Confirm);

    let deny = tree.rule(Deny, "./keys/**");
    for path in ["real/door/k", "real/dangling", "keys/exit/b"] {
        assert_eq!(tree.change(&deny, &[path]), Deny, "{path}");
    }
    let reading = |path| Classification::new(ActionClass::Observe).path(tree.at(path));
    assert_eq!(decide(&deny, "read", &reading("real/../keys/exit/b")), Deny);
    assert_eq!(tree.change(&deny, &["alias/a"]), Confirm);
    assert_eq!(tree.change(&tree.rule(Deny, "./alias"), &["real/a"]), Deny);
}

#[test]
fn a_policy_in_a_folder_with_glob_characters_works_and_names_its_source() {
    let tree = Tree(
        tempfile::Builder::new()
            .prefix("a[1]{b}")
            .tempdir()
            .unwrap(),
    );
    let policy = tree.rule(Allow, "*.md");
    assert_eq!(tree.change(&policy, &["a.md"]), Allow);
    assert_eq!(policy.source(), Some(&*tree.at("policy.toml")));
}

#[test]
fn a_folder_too_large_to_list_is_caught_only_where_a_pattern_could_reach_into_it() {
    let tree = Tree::with(&["big/0"]);
    for n in 1..=10_000 {
        fs::hard_link(tree.at("big/0"), tree.at(&format!("big/{n}"))).unwrap();
    }
    assert_eq!(tree.change(&tree.rule(Deny, "./*/.env"), &["big"]), Deny);
    assert_eq!(
        tree.change(&tree.rule(Deny, "./app/*/.env"), &["big"]),
        Confirm
    );
}
