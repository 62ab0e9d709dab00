//! The accesses to a word beyond the few that the history keeps beside it.
//!
//! With release and acquire, each of many equivalent accesses may be the only one that a later write is not ordered
//! after. So all are kept, in lists that only a conflicting access scans.

use clsan_ir::memory_model::MemoryScope;
use rustc_hash::FxHashMap;

use super::records::Record;
use super::{AccessKind, AccessTime, Epoch};

/// Records that differ only in their work-items, which are evenly spaced.
#[derive(Clone, Copy)]
struct Run {
    first: Record,
    step: u32,
    count: u32,
}

impl Run {
    fn get(self, index: u32) -> Record {
        let AccessTime { epoch, item } = self.first.time();
        let time = AccessTime { epoch, item: item + index * self.step };
        Record::new(time, self.first.site(), self.first.kind(), self.first.bytes())
    }

    /// Returns false when the record neither continues the run nor equals its last.
    fn absorb(&mut self, record: Record) -> bool {
        let step = if self.count > 1 { self.step } else { record.time().item.saturating_sub(self.first.time().item) };
        let longer = Self { step, count: self.count + 1, ..*self };
        if self.get(self.count - 1) != record && longer.get(self.count) == record {
            *self = longer;
        }
        self.get(self.count - 1) == record
    }
}

/// The runs of one kind of access, from the oldest.
struct List {
    kind: AccessKind,
    runs: Vec<Run>,
}

#[derive(Default)]
pub struct Overflow(FxHashMap<u64, Vec<List>>);

impl Overflow {
    #[inline(always)]
    pub fn has(&self, word: u64) -> bool {
        !self.0.is_empty() && self.0.contains_key(&word)
    }

    pub fn last(&self, word: u64, kind: AccessKind) -> Option<Record> {
        let run = self.0.get(&word)?.iter().find(|list| list.kind == kind)?.runs.last()?;
        Some(run.get(run.count - 1))
    }

    pub fn push(&mut self, word: u64, record: Record) {
        let lists = self.0.entry(word).or_default();
        let position = lists.iter().position(|list| list.kind == record.kind()).unwrap_or_else(|| {
            lists.push(List { kind: record.kind(), runs: Vec::new() });
            lists.len() - 1
        });
        let runs = &mut lists[position].runs;
        if !runs.last_mut().is_some_and(|run| run.absorb(record)) {
            runs.push(Run { first: record, step: 0, count: 1 });
        }
    }

    /// The records of these bytes whose kind can conflict with `kind`.
    pub fn conflicting(&self, word: u64, kind: AccessKind, bytes: u8) -> impl Iterator<Item = Record> {
        let lists =
            self.0.get(&word).into_iter().flatten().filter(move |list| kind.conflicts(list.kind, MemoryScope::Device));
        let runs = lists.flat_map(|list| &list.runs).filter(move |run| run.first.bytes() & bytes != 0);
        runs.flat_map(|&run| (0..run.count).map(move |index| run.get(index)))
    }

    /// Forgets what came before an epoch, and all accesses to some bytes.
    pub fn forget(&mut self, word: u64, oldest: Epoch, bytes: u8) {
        let Some(lists) = self.0.get_mut(&word) else { return };
        lists.retain_mut(|List { runs, .. }| {
            runs.drain(..runs.partition_point(|run| run.first.time().epoch < oldest));
            if bytes != 0 {
                runs.iter_mut().for_each(|run| run.first = run.first.without(bytes));
                runs.retain(|run| run.first.bytes() != 0);
            }
            !runs.is_empty()
        });
        if lists.is_empty() {
            self.0.remove(&word);
        }
    }
}

#[test]
fn gives_back_the_records_that_it_was_given() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut overflow = Overflow::default();
        let record = |_| Record::new(AccessTime { epoch: 1, item: rng.u32(..6) }, rng.u32(..2), AccessKind::READ, 15);
        let mut given: Vec<_> = (0..12).map(record).collect();
        given.iter().for_each(|&record| overflow.push(7, record));
        given.dedup();
        assert_eq!(overflow.conflicting(7, AccessKind::WRITE, 1).collect::<Vec<_>>(), given);
        assert_eq!(overflow.conflicting(7, AccessKind::READ, 1).count(), 0);
    }
}
