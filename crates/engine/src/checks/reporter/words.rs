//! Sparse sets and maps of 4-byte words, by address.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::FindingId;

pub const WORD: u64 = 4;
const BLOCK_WORDS: u64 = 64;

/// The numbers of the words that hold these addresses.
pub fn words(addresses: Range<u64>) -> Range<u64> {
    addresses.start / WORD..addresses.end.div_ceil(WORD)
}

/// A bit for each word, by block.
#[derive(Default)]
pub struct WordSet(FxHashMap<u64, u64>);

impl WordSet {
    pub fn insert(&mut self, address: u64) {
        let word = address / WORD;
        *self.0.entry(word / BLOCK_WORDS).or_default() |= 1 << (word % BLOCK_WORDS);
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(block, bits)| *self.0.entry(block).or_default() |= bits);
    }
}

/// For each word, the earliest finding that has claimed it.
#[derive(Default)]
pub struct WordOwners(FxHashMap<u64, Box<[Option<FindingId>; BLOCK_WORDS as usize]>>);

impl WordOwners {
    pub fn claim(&mut self, addresses: Range<u64>, owner: FindingId) {
        words(addresses).for_each(|word| self.claim_word(word, owner));
    }

    fn claim_word(&mut self, word: u64, owner: FindingId) {
        let block = self.0.entry(word / BLOCK_WORDS).or_insert_with(|| Box::new([None; _]));
        let known = block[(word % BLOCK_WORDS) as usize].get_or_insert(owner);
        *known = owner.min(*known);
    }

    /// `ids` has this one's id for each of the other's.
    pub fn merge(&mut self, other: Self, ids: &[FindingId]) {
        for (block, owners) in other.0 {
            let claimed = (block * BLOCK_WORDS..).zip(*owners).filter_map(|(word, owner)| Some((word, owner?)));
            claimed.for_each(|(word, owner)| self.claim_word(word, ids[owner.0 as usize]));
        }
    }

    /// The owners of the words in a set. There are none unless every word has one.
    pub fn owners_of_all(&self, set: &WordSet) -> BTreeSet<FindingId> {
        let owners = set.0.iter().flat_map(|(block, &bits)| {
            let block = self.0.get(block);
            (0..BLOCK_WORDS as usize).filter(move |word| bits >> word & 1 != 0).map(move |word| block?[word])
        });
        owners.collect::<Option<_>>().unwrap_or_default()
    }
}
