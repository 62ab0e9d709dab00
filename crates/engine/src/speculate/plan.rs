//! Decides what speculative code must track in one launch, and holds the shadows and undo logs for that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use clsan_diagnostic::Group;
use clsan_passes::prove::Proof;
use clsan_passes::{ObjectUse, PreparedKernel, TrackingFlags, Usage};
use fixedbitset::FixedBitSet;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Precision;
use super::race_shadows::{Cells, Granularity, ThreadCells};
use super::write_only::{StoreLog, WriteBitmap};
use crate::api::Launch;
use crate::exec::{Backing, Bindings, BoundObject, HookResult, RunContext, abort_if, pool};
use crate::memory::{Allocation, Region, UndoLog};
use crate::races::filter::CellEncoding;

/// The threads' own cells may take this many times the size of an allocation, and so many blocks on top.
const MAX_CELL_OVERHEAD: usize = 4;
const SPARE_BLOCKS: usize = 4096;

pub enum RaceShadow {
    /// No race is possible.
    None,
    /// For memory that is only written. Each thread has a bitmap, and merges it into this one at its end.
    WriteBitmaps(Granularity, Mutex<Option<WriteBitmap>>),
    /// For such memory too, if stores of one value may race. Each thread has a log, and leaves it here at its end.
    StoreLogs(Granularity, Mutex<Vec<StoreLog>>),
    /// Each thread has its own cells, and compares them at its end with those of the threads that have finished.
    ThreadCells {
        granularity: Granularity,
        encoding: CellEncoding,
        finished: Mutex<Vec<ThreadCells>>,
        blocks_left: AtomicIsize,
    },
    /// Slower, since it needs atomics, but no larger for many threads.
    SharedCells(Cells, CellEncoding),
    /// The monitor's exact detector has its own.
    Exact,
}

impl RaceShadow {
    pub fn is_write_only(&self) -> bool {
        matches!(self, Self::WriteBitmaps(..) | Self::StoreLogs(..))
    }
}

/// An allocation that the launch can reach.
pub struct TrackedAllocation {
    pub allocation: Arc<Allocation>,
    /// How many others the launch had reached before it.
    pub number: usize,
    /// `None` when a second run would overwrite all that the first has written, and read none of it.
    pub undo: Option<UndoLog>,
    pub races: RaceShadow,
    /// Whether code maintains and checks its shadow. If not, it is wholly initialised and stays so.
    pub has_shadow: bool,
    is_dense: bool,
    /// Whether its race shadow, if it has one, is one for memory that is only written.
    is_write_only: bool,
}

/// The checks that a launch can do without, though they were not proved needless. Each set is of objects.
#[derive(Default)]
pub struct Amplified {
    /// An earlier launch has made the same accesses without a race.
    pub race_free: FixedBitSet,
    /// Likewise without an invalid one.
    pub in_bounds: FixedBitSet,
    /// Likewise without reading uninitialised bytes of this private or local memory.
    pub initialised: FixedBitSet,
    /// Likewise, and has written every byte of this buffer without reading any. So it needs no shadow meanwhile.
    pub written_whole: FixedBitSet,
    /// Local memory that every group accesses alike, so that a thread checks it for races only in its first.
    pub alike_in_groups: FixedBitSet,
}

impl Amplified {
    pub fn has_passed(&self) -> bool {
        [&self.race_free, &self.in_bounds, &self.initialised, &self.written_whole]
            .iter()
            .any(|objects| !objects.is_clear())
    }
}

/// How one run goes about its checks.
#[derive(Default)]
pub struct Strategy {
    /// As in [`clsan_passes::Variant`].
    pub conservative: bool,
    pub precision: Precision,
    /// How many groups may abort. It must be 0 unless [`groups_are_independent`].
    pub max_deferred: usize,
    pub amplified: Amplified,
    /// Whether to compile code without the checks that an earlier launch has passed. If not, only race checks are
    /// turned off.
    pub omits_checks: bool,
    /// As for [`BoundObject::is_dense`].
    pub saved_per_item: u64,
}

/// Whether no group can tell what another has done, so that they may run in different tiers and in any order.
pub fn groups_are_independent(prepared: &PreparedKernel, bindings: &Bindings, launch: &Launch, proof: &Proof) -> bool {
    let usage = &prepared.usage;
    let may_conflict =
        |(object, &is_unproved): (&BoundObject, &bool)| is_unproved && object.may_race() && !object.is_local();
    let checks_races = launch.options.checks.has(Group::Races);
    !(usage.uses_atomic_results
        || usage.may_spin
        || usage.writes_unknown_object
        || checks_races && bindings.objects.iter().zip(&proof.may_conflict).any(may_conflict))
}

