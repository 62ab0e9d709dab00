//! Decides what fast code must watch in one launch, and holds the state that it is watched with.

use std::sync::Arc;
use std::sync::atomic::AtomicIsize;

use clsan_diagnostic::Group;
use clsan_passes::prove::Proof;
use clsan_passes::{ObjectUse, TrackingFlags, Usage};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::shadows::{Cells, Grain, OwnCells, WriteBitmap};
use crate::exec::{Backing, Bindings, BoundObject, RunContext};
use crate::memory::UndoLog;
use crate::races::filter::Tokens;
use crate::{Allocation, Launch, Region};

/// How many times the size of an allocation the threads' own cells may take, and how many pieces they get on top.
const ROOM_FOR_CELLS: usize = 4;
const SPARE_PIECES: usize = 4096;

pub enum RaceShadow {
    None,
    /// Each thread has its own, and adds it to this one at its end.
    Tallies(Grain, Mutex<Option<WriteBitmap>>),
    /// Those of the threads that are done, and how many more pieces they may use.
    OwnCells(Grain, Tokens, Mutex<Vec<OwnCells>>, AtomicIsize),
    /// Slower, but no larger for many threads.
    SharedCells(Cells, Tokens),
}

/// An allocation that the launch can reach.
pub struct Watched {
    pub allocation: Arc<Allocation>,
    /// How many others the launch had reached before it.
    pub number: usize,
    /// `None` when a second run would overwrite all that the first has written, and read none of it.
    pub undo: Option<UndoLog>,
    pub races: RaceShadow,
    /// Whether code keeps its shadow up to date and looks at it. If not, it is written whole and stays so.
    pub has_shadow: bool,
}

pub struct Plan {
    /// By object.
    pub tracking: Vec<TrackingFlags>,
    pub may_conflict: Vec<bool>,
    /// `None` when the launch has too many work-items for cells.
    tokens: Option<Tokens>,
    items: u64,
    pub races: bool,
    /// A group's work-items, and one more if it makes asynchronous copies.
    pub makers: usize,
    uninit: bool,
    is_wary: bool,
    /// What the code may do to objects that it finds by address.
    located: ObjectUse,
    /// Whether every run of the launch writes the same places, in objects that are known beforehand.
    is_repeatable: bool,
    /// By the address of the allocation.
    watched: Mutex<FxHashMap<usize, Arc<Watched>>>,
}

impl Plan {
    /// `None` when the launch is too large to be watched.
    pub fn new(
        prepared: &clsan_passes::PreparedKernel,
        bindings: &Bindings,
        launch: &Launch,
        proof: &Proof,
        is_wary: bool,
    ) -> Option<Self> {
        let checks = launch.options.checks;
        let range = launch.range;
        let targets = &bindings.objects;
        let Usage { located, copies_anywhere, writes_anywhere, follows_atomics, .. } = prepared.usage;
        let races = checks.has(Group::Races);
        let makers = range.group_items() + usize::from(prepared.usage.copies_asynchronously);
        let mut plan = Self {
            tracking: Vec::new(),
            may_conflict: targets
                .iter()
                .zip(&proof.may_conflict)
                .map(|(target, &may_conflict)| races && may_conflict && target.may_race())
                .collect(),
            tokens: Tokens::new(range.groups(), makers),
            makers,
            items: range.items(),
            races,
            uninit: checks.has(Group::Uninit),
            is_wary,
            located,
            is_repeatable: !writes_anywhere && !follows_atomics,
            watched: Mutex::default(),
        };
        for target in targets {
            let watch = TrackingFlags { races: races && target.may_race(), ..TrackingFlags::default() };
            plan.tracking.push(match &target.backing {
                Backing::Device(region) => {
                    let aliases = targets
                        .iter()
                        .zip(plan.may_conflict.iter().copied())
                        .filter(|(other, _)| other.lies_in(&region.allocation));
                    let watched = plan.watched(&region.allocation, aliases, is_wary || copies_anywhere)?;
                    let is_sparse = !target.is_dense(plan.items);
                    TrackingFlags {
                        reads: is_sparse && watched.has_shadow && target.usage.reads,
                        writes: is_sparse && watched.undo.is_some() && target.usage.writes,
                        uninit: watched.has_shadow,
                        ..watch
                    }
                }
                Backing::Local(_) | Backing::Private(_) => TrackingFlags { uninit: plan.uninit, ..watch },
                _ => watch,
            });
        }
        Some(plan)
    }

