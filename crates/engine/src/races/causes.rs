//! Tells why atomics, fences and barriers have failed to order two accesses.
//!
//! A log keeps those operations. For a race, it is searched for an atomic that was written after the first access, by
//! that work-item or its group, and read before the second. Each link from the one access to the other is then held to
//! the rules. The detector decides by itself what races, so a mistake here can only give poor advice.

use clsan_diagnostic::problem::kernel::{OrderFlaw, SyncOperation};
use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{MemoryScope, SEQ_CST, acquires, releases};
use rustc_hash::FxHashMap;

use super::sync_graph::Location;
use super::{AtomicEvent, Epoch, MemorySpace, Rules};
use crate::api::WorkItem;

/// The log keeps this many operations of finished groups, from the first on, and as many of the running group.
const MAX_LOGGED: usize = 1 << 18;

#[derive(Clone, Copy)]
pub enum Operation {
    Atomic {
        event: AtomicEvent,
        is_failed_exchange: bool,
    },
    Fence {
        flags: u64,
        order: u64,
        scope: MemoryScope,
    },
    /// `waiting` is the scope that holds the work-items that passed it together.
    Barrier {
        flags: u64,
        scope: MemoryScope,
        waiting: MemoryScope,
    },
}

#[derive(Clone, Copy)]
pub struct Logged {
    pub operation: Operation,
    /// For a barrier, the first that passed it.
    pub item: WorkItem,
    pub epoch: Epoch,
    pub site: u32,
}

/// What is wrong with the operation at a site.
pub type Cause = (OrderFlaw, u32);

#[derive(Default)]
pub struct SyncLog {
    operations: Vec<Logged>,
    group_start: usize,
}

impl SyncLog {
    pub fn start_group(&mut self) {
        if self.group_start >= MAX_LOGGED {
            self.operations.truncate(self.group_start);
        }
        self.group_start = self.operations.len();
    }

    /// Whether later groups will find what is logged now.
    pub fn keeps_more(&self) -> bool {
        self.operations.len() < MAX_LOGGED
    }

    pub fn push(&mut self, new: Logged) {
        // A spin-wait repeats one read.
        self.operations.pop_if(|last| {
            (last.item, last.site, last.epoch) == (new.item, new.site, new.epoch)
                && last.atomic().map(|event| event.at) == new.atomic().map(|event| event.at)
        });
        if self.operations.len() - self.group_start < MAX_LOGGED {
            self.operations.push(new);
        }
    }

    /// The flaws of the atomic that comes nearest to ordering the race, or none if no atomic seems meant to.
    pub fn causes(&self, race: Unordered) -> Vec<Cause> {
        let start = self.operations.partition_point(|it| (it.item.group, it.epoch) <= (race.first.group, race.epoch));
        let since = &self.operations[start..];
        // By location, and by whether the racing work-item itself made it: the position of the last such write.
        let mut writes: FxHashMap<(Location, bool), usize> = FxHashMap::default();
        // Likewise for the reads, each with a write before it.
        let mut pairs: FxHashMap<(Location, bool, bool), [usize; 2]> = FxHashMap::default();
        for (position, logged) in since.iter().enumerate() {
            let Some(event) = logged.atomic() else { continue };
            for is_own_write in
                [false, true].into_iter().filter(|_| event.reads && logged.item.group == race.second.group)
            {
                if let Some(&write) = writes.get(&(event.at, is_own_write)) {
                    pairs.insert((event.at, is_own_write, logged.item == race.second), [write, position]);
                }
            }
            if event.writes && logged.item.group == race.first.group {
                writes.insert((event.at, logged.item == race.first), position);
            }
        }
        let mut pairs: Vec<[usize; 2]> = pairs.into_values().collect();
        pairs.sort_unstable_by_key(|&[write, read]| std::cmp::Reverse([read, write]));
        let candidates = pairs.into_iter().take(MAX_CANDIDATES).filter_map(|pair| race.flaws(since, pair));
        candidates.min_by_key(Vec::len).unwrap_or_default()
    }
}

/// How many pairs of a write and a read are tried, from the latest.
const MAX_CANDIDATES: usize = 64;

impl Logged {
    fn atomic(&self) -> Option<AtomicEvent> {
        if let Operation::Atomic { event, .. } = self.operation { Some(event) } else { None }
    }
}

/// Two accesses that race, the second of them just now.
#[derive(Clone, Copy)]
pub struct Unordered {
    pub first: WorkItem,
    /// That of the first.
    pub epoch: Epoch,
    pub second: WorkItem,
    pub memory: MemorySpace,
    pub is_on_one_line: bool,
    pub first_writes: bool,
    pub layout: SubGroups,
    pub rules: Rules,
}

/// The write or the read of an atomic, as one side of a synchronisation.
#[derive(Clone, Copy)]
struct Side<'a> {
    atomic: &'a Logged,
    event: AtomicEvent,
    is_release: bool,
    /// The racing work-item on this side, and the operations between its access and the atomic.
    racing: WorkItem,
    between: &'a [Logged],
}

impl Unordered {
    fn scope_holding(&self, a: WorkItem, b: WorkItem) -> MemoryScope {
        if a.group != b.group {
            MemoryScope::Device
        } else if self.layout.of(a.local) != self.layout.of(b.local) {
            MemoryScope::WorkGroup
        } else {
            MemoryScope::SubGroup
        }
    }