pub struct Plan {
    pub strategy: Strategy,
    /// By object.
    pub tracking: Vec<TrackingFlags>,
    /// The objects that were not proved free of races.
    pub may_conflict: FixedBitSet,
    /// `None` when the launch has too many work-items for cells.
    encoding: Option<CellEncoding>,
    items: u64,
    races: bool,
    /// A group's work-items, and one more id if it makes asynchronous copies.
    pub ids_per_group: usize,
    uninit: bool,
    /// What the code may do to objects that it finds by address.
    located: ObjectUse,
    /// Whether every run of the launch writes the same places, in objects that are known beforehand.
    is_repeatable: bool,
    /// By the address of the allocation.
    tracked: Mutex<FxHashMap<usize, Arc<TrackedAllocation>>>,
}

impl Plan {
    /// `None` when the launch is too large to be tracked.
    pub fn new(
        prepared: &PreparedKernel,
        bindings: &Bindings,
        launch: &Launch,
        proof: &Proof,
        strategy: Strategy,
    ) -> Option<Self> {
        let conservative = strategy.conservative;
        let checks = launch.options.checks;
        let range = launch.range;
        let objects = &bindings.objects;
        let Usage {
            unknown_object: located, copies_to_unknown_object, writes_unknown_object, uses_atomic_results, ..
        } = prepared.usage;
        let races = checks.has(Group::Races);
        let ids_per_group = range.group_items() + usize::from(prepared.usage.copies_asynchronously);
        let may_conflict = |&index: &usize| {
            races && proof.may_conflict[index] && objects[index].may_race() && !strategy.amplified.race_free[index]
        };
        let mut plan = Self {
            tracking: Vec::new(),
            may_conflict: (0..objects.len()).filter(may_conflict).collect(),
            encoding: CellEncoding::new(range.groups(), ids_per_group),
            ids_per_group,
            items: range.items(),
            races,
            uninit: checks.has(Group::Uninit),
            strategy,
            located,
            is_repeatable: !writes_unknown_object && !uses_atomic_results,
            tracked: Mutex::default(),
        };
        for (index, object) in objects.iter().enumerate() {
            let Amplified { race_free, in_bounds, initialised, written_whole, .. } = &plan.strategy.amplified;
            let [is_race_free, is_in_bounds, is_initialised, is_written_whole] =
                [race_free, in_bounds, initialised, written_whole]
                    .map(|passed| plan.strategy.omits_checks && passed[index]);
            let races = races && object.may_race() && !is_race_free;
            let flags = TrackingFlags { races, is_in_bounds, ..TrackingFlags::default() };
            plan.tracking.push(match &object.backing {
                Backing::Device(region) => {
                    let aliases = objects.iter().enumerate().filter(|(_, other)| other.lies_in(&region.allocation));
                    let aliases = aliases.map(|(index, other)| (other, plan.may_conflict[index]));
                    let tracked = plan.track(
                        &region.allocation,
                        aliases,
                        conservative || copies_to_unknown_object,
                        is_written_whole,
                    )?;
                    let is_sparse = !plan.is_dense(object);
                    let is_recorded = launch.options.exact_footprint;
                    let writes = (is_recorded || is_sparse && tracked.undo.is_some()) && object.usage.writes;
                    let needs_hook = writes || prepared.usage.copies_asynchronously;
                    TrackingFlags {
                        buffers_stores: tracked.is_write_only && proof.may_conflict[index] && races && !needs_hook,
                        reads: (is_recorded || is_sparse && tracked.has_shadow) && object.usage.reads,
                        writes,
                        uninit: tracked.has_shadow,
                        ..flags
                    }
                }
                Backing::Local(_) | Backing::Private(_) => {
                    TrackingFlags { uninit: plan.uninit && !is_initialised, ..flags }
                }
                _ => flags,
            });
        }
        Some(plan)
    }

    fn is_dense(&self, object: &BoundObject) -> bool {
        object.is_dense(self.items, self.strategy.saved_per_item)
    }

    /// The state of an object's allocation, also if the object was found by address.
    pub(super) fn tracked_for(&self, object: &BoundObject) -> Option<Arc<TrackedAllocation>> {
        self.track(&object.region()?.allocation, [(object, self.races && object.may_race())].into_iter(), true, false)
    }

