//! For each word of memory, the accesses that a later one could still race with.
//!
//! A record *covers* an access if it conflicts with everything that the access does. A record is dropped once a later
//! access that is ordered after it covers it. An access is not recorded at all when other records already reveal every
//! race that it could. Most words then need one record.
//!
//! Racing writes of the same value are tolerated, and so are their work-items' later reads of it. The last write that
//! such a write has replaced stays as [`AccessKind::OVERWRITTEN`], since it still races with a later write of another
//! value.

use clsan_ir::abi::SubGroups;

use super::overflow::Overflow;
use super::records::{Record, RecordPages, Records, Slot};
use super::updates::Updates;
use super::{AccessKind, AccessTime, Epoch, HappensBefore, MemorySpace, Rules};

const WORD: u64 = 4;
/// With release and acquire, no fixed number of equivalent records is always enough. Further ones go to the
/// [`Overflow`].
const MAX_EQUIVALENT: usize = 8;

/// An earlier access that races with the present one.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub group: u64,
    pub item: u32,
    pub epoch: Epoch,
    pub site: u32,
    pub kind: AccessKind,
    /// For a write, the site at which its work-item had just read the bytes. That read races with the present access too.
    pub read_site: Option<u32>,
    /// A word that both touch, and a bit for each of its bytes that they do.
    pub word: u64,
    pub bytes: u8,
}

pub struct History {
    pub order: HappensBefore,
    pages: RecordPages,
    overflow: Overflow,
    updates: Updates,
    /// The groups that ran before the epochs last started afresh.
    forgotten_groups: u64,
    /// The epochs ran out, so some accesses were forgotten or never recorded.
    pub has_overflowed: bool,
    /// The earlier accesses that would race with the last one but for lockstep. The caller empties it.
    pub reliances: Vec<Conflict>,
}

impl History {
    pub const MAX_SITE: u32 = Record::MAX_SITE;

    pub fn new(layout: SubGroups, rules: Rules) -> Self {
        let order = HappensBefore::new(layout, rules);
        let (pages, overflow, updates) = Default::default();
        Self { order, pages, overflow, updates, forgotten_groups: 0, has_overflowed: false, reliances: Vec::new() }
    }

    /// Groups must come in order. Skipping some forgets those before.
    pub fn start_group(&mut self, number: u64, items: usize) {
        let is_full = self.order.epoch() > Record::MAX_EPOCH / 2;
        if is_full || number != self.forgotten_groups + self.order.groups() {
            let has_overflowed = self.has_overflowed || is_full;
            let fresh = Self::new(self.order.layout(), self.order.rules());
            *self = Self { forgotten_groups: number, has_overflowed, ..fresh };
        }
        self.order.start_group(items);
    }

    /// Records an access, and adds what it races with to `conflicts`.
    #[inline(always)]
    pub fn access(&mut self, access: AccessEvent, addresses: std::ops::Range<u64>, conflicts: &mut Vec<Conflict>) {
        if self.order.epoch() > Record::MAX_EPOCH {
            self.has_overflowed = true;
            return;
        }
        for word in addresses.start / WORD..addresses.end.div_ceil(WORD) {
            let skipped = addresses.start.saturating_sub(word * WORD);
            let spare = (word * WORD + WORD).saturating_sub(addresses.end);
            let bytes = 15 << skipped & 15 >> spare;
            if self.overflow.has(word)
                || !replace_lone_record(self.pages.slot(word), &self.order, &mut self.updates, access, bytes)
            {
                self.access_word(access, word, bytes, conflicts);
            }
        }
    }

