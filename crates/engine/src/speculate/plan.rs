//! Decides what speculative code must track in one launch, and holds the shadows and undo logs for that.

use std::sync::Arc;
use std::sync::atomic::AtomicIsize;

use clsan_diagnostic::Group;
use clsan_passes::prove::Proof;
use clsan_passes::{ObjectUse, PreparedKernel, TrackingFlags, Usage};
use fixedbitset::FixedBitSet;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Precision;
use super::race_shadows::{Cells, Granularity, ThreadCells, WriteBitmap};
use crate::api::Launch;
use crate::exec::{Backing, Bindings, BoundObject, RunContext};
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
}

/// How one run goes about its checks.
#[derive(Default)]
pub struct Strategy {
    /// As in [`clsan_passes::Variant`].
    pub conservative: bool,
    pub precision: Precision,
    /// How many groups may abort. It must be 0 unless [`groups_are_independent`].
    pub max_deferred: usize,
    /// The objects that are known to have no race, though that was not proved.
    pub race_free: FixedBitSet,
    /// Whether to compile code without their race checks, and not only to turn those off.
    pub omits_checks: bool,
    /// The local objects that a thread checks for races only in its first group.
    pub alike_in_groups: FixedBitSet,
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
            races && proof.may_conflict[index] && objects[index].may_race() && !strategy.race_free[index]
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
            let is_omitted = plan.strategy.omits_checks && plan.strategy.race_free[index];
            let flags = TrackingFlags { races: races && object.may_race() && !is_omitted, ..TrackingFlags::default() };
            plan.tracking.push(match &object.backing {
                Backing::Device(region) => {
                    let aliases = objects.iter().enumerate().filter(|(_, other)| other.lies_in(&region.allocation));
                    let aliases = aliases.map(|(index, other)| (other, plan.may_conflict[index]));
                    let tracked = plan.track(&region.allocation, aliases, conservative || copies_to_unknown_object)?;
                    let is_sparse = !object.is_dense(plan.items);
                    TrackingFlags {
                        reads: is_sparse && tracked.has_shadow && object.usage.reads,
                        writes: is_sparse && tracked.undo.is_some() && object.usage.writes,
                        uninit: tracked.has_shadow,
                        ..flags
                    }
                }
                Backing::Local(_) | Backing::Private(_) => TrackingFlags { uninit: plan.uninit, ..flags },
                _ => flags,
            });
        }
        Some(plan)
    }

    /// The state of an object's allocation, also if the object was found by address.
    pub(super) fn tracked_for(&self, object: &BoundObject) -> Option<Arc<TrackedAllocation>> {
        self.track(&object.region()?.allocation, [(object, self.races && object.may_race())].into_iter(), true)
    }

    /// The state of an allocation, which is made if it is new. `aliases` are the objects in it, each with whether it
    /// may have a race. With `stores_uninit` the code may copy uninitialised bytes into it though it has none yet.
    fn track<'t>(
        &self,
        allocation: &Arc<Allocation>,
        aliases: impl Iterator<Item = (&'t BoundObject, bool)>,
        stores_uninit: bool,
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
            is_dense &= alias.is_dense(self.items);
        }
        let granularity = Granularity::new(usage.splits_words);
        let conservative = self.strategy.conservative;
        let Precision { compares_stores, exact_in_global, .. } = self.strategy.precision;
        let races = match may_conflict {
            false => RaceShadow::None,
            true if exact_in_global => RaceShadow::Exact,
            true if !usage.reads && !conservative && !compares_stores => {
                RaceShadow::WriteBitmaps(granularity, Mutex::new(None))
            }
            true if !conservative => {
                let allowed = allocation.size() * MAX_CELL_OVERHEAD / ThreadCells::BLOCK_BYTES + SPARE_BLOCKS;
                let blocks_left = AtomicIsize::new(allowed as isize);
                let encoding = self.encoding?;
                RaceShadow::ThreadCells { granularity, encoding, finished: Mutex::default(), blocks_left }
            }
            true => RaceShadow::SharedCells(Cells::new(allocation.size(), granularity)?, self.encoding?),
        };
        let has_shadow = self.uninit && (!allocation.is_all_written() || usage.writes && stores_uninit);
        // The log also tells which chunks of a sparsely written shadow to compact.
        let needs_undo = usage.writes && (usage.reads || !self.is_repeatable || has_shadow && !is_dense);
        let undo = needs_undo.then(|| UndoLog::new(allocation.clone()));
        let tracked =
            Arc::new(TrackedAllocation { allocation: allocation.clone(), number: all.len(), undo, races, has_shadow });
        all.insert(address, tracked.clone());
        Some(tracked)
    }

    fn dense_regions<'t>(
        &self,
        bindings: &'t Bindings,
    ) -> impl Iterator<Item = (&'t BoundObject, &'t Region, Arc<TrackedAllocation>)> {
        let dense = bindings.objects.iter().filter(|object| object.is_dense(self.items) && object.is_accessible());
        dense.filter_map(|object| Some((object, object.region()?, self.tracked_for(object)?)))
    }

    /// Saves and prepares the dense buffers whole, so that their accesses need no tracking for that.
    pub(super) fn prepare(&self, run: &RunContext) {
        for (object, region, tracked) in self.dense_regions(run.bindings) {
            let writes = object.usage.writes && region.writable;
            if let Some(undo) = tracked.undo.as_ref().filter(|_| writes && !run.code.is_infallible) {
                undo.save(region.extent());
            }
            if tracked.has_shadow && (writes || object.usage.reads) {
                region.allocation.prepare_shadow(region.extent(), writes);
            }
        }
    }

    pub(super) fn has_undo(&self) -> bool {
        self.tracked.lock().values().any(|tracked| tracked.undo.is_some())
    }

    pub(super) fn undo(&self) {
        self.tracked.lock().values().flat_map(|tracked| &tracked.undo).for_each(UndoLog::restore);
    }

    pub(super) fn compact_shadows(&self, bindings: &Bindings) {
        self.tracked.lock().values().flat_map(|tracked| &tracked.undo).for_each(UndoLog::compact_shadow);
        for (_, region, _) in self.dense_regions(bindings).filter(|(object, ..)| object.usage.writes) {
            region.allocation.compact_shadow(region.extent());
        }
    }
}
