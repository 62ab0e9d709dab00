//! One thread's watch over the accesses that fast code cannot judge alone.

use std::ops::Range;
use std::sync::Arc;

use clsan_ir::ExecutionScope;
use clsan_ir::abi::origin::COMPUTED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL};
use clsan_passes::{Mode, TrackingFlags};

use super::SharedRunState;
use super::plan::{RaceShadow, Watched};
use super::shadows::{Cells, Grain, OwnCells, WriteBitmap};
use crate::RegionKind;
use crate::exec::{AsyncCopy, GivenUp, Machine, Pixel, Spin};
use crate::races::AccessKind;
use crate::races::filter::Tokens;

/// One access, made by the work-items in a mask from the running one on.
///
/// What takes it is always inlined. A copy through memory would wait for the kernel's own stores to miss the cache.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub addresses: &'a [u64],
    pub mask: u64,
    pub bytes: u64,
    /// Some lane may store unwritten bits.
    pub poisons: bool,
}

impl Lanes<'_> {
    /// Calls `visit` with each running lane and its bytes, counted from `start`.
    #[inline(always)]
    pub(super) fn each(self, start: u64, mut visit: impl FnMut(u32, Range<usize>) -> Option<()>) -> Option<()> {
        let mut left = self.mask;
        while left != 0 {
            let lane = left.trailing_zeros();
            let offset = (self.addresses[lane as usize] - start) as usize;
            visit(lane, offset..offset + self.bytes as usize)?;
            left &= left - 1;
        }
        Some(())
    }
}

#[inline]
fn prefetch(_address: u64) {
    // SAFETY: only a hint, which any address is fit for.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
    }
}

/// One thread's shadows, by [`Watched::number`].
type Shadows<T> = Vec<Option<(Arc<Watched>, T)>>;

/// This thread's shadow of an allocation, which is made at its first use.
#[inline(always)]
fn own<'s, T>(shadows: &'s mut Shadows<T>, watched: &Arc<Watched>, make: impl FnOnce(usize) -> T) -> &'s mut T {
    if shadows.len() <= watched.number {
        shadows.resize_with(watched.number + 1, || None);
    }
    &mut shadows[watched.number].get_or_insert_with(|| (watched.clone(), make(watched.allocation.size()))).1
}

pub struct SpeculativeMonitor<'a> {
    pub(super) team: &'a SharedRunState<'a>,
    pub(super) spin: Spin,
    /// By object.
    watched: Vec<Option<Arc<Watched>>>,
    tallies: Shadows<WriteBitmap>,
    own_cells: Shadows<OwnCells>,
    local: Option<(Cells, Tokens)>,
    /// The barriers so far: for local memory in any group, for global memory in this one.
    phases: [u32; 2],
    pub(super) in_flight: Vec<AsyncCopy>,
    /// How many events the group's copies have made.
    pub(super) events: u64,
}

impl<'a> SpeculativeMonitor<'a> {
    pub(super) fn new(team: &'a SharedRunState<'a>, machine: &mut Machine) -> Self {
        let bindings = machine.run.bindings;
        let targets = bindings.objects.iter().zip(&team.plan.may_conflict);
        let splits_words = targets
            .filter(|(target, may_conflict)| **may_conflict && target.is_local())
            .map(|(target, _)| target.usage.splits_words)
            .max();
        let cells =
            splits_words.and_then(|splits_words| Cells::new(bindings.local_bytes as usize, Grain::new(splits_words)));
        let local = cells.zip(Tokens::new(1, team.plan.makers));
        let (spin, watched, tallies, own_cells, phases) = Default::default();
        let mut fast =
            Self { team, spin, watched, tallies, own_cells, local, phases, in_flight: Vec::new(), events: 0 };
        fast.adopt_new_objects(machine);
        fast
    }

