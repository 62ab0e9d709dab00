//! Logs a run's accesses to device memory: to undo the run, to compact its shadow, and to tell the caller.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use clsan_passes::Mode;
use rustc_hash::FxHashMap;

use crate::api::Touched;
use crate::exec::Machine;
use crate::memory::{Allocation, Region, UndoLog};

/// As in [`crate::Outcome::touched_elsewhere`].
type Elsewhere = Vec<(usize, Touched)>;

pub struct AccessLog {
    can_undo: bool,
    is_exact: bool,
    /// By object.
    objects: Vec<Option<ObjectLog>>,
    undos: FxHashMap<*const Allocation, Rc<UndoLog>>,
}

struct ObjectLog {
    region: Region,
    /// Objects in one allocation share it.
    undo: Option<Rc<UndoLog>>,
    /// Spans the offsets whose shadow may have changed.
    changed: Range<usize>,
    /// By plain accesses, then by atomic ones. Empty unless the footprint is exact.
    read: [ByteSet; 2],
    written: [ByteSet; 2],
}

const EMPTY: Range<usize> = Range { start: usize::MAX, end: 0 };

fn widen(hull: &mut Range<usize>, range: &Range<usize>) {
    *hull = hull.start.min(range.start)..hull.end.max(range.end);
}

/// A set of offsets in an allocation.
struct ByteSet {
    hull: Range<usize>,
    bits: Vec<u64>,
}

impl ByteSet {
    fn new(size: usize) -> Self {
        Self { hull: EMPTY, bits: vec![0; size.div_ceil(64)] }
    }

    #[inline]
    fn add(&mut self, range: Range<usize>) {
        widen(&mut self.hull, &range);
        for index in range.start / 64..range.end.div_ceil(64) {
            let skipped = range.start.saturating_sub(index * 64);
            let spare = (index * 64 + 64).saturating_sub(range.end);
            self.bits[index] |= u64::MAX << skipped & u64::MAX >> spare;
        }
    }

    fn ranges(&self) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in self.hull.start / 64..self.hull.end.div_ceil(64) {
            let mut word = self.bits[index];
            while word != 0 {
                let skipped = word.trailing_zeros();
                let length = (word >> skipped).trailing_ones();
                let start = index * 64 + skipped as usize;
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end += length as usize,
                    _ => ranges.push(start..start + length as usize),
                }
                word &= u64::MAX.checked_shl(skipped + length).unwrap_or(0);
            }
        }
        ranges
    }
}

impl AccessLog {
    pub fn new(can_undo: bool, is_exact: bool) -> Self {
        Self { can_undo, is_exact, objects: Vec::new(), undos: FxHashMap::default() }
    }

    /// Call before the access. `range` is in the region's allocation.
    #[inline]
    pub fn record(&mut self, object: usize, region: &Region, range: Range<usize>, mode: Mode, is_atomic: bool) {
        if mode.writes() {
            self.record_change(object, region, range.clone());
        }
        if self.is_exact {
            let log = self.log_of(object, region);
            let bytes = if mode.writes() { &mut log.written } else { &mut log.read };
            bytes[usize::from(is_atomic)].add(range);
        }
    }

    /// Call before the range or its shadow changes, for whatever reason.
    #[inline]
    pub fn record_change(&mut self, object: usize, region: &Region, range: Range<usize>) {
        let log = self.log_of(object, region);
        widen(&mut log.changed, &range);
        log.undo.iter().for_each(|undo| undo.save(range.clone()));
    }

    #[inline]
    fn log_of(&mut self, object: usize, region: &Region) -> &mut ObjectLog {
        if self.objects.get(object).is_none_or(Option::is_none) {
            self.begin(object, region);
        }
        self.objects[object].as_mut().expect("it has begun")
    }

    #[cold]
    fn begin(&mut self, object: usize, region: &Region) {
        let undo = self.can_undo.then(|| {
            let shared = self.undos.entry(Arc::as_ptr(&region.allocation));
            shared.or_insert_with(|| Rc::new(UndoLog::new(region.allocation.clone()))).clone()
        });
        let size = if self.is_exact { region.allocation.size() } else { 0 };
        self.objects.resize_with(self.objects.len().max(object + 1), || None);
        let none = || [ByteSet::new(size), ByteSet::new(size)];
        self.objects[object] =
            Some(ObjectLog { region: region.clone(), undo, changed: EMPTY, read: none(), written: none() });
    }

    pub fn undo(&self) {
        self.undos.values().for_each(|undo| undo.restore());
    }

    pub fn finish(&self, machine: &Machine) -> Option<(Vec<Touched>, Elsewhere)> {
        self.objects.iter().flatten().for_each(|log| log.region.allocation.compact_shadow(log.changed.clone()));
        let touched = |object: usize| match self.objects.get(object) {
            Some(Some(log)) => Touched {
                read: log.read[0].ranges(),
                written: log.written[0].ranges(),
                read_atomically: log.read[1].ranges(),
                written_atomically: log.written[1].ranges(),
            },
            _ => Touched::default(),
        };
        let arguments = machine.run.launch.arguments.len();
        let others = self.objects.iter().enumerate().skip(arguments);
        let others = others
            .filter_map(|(object, log)| Some((log.as_ref()?.region.allocation.as_ptr() as usize, touched(object))));
        self.is_exact.then(|| ((0..arguments).map(touched).collect(), others.collect()))
    }
}
