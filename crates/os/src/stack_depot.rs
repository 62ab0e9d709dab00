//! Interns stacks, as the sanitizers' `StackDepot` does: each distinct stack is stored once and named by a small id. It
//! is a lock-free chained hash table that never calls `malloc` and never frees.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rustc_hash::FxBuildHasher;

use crate::arch::ADDRESS_BITS;
use crate::sparse::LazyTable;

/// A stored stack. The default is the unknown stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub(crate) u32);

/// An id shares a word with an address that is a multiple of 16.
pub const ID_BITS: u32 = u64::BITS - (ADDRESS_BITS - 4);
/// Records start at multiples of this many words, so that their ids fit `ID_BITS`.
const STRIDE: usize = 4;
const WORDS: usize = STRIDE << ID_BITS;
const BUCKET_BITS: u32 = 16;

/// A record is one word with its length and the next record of its bucket, then its addresses.
// SAFETY: zero is a valid integer.
static RECORDS: LazyTable<AtomicUsize, WORDS> = unsafe { LazyTable::new() };
// SAFETY: zero is a valid integer.
static BUCKETS: LazyTable<AtomicU32, { 1 << BUCKET_BITS }> = unsafe { LazyTable::new() };
/// Ids 0 and 1 are never given out.
static USED: AtomicUsize = AtomicUsize::new(2 * STRIDE);

/// How much of the depot a kind of stack may fill.
#[derive(Clone, Copy)]
pub enum Quota {
    /// For heap blocks, which must leave room for OpenCL calls.
    Half = WORDS as isize / 2,
    Whole = WORDS as isize,
}

pub fn store(addresses: &[usize], quota: Quota) -> Option<StackId> {
    let records = RECORDS.get_or_map()?;
    let buckets = BUCKETS.get_or_map()?;
    let bucket = &buckets[FxBuildHasher.hash_one(addresses) as usize % buckets.len()];

    let mut id = bucket.load(Acquire);
    while id != 0 {
        let (next, stored) = record(records, id)?;
        if stored.len() == addresses.len() && stored.iter().zip(addresses).all(|(a, &b)| a.load(Relaxed) == b) {
            return Some(StackId(id));
        }
        id = next;
    }

    let size = (1 + addresses.len()).next_multiple_of(STRIDE);
    let start =
        USED.fetch_update(Relaxed, Relaxed, |used| (used + size <= quota as usize).then(|| used + size)).ok()?;
    for (word, &address) in records[start + 1..].iter().zip(addresses) {
        word.store(address, Relaxed);
    }
    let id = (start / STRIDE) as u32;
    let link = |next: u32| {
        records[start].store(addresses.len() << 32 | next as usize, Relaxed);
        Some(id)
    };
    bucket.fetch_update(AcqRel, Acquire, link).ok().map(|_| StackId(id))
}

fn record(records: &[AtomicUsize], id: u32) -> Option<(u32, &[AtomicUsize])> {
    let (header, rest) = records.get(id as usize * STRIDE..)?.split_first()?;
    let header = header.load(Relaxed);
    Some((header as u32, rest.get(..header >> 32)?))
}

pub fn addresses(id: StackId) -> impl Iterator<Item = usize> {
    let stored = RECORDS.get().and_then(|records| record(records, id.0)).map_or(&[][..], |(_, stored)| stored);
    stored.iter().map(|address| address.load(Relaxed))
}
