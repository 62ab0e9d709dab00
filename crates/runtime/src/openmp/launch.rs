//! The launch of a region: it must not use stale data, and what it writes makes the host's copy stale.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Kind;
use parking_lot::Mutex;

use super::mapping::{self, Mapping};
use super::mirror::{Change, knows_written_bytes};
use crate::{StackId, findings};

pub struct RegionLaunch {
    construct: StackId,
    is_deferred: bool,
    /// By device address.
    uses: Mutex<BTreeMap<usize, Use>>,
}

struct Use {
    mapping: Arc<Mapping>,
    /// What the region's code may do to it.
    reads: bool,
    writes: bool,
    /// The runs of stale bytes, in order, as offsets in the mapping.
    poisoned: Vec<Range<usize>>,
}

impl RegionLaunch {
    pub(super) fn new(construct: StackId, is_deferred: bool) -> Self {
        Self { construct, is_deferred, uses: Mutex::default() }
    }

    /// Must be called before the kernel first uses some device memory.
    pub fn reach(&self, addresses: &Range<usize>, (reads, writes): (bool, bool)) {
        let mut uses = self.uses.lock();
        for mapping in mapping::on_device(addresses) {
            let first_use = || Use { poisoned: self.prepare(&mapping), mapping: mapping.clone(), reads, writes };
            let known = uses.entry(mapping.device.start).or_insert_with(first_use);
            known.reads |= reads;
            known.writes |= writes;
        }
    }

    fn prepare(&self, mapping: &Mapping) -> Vec<Range<usize>> {
        let mut poisoned = Vec::new();
        mapping.with_mirror(|mirror| {
            if mirror.has_snapshot() {
                mirror.compare(Change::ByHost);
            }
            match !self.is_deferred && knows_written_bytes() && findings::is_enabled(Kind::Mapping) {
                true => poisoned = mirror.poison_stale_bytes(),
                false => mirror.distrust_marks(),
            }
        });
        poisoned
    }

    pub fn is_stale(&self, addresses: Range<usize>) -> bool {
        self.uses.lock().range(..addresses.end).any(|(&start, Use { poisoned, .. })| {
            let next = poisoned.partition_point(|run| start + run.end <= addresses.start);
            poisoned.get(next).is_some_and(|run| start + run.start < addresses.end)
        })
    }

    /// Runs after the kernel.
    pub fn finish(&self, has_findings: bool) {
        let uses = self.uses.lock();
        let written = uses.values().filter(|it| it.writes).count();
        for Use { mapping, reads, writes, poisoned } in uses.values() {
            mapping.with_mirror(|mirror| {
                mirror.remove_poison(poisoned);
                mirror.excuses_unwritten_bytes |= has_findings;
                let writes_others = written > usize::from(*writes);
                mirror.was_consumed = *reads && writes_others || mirror.was_consumed && !writes;
                if *writes {
                    mirror.writer = Some(self.construct).filter(|_| !self.is_deferred);
                }
            });
        }
    }

    /// The mappings that it has used.
    pub(super) fn mappings(&self) -> Vec<Arc<Mapping>> {
        self.uses.lock().values().map(|it| it.mapping.clone()).collect()
    }
}
