//! For each word of memory, the accesses that a later one could still race with.
//!
//! An access is forgotten once a later one that is ordered after it conflicts with all that it does, and is not
//! kept at all when others already prove every race that it could. Most words then need one record.

use super::order::Moment;
use super::records::{Pages, Record, Records, Slot};
use super::{Class, Memory, Order};
use crate::launch::WorkItem;

const WORD: u64 = 4;
/// With release and acquire no number of like accesses is always enough. This many are kept.
const MOST_ALIKE: usize = 8;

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
    pages: Pages,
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
    #[inline(always)]
    pub fn access(&mut self, access: Access, addresses: std::ops::Range<u64>, conflicts: &mut Vec<Conflict>) {
        if self.order.round() > Record::LAST_ROUND {
            return;
        }
        for word in addresses.start / WORD..addresses.end.div_ceil(WORD) {
            let (skipped, spare) =
                (addresses.start.saturating_sub(word * WORD), (word * WORD + WORD).saturating_sub(addresses.end));
            let bytes = 15 << skipped & 15 >> spare;
            if !replace_lone_record(self.pages.slot(word), &self.order, access, bytes) {
                self.access_word(access, word, bytes, conflicts);
            }
        }
    }

    fn access_word(&mut self, access: Access, word: u64, bytes: u8, conflicts: &mut Vec<Conflict>) {
        let Access { item, site, class, memory } = access;
        let (order, mut slot, mut alike) = (&mut self.order, self.pages.slot(word), Alike::default());
        let (now, oldest) = (Moment { round: order.round(), item }, order.oldest_that_matters(memory));
        let mut records = Records::new();
        slot.take(&mut records);
        records.retain(|record| {
            let (then, earlier, shared) = (record.moment(), record.class(), record.bytes() & bytes);
            if then.round < oldest || shared == 0 {
                return then.round >= oldest;
            }
            let same_group = order.is_this_group(then.round);
            let (may_race, stands_in) =
                (class.conflicts(earlier, same_group), shared == bytes && earlier.covers(class));
            if then == now && stands_in {
                alike.is_enough = true;
                return true;
            }
            if !(may_race || stands_in || class.covers(earlier)) {
                return true;
            }
            let resets_counter = |order: &mut Order| {
                earlier.is_atomic() && !class.is_atomic() && order.has_acquired_from(item, word * WORD)
            };
            let is_replaced = if order.is_before(then, item, memory) {
                class.covers(earlier)
            } else if !may_race {
                alike.count(stands_in, same_group, order.division.of(then.item), order.division.of(item));
                false
            } else if resets_counter(order) {
                false
            } else {
                let group = self.forgotten_groups + u64::from(order.group_of(then.round));
                conflicts.push(Conflict {
                    item: WorkItem { group, local: then.item },
                    site: record.site(),
                    class: earlier,
                    word: word * WORD,
                    bytes: shared,
                    across_barrier: same_group && order.has_met_since(then.round),
                });
                // One finding is enough for a word that is overwritten.
                class == Class::WRITE
            };
            if is_replaced {
                *record = record.without(shared);
            }
            record.bytes() != 0
        });
        if !alike.is_enough && !alike.proves_all(order.synchronizes(), self.has_sub_group_barriers) {
            let new = Record::new(now, site, class, bytes);
            match records.iter_mut().find_map(|record| Some((record.joined(new)?, record))) {
                Some((both, record)) => *record = both,
                None => records.push(new),
            }
        }
        slot.put(&records);
    }
}

/// The usual case, in which the word has no record that matters but perhaps the work-item's own. It does just what
/// [`History::access_word`] would, or gives false.
#[inline(always)]
fn replace_lone_record(mut slot: Slot, order: &Order, access: Access, bytes: u8) -> bool {
    let Some(record) = slot.lone() else { return false };
    let (now, then) = (Moment { round: order.round(), item: access.item }, record.moment());
    if then == now && record.bytes() & bytes == bytes && record.class().covers(access.class) {
        return true;
    }
    let is_obsolete = *record == Record::NONE
        || then.round < order.oldest_that_matters(access.memory)
        || then == now && record.bytes() & !bytes == 0 && access.class.covers(record.class());
    if is_obsolete {
        *record = Record::new(now, access.site, access.class, bytes);
    }
    is_obsolete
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