    #[inline]
    pub fn adopt_new_objects(&mut self, machine: &mut Machine) {
        while self.watched.len() < machine.objects.bound.len() {
            let plan = self.team.plan;
            let index = self.watched.len();
            let target = machine.target(index);
            let watched = plan.located(machine.target(index));
            let may_conflict = match &watched {
                Some(watched) => target.may_race() && !matches!(watched.races, RaceShadow::None),
                None => plan.may_conflict.get(index).copied().unwrap_or(true),
            };
            let has_shadow = watched.as_ref().is_some_and(|watched| watched.has_shadow);
            let watch =
                plan.tracking.get(index).copied().unwrap_or(TrackingFlags { reads: has_shadow, ..TrackingFlags::ALL });
            let object = machine.objects.get_mut(index);
            (object.tracked_reads, object.tracked_writes) =
                ((watch.reads || may_conflict).into(), (watch.writes || may_conflict).into());
            self.watched.push(watched);
        }
    }

    pub fn start_group(&mut self) {
        (self.phases[1], self.events) = (0, 0);
        self.next_local_phase();
    }

    pub fn end_group(&self) -> Result<(), GivenUp> {
        if self.in_flight.is_empty() { Ok(()) } else { Err(GivenUp) }
    }

    pub fn barrier(&mut self, level: ExecutionScope, flags: u64) {
        if level == ExecutionScope::WorkGroup && flags & FENCE_LOCAL != 0 {
            self.next_local_phase();
        }
        if level == ExecutionScope::WorkGroup && flags & FENCE_GLOBAL != 0 {
            self.phases[1] = self.phases[1].saturating_add(1);
        }
    }

    fn next_local_phase(&mut self) {
        let Some((cells, tokens)) = &mut self.local else { return };
        self.phases[0] += 1;
        if self.phases[0] > tokens.last_phase() {
            cells.clear();
            self.phases[0] = 0;
        }
    }

    /// `None` for a doubt.
    #[inline(always)]
    pub fn watch(&mut self, machine: &Machine, object: usize, class: AccessKind, lanes: Lanes) -> Option<()> {
        self.avoid_copies(class.writes(), lanes)?;
        self.mark(machine, object, (machine.context.item as u32, self.phases), class, lanes)?;
        self.prepare(object, class.writes(), lanes)
    }

    /// A copy conflicts with all that work-items have done in this phase, as a write would. Its mark then moves to an
    /// earlier phase, since they may all go on after the wait.
    pub(super) fn watch_copy(&mut self, machine: &Machine, object: usize, writes: bool, lanes: Lanes) -> Option<()> {
        let accessible_bytes = machine.objects.get(object);
        let copier = self.team.plan.makers as u32 - 1;
        if accessible_bytes.tracked_reads | accessible_bytes.tracked_writes == 0 {
            return Some(());
        }
        self.avoid_copies(writes, lanes)?;
        self.mark(machine, object, (copier, self.phases), AccessKind::WRITE, lanes)?;
        if !self.watched[object].as_ref().is_some_and(|watched| matches!(watched.races, RaceShadow::Tallies(..))) {
            self.mark(
                machine,
                object,
                (copier, self.phases.map(|phase| phase.wrapping_sub(1))),
                AccessKind::WRITE,
                lanes,
            )?;
        }
        self.prepare(object, writes, lanes)
    }

    #[inline(always)]
    fn avoid_copies(&self, writes: bool, lanes: Lanes) -> Option<()> {
        self.in_flight.iter().try_for_each(|copy| {
            lanes.each(0, |_, range| {
                copy.is_disturbed(range.start as u64..range.end as u64, writes).is_none().then_some(())
            })
        })
    }

    pub(super) fn has_shadow(&self, object: usize) -> bool {
        self.watched[object].as_ref().is_none_or(|watched| watched.has_shadow)
    }

