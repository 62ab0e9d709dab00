//! For each word of memory, the accesses that a later one could still race with.
//!
//! An access is forgotten once a later one that is ordered after it conflicts with all that it does, and is not
//! kept at all when others already prove every race that it could. Most words then need one record.
//!
//! Racing writes of one value are let pass, and so are their makers' reads of it. The last write that such a write has
//! replaced stays as [`AccessKind::OVERWRITTEN`], since it still races with a later write of another value.

use super::order::Moment;
use super::overflow::Overflow;
use super::records::{Pages, Record, Records, Slot};
use super::{AccessKind, MemorySpace, Order};
use crate::api::WorkItem;

const WORD: u64 = 4;
/// With release and acquire no number of like accesses is always enough. Beyond this many, they go to the [`Overflow`].
const MAX_ALIKE: usize = 8;

/// An earlier access that races with the present one.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub item: WorkItem,
    pub site: u32,
    pub class: AccessKind,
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
    overflow: Overflow,
    /// The groups that ran before the rounds last started again.
    forgotten_groups: u64,
    has_sub_group_barriers: bool,
    /// The rounds ran out, so some accesses were forgotten or never recorded.
    pub has_overflowed: bool,
}

impl History {
    pub const LAST_SITE: u32 = Record::LAST_SITE;

    pub fn new(has_sub_group_barriers: bool) -> Self {
        Self { has_sub_group_barriers, ..Self::default() }
    }

    /// Groups must come in order. Skipping some forgets those before.
    pub fn start_group(&mut self, number: u64, items: usize, synchronizes: bool) {
        let is_full = self.order.round() > Record::LAST_ROUND / 2;
        if is_full || number != self.forgotten_groups + self.order.groups() {
            let division = self.order.division;
            let has_overflowed = self.has_overflowed || is_full;
            *self = Self { forgotten_groups: number, has_overflowed, ..Self::new(self.has_sub_group_barriers) };
            self.order.division = division;
        }
        self.order.start_group(items, synchronizes);
    }

    /// Records an access, and adds what it races with to `conflicts`.
    #[inline(always)]
    pub fn access(&mut self, access: Access, addresses: std::ops::Range<u64>, conflicts: &mut Vec<Conflict>) {
        if self.order.round() > Record::LAST_ROUND {
            self.has_overflowed = true;
            return;
        }
        for word in addresses.start / WORD..addresses.end.div_ceil(WORD) {
            let skipped = addresses.start.saturating_sub(word * WORD);
            let spare = (word * WORD + WORD).saturating_sub(addresses.end);
            let bytes = 15 << skipped & 15 >> spare;
            if self.overflow.has(word) || !replace_lone_record(self.pages.slot(word), &self.order, access, bytes) {
                self.access_word(access, word, bytes, conflicts);
            }
        }
    }

