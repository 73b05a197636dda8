//! Times alternatives against each other within one run.

#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::time::{Duration, Instant};

const ROUNDS: usize = 15;

/// The median time of one call of `baseline` and of `candidate`.
///
/// The two take turns, `batch` calls at a time, so that a busy moment falls on both.
pub(crate) async fn compare(
    batch: u32,
    mut baseline: impl AsyncFnMut(),
    mut candidate: impl AsyncFnMut(),
) -> (Duration, Duration) {
    let (mut baselines, mut candidates) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        baselines.push(time_batch(batch, &mut baseline).await);
        candidates.push(time_batch(batch, &mut candidate).await);
    }
    (median(baselines), median(candidates))
}

/// The mean time of one call, over `batch` calls.
pub(crate) async fn time_batch(batch: u32, mut work: impl AsyncFnMut()) -> Duration {
    let start = Instant::now();
    for _ in 0..batch {
        work().await;
    }
    start.elapsed() / batch
}

pub(crate) fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

/// Prints both times, and the candidate's as a multiple of the baseline's.
pub(crate) fn print_ratio(name: &str, (baseline, candidate): (Duration, Duration)) {
    let ratio = candidate.as_secs_f64() / baseline.as_secs_f64();
    println!("{name:<58} {baseline:>10.2?} -> {candidate:>10.2?}  {ratio:>6.2}x");
}