    /// The state of an allocation, which is made if it is new. `aliases` are the objects in it, each with whether it
    /// may have a race. With `stores_uninit` the code may copy uninitialised bytes into it though it has none yet.
    fn track<'t>(
        &self,
        allocation: &Arc<Allocation>,
        aliases: impl Iterator<Item = (&'t BoundObject, bool)>,
        stores_uninit: bool,
        is_written_whole: bool,
    ) -> Option<Arc<TrackedAllocation>> {
        let mut all = self.tracked.lock();
        let address = allocation.as_ptr() as usize;
        if let Some(known) = all.get(&address) {
            return Some(known.clone());
        }
        let mut usage = self.located;
        let mut may_conflict = false;
        let mut is_dense = true;
        for (alias, alias_may_conflict) in aliases {
            usage = usage.union(alias.usage);
            usage.splits_words |= alias.region().is_some_and(|region| region.offset % 4 != 0);
            may_conflict |= alias_may_conflict;
            is_dense &= self.is_dense(alias);
        }
        let granularity = Granularity::new(usage.splits_words);
        let conservative = self.strategy.conservative;
        let Precision { compares_stores, knows_writers, exact_in_global, .. } = self.strategy.precision;
        let is_write_only = !usage.reads
            && !conservative
            && !knows_writers
            && !exact_in_global
            && (!compares_stores || StoreLog::can_hold(allocation.size(), granularity));
        let races = match may_conflict {
            false => RaceShadow::None,
            true if exact_in_global => RaceShadow::Exact,
            true if is_write_only && !compares_stores => RaceShadow::WriteBitmaps(granularity, Mutex::new(None)),
            true if is_write_only => RaceShadow::StoreLogs(granularity, Mutex::default()),
            true if !conservative => {
                let allowed = allocation.size() * MAX_CELL_OVERHEAD / ThreadCells::BLOCK_BYTES + SPARE_BLOCKS;
                let blocks_left = AtomicIsize::new(allowed as isize);
                let encoding = self.encoding?;
                RaceShadow::ThreadCells { granularity, encoding, finished: Mutex::default(), blocks_left }
            }
            true => RaceShadow::SharedCells(Cells::new(allocation.size(), granularity)?, self.encoding?),
        };
        let has_shadow =
            self.uninit && !is_written_whole && (!allocation.is_all_written() || usage.writes && stores_uninit);
        // The log also tells which chunks of a sparsely written shadow to compact.
        let needs_undo = usage.writes && (usage.reads || !self.is_repeatable || has_shadow && !is_dense);
        let undo = needs_undo.then(|| UndoLog::new(allocation.clone()));
        let tracked = Arc::new(TrackedAllocation {
            allocation: allocation.clone(),
            number: all.len(),
            undo,
            races,
            has_shadow,
            is_dense,
            is_write_only,
        });
        all.insert(address, tracked.clone());
        Some(tracked)
    }

    fn dense_regions<'t>(
        &self,
        bindings: &'t Bindings,
    ) -> impl Iterator<Item = (&'t BoundObject, &'t Region, Arc<TrackedAllocation>)> {
        let dense = bindings.objects.iter().filter(|object| self.is_dense(object) && object.is_accessible());
        dense.filter_map(|object| Some((object, object.region()?, self.tracked_for(object)?)))
    }

    /// Saves and prepares the dense buffers whole, so that their accesses need no tracking for that.
    pub(super) fn prepare(&self, run: &RunContext) {
        for (object, region, tracked) in self.dense_regions(run.bindings) {
            let writes = object.usage.writes && region.writable;
            let undo = tracked.undo.as_ref().filter(|_| writes && !run.code.is_infallible);
            let prepares_shadow = tracked.has_shadow && (writes || object.usage.reads);
            if undo.is_some() || prepares_shadow {
                pool::for_each_block(region.extent(), UndoLog::BLOCK, run.launch.options.threads, &|block| {
                    undo.iter().for_each(|undo| undo.save(block.clone()));
                    if prepares_shadow {
                        region.allocation.prepare_shadow(block, writes);
                    }
                });
            }
        }
    }

    /// Call when all threads have ended. Aborts if two stores to one place have differed.
    pub(super) fn verify_store_logs(&self, threads: usize) -> HookResult {
        let has_failed = AtomicBool::new(false);
        for tracked in self.tracked.lock().values() {
            let RaceShadow::StoreLogs(_, logs) = &tracked.races else { continue };
            pool::share(threads - 1, &|| {
                for log in std::iter::from_fn(|| logs.lock().pop()) {
                    has_failed.fetch_or(log.verify(tracked.allocation.bytes()).is_err(), Relaxed);
                }
            });
        }
        abort_if(has_failed.into_inner())
    }

    /// The most bytes that an undo log has gathered for each work-item, access by access.
    pub fn saved_sparsely_per_item(&self) -> u64 {
        let all = self.tracked.lock();
        let sparse = all.values().filter(|tracked| !tracked.is_dense);
        let saved = sparse.flat_map(|tracked| &tracked.undo).map(UndoLog::saved_bytes).max();
        saved.unwrap_or(0) as u64 / self.items
    }

    pub(super) fn has_undo(&self) -> bool {
        self.tracked.lock().values().any(|tracked| tracked.undo.is_some())
    }

    pub(super) fn undo(&self) {
        self.tracked.lock().values().flat_map(|tracked| &tracked.undo).for_each(UndoLog::restore);
    }

    pub(super) fn compact_shadows(&self, run: &RunContext) {
        let written =
            self.dense_regions(run.bindings).filter(|(object, _, tracked)| object.usage.writes && tracked.has_shadow);
        for (_, region, _) in written {
            let compact = |block| region.allocation.compact_shadow(block);
            pool::for_each_block(region.extent(), UndoLog::BLOCK, run.launch.options.threads, &compact);
        }
        self.tracked.lock().values().flat_map(|tracked| &tracked.undo).for_each(UndoLog::compact_shadow);
    }
}
