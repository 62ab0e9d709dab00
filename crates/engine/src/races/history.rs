//! For each word of memory, the accesses that a later one could still race with.
//!
//! An access is forgotten once a later one that is ordered after it conflicts with all that it does, and is not
//! kept at all when others already prove every race that it could. Most words then need one record.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::order::Moment;
use super::{Class, Memory, Order};
use crate::launch::WorkItem;

const WORD: u64 = 4;
const PAGE_WORDS: usize = 256;
/// With release and acquire no number of like accesses is always enough. This many are kept.
const MOST_ALIKE: usize = 8;

/// From the top: 26 bits of round, 13 of work-item, 18 of site, 3 of class, and 4 for the bytes of the word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Record(u64);

impl Record {
    const LAST_ROUND: u32 = (1 << 26) - 1;
    const LAST_SITE: u32 = (1 << 18) - 1;

    fn new(moment: Moment, site: u32, class: Class, bytes: u8) -> Self {
        let who = u64::from(moment.round) << 13 | u64::from(moment.item);
        Self((who << 18 | u64::from(site.min(Self::LAST_SITE))) << 7 | u64::from(class.0 << 4 | bytes))
    }

    fn moment(self) -> Moment {
        Moment { round: (self.0 >> 38) as u32, item: (self.0 >> 25) as u32 & Order::COPIER }
    }

    fn site(self) -> u32 {
        (self.0 >> 7) as u32 & Self::LAST_SITE
    }

    fn class(self) -> Class {
        Class(self.0 as u8 >> 4 & 7)
    }

    fn bytes(self) -> u8 {
        self.0 as u8 & 15
    }

    fn without(self, bytes: u8) -> Self {
        Self(self.0 & !u64::from(bytes))
    }
}

/// The first record of each word, then the second, and so on.
type Page = SmallVec<[Box<[Record; PAGE_WORDS]>; 2]>;

/// An earlier access that races with the present one.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub item: WorkItem,
    pub site: u32,
    pub class: Class,
    /// A word that both touch, and a bit for each of its bytes that they do.
    pub word: u64,
    pub bytes: u8,
    /// A barrier came between the two, but did not fence their memory.
    pub across_barrier: bool,
}

#[derive(Default)]
pub struct History {
    pub order: Order,
    pages: FxHashMap<u64, Page>,
    /// The groups that ran before the rounds last started again.
    forgotten_groups: u64,
    has_sub_group_barriers: bool,
}

impl History {
    pub fn new(has_sub_group_barriers: bool) -> Self {
        Self { has_sub_group_barriers, ..Self::default() }
    }

    /// Groups must come in order. Skipping some forgets those before.
    pub fn start_group(&mut self, number: u64, items: usize, synchronizes: bool) {
        if self.order.round() > Record::LAST_ROUND / 2 || number != self.forgotten_groups + self.order.groups() {
            let division = self.order.division;
            *self = Self { forgotten_groups: number, ..Self::new(self.has_sub_group_barriers) };
            self.order.division = division;
        }
        self.order.start_group(items, synchronizes);
    }

    /// Records an access, and adds what it races with to `conflicts`.
    pub fn access(&mut self, access: Access, addresses: std::ops::Range<u64>, conflicts: &mut Vec<Conflict>) {
        if self.order.round() > Record::LAST_ROUND {
            return;
        }
        for word in addresses.start / WORD..addresses.end.div_ceil(WORD) {
            let (skipped, spare) =
                (addresses.start.saturating_sub(word * WORD), (word * WORD + WORD).saturating_sub(addresses.end));
            self.access_word(access, word, 15 << skipped & 15 >> spare, conflicts);
        }
    }

    fn access_word(&mut self, access: Access, word: u64, bytes: u8, conflicts: &mut Vec<Conflict>) {
        let Access { item, site, class, memory } = access;
        let (page, slot) = (self.pages.entry(word / PAGE_WORDS as u64).or_default(), word as usize % PAGE_WORDS);
        let (order, mut kept, mut alike) = (&mut self.order, 0, Alike::default());
        let now = Moment { round: order.round(), item };
        for level in 0..page.len() {
            let mut record = std::mem::take(&mut page[level][slot]);
            if record == Record::default() {
                break;
            }
            let (then, shared) = (record.moment(), record.bytes() & bytes);
            let same_group = order.is_this_group(then.round);
            let stands_in = shared == bytes && record.class().covers(class);
            if memory == Memory::Local && !same_group {
                continue;
            } else if shared == 0 {
            } else if then == now && stands_in {
                alike.is_enough = true;
            } else if !(class.conflicts(record.class(), same_group) || class.covers(record.class()) || stands_in) {
            } else if order.is_before(then, item, memory) {
                record = if class.covers(record.class()) { record.without(shared) } else { record };
            } else if !class.conflicts(record.class(), same_group) {
                alike.count(stands_in, same_group, order.division.of(then.item), order.division.of(item));
            } else if !(record.class().is_atomic() && !class.is_atomic() && order.has_acquired_from(item, word * WORD))
            {
                conflicts.push(Conflict {
                    item: WorkItem {
                        group: self.forgotten_groups + u64::from(order.group_of(then.round)),
                        local: then.item,
                    },
                    site: record.site(),
                    class: record.class(),
                    word: word * WORD,
                    bytes: shared,
                    across_barrier: same_group && order.has_met_since(then.round),
                });
                // One finding is enough for a word that is overwritten.
                record = if class == Class::WRITE { record.without(shared) } else { record };
            }
            if record.bytes() != 0 {
                page[kept][slot] = record;
                kept += 1;
            }
        }
        if alike.is_enough || alike.proves_all(order.synchronizes(), self.has_sub_group_barriers) {
            return;
        }
        let new = Record::new(now, site, class, bytes);
        if let Some(level) = page[..kept].iter_mut().find(|level| level[slot].without(15) == new.without(15)) {
            return level[slot].0 |= new.0;
        }
        if kept == page.len() {
            page.push(Box::new([Record::default(); PAGE_WORDS]));
        }
        page[kept][slot] = new;
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub item: u32,
    pub site: u32,
    pub class: Class,
    pub memory: Memory,
}

/// The records that conflict with all that a new access does, and are not ordered before it.
#[derive(Default)]
struct Alike {
    is_enough: bool,
    in_other_groups: usize,
    in_own_sub_group: usize,
    in_other_sub_groups: usize,
    /// One of the other sub-groups, and whether there is a second.
    other: Option<(usize, bool)>,
}

impl Alike {
    fn count(&mut self, stands_in: bool, same_group: bool, sub_group: usize, own_sub_group: usize) {
        if !stands_in {
        } else if !same_group {
            self.in_other_groups += 1;
        } else if sub_group == own_sub_group {
            self.in_own_sub_group += 1;
        } else {
            self.in_other_sub_groups += 1;
            let (first, has_second) = self.other.get_or_insert((sub_group, false));
            *has_second |= *first != sub_group;
        }
    }

    /// Whether every later access that races with the new one also races with one of these.
    fn proves_all(&self, synchronizes: bool, has_sub_group_barriers: bool) -> bool {
        let in_group = self.in_own_sub_group + self.in_other_sub_groups;
        if synchronizes {
            return self.in_other_groups + in_group >= MOST_ALIKE;
        }
        let spans_sub_groups = self.other.is_some_and(|(_, has_second)| has_second || self.in_own_sub_group > 0);
        self.in_other_groups > 0
            || if has_sub_group_barriers { spans_sub_groups || self.in_own_sub_group >= 2 } else { in_group >= 2 }
    }
}
