//! Random interleavings of agents, an approver, clock jumps, stops and restarts. After every move,
//! the local runtime must have answered, and done to the desk, exactly what a small model does.
#![cfg(all(feature = "sqlite", feature = "testkit"))]

mod desk;
mod model;
mod moves;
mod real;

use std::collections::BTreeSet;

use desk::Store;
use model::Model;
use moves::{Answer, Move, Plan};
use real::Real;

const MOVES: usize = 250;

#[tokio::test]
async fn the_memory_store_agrees_with_the_model() {
    play(Store::Memory, 0..200).await;
}

#[tokio::test]
async fn the_sqlite_store_agrees_with_the_model() {
    play(Store::Sqlite, 1000..1060).await;
}

async fn play(store: Store, seeds: std::ops::Range<u64>) {
    let mut met = BTreeSet::new();
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let plans = Plan::enough_for(MOVES, &mut random);
        let (mut model, mut real) = (Model::new(&plans), Real::new(store, &plans).await);
        let mut story = format!("seed {seed} on {store:?}");
        for number in 0..MOVES {
            let next = Move::random(number, &mut random, |agent| model.is_busy(agent));
            let expected = model.answer(next);
            story += &format!("\n{next:?} -> {expected:?}");

            assert_eq!(real.answer(next).await, expected, "{story}\n{plans:?}");
            assert_eq!(real.effects(), model.effects, "{story}\n{plans:?}");
            met.insert(format!("{expected:?}"));
        }
        let distinct: BTreeSet<_> = model.effects.iter().collect();
        assert_eq!(distinct.len(), model.effects.len(), "{story}");
        real.assert_the_log_is_sound().await;
    }
    for answer in Answer::WORTH_MEETING {
        assert!(met.contains(&format!("{answer:?}")), "never met {answer:?}");
    }
}
