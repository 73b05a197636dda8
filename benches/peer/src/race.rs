//! Times any number of alternatives in turns, and counts what each allocates.

use std::alloc::System;
use std::pin::Pin;
use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[path = "../../support/mod.rs"]
mod support;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ROUNDS: usize = 11;
const TURN: Duration = Duration::from_millis(40);

type Batch<'a> = Box<dyn Fn(u32) -> Pin<Box<dyn Future<Output = Duration> + 'a>> + 'a>;

pub struct Entrant<'a> {
    name: &'static str,
    batch: Batch<'a>,
}

pub fn entrant<'a>(name: &'static str, work: &'a impl AsyncFn()) -> Entrant<'a> {
    let batch: Batch<'a> = Box::new(move |calls| Box::pin(support::time_batch(calls, work)));
    Entrant { name, batch }
}

/// Prints each entrant's median time for one call, and that as a multiple of the first's.
pub async fn race(title: &str, entrants: &[Entrant<'_>]) {
    let mut laps = Vec::new();
    for Entrant { batch, .. } in entrants {
        batch(1).await;
        let calls = TURN.div_duration_f64(batch(2).await).clamp(1.0, 5000.0) as u32;
        let region = Region::new(ALLOCATOR);
        batch(calls).await;
        laps.push((calls, region.change(), Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (Entrant { batch, .. }, (calls, _, times)) in entrants.iter().zip(&mut laps) {
            times.push(batch(*calls).await);
        }
    }
    println!("{title}");
    let mut first = None;
    for (Entrant { name, .. }, (calls, counted, times)) in entrants.iter().zip(laps) {
        let time = support::median(times);
        let ratio = time.div_duration_f64(*first.get_or_insert(time));
        // Less the one that boxes the batch.
        let allocations = (counted.allocations - 1 + counted.reallocations) / calls as usize;
        let kilobytes = counted.bytes_allocated as f64 / f64::from(calls) / 1000.0;
        println!(
            "  {name:<42}{time:>10.2?}{ratio:>10.2}x{allocations:>10} allocations{kilobytes:>11.1} kB"
        );
    }
}