    /// Looks for races with an access that work-items from `item` on make in these phases.
    #[inline(always)]
    fn mark(
        &mut self,
        machine: &Machine,
        object: usize,
        (item, phases): (u32, [u32; 2]),
        class: AccessKind,
        lanes: Lanes,
    ) -> Option<()> {
        let Some(watched) = &self.watched[object] else {
            let (cells, tokens) = self.local.as_ref().filter(|_| machine.target(object).is_local())?;
            let first = Tokens::mark(tokens.phase(0, phases[0]), item, class);
            return cells.mark(lanes, machine.local_addresses().start, *tokens, first);
        };
        let start = watched.allocation.as_ptr() as u64;
        let first = |tokens: &Tokens| Tokens::mark(tokens.phase(machine.group, phases[1]), item, class);
        match &watched.races {
            RaceShadow::None => Some(()),
            RaceShadow::SharedCells(cells, tokens) => cells.mark_shared(lanes, start, *tokens, first(tokens)),
            RaceShadow::OwnCells(grain, tokens, _, allowed) => {
                let cells = own(&mut self.own_cells, watched, |bytes| OwnCells::new(bytes, *grain));
                cells.mark(lanes, start, *tokens, first(tokens), allowed)
            }
            RaceShadow::Tallies(grain, _) => {
                // Scattered stores miss the cache, and would else do so one at a time between the stores made here.
                lanes.addresses.iter().for_each(|&address| prefetch(address));
                own(&mut self.tallies, watched, |bytes| WriteBitmap::new(bytes, *grain)).add(lanes, start)
            }
        }
    }

    /// Saves what is about to be overwritten, and readies its shadow.
    #[inline(always)]
    fn prepare(&self, object: usize, writes: bool, lanes: Lanes) -> Option<()> {
        let watch = self.team.plan.tracking.get(object).unwrap_or(&TrackingFlags::ALL);
        let Some(watched) = self.watched[object].as_ref().filter(|_| if writes { watch.writes } else { watch.reads })
        else {
            return Some(());
        };
        lanes.each(watched.allocation.as_ptr() as u64, |_, range| {
            watched.undo.iter().filter(|_| writes).for_each(|undo| undo.save(range.clone()));
            if watched.has_shadow {
                watched.allocation.prepare_shadow(range, lanes.poisons && writes);
            }
            Some(())
        })
    }

    pub fn touch_pixel(&mut self, machine: &Machine, mode: Mode, pixel: Pixel, poisons: bool) -> Result<(), GivenUp> {
        let accessible_bytes = machine.objects.get(pixel.object);
        let (class, room, is_tracked) = match mode.writes() {
            true => (AccessKind::WRITE, accessible_bytes.writable, accessible_bytes.tracked_writes),
            false => (AccessKind::READ, accessible_bytes.readable, accessible_bytes.tracked_reads),
        };
        let lanes = Lanes { addresses: &[pixel.address], mask: 1, bytes: pixel.size as u64, poisons };
        let is_fine = room != 0 && (is_tracked == 0 || self.watch(machine, pixel.object, class, lanes).is_some());
        is_fine.then_some(()).ok_or(GivenUp)
    }

    /// Whether unwritten bits that were just stored are a plain copy, in a place that keeps track of them.
    pub fn may_store_uninit(&mut self, machine: &Machine, object: usize, address: u64, origin: u64) -> bool {
        let (Some(region), Some(watched)) = (machine.target(object).region(), &self.watched[object]) else {
            return machine.target(object).region().is_none();
        };
        let start = (address - watched.allocation.as_ptr() as u64) as usize;
        let keeps_track =
            watched.has_shadow && region.kind != RegionKind::Image && !watched.allocation.is_written(start..start + 1);
        origin & COMPUTED == 0 && keeps_track
    }

    /// Compares this thread's accesses with those of the threads that are done.
    pub(super) fn finish(self) -> Result<(), GivenUp> {
        for (watched, cells) in self.own_cells.into_iter().flatten() {
            let RaceShadow::OwnCells(_, _, done, _) = &watched.races else { continue };
            let mut done = done.lock();
            if done.iter().any(|other| other.clashes_with(&cells)) {
                return Err(GivenUp);
            }
            done.push(cells);
        }
        for (watched, tally) in self.tallies.into_iter().flatten() {
            let RaceShadow::Tallies(_, all) = &watched.races else { continue };
            match &mut *all.lock() {
                Some(all) => all.merge(&tally).ok_or(GivenUp)?,
                none => *none = Some(tally),
            }
        }
        Ok(())
    }
}
