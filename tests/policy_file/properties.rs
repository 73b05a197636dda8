use deskgate::contracts::Decision::{self, Allow, Confirm, Deny};
use deskgate::local::{Policy, PolicyFile};
use fastrand::Rng;

use crate::{decide, edit, policy};

fn text(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    let length = rng.usize(1..=most);
    (0..length)
        .map(|_| parts[rng.usize(..parts.len())])
        .collect()
}

/// The plainest reading of `*` and `?`.
fn model(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skip| model(rest, &text[skip..])),
        ([wanted, rest @ ..], [found, text @ ..]) => {
            (*wanted == b'?' || wanted == found) && model(rest, text)
        }
        (_, []) => false,
    }
}

#[test]
fn the_strictest_matching_rule_decides_in_any_order() {
    let mut rng = Rng::with_seed(1);
    let write = |rules: &[(String, Decision)]| {
        let table = |(tool, decision): &(String, Decision)| {
            format!("[[rule]]\ntool = '{tool}'\ndecision = '{decision}'\n")
        };
        policy(&rules.iter().map(table).collect::<String>())
    };
    for _ in 0..100 {
        let mut rules = Vec::from_iter((0..5).map(|_| {
            let decision = [Allow, Confirm, Deny][rng.usize(..3)];
            (text(&mut rng, &["a", "b", "*", "?"], 4), decision)
        }));
        let first = write(&rules);
        rng.shuffle(&mut rules);
        let shuffled = write(&rules);
        assert_eq!(first.digest(), shuffled.digest());
        for _ in 0..20 {
            let tool = text(&mut rng, &["a", "b"], 4);
            let matching = rules
                .iter()
                .filter(|r| model(r.0.as_bytes(), tool.as_bytes()));
            let expected = matching.map(|rule| rule.1).max().unwrap_or(Confirm);
            assert_eq!(decide(&first, &tool, &edit()), expected, "{rules:?} {tool}");
            assert_eq!(decide(&shuffled, &tool, &edit()), expected);
        }
    }
}

#[test]
fn whatever_a_pattern_allows_the_same_pattern_denies() {
    let (mut rng, folder) = (Rng::with_seed(2), tempfile::tempdir().unwrap());
    let root = folder.path().to_str().unwrap();
    let mut allowed = 0;
    for _ in 0..200 {
        let pattern = text(&mut rng, &["/a", "/É", "/*", "/**", "/{a,É}", "/*.x"], 3);
        let [allow, deny] = [Allow, Deny].map(|decision| {
            policy(&format!(
                "[[rule]]\npath = '{root}{pattern}'\ndecision = '{decision}'"
            ))
        });
        for _ in 0..10 {
            let path = text(&mut rng, &["/a", "/É", "/b.x"], 3);
            let touching = edit().path(format!("{root}{path}"));
            if decide(&allow, "t", &touching) == Allow {
                allowed += 1;
                assert_eq!(decide(&deny, "t", &touching), Deny, "{pattern} {path}");
            }
        }
    }
    assert!(allowed > 100);
}

#[test]
fn a_garbled_pattern_is_read_or_refused_on_its_own_line() {
    let mut rng = Rng::with_seed(3);
    let parts = [
        "*", "**", "/", "{", "}", "[", "]", ",", "..", "~", "é", "\\", "!", "-",
    ];
    for _ in 0..1000 {
        let (key, pattern) = (["tool", "path"][rng.usize(..2)], text(&mut rng, &parts, 6));
        let text = format!("[[rule]]\n{key} = '{pattern}'\ndecision = 'deny'");
        match text.parse::<PolicyFile>() {
            Ok(policy) => assert_ne!(decide(&policy, "é", &edit()), Allow),
            Err(error) => assert_eq!(error.line(), Some(2), "{error}"),
        }
    }
}
