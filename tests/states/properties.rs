//! Seeded property tests.

use std::time::Duration;

use deskgate::contracts::{ContentDigest, Timestamp, Visible, from_value};
use deskgate::testkit::Step;
use deskgate::{Action, Checkpoint, Effect};
use pollster::block_on;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        (-1e15..1e15).prop_map(|number: f64| json!(number)),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(text(), inner, 0..3).prop_map(|members| json!(members)),
        ]
    })
}

/// The dotted path of every member, at any depth.
fn paths(json: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match json {
        Value::Object(members) => members
            .iter()
            .map(|(name, it)| (name.clone(), it))
            .collect(),
        Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let with_descendants = |(name, child): (String, &Value)| {
        let below: Vec<_> = paths(child)
            .iter()
            .map(|path| format!("{name}.{path}"))
            .collect();
        below.into_iter().chain([name])
    };
    children.into_iter().flat_map(with_descendants).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arguments_survive_a_checkpoint_and_are_sent_as_they_were_shown(value in any_json()) {
        block_on(async {
            let world = World::new().await;
            let proposed = Action::builder("save").argument("x", value).build().unwrap();
            let pending = world.pending(proposed).await;
            world.runtime.approve(&pending);
            let checkpoint = Checkpoint::from_json(&pending.checkpoint().to_json()).unwrap();
            let _ = world.governor.resume(checkpoint).await.unwrap().run().await.unwrap();
            assert_eq!(world.runtime.performed(), [pending.action().clone()]);
            #[cfg(feature = "local")]
            assert_eq!(world.runtime.performed()[0].digest(), pending.action().digest());
        });
    }

    #[test]
    fn a_damaged_checkpoint_is_refused_or_reads_back_the_same(at: Index, value in any_json()) {
        let whole = json!(block_on(async { World::new().await.pending(action()).await.checkpoint() }));
        let damaged = with(&whole, at.get::<String>(&paths(&whole)), value);
        match from_value::<Checkpoint>(damaged) {
            Ok(read) => prop_assert_eq!(Checkpoint::from_json(&read.to_json()).unwrap(), read),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }

    #[test]
    fn a_truncated_call_is_never_read(value in any_json(), at: Index) {
        let whole = json!({ "tool": "save", "arguments": { "x": value } }).to_string();
        let cut: String = whole.chars().take(at.index(whole.chars().count())).collect();
        prop_assert!(Action::from_json(&cut).is_err());
    }

    #[test]
    fn whatever_a_reply_holds_the_effect_is_never_wrong(
        step in select(vec![Step::Preview, Step::Reserve, Step::Lease, Step::Execute]),
        at: Index,
        value in any_json(),
    ) {
        block_on(async {
            let sample = World::new().await;
            let leased = sample.leased().await;
            let reply = match step {
                Step::Preview => json!(sample.wire_preview(&action()).await),
                Step::Reserve => json!(leased.reservation()),
                Step::Lease => json!(leased.lease()),
                _ => json!(leased.execute_action().await.unwrap().receipt()),
            };
            let world = World::new().await;
            world.change(step, at.get::<String>(&paths(&reply)), value);
            let effect = match world.governor.run(action()).await {
                Ok(deskgate::Outcome::Finished(report)) => report.effect(),
                Ok(_) => Effect::NotPerformed,
                Err(error) => error.effect(),
            };
            assert_eq!(world.effects(), usize::from(effect != Effect::NotPerformed));
        });
    }

    #[test]
    fn an_integer_is_kept_exactly_or_refused(power in 50..64_u32, offset in -3..=3_i64, is_negative: bool) {
        let magnitude = (1_i128 << power) + i128::from(offset);
        let number = if is_negative { -magnitude } else { magnitude };
        let read = Action::from_json(&format!(r#"{{"tool": "t", "arguments": {{"n": {number}}}}}"#));
        let kept = read.ok().map(|action| action.arguments()["n"].to_string());
        prop_assert_eq!(kept, (magnitude < 1 << 53).then(|| number.to_string()));
    }

    #[test]
    fn any_time_that_can_be_reached_reads_back_equal(seconds: u64, shift in 0..64, nanos in 0..1_000_000_000_u32) {
        let (start, span): (Timestamp, _) = (LONG_AGO.parse().unwrap(), Duration::new(seconds >> shift, nanos));
        for time in [start + span, start - span] {
            prop_assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
        prop_assert!(start - span <= start && start <= start + span);
    }

    #[test]
    fn a_digest_reads_back_equal(content: Vec<u8>) {
        let digest = ContentDigest::of(content);
        prop_assert_eq!(digest.to_string().parse::<ContentDigest>().unwrap(), digest);
    }

    #[test]
    fn visible_text_has_no_control_or_direction_character_and_loses_nothing(text in text()) {
        let shown = Visible(&text).to_string();
        let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        prop_assert!(!shown.contains(steers));
        prop_assert!(shown.chars().count() >= text.chars().count());
    }
}
