//! A map from ranges, which may overlap, to values.
//!
//! Ranges are sorted into classes by the logarithm of their length, and by their start within a class. A search looks
//! back in each class only as far as that class's longest range, so one long range does not slow it among short ones.

use std::collections::BTreeMap;
use std::ops::Range;

/// `K` tells apart the entries of one range.
pub struct IntervalMap<K, V> {
    /// By class, start, end and key.
    entries: BTreeMap<(u32, usize, usize, K), V>,
    /// A bit for each class that has had an entry since the map was last empty.
    classes: u64,
}

fn class(range: &Range<usize>) -> u32 {
    range.len().max(1).ilog2()
}

fn sort_key<K>(range: &Range<usize>, key: K) -> (u32, usize, usize, K) {
    (class(range), range.start, range.end, key)
}

impl<K, V> IntervalMap<K, V> {
    pub const fn new() -> Self {
        Self { entries: BTreeMap::new(), classes: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.values()
    }
}

impl<K, V> Default for IntervalMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Ord + Copy + Default, V> IntervalMap<K, V> {
    pub fn get_or_default(&mut self, range: &Range<usize>, key: K) -> &mut V
    where
        V: Default,
    {
        self.classes |= 1 << class(range);
        self.entries.entry(sort_key(range, key)).or_default()
    }

    pub fn get_mut(&mut self, range: &Range<usize>, key: K) -> Option<&mut V> {
        self.entries.get_mut(&sort_key(range, key))
    }

    pub fn insert(&mut self, range: &Range<usize>, key: K, value: V) {
        self.classes |= 1 << class(range);
        self.entries.insert(sort_key(range, key), value);
    }

    pub fn remove(&mut self, range: &Range<usize>, key: K) -> Option<V> {
        let value = self.entries.remove(&sort_key(range, key));
        if self.entries.is_empty() {
            self.classes = 0;
        }
        value
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut V) -> bool) {
        self.entries.retain(|_, value| keep(value));
    }

    /// The entries that share a point with a range, in no useful order. The search does not allocate.
    pub fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, K, &V)> {
        let Range { start, end } = range;
        let mut classes = if start < end { self.classes } else { 0 };
        let classes = std::iter::from_fn(move || {
            let class = (classes != 0).then(|| classes.trailing_zeros())?;
            classes &= classes - 1;
            Some(class)
        });
        let candidates = classes.flat_map(move |class| {
            let longest = usize::MAX >> (usize::BITS - 1 - class);
            // No non-empty range ends at 0, so the keys of these bounds do not matter.
            self.entries.range((class, start.saturating_sub(longest), 0, K::default())..(class, end, 0, K::default()))
        });
        let entries = candidates.map(|(&(_, start, end, key), value)| (start..end, key, value));
        entries.filter(move |(found, ..)| found.end > start && !found.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ranges() -> impl Strategy<Value = Range<usize>> {
        (0..200usize, prop_oneof![0..5usize, 0..200usize]).prop_map(|(start, length)| start..start + length)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn finds_what_a_scan_finds(stored in prop::collection::vec(ranges(), 0..30), wanted in ranges()) {
            let mut map = IntervalMap::new();
            stored.iter().enumerate().for_each(|(key, range)| map.insert(range, key, ()));
            stored.iter().enumerate().step_by(3).for_each(|(key, range)| map.remove(range, key).unwrap());
            let mut found: Vec<_> = map.overlapping(wanted.clone()).map(|(_, key, _)| key).collect();
            found.sort();
            let meets = |&key: &usize| key % 3 != 0 && stored[key].clone().any(|point| wanted.contains(&point));
            prop_assert_eq!(found, (0..stored.len()).filter(meets).collect::<Vec<_>>());
        }
    }
}