    /// The state of an allocation that a pointer from memory has led to.
    pub(super) fn located(&self, target: &BoundObject) -> Option<Arc<Watched>> {
        self.watched(&target.region()?.allocation, [(target, self.races && target.may_race())].into_iter(), true)
    }

    /// The state of an allocation, which is made if it is new. `aliases` are the objects in it, and whether each is
    /// contested. With `stores_uninit` the code may copy unwritten bytes into it though it has none yet.
    fn watched<'t>(
        &self,
        allocation: &Arc<Allocation>,
        aliases: impl Iterator<Item = (&'t BoundObject, bool)>,
        stores_uninit: bool,
    ) -> Option<Arc<Watched>> {
        let mut all = self.watched.lock();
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
        let grain = Grain::new(usage.splits_words);
        let races = match may_conflict {
            false => RaceShadow::None,
            true if !usage.reads && !self.is_wary => RaceShadow::Tallies(grain, Mutex::new(None)),
            true if !self.is_wary => {
                let allowed = allocation.size() * ROOM_FOR_CELLS / OwnCells::PIECE_BYTES + SPARE_PIECES;
                RaceShadow::OwnCells(grain, self.tokens?, Mutex::default(), AtomicIsize::new(allowed as isize))
            }
            true => RaceShadow::SharedCells(Cells::new(allocation.size(), grain)?, self.tokens?),
        };
        let has_shadow = self.uninit && (!allocation.is_all_written() || usage.writes && stores_uninit);
        // The log also tells which chunks of a sparsely written shadow to tidy.
        let needs_undo = usage.writes && (usage.reads || !self.is_repeatable || has_shadow && !is_dense);
        let undo = needs_undo.then(|| UndoLog::new(allocation.clone()));
        let watched = Arc::new(Watched { allocation: allocation.clone(), number: all.len(), undo, races, has_shadow });
        all.insert(address, watched.clone());
        Some(watched)
    }

    fn dense_regions<'t>(
        &self,
        bindings: &'t Bindings,
    ) -> impl Iterator<Item = (&'t BoundObject, &'t Region, Arc<Watched>)> {
        let dense =
            bindings.objects.iter().filter(|target| target.is_dense(self.items) && target.accessible_bytes() != (0, 0));
        dense.filter_map(|target| Some((target, target.region()?, self.located(target)?)))
    }

    /// Does beforehand, for the buffers that are mostly touched, what watching would do bit by bit.
    pub(super) fn prepare(&self, run: &RunContext) {
        for (target, region, watched) in self.dense_regions(run.bindings) {
            let writes = target.usage.writes && region.writable;
            if let Some(undo) = watched.undo.as_ref().filter(|_| writes && !run.code.is_infallible) {
                undo.save(region.extent());
            }
            if watched.has_shadow && (writes || target.usage.reads) {
                region.allocation.prepare_shadow(region.extent(), writes);
            }
        }
    }

    pub(super) fn undo(&self) {
        self.watched.lock().values().flat_map(|watched| &watched.undo).for_each(UndoLog::restore);
    }

    pub(super) fn settle(&self, bindings: &Bindings) {
        self.watched.lock().values().flat_map(|watched| &watched.undo).for_each(UndoLog::compact_shadow);
        for (_, region, _) in self.dense_regions(bindings).filter(|(target, ..)| target.usage.writes) {
            region.allocation.compact_shadow(region.extent());
        }
    }
}
