//! How the history keeps its records: 8 bytes each, in pages that are made as memory is touched.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{ASYNC_COPY_ITEM, AccessKind, AccessTime};

const PAGE_WORDS: usize = 256;
/// A prime, since buffers that are walked side by side often lie a power of two apart.
const RECENT_PAGES: usize = 31;

/// An access to a word. From the top: 26 bits of epoch, 13 of work-item, 16 of site, [`Record::STRIPED`], 4 of kind,
/// and 4 for the bytes of the word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record(u64);

/// The records of one word, roughly from the oldest.
pub type Records = SmallVec<[Record; 16]>;

impl Record {
    pub const NONE: Self = Self(0);
    pub const MAX_EPOCH: u32 = (1 << 26) - 1;
    pub const MAX_SITE: u32 = (1 << 16) - 1;
    const ITEM_SHIFT: u32 = 25;
    const ALL_BYTES: u8 = 15;
    /// The record stands for one record for each of its bytes. Its work-item is that of the first byte, and each
    /// further byte has the next. Only pages hold such records. Without them, a byte array would need four records a
    /// word.
    const STRIPED: u64 = 1 << 8;

    pub fn new(time: AccessTime, site: u32, kind: AccessKind, bytes: u8) -> Self {
        let who = u64::from(time.epoch) << 13 | u64::from(time.item);
        Self(who << Self::ITEM_SHIFT | u64::from(site.min(Self::MAX_SITE)) << 9 | u64::from(kind.0 << 4 | bytes))
    }

    pub fn time(self) -> AccessTime {
        AccessTime { epoch: (self.0 >> 38) as u32, item: (self.0 >> Self::ITEM_SHIFT) as u32 & ASYNC_COPY_ITEM }
    }

    pub fn site(self) -> u32 {
        (self.0 >> 9) as u32 & Self::MAX_SITE
    }

    pub fn kind(self) -> AccessKind {
        if self.is_update() { AccessKind::WRITE } else { AccessKind(self.0 as u8 >> 4) }
    }

    /// Whether its site is a number of [`Updates`](super::updates::Updates).
    pub fn is_update(self) -> bool {
        AccessKind(self.0 as u8 >> 4) == AccessKind::UPDATE
    }

    pub fn bytes(self) -> u8 {
        self.0 as u8 & Self::ALL_BYTES
    }

    pub fn without(self, bytes: u8) -> Self {
        Self(self.0 & !u64::from(bytes))
    }

    /// One record for both, if they differ only in their bytes.
    pub fn joined(self, other: Self) -> Option<Self> {
        (self.without(Self::ALL_BYTES) == other.without(Self::ALL_BYTES)).then_some(Self(self.0 | other.0))
    }

    fn is_striped(self) -> bool {
        self.0 & Self::STRIPED != 0
    }

    /// What a striped record would hold for a byte, from its first on.
    fn stripe(self, byte: u32) -> Self {
        let later = u64::from(byte - self.bytes().trailing_zeros());
        Self((self.without(Self::ALL_BYTES).0 & !Self::STRIPED | 1 << byte) + (later << Self::ITEM_SHIFT))
    }

    /// One striped record for both, if `next` is that of a later byte.
    fn striped_with(self, next: Self) -> Option<Self> {
        let can_grow = (self.is_striped() || self.bytes().is_power_of_two()) && next.bytes() > self.bytes();
        (can_grow && self.stripe(next.bytes().ilog2()) == next)
            .then(|| Self(self.0 | Self::STRIPED | u64::from(next.bytes())))
    }
}

/// The first record of each word, then the second, and so on.
#[derive(Default)]
struct Page(SmallVec<[Box<[Record; PAGE_WORDS]>; 2]>);

/// The place of one word's records.
pub struct Slot<'a> {
    page: &'a mut Page,
    word: usize,
}

impl Slot<'_> {
    /// The word's only record, which may be [`Record::NONE`], if it is no more than that.
    #[inline(always)]
    pub fn lone(&mut self) -> Option<&mut Record> {
        let [first, later @ ..] = &mut self.page.0[..] else { return None };
        let is_lone = later.first().is_none_or(|second| second[self.word] == Record::NONE);
        Some(&mut first[self.word]).filter(|record| is_lone && !record.is_striped())
    }

    /// Leaves the word without records.
    #[inline]
    pub fn take(&mut self, records: &mut Records) {
        for level in &mut self.page.0 {
            match std::mem::take(&mut level[self.word]) {
                Record::NONE => break,
                record if record.is_striped() => records
                    .extend((0..4).filter(|byte| record.bytes() >> byte & 1 != 0).map(|byte| record.stripe(byte))),
                record => records.push(record),
            }
        }
    }

    /// Call after [`Self::take`].
    #[inline]
    pub fn put(&mut self, records: &[Record]) {
        let levels = &mut self.page.0;
        let mut used = 0;
        for &record in records {
            let mut earlier = levels[..used].iter_mut().map(|level| &mut level[self.word]);
            if record.bytes().is_power_of_two()
                && let Some((both, slot)) = earlier.find_map(|slot| Some((slot.striped_with(record)?, slot)))
            {
                *slot = both;
                continue;
            }
            if used == levels.len() {
                levels.push(Box::new([Record::NONE; PAGE_WORDS]));
            }
            levels[used][self.word] = record;
            used += 1;
        }
    }
}

#[derive(Default)]
pub struct RecordPages {
    list: Vec<Page>,
    /// By the number of the page.
    positions: FxHashMap<u64, usize>,
    /// A direct-mapped cache of `positions`.
    recent: [(u64, usize); RECENT_PAGES],
}

impl RecordPages {
    /// `word` is an address divided by 4.
    #[inline(always)]
    pub fn slot(&mut self, word: u64) -> Slot<'_> {
        // No memory lies in page 0, which the blank entries name.
        let number = word / PAGE_WORDS as u64;
        let position = match self.recent[number as usize % RECENT_PAGES] {
            (known, position) if known == number => position,
            _ => self.find_or_add(number),
        };
        Slot { page: &mut self.list[position], word: word as usize % PAGE_WORDS }
    }

    fn find_or_add(&mut self, number: u64) -> usize {
        let position = *self.positions.entry(number).or_insert_with(|| {
            self.list.push(Page::default());
            self.list.len() - 1
        });
        self.recent[number as usize % RECENT_PAGES] = (number, position);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORD: u64 = 1 << 20;

    #[test]
    fn a_word_gives_back_the_records_that_it_was_given() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pages = RecordPages::default();
        for _ in 0..20_000 {
            let record = |_| {
                let time = AccessTime { epoch: rng.u32(1..3), item: rng.u32(..5) };
                Record::new(time, rng.u32(..2), AccessKind::READ, [1, 2, 4, 8, 3, 15][rng.usize(..6)])
            };
            let mut given: Records = (0..12).map(record).collect();
            let mut taken = Records::new();
            pages.slot(WORD).put(&given);
            pages.slot(WORD).take(&mut taken);
            given.sort();
            taken.sort();
            assert_eq!(given, taken);
        }
    }

    #[test]
    fn the_bytes_of_neighbouring_work_items_take_one_record() {
        let mut pages = RecordPages::default();
        let record = |byte: u32| Record::new(AccessTime { epoch: 1, item: 6 + byte }, 0, AccessKind::WRITE, 1 << byte);
        pages.slot(WORD).put(&[0, 1, 2, 3].map(record));
        assert_eq!(pages.list[0].0.len(), 1);
    }
}