    fn access_word(&mut self, access: AccessEvent, word: u64, bytes: u8, conflicts: &mut Vec<Conflict>) {
        let AccessEvent { item, site, kind, memory } = access;
        let Self { order, pages, overflow, updates, forgotten_groups, reliances, .. } = self;
        let mut slot = pages.slot(word);
        let mut equivalent = EquivalentAccesses::default();
        let now = AccessTime { epoch: order.epoch(), item };
        let oldest = order.oldest_that_matters(memory);
        let rules = order.rules();
        let narrowest_atomic = rules.narrowest_atomics[usize::from(memory != MemorySpace::Local)];
        let earlier_conflicts = conflicts.len();
        // A work-item may reset a counter with a plain write once it has acquired through it.
        let resets_counter = |order: &mut HappensBefore, earlier: AccessKind| {
            earlier.is_atomic() && !kind.is_atomic() && order.has_acquired_from(item, word * WORD, memory)
        };
        let mut records = Records::new();
        slot.take(&mut records);
        let own_read = records.iter().find(|record| is_updated_by(**record, now, kind, bytes)).copied();
        let conflict = |order: &HappensBefore, record: Record| {
            let then = record.time();
            let (read_site, site) = updates.sites(record);
            Conflict {
                group: *forgotten_groups + u64::from(order.group_of(then.epoch)),
                item: then.item,
                epoch: then.epoch,
                site,
                kind: record.kind(),
                // This work-item's own read has shown the race between reads and writes already.
                read_site: read_site.filter(|_| own_read.is_none()),
                word: word * WORD,
                bytes: record.bytes() & bytes,
            }
        };
        let mut overwritten = Records::new();
        let mut keeps_one_in_lockstep = false;
        records.retain(|record| {
            if record.kind() == AccessKind::OVERWRITTEN {
                return record.time().epoch >= oldest;
            }
            let then = record.time();
            let earlier = record.kind();
            let shared = record.bytes() & bytes;
            if then.epoch < oldest || shared == 0 {
                return then.epoch >= oldest;
            }
            let same_group = order.is_this_group(then.epoch);
            let may_race = kind.conflicts(earlier, order.scope_holding(then, item));
            let is_covered = shared == bytes && earlier.covers(kind);
            if then == now && is_covered {
                equivalent.is_enough = true;
                return true;
            }
            if !(may_race || is_covered || kind.covers(earlier)) {
                return true;
            }
            let is_replaced = if order.is_before(then, item, memory) {
                // A third atomic whose scope holds only the later one's work-item may still race with the earlier.
                let stays =
                    kind.is_atomic() && rules.synchronizes && order.scope_holding(then, item) > narrowest_atomic;
                let [sub_group, own] = [then.item, item].map(|item| order.layout().of(item));
                equivalent.count(stays && is_covered, same_group, sub_group, own);
                kind.covers(earlier) && !stays
            } else if order.is_before_in_lockstep(then, item, memory) {
                reliances.extend(may_race.then(|| conflict(order, *record)));
                // One other work-item's read stays, to show that this one's own next write relies on lockstep.
                kind.covers(earlier) && (may_race || std::mem::replace(&mut keeps_one_in_lockstep, true))
            } else if !may_race {
                equivalent.is_enough |= is_covered && rules.synchronizes && order.is_never_released(then);
                equivalent.count(is_covered, same_group, order.layout().of(then.item), order.layout().of(item));
                false
            } else if resets_counter(order, earlier) {
                false
            } else {
                conflicts.push(conflict(order, *record));
                if [earlier, kind] == [AccessKind::WRITE; 2] {
                    overwritten.push(Record::new(then, updates.sites(*record).1, AccessKind::OVERWRITTEN, shared));
                }
                // One finding is enough for a word that is overwritten.
                kind == AccessKind::WRITE
            };
            if is_replaced {
                *record = record.without(shared);
            }
            record.bytes() != 0
        });
        if kind.writes() {
            let superseded = overwritten.iter().fold(0, |all, record| all | record.bytes());
            records.retain(|record| {
                if record.kind() != AccessKind::OVERWRITTEN || record.bytes() & bytes == 0 {
                    return true;
                }
                let is_ordered = order.is_before(record.time(), item, memory)
                    || order.is_before_in_lockstep(record.time(), item, memory);
                if !is_ordered && conflicts.len() == earlier_conflicts {
                    conflicts.push(Conflict { kind: AccessKind::WRITE, ..conflict(order, *record) });
                }
                *record = record.without(if is_ordered && kind == AccessKind::WRITE { bytes } else { superseded });
                record.bytes() != 0
            });
            records.append(&mut overwritten);
        }
        if overflow.has(word) {
            overflow.forget(word, oldest, 0);
            let races = |record: &Record| {
                kind.conflicts(record.kind(), order.scope_holding(record.time(), item))
                    && !order.is_before(record.time(), item, memory)
                    && !order.is_before_in_lockstep(record.time(), item, memory)
                    && !resets_counter(order, record.kind())
            };
            if conflicts.len() == earlier_conflicts
                && let Some(record) = overflow.conflicting(word, kind, bytes).find(races)
            {
                conflicts.push(conflict(order, record));
            }
            if kind == AccessKind::WRITE {
                overflow.forget(word, oldest, bytes);
            }
            let is_covered = |last: &Record| last.bytes() & bytes == bytes;
            let last = overflow.last(word, kind).filter(is_covered);
            equivalent.is_enough |= last.is_some_and(|last| order.is_never_released(last.time()));
        }
        let new = match own_read {
            Some(read) => updates.record(now, read.site(), site, bytes),
            None => Record::new(now, site, kind, bytes),
        };
        if equivalent.is_enough {
        } else if rules.synchronizes && equivalent.total() >= MAX_EQUIVALENT {
            overflow.push(word, new);
        } else if rules.synchronizes || !equivalent.reveal_all_races(rules.has_sub_group_scope) {
            match records.iter_mut().find_map(|record| Some((record.joined(new)?, record))) {
                Some((both, record)) => *record = both,
                None => records.push(new),
            }
        }
        slot.put(&records);
    }
}

