//! The previews that each end remembers, in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use serde_json::{Map, Value};

use crate::contracts::Action;

const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 64 << 20;

/// A map that forgets: first what has been executed, then what is oldest.
pub(super) struct Kept<K, V> {
    ranks: HashMap<K, Rank>,
    entries: BTreeMap<Rank, Entry<K, V>>,
    bytes: usize,
    inserted: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Executed(u64),
    Open(u64),
}

struct Entry<K, V> {
    key: K,
    value: V,
    bytes: usize,
}

impl<K: Clone + Eq + Hash, V> Kept<K, V> {
    pub(super) fn new() -> Self {
        Self {
            ranks: HashMap::new(),
            entries: BTreeMap::new(),
            bytes: 0,
            inserted: 0,
        }
    }

    /// Keeps `value`, whatever has to go for it.
    pub(super) fn insert(&mut self, key: K, value: V, bytes: usize) {
        self.remove(&key);
        while (self.entries.len() >= MAX_ENTRIES || self.bytes + bytes > MAX_BYTES)
            && let Some((_, first)) = self.entries.pop_first()
        {
            self.ranks.remove(&first.key);
            self.bytes -= first.bytes;
        }
        self.inserted += 1;
        self.bytes += bytes;
        let rank = Rank::Open(self.inserted);
        self.ranks.insert(key.clone(), rank);
        self.entries.insert(rank, Entry { key, value, bytes });
    }

    pub(super) fn remove(&mut self, key: &K) {
        if let Some(rank) = self.ranks.remove(key) {
            self.bytes -= self.entries.remove(&rank).map_or(0, |entry| entry.bytes);
        }
    }

    pub(super) fn get(&self, key: &K) -> Option<&V> {
        Some(&self.entries.get(self.ranks.get(key)?)?.value)
    }

    /// From now on the entry serves only a replay, and is among the first to go.
    pub(super) fn mark_executed(&mut self, key: &K) {
        if let Some(rank) = self.ranks.get_mut(key)
            && let Rank::Open(age) = *rank
            && let Some(entry) = self.entries.remove(rank)
        {
            *rank = Rank::Executed(age);
            self.entries.insert(*rank, entry);
        }
    }

    /// The open entries, newest first, and then the executed ones.
    pub(super) fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.values().rev().map(|entry| &entry.value)
    }
}

/// Roughly the memory that an action takes. Its evidence and postcondition hold free text too.
pub(super) fn action_weight(action: &Action) -> usize {
    let rest = (action.target(), action.postcondition(), action.provenance());
    weight(action.arguments()) + serde_json::to_vec(&rest).map_or(0, |json| json.len())
}

/// Roughly the memory that `members` take.
pub(super) fn weight(members: &Map<String, Value>) -> usize {
    fn of(value: &Value) -> usize {
        size_of::<Value>()
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(of).sum(),
                Value::Object(members) => weight(members),
                Value::Null | Value::Bool(_) | Value::Number(_) => 0,
            }
    }
    members
        .iter()
        .map(|(name, value)| name.len() + of(value))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_executed_goes_before_what_is_older() {
        let mut kept = Kept::new();
        (0..MAX_ENTRIES).for_each(|key| kept.insert(key, (), 1));
        kept.mark_executed(&7);

        kept.insert(MAX_ENTRIES, (), 1);
        assert!(kept.get(&7).is_none() && kept.get(&0).is_some());
        kept.insert(MAX_ENTRIES + 1, (), 1);
        assert!(kept.get(&0).is_none() && kept.get(&1).is_some());
    }

    #[test]
    fn any_sequence_stays_within_the_limits_and_keeps_the_newest() {
        let (mut random, mut kept) = (fastrand::Rng::with_seed(6), Kept::new());
        for step in 0..20_000 {
            let key = random.u16(..6000);
            let bytes = random.usize(..if step % 5000 == 0 { MAX_BYTES } else { 9000 });
            kept.insert(key, step, bytes);
            assert_eq!(kept.get(&key), Some(&step));
            kept.mark_executed(&random.u16(..6000));
            assert!(kept.bytes <= MAX_BYTES && kept.entries.len() <= MAX_ENTRIES);
            assert_eq!(kept.ranks.len(), kept.entries.len());
        }
        let total: usize = kept.entries.values().map(|entry| entry.bytes).sum();
        assert_eq!(kept.bytes, total);
    }
}
