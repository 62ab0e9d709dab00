//! One thread's watch over the accesses that fast code cannot judge alone.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clsan_ir::abi::origin::COMPUTED;
use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL};
use clsan_ir::{Level, SiteId};
use clsan_passes::Mode;

use super::Team;
use super::plan::{Cells, Watched};
use crate::exec::{GivenUp, Machine, Pixel, Spin};
use crate::races::Class;
use crate::races::filter::Tokens;

/// The largest access whose shadow can be sent to the sink.
const SINK_SIZE: usize = 128;

pub struct Fast<'a> {
    pub(super) team: &'a Team<'a>,
    pub(super) spin: Spin,
    /// By object.
    watched: Vec<Option<Arc<Watched>>>,
    local_cells: Option<Cells>,
    local_tokens: Tokens,
    /// The barriers so far: for local memory in any group, for global memory in this one.
    phases: [u32; 2],
    group: u64,
    /// Takes the shadow of accesses to written memory, so that its real shadow costs no pages. It stays clear.
    sink: Box<[u8; SINK_SIZE]>,
}

impl<'a> Fast<'a> {
    pub(super) fn new(team: &'a Team<'a>, machine: &mut Machine) -> Self {
        let bindings = machine.attempt.bindings;
        let racy =
            || bindings.targets.iter().filter(|target| team.plan.races && target.is_local() && target.may_race());
        let splits_words = racy().any(|target| target.usage.splits_words);
        let local_cells = racy().next().and_then(|_| Cells::new(bindings.local_bytes, splits_words));
        let local_tokens = Tokens::new(1, machine.attempt.launch.range.group_items()).unwrap_or(team.plan.tokens);
        let (spin, watched, phases, group) = Default::default();
        let mut fast = Self { team, spin, watched, local_cells, local_tokens, phases, group, sink: Box::new([0; _]) };
        fast.adopt_new_objects(machine);
        fast
    }

    #[inline]
    pub fn adopt_new_objects(&mut self, machine: &mut Machine) {
        while self.watched.len() < machine.objects.targets.len() {
            let (plan, index) = (self.team.plan, self.watched.len());
            let target = machine.target(index);
            let watched =
                target.region().and_then(|region| plan.watched(&region.allocation, [target].into_iter(), true));
            let watch = plan.watches.get(index).copied().unwrap_or(clsan_passes::Watch::ALL);
            let object = machine.objects.get_mut(index);
            (object.watch_reads, object.watch_writes) = (watch.reads.into(), watch.writes.into());
            self.watched.push(watched);
        }
    }

    pub fn start_group(&mut self, machine: &Machine) {
        (self.group, self.phases[1]) = (machine.group, 0);
        self.next_local_phase();
    }

    pub fn barrier(&mut self, level: Level, flags: u64) {
        if level == Level::WorkGroup && flags & FENCE_LOCAL != 0 {
            self.next_local_phase();
        }
        if level == Level::WorkGroup && flags & FENCE_GLOBAL != 0 {
            self.phases[1] = self.phases[1].saturating_add(1);
        }
    }

    fn next_local_phase(&mut self) {
        self.phases[0] += 1;
        if self.phases[0] > self.local_tokens.last_phase() {
            self.local_cells.iter().flat_map(Cells::get).for_each(|cell| cell.store(0, Relaxed));
            self.phases[0] = 0;
        }
    }

    /// Gives the address of the access's shadow, or `None` for a doubt.
    #[inline]
    pub fn watch(
        &mut self,
        machine: &Machine,
        site: u32,
        object: usize,
        address: u64,
        bytes: u64,
        poisons: bool,
    ) -> Option<u64> {
        let how = machine.attempt.code.executable.sites.access(SiteId(site));
        let shadow_matters =
            self.touch(machine, Class::of(how), Pixel { object, address, size: bytes as usize }, poisons)?;
        let shadow = address + machine.objects.get(object).shadow_offset;
        Some(if shadow_matters || poisons || bytes as usize > SINK_SIZE {
            shadow
        } else {
            self.sink.as_mut_ptr() as u64
        })
    }

    pub fn touch_pixel(&mut self, machine: &Machine, mode: Mode, pixel: Pixel, poisons: bool) -> Result<(), GivenUp> {
        let rights = machine.objects.get(pixel.object);
        let (class, room) =
            if mode.writes() { (Class::WRITE, rights.writable) } else { (Class::READ, rights.readable) };
        let is_watched = mode.writes() || rights.watch_reads != 0;
        (room != 0 && (!is_watched || self.touch(machine, class, pixel, poisons).is_some()))
            .then_some(())
            .ok_or(GivenUp)
    }

    /// Gives whether the access's shadow matters.
    #[inline]
    fn touch(
        &mut self,
        machine: &Machine,
        class: Class,
        Pixel { object, address, size }: Pixel,
        poisons: bool,
    ) -> Option<bool> {
        let (target, item) = (machine.target(object), machine.context.item as u32);
        if target.is_local() {
            let (cells, start) = (self.local_cells.as_ref()?, (address - machine.local_addresses().start) as usize);
            let mark = Tokens::mark(self.local_tokens.phase(0, self.phases[0]), item, class);
            for cell in &cells.get()[cells.covering(start..start + size)] {
                cell.store(self.local_tokens.next(cell.load(Relaxed), mark)?, Relaxed);
            }
            return Some(true);
        }
        let watched = self.watched[object].as_ref()?;
        let start = (address - watched.allocation.as_ptr() as u64) as usize;
        let range = start..start + size;
        if let Some(cells) = &watched.cells {
            let tokens = self.team.plan.tokens;
            let mark = Tokens::mark(tokens.phase(self.group, self.phases[1]), item, class);
            for cell in &cells.get()[cells.covering(range.clone())] {
                let mut old = cell.load(Relaxed);
                while let new = tokens.next(old, mark)?
                    && new != old
                    && let Err(changed) = cell.compare_exchange_weak(old, new, Relaxed, Relaxed)
                {
                    old = changed;
                }
            }
        }
        if class.writes() {
            watched.undo.save(range.clone());
        }
        let poisons = poisons && class.writes() && watched.has_shadow;
        Some(watched.has_shadow && watched.allocation.open(range, poisons))
    }

    /// Whether unwritten bits that were just stored are a plain copy, in a place that keeps track of them.
    pub fn may_store_unwritten(&mut self, machine: &Machine, object: usize, address: u64, origin: u64) -> bool {
        let Some(watched) = &self.watched[object] else { return machine.target(object).region().is_none() };
        let start = (address - watched.allocation.as_ptr() as u64) as usize;
        origin & COMPUTED == 0 && watched.has_shadow && !watched.allocation.is_written(start..start + 1)
    }
}
