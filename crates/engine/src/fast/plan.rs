//! Decides what fast code must watch in one launch, and holds the state that it is watched with.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use clsan_passes::Watch;
use clsan_report::Group;
use parking_lot::Mutex;

use crate::exec::{Arena, Backing, Bindings, Target};
use crate::memory::Undo;
use crate::races::filter::Tokens;
use crate::{Allocation, Launch};

/// A launch with a work-item for every so many bytes of a buffer is taken to touch most of it. Preparing the whole
/// buffer beforehand is then cheaper than watching each access.
const DENSE: u64 = 256;

/// Race cells for a range of memory.
pub struct Cells {
    cells: Arena,
    /// The bytes that share a cell, as a power of two.
    shift: u32,
}

impl Cells {
    pub fn new(bytes: u64, splits_words: bool) -> Option<Self> {
        let shift = if splits_words { 0 } else { 2 };
        Some(Self { cells: Arena::new((bytes.div_ceil(1 << shift)).checked_mul(4)?)?, shift })
    }

    /// The positions of the cells for a range of offsets.
    #[inline]
    pub fn covering(&self, range: std::ops::Range<usize>) -> std::ops::Range<usize> {
        range.start >> self.shift..(range.end + (1 << self.shift) - 1) >> self.shift
    }

    #[inline]
    pub fn get(&self) -> &[AtomicU32] {
        // SAFETY: an arena is aligned and zeroed, and this one is used in no other way.
        unsafe { std::slice::from_raw_parts(self.cells.start() as *const AtomicU32, self.cells.size() as usize / 4) }
    }
}

/// An allocation that the launch can reach.
pub struct Watched {
    pub allocation: Arc<Allocation>,
    pub undo: Undo,
    pub cells: Option<Cells>,
    /// Whether code keeps its shadow up to date and looks at it. If not, it is written whole and stays so.
    pub has_shadow: bool,
}

pub struct Plan {
    pub tokens: Tokens,
    /// By object.
    pub watches: Vec<Watch>,
    pub races: bool,
    unwritten: bool,
    /// Whether objects that are found by address may be written, and parts of their words touched.
    located: (bool, bool),
    watched: Mutex<Vec<Arc<Watched>>>,
}

impl Plan {
    /// With `stores_unwritten`, the code is ready to copy unwritten bytes into memory that has none yet. `None` when
    /// the launch is too large to be watched.
    pub fn new(
        prepared: &clsan_passes::Kernel,
        bindings: &Bindings,
        launch: &Launch,
        stores_unwritten: bool,
    ) -> Option<Self> {
        let (checks, range, targets) = (launch.options.checks, launch.range, &bindings.targets);
        let (races, unwritten, located) = (checks.has(Group::Races), checks.has(Group::Uninit), prepared.usage.located);
        let stores_unwritten = stores_unwritten || prepared.usage.copies_anywhere;
        let is_shared =
            races && (located.writes || targets.iter().any(|target| target.may_race() && !target.is_local()));
        let tokens = Tokens::new(if is_shared { range.groups() } else { 1 }, range.group_items())?;
        let (watches, watched) = Default::default();
        let mut plan =
            Self { tokens, watches, races, unwritten, located: (located.writes, located.splits_words), watched };
        for target in targets {
            let watches_races = races && target.may_race();
            let watch = match &target.backing {
                Backing::Device(region) => {
                    let aliases = || targets.iter().filter(|other| other.lies_in(&region.allocation));
                    let watched = plan.watched(&region.allocation, aliases(), stores_unwritten)?;
                    let (extent, writes) =
                        (region.offset..region.offset + region.size, target.usage.writes && region.writable);
                    let is_dense = target.size / DENSE <= range.items() && region.released.is_none();
                    if is_dense && writes {
                        watched.undo.save(extent.clone());
                    }
                    let has_gaps = watched.has_shadow && !region.allocation.is_written(extent.clone());
                    if is_dense && watched.has_shadow {
                        region.allocation.open(extent, writes);
                    }
                    Watch {
                        reads: watches_races || has_gaps && !is_dense,
                        writes: watches_races || writes && !is_dense,
                        unwritten: watched.has_shadow,
                    }
                }
                Backing::Local(_) => Watch { reads: watches_races, writes: watches_races, unwritten },
                Backing::Private(_) => Watch { reads: false, writes: false, unwritten },
                _ => Watch { reads: false, writes: false, unwritten: false },
            };
            plan.watches.push(watch);
        }
        Some(plan)
    }

    /// The state of an allocation, which is made if it is new. `aliases` are the objects in it.
    pub fn watched<'t>(
        &self,
        allocation: &Arc<Allocation>,
        aliases: impl Iterator<Item = &'t Target>,
        stores_unwritten: bool,
    ) -> Option<Arc<Watched>> {
        let mut list = self.watched.lock();
        if let Some(known) = list.iter().find(|known| Arc::ptr_eq(&known.allocation, allocation)) {
            return Some(known.clone());
        }
        let ((mut writes, mut splits_words), mut may_race) = (self.located, false);
        for alias in aliases {
            writes |= alias.usage.writes;
            may_race |= alias.may_race();
            splits_words |= alias.usage.splits_words || alias.region().is_some_and(|region| region.offset % 4 != 0);
        }
        let cells =
            if self.races && may_race { Some(Cells::new(allocation.size() as u64, splits_words)?) } else { None };
        let has_shadow = self.unwritten && (!allocation.is_all_written() || writes && stores_unwritten);
        list.push(Arc::new(Watched {
            allocation: allocation.clone(),
            undo: Undo::new(allocation.clone()),
            cells,
            has_shadow,
        }));
        list.last().cloned()
    }

    pub(super) fn undo(&self) {
        self.watched.lock().iter().for_each(|watched| watched.undo.restore());
    }

    pub(super) fn settle(&self) {
        self.watched.lock().iter().for_each(|watched| watched.undo.settle());
    }
}