/// The fast path, for a word that has no record that matters but perhaps the work-item's own. It does just what
/// [`History::access_word`] would, or returns false.
#[inline(always)]
fn replace_lone_record(
    mut slot: Slot,
    order: &HappensBefore,
    updates: &mut Updates,
    access: AccessEvent,
    bytes: u8,
) -> bool {
    let Some(record) = slot.lone() else { return false };
    let now = AccessTime { epoch: order.epoch(), item: access.item };
    let then = record.time();
    if then == now && record.bytes() & bytes == bytes && record.kind().covers(access.kind) {
        return true;
    }
    let is_obsolete = *record == Record::NONE
        || then.epoch < order.oldest_that_matters(access.memory)
        || then == now && record.bytes() & !bytes == 0 && access.kind.covers(record.kind());
    if is_obsolete {
        *record = if is_updated_by(*record, now, access.kind, bytes) {
            updates.record(now, record.site(), access.site, bytes)
        } else {
            Record::new(now, access.site, access.kind, bytes)
        };
    }
    is_obsolete
}

/// Whether an access is a plain write of bytes that its work-item has read, as recorded, in the same epoch.
#[inline(always)]
fn is_updated_by(record: Record, now: AccessTime, kind: AccessKind, bytes: u8) -> bool {
    kind == AccessKind::WRITE
        && record.kind() == AccessKind::READ
        && record.time() == now
        && record.bytes() & bytes == bytes
}

#[derive(Clone, Copy)]
pub struct AccessEvent {
    pub item: u32,
    pub site: u32,
    pub kind: AccessKind,
    pub memory: MemorySpace,
}

/// Counts the records that cover a new access and are not ordered before it, to decide whether it needs a record.
#[derive(Default)]
struct EquivalentAccesses {
    is_enough: bool,
    in_other_groups: usize,
    in_own_sub_group: usize,
    in_other_sub_groups: usize,
    /// One of the other sub-groups, and whether there is a second.
    other: Option<(usize, bool)>,
}

impl EquivalentAccesses {
    fn count(&mut self, is_covered: bool, same_group: bool, sub_group: usize, own_sub_group: usize) {
        if !is_covered {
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
    fn reveal_all_races(&self, has_sub_group_scope: bool) -> bool {
        let in_group = self.in_own_sub_group + self.in_other_sub_groups;
        let spans_sub_groups = self.other.is_some_and(|(_, has_second)| has_second || self.in_own_sub_group > 0);
        self.in_other_groups > 0
            || if has_sub_group_scope { spans_sub_groups || self.in_own_sub_group >= 2 } else { in_group >= 2 }
    }
}
