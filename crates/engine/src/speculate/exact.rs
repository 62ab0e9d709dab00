//! The reporting tiers' race detector, fed by speculative code. Any conflict aborts.

use std::ops::Range;

use clsan_ir::memory_model::MemoryScope;

use crate::checks::RaceCheck;
use crate::exec::{Event, HookResult, LaneAccess, Machine, RunContext, abort_if};
use crate::races::{AccessEvent, AccessKind, MemorySpace};

pub struct ExactRaces {
    check: RaceCheck,
    /// The work-item that has made an atomic access since the group's last barrier.
    atomic_item: Option<u32>,
    /// Lanes have made atomic accesses in another order than baseline code would, which may hide a race from one of
    /// the two.
    is_reordered: bool,
    has_accesses: bool,
    /// How many groups it has seen. It need not see those that touch nothing, and numbers the others itself.
    groups: u64,
}

impl ExactRaces {
    pub fn new(run: &RunContext) -> Self {
        Self {
            check: RaceCheck::with_relations(run, false),
            atomic_item: None,
            is_reordered: false,
            has_accesses: false,
            groups: 0,
        }
    }

    pub fn start_group(&mut self, machine: &Machine) {
        self.atomic_item = None;
        self.check.start_group(self.groups, machine.items());
        self.groups += 1;
    }

    pub fn barrier(&mut self, machine: &Machine, id: u32, items: Range<usize>, flags: u64, scope: MemoryScope) {
        self.atomic_item.take_if(|_| items.len() == machine.items());
        self.check.barrier(machine, id, items, flags, scope);
    }

    pub fn event(&mut self, machine: &Machine, event: Event) {
        match event {
            Event::Atomic { site, address, order, scope, wrote } => {
                let item = machine.item().local;
                let is_second = self.atomic_item.replace(item).is_some_and(|other| other != item);
                self.is_reordered |= is_second && machine.run.code.executable.lanes.width > 1;
                self.check.atomic(machine, site, address, order, scope, wrote);
            }
            Event::Fence { site, flags, order, scope } => self.check.fence(machine, site, flags, order, scope),
            _ => {}
        }
    }

    /// `first_item` is the work-item of lane 0.
    #[inline(always)]
    pub fn access(&mut self, first_item: u32, kind: AccessKind, memory: MemorySpace, access: LaneAccess) -> HookResult {
        self.has_accesses = true;
        self.verdict()?;
        access.each(0, |lane, range| {
            let event = AccessEvent { item: first_item + lane, site: 0, kind, memory };
            abort_if(self.check.has_conflict(event, range.start as u64..range.end as u64))
        })
    }

    /// Fails if the absence of conflicts so far says too little.
    pub fn verdict(&self) -> HookResult {
        abort_if(self.is_reordered && self.has_accesses)
    }
}
