//! ESIMD's named barriers and its split barrier, which a work-item signals at one place and waits for at another.
//!
//! Each use of a barrier is a phase, which ends once it has all its producers and consumers. A producer never waits, so
//! it may signal a later phase while an earlier one still lacks consumers.

use clsan_diagnostic::problem::kernel::Signals;
use clsan_ir::SyncOp;
use clsan_ir::abi::FINISHED;
use clsan_ir::named_barrier::{CONSUMER, PRODUCER, SPLIT};
use rustc_hash::FxHashMap;

use crate::exec::{Event, HookResult, Machine, Monitor, Violation, Worker};

#[derive(Clone, Copy)]
pub struct Phase {
    /// Differs between all the phases that one thread runs.
    serial: u64,
    pub barrier: u64,
    pub producers: Signals,
    pub consumers: Signals,
}

fn has_room(signals: Signals) -> bool {
    signals.arrived < signals.expected
}

#[derive(Default)]
pub struct NamedBarriers {
    /// The phases that lack signals, oldest first.
    open: Vec<Phase>,
    /// By work-item and barrier: the phase that it has signalled as a consumer, and not yet waited for.
    awaited: FxHashMap<(usize, u64), u64>,
    phases: u64,
}

impl NamedBarriers {
    #[inline]
    pub fn start_group(&mut self) {
        self.open.clear();
        self.awaited.clear();
    }

    /// Returns the phase that the signal belongs to.
    fn signal(&mut self, item: usize, [barrier, role, producers, consumers]: [u64; 4]) -> u64 {
        let produces = role != CONSUMER;
        let consumes = role != PRODUCER;
        let takes_it = |phase: &Phase| {
            phase.barrier == barrier
                && (!produces || has_room(phase.producers))
                && (!consumes || has_room(phase.consumers))
        };
        let position = self.open.iter().position(takes_it).unwrap_or_else(|| {
            let [producers, consumers] = [producers, consumers].map(|expected| Signals { arrived: 0, expected });
            self.phases += 1;
            self.open.push(Phase { serial: self.phases, barrier, producers, consumers });
            self.open.len() - 1
        });
        let phase = &mut self.open[position];
        let serial = phase.serial;
        phase.producers.arrived += u64::from(produces);
        phase.consumers.arrived += u64::from(consumes);
        if !has_room(phase.producers) && !has_room(phase.consumers) {
            self.open.remove(position);
        }
        if consumes {
            self.awaited.insert((item, barrier), serial);
        }
        serial
    }
}

impl Machine<'_> {
    /// The phase that keeps a work-item at its sync point.
    pub(super) fn blocking_phase(&self, item: usize) -> Option<Phase> {
        let id = self.sync_point_ids[item];
        let point = (id != FINISHED).then(|| self.sync_point(id)).filter(|point| point.sync == SyncOp::AwaitSignals)?;
        let serial = self.named_barriers.awaited.get(&(item, self.sync_argument(point, item, 0)))?;
        self.named_barriers.open.iter().find(|phase| phase.serial == *serial).copied()
    }
}

impl<M: Monitor> Worker<'_, M> {
    pub(super) fn signal(&mut self, id: u32, item: usize) {
        let machine = &mut self.machine;
        let mut arguments = [0, 1, 2, 3].map(|position| machine.sync_argument(machine.sync_point(id), item, position));
        if arguments[0] == SPLIT {
            arguments[2..].fill(machine.items() as u64);
        }
        let phase = machine.named_barriers.signal(item, arguments);
        self.event(Event::Signalled { item, phase });
    }

    pub(super) fn end_wait(&mut self, id: u32, item: usize) {
        let machine = &mut self.machine;
        let barrier = machine.sync_argument(machine.sync_point(id), item, 0);
        if let Some(phase) = machine.named_barriers.awaited.remove(&(item, barrier)) {
            self.event(Event::Awaited { item, phase });
        }
    }

    /// Call when no work-item can go on. Ends a phase that one waits for, and tells whether there was any.
    pub(super) fn give_up_phase(&mut self) -> HookResult<bool> {
        let machine = &mut self.machine;
        let Some((item, phase)) = (0..machine.items()).find_map(|item| Some((item, machine.blocking_phase(item)?)))
        else {
            return Ok(false);
        };
        self.monitor.violation(machine, Violation::UnsignalledBarrier { item, phase })?;
        machine.named_barriers.open.retain(|open| open.serial != phase.serial);
        Ok(true)
    }
}
