//! Logs a run's accesses to device memory: to undo the run, to compact its shadow, and to tell the caller.

use std::ops::Range;
use std::sync::Arc;

use clsan_passes::Mode;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::exec::{Footprint, RunContext};
use crate::memory::{Region, UndoLog};

/// The undo logs of a run, by the address of the allocation.
#[derive(Clone, Default)]
pub struct UndoLogs(Arc<Mutex<FxHashMap<usize, Arc<UndoLog>>>>);

impl UndoLogs {
    pub fn restore(&self) {
        self.0.lock().values().for_each(|undo| undo.restore());
    }
}

pub struct AccessLog {
    /// By object.
    changes: Vec<Option<Changes>>,
    /// `None` if the run cannot be undone.
    pub undos: Option<UndoLogs>,
    /// `None` unless the caller has asked for it.
    pub footprint: Option<Footprint>,
    /// That of a batch of groups, if it must be compared with those of other batches.
    pub batch_footprint: Option<Footprint>,
}

struct Changes {
    region: Region,
    /// Objects in one allocation share it.
    undo: Option<Arc<UndoLog>>,
    /// Spans the offsets whose shadow may have changed.
    hull: Range<usize>,
}

impl AccessLog {
    pub fn new(run: &RunContext, can_undo: bool) -> Self {
        let footprint = Footprint::if_requested(run.launch);
        Self { changes: Vec::new(), undos: can_undo.then(UndoLogs::default), footprint, batch_footprint: None }
    }

    /// Call before the access. `range` is in the region's allocation.
    #[inline]
    pub fn record(&mut self, object: usize, region: &Region, range: Range<usize>, mode: Mode, is_atomic: bool) {
        if mode.writes() {
            self.record_change(object, region, range.clone());
        }
        for footprint in [&mut self.footprint, &mut self.batch_footprint].into_iter().flatten() {
            footprint.recorder(object, region, mode.writes(), is_atomic)(range.clone());
        }
    }

    /// Call before the range or its shadow changes, for whatever reason.
    #[inline]
    pub fn record_change(&mut self, object: usize, region: &Region, range: Range<usize>) {
        let Changes { undo, .. } = self.widen_hull(object, region, range.clone());
        undo.iter().for_each(|undo| undo.save(range.clone()));
    }

    #[inline(always)]
    fn widen_hull(&mut self, object: usize, region: &Region, range: Range<usize>) -> &Changes {
        if self.changes.get(object).is_none_or(Option::is_none) {
            self.begin(object, region, range.clone());
        }
        let changes = self.changes[object].as_mut().expect("it has begun");
        changes.hull = changes.hull.start.min(range.start)..changes.hull.end.max(range.end);
        changes
    }

    #[cold]
    fn begin(&mut self, object: usize, region: &Region, hull: Range<usize>) {
        let undo = self.undos.as_ref().map(|undos| {
            let mut undos = undos.0.lock();
            let shared = undos.entry(region.allocation.as_ptr() as usize);
            shared.or_insert_with(|| Arc::new(UndoLog::new(region.allocation.clone()))).clone()
        });
        self.changes.resize_with(self.changes.len().max(object + 1), || None);
        self.changes[object] = Some(Changes { region: region.clone(), undo, hull });
    }

    pub fn undo(&self) {
        self.undos.iter().for_each(UndoLogs::restore);
    }

    /// Takes over the log of another thread of the run. The undo logs are shared already.
    pub fn merge(&mut self, other: Self) {
        for (object, changes) in other.changes.into_iter().enumerate() {
            if let Some(Changes { region, hull, .. }) = changes {
                self.widen_hull(object, &region, hull);
            }
        }
        self.footprint.iter_mut().zip(other.footprint).for_each(|(own, other)| own.merge(other));
    }

    pub fn compact_shadows(&self) {
        self.changes.iter().flatten().for_each(|it| it.region.allocation.compact_shadow(it.hull.clone()));
    }
}