    fn flaws(&self, log: &[Logged], [write, read]: [usize; 2]) -> Option<Vec<Cause>> {
        let side = |position: usize, is_release, racing, between| {
            Some(Side { atomic: &log[position], event: log[position].atomic()?, is_release, racing, between })
        };
        let writer = side(write, true, self.first, &log[..write])?;
        let reader = side(read, false, self.second, &log[read + 1..])?;
        let needed = self.scope_holding(writer.atomic.item, reader.atomic.item);
        let mut causes = Vec::new();
        for side in [writer, reader] {
            causes.extend(self.flaw_of_side(side, needed));
            causes.extend(self.flaw_of_barrier(side)?);
        }
        // Relaxed updates alone are more often a tally than a signal.
        let is_relaxed = |cause: &&Cause| matches!(cause.0, OrderFlaw::DoesNotRelease | OrderFlaw::DoesNotAcquire);
        let is_attempted = causes.iter().filter(is_relaxed).count() < 2;
        let is_signal = !writer.event.reads || !reader.event.writes || needed == MemoryScope::Device;
        if writer.event.is_opencl1 && causes.iter().any(|cause| is_relaxed(&cause)) {
            // Within a group, a barrier is the likelier repair.
            let publishes = needed == MemoryScope::Device && self.first_writes && !self.is_on_one_line;
            return publishes.then(|| vec![(OrderFlaw::NoFenceBefore, writer.atomic.site)]);
        }
        if !is_attempted && (!is_signal || self.is_on_one_line && writer.event.reads && reader.event.writes) {
            return None;
        }
        let ends_sequence = |it: &&Logged| {
            it.item != writer.atomic.item
                && it.atomic().is_some_and(|store| store.at == writer.event.at && !store.reads)
        };
        if causes.is_empty() {
            causes.push((OrderFlaw::EndsReleaseSequence, log[write..read].iter().find(ends_sequence)?.site));
        }
        causes.dedup();
        Some(causes)
    }

    /// What keeps the atomic, with the fences beside it, from releasing or acquiring the memory in the `needed` scope.
    fn flaw_of_side(&self, side: Side, needed: MemoryScope) -> Option<Cause> {
        let Side { atomic, event, is_release, between, .. } = side;
        let has_order = |order| if is_release { releases(order) } else { acquires(order) };
        let is_lenient = event.is_opencl1 || self.rules.has_one_order;
        let narrow = |operation, scope| (scope < needed).then_some(OrderFlaw::NarrowScope { operation, scope, needed });
        if let Some(flaw) = narrow(SyncOperation::Atomic, event.scope) {
            return Some((flaw, atomic.site));
        }
        let own_flaw = match atomic.operation {
            _ if event.is_opencl1 && !is_release => return None,
            _ if has_order(event.order) && (is_lenient || event.at.1 == self.memory || event.order == SEQ_CST) => {
                return None;
            }
            _ if has_order(event.order) => OrderFlaw::OtherMemory,
            _ if is_release => OrderFlaw::DoesNotRelease,
            Operation::Atomic { is_failed_exchange: true, .. } => OrderFlaw::FailsWithoutAcquiring,
            _ => OrderFlaw::DoesNotAcquire,
        };
        let wanted = self.memory.flag() | if is_lenient { 0 } else { event.at.1.flag() };
        let mut fence_flaw = None;
        for logged in between {
            let (operation, flags, scope) = match logged.operation {
                Operation::Fence { flags, order, scope } if logged.item == atomic.item && has_order(order) => {
                    (SyncOperation::Fence, flags, scope)
                }
                Operation::Barrier { flags, scope, waiting }
                    if self.scope_holding(logged.item, atomic.item) <= waiting =>
                {
                    (SyncOperation::Barrier, flags, scope)
                }
                _ => continue,
            };
            let flaw = match wanted & !flags {
                0 if event.is_opencl1 => return None,
                0 => narrow(operation, scope)?,
                missing => OrderFlaw::MissingFlag { operation, memory: missing.trailing_zeros() as usize },
            };
            // A barrier is seldom meant as the fence of an atomic.
            if operation == SyncOperation::Fence {
                fence_flaw = Some((flaw, logged.site));
            }
        }
        fence_flaw.or(Some((own_flaw, atomic.site)))
    }

    /// If another work-item made the atomic, a barrier must order it with the racing one. `None` if they pass none.
    fn flaw_of_barrier(&self, Side { atomic, event, racing, between, .. }: Side) -> Option<Option<Cause>> {
        if atomic.item == racing {
            return Some(None);
        }
        let needed = self.scope_holding(atomic.item, racing);
        let mut found = None;
        for logged in between {
            let Operation::Barrier { flags, scope, waiting } = logged.operation else { continue };
            if waiting < needed || self.scope_holding(logged.item, racing) > waiting {
                continue;
            }
            let flaw = barrier_flaw(flags, scope, self.memory, needed);
            match flaw.filter(|_| !event.is_opencl1 && !self.rules.has_one_order) {
                Some(flaw) => found = Some(Some((flaw, logged.site))),
                None => return Some(None),
            }
        }
        found
    }
}

/// Why a barrier does not order the memory for two work-items that both pass it, and that the `needed` scope holds.
pub fn barrier_flaw(flags: u64, scope: MemoryScope, memory: MemorySpace, needed: MemoryScope) -> Option<OrderFlaw> {
    let operation = SyncOperation::Barrier;
    if flags & memory.flag() == 0 {
        Some(OrderFlaw::MissingFlag { operation, memory: memory as usize })
    } else {
        (scope < needed).then_some(OrderFlaw::NarrowScope { operation, scope, needed })
    }
}