    fn access_word(&mut self, access: Access, word: u64, bytes: u8, conflicts: &mut Vec<Conflict>) {
        let Access { item, site, class, memory } = access;
        let Self { order, pages, overflow, forgotten_groups, .. } = self;
        let mut slot = pages.slot(word);
        let mut alike = Alike::default();
        let now = Moment { round: order.round(), item };
        let oldest = order.oldest_that_matters(memory);
        let earlier_conflicts = conflicts.len();
        let resets_counter = |order: &mut Order, earlier: AccessKind| {
            earlier.is_atomic() && !class.is_atomic() && order.has_acquired_from(item, word * WORD)
        };
        let conflict = |order: &Order, record: Record| {
            let then = record.moment();
            Conflict {
                item: WorkItem { group: *forgotten_groups + u64::from(order.group_of(then.round)), local: then.item },
                site: record.site(),
                class: record.class(),
                word: word * WORD,
                bytes: record.bytes() & bytes,
                across_barrier: order.is_this_group(then.round) && order.has_met_since(then.round),
            }
        };
        let mut records = Records::new();
        slot.take(&mut records);
        let mut overwritten = Records::new();
        records.retain(|record| {
            if record.class() == AccessKind::OVERWRITTEN {
                return record.moment().round >= oldest;
            }
            let then = record.moment();
            let earlier = record.class();
            let shared = record.bytes() & bytes;
            if then.round < oldest || shared == 0 {
                return then.round >= oldest;
            }
            let same_group = order.is_this_group(then.round);
            let may_race = class.conflicts(earlier, same_group);
            let stands_in = shared == bytes && earlier.covers(class);
            if then == now && stands_in {
                alike.is_enough = true;
                return true;
            }
            if !(may_race || stands_in || class.covers(earlier)) {
                return true;
            }
            let is_replaced = if order.is_before(then, item, memory) {
                class.covers(earlier)
            } else if !may_race {
                alike.is_enough |= stands_in && order.synchronizes() && order.is_never_released(then);
                alike.count(stands_in, same_group, order.division.of(then.item), order.division.of(item));
                false
            } else if resets_counter(order, earlier) {
                false
            } else {
                conflicts.push(conflict(order, *record));
                if [earlier, class] == [AccessKind::WRITE; 2] {
                    overwritten.push(Record::new(then, record.site(), AccessKind::OVERWRITTEN, shared));
                }
                // One finding is enough for a word that is overwritten.
                class == AccessKind::WRITE
            };
            if is_replaced {
                *record = record.without(shared);
            }
            record.bytes() != 0
        });
        if class.writes() {
            let superseded = overwritten.iter().fold(0, |all, record| all | record.bytes());
            records.retain(|record| {
                if record.class() != AccessKind::OVERWRITTEN || record.bytes() & bytes == 0 {
                    return true;
                }
                let is_ordered = order.is_before(record.moment(), item, memory);
                if !is_ordered && conflicts.len() == earlier_conflicts {
                    conflicts.push(Conflict { class: AccessKind::WRITE, ..conflict(order, *record) });
                }
                *record = record.without(if is_ordered && class == AccessKind::WRITE { bytes } else { superseded });
                record.bytes() != 0
            });
            records.append(&mut overwritten);
        }
        if overflow.has(word) {
            overflow.forget(word, oldest, 0);
            let races = |record: &Record| {
                class.conflicts(record.class(), order.is_this_group(record.moment().round))
                    && !order.is_before(record.moment(), item, memory)
                    && !resets_counter(order, record.class())
            };
            if conflicts.len() == earlier_conflicts
                && let Some(record) = overflow.rivals(word, class, bytes).find(races)
            {
                conflicts.push(conflict(order, record));
            }
            if class == AccessKind::WRITE {
                overflow.forget(word, oldest, bytes);
            }
            let stands_in = |last: &Record| last.bytes() & bytes == bytes;
            let last = overflow.last(word, class).filter(stands_in);
            alike.is_enough |= last.is_some_and(|last| order.is_never_released(last.moment()));
        }
        let new = Record::new(now, site, class, bytes);
        if alike.is_enough {
        } else if order.synchronizes() && alike.total() >= MAX_ALIKE {
            overflow.push(word, new);
        } else if order.synchronizes() || !alike.proves_all(self.has_sub_group_barriers) {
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
    let now = Moment { round: order.round(), item: access.item };
    let then = record.moment();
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
    pub class: AccessKind,
    pub memory: MemorySpace,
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

    fn total(&self) -> usize {
        self.in_other_groups + self.in_own_sub_group + self.in_other_sub_groups
    }

    /// Whether every later access that races with the new one also races with one of these, if only barriers order.
    fn proves_all(&self, has_sub_group_barriers: bool) -> bool {
        let in_group = self.in_own_sub_group + self.in_other_sub_groups;
        let spans_sub_groups = self.other.is_some_and(|(_, has_second)| has_second || self.in_own_sub_group > 0);
        self.in_other_groups > 0
            || if has_sub_group_barriers { spans_sub_groups || self.in_own_sub_group >= 2 } else { in_group >= 2 }
    }
}
