//! Maps an address to its allocation, for every allocation whose address the program or a kernel has seen.
//!
//! As in ASan, a released allocation stays in a FIFO quarantine, so that a stale pointer still finds it. A pointer that
//! outlives the quarantine may find a new allocation instead.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use clsan_diagnostic::problem::host::{AllocationKind, MemoryClass, MemoryInfo};
use clsan_engine::{Allocation, Region, RegionKind};
use clsan_os::guard::PageGuard;
use parking_lot::{Mutex, RwLock};

use super::redzone::Redzone;
use super::{Permissions, Storage};
use crate::StackId;

const MAX_QUARANTINED: usize = 512;
/// This limits address space only: quarantined pages are returned to the system.
const MAX_QUARANTINED_BYTES: usize = 64 << 30;
/// Allocations up to this size keep their pages and are pooled, which costs far less than mapping new ones.
const MAX_POOLED_SIZE: usize = 64 << 10;
const POOL_CAPACITY: usize = 128;

/// What a finding needs of an allocation. A fault handler can capture it without keeping the allocation alive.
#[derive(Clone, Copy)]
pub struct AllocationSummary {
    pub kind: AllocationKind,
    pub start: usize,
    pub size: usize,
    pub created: StackId,
}

impl AllocationSummary {
    pub fn info(&self) -> MemoryInfo {
        MemoryInfo::new(MemoryClass::Device(self.kind), self.start..self.start + self.size, Some(self.created.site()))
    }
}

/// The part of an allocation that outlives its [`Storage`] in the quarantine.
pub struct AllocationRecord {
    /// Denies the host access. Declared before `allocation`, so that it is dropped before its pages are.
    pub guard: Mutex<Option<PageGuard>>,
    pub(crate) redzone: Redzone,
    pub allocation: Arc<Allocation>,
    pub kind: AllocationKind,
    pub permissions: Permissions,
    pub created: StackId,
    pub released: OnceLock<StackId>,
    /// The parts that kernels may use, in order. Without any, they may use all of it.
    pub parts: RwLock<Vec<Region>>,
}

impl AllocationRecord {
    pub(super) fn new(
        created: StackId,
        kind: AllocationKind,
        permissions: Permissions,
        allocation: Arc<Allocation>,
        redzone: Redzone,
    ) -> Self {
        let (guard, released, parts) = Default::default();
        Self { guard, redzone, allocation, kind, permissions, created, released, parts }
    }

    pub fn start(&self) -> usize {
        self.allocation.as_ptr() as usize
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start()..self.start() + self.allocation.size()
    }

    pub fn summary(&self) -> AllocationSummary {
        AllocationSummary { kind: self.kind, start: self.start(), size: self.allocation.size(), created: self.created }
    }

    /// What a kernel may use through a pointer to an address in or near the allocation.
    pub fn region_at(&self, address: usize) -> Region {
        let whole = self.region();
        let parts = self.parts.read();
        let following = parts.partition_point(|part| self.start() + part.offset <= address);
        match parts.get(following.saturating_sub(1)) {
            Some(part) => Region { released: whole.released, ..part.clone() },
            None => whole,
        }
    }

    pub fn region(&self) -> Region {
        Region {
            allocation: self.allocation.clone(),
            offset: 0,
            size: self.allocation.size(),
            kind: match self.kind {
                AllocationKind::Buffer | AllocationKind::Staging => RegionKind::Buffer,
                AllocationKind::Image => RegionKind::Image,
                AllocationKind::CoarseSvm | AllocationKind::FineSvm => RegionKind::Svm,
                AllocationKind::Usm(_) => RegionKind::Usm,
            },
            readable: self.permissions.read,
            writable: self.permissions.write,
            created: self.created.resolve(),
            clause: None,
            released: self.released.get().map(|stack| stack.resolve()),
        }
    }
}

#[derive(Clone)]
pub struct RegistryEntry {
    pub record: Arc<AllocationRecord>,
    pub storage: Weak<Storage>,
}

struct Registry {
    entries: BTreeMap<usize, RegistryEntry>,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

static REGISTRY: RwLock<Registry> =
    RwLock::new(Registry { entries: BTreeMap::new(), quarantine: VecDeque::new(), quarantined_bytes: 0 });
/// A reusable allocation, and the guard on its redzone page if it has one. The guard is dropped first.
type Pooled = (Option<PageGuard>, Arc<Allocation>);
static POOL: Mutex<VecDeque<Pooled>> = Mutex::new(VecDeque::new());

/// Returns zeroed memory that counts as uninitialised. With `has_redzone`, its redzone page may already be guarded.
pub fn allocate(size: usize, alignment: usize, has_redzone: bool) -> Option<(Arc<Allocation>, Option<PageGuard>)> {
    let mut pool = POOL.lock();
    // The record that owned a pooled allocation may not have been dropped yet.
    let suits = |old: &Allocation| old.suits(size) && old.as_ptr().addr().is_multiple_of(alignment);
    let is_usable =
        |(guard, old): &Pooled| suits(old) && (has_redzone || guard.is_none()) && Arc::strong_count(old) == 1;
    let is_best = |pooled: &Pooled| pooled.0.is_some() == has_redzone && is_usable(pooled);
    let pooled = pool.iter().rposition(is_best).or_else(|| pool.iter().rposition(is_usable));
    let pooled = pooled.and_then(|index| pool.remove(index));
    drop(pool);
    if let Some((guard, mut pooled)) = pooled
        && let Some(allocation) = Arc::get_mut(&mut pooled)
    {
        allocation.recycle(size);
        return Some((pooled, guard));
    }
    Some((Arc::new(Allocation::aligned(size, alignment)?), None))
}

pub fn add(entry: RegistryEntry) {
    REGISTRY.write().entries.insert(entry.record.start(), entry);
}

pub fn remove(record: &AllocationRecord) {
    let _entry = REGISTRY.write().entries.remove(&record.start());
}

/// Puts a released allocation in the quarantine, and evicts the oldest ones if it is full.
pub fn quarantine(record: &AllocationRecord) {
    if record.allocation.size() > MAX_POOLED_SIZE {
        record.allocation.retire();
    }
    let mut evicted = Vec::new();
    let mut registry = REGISTRY.write();
    registry.quarantine.push_back(record.start());
    registry.quarantined_bytes += record.allocation.size();
    while registry.quarantine.len() > MAX_QUARANTINED || registry.quarantined_bytes > MAX_QUARANTINED_BYTES {
        let oldest = registry.quarantine.pop_front();
        let Some(entry) = oldest.and_then(|start| registry.entries.remove(&start)) else { break };
        registry.quarantined_bytes -= entry.record.allocation.size();
        evicted.push(entry.record);
    }
    drop(registry);
    evicted.iter_mut().for_each(recycle);
}

/// Returns an allocation to the pool. No pointer is expected to reach it any more.
pub fn recycle(record: &mut Arc<AllocationRecord>) {
    let Some(AllocationRecord { guard, redzone, allocation, parts, .. }) = Arc::get_mut(record) else { return };
    parts.get_mut().clear();
    *guard.get_mut() = None;
    if allocation.size() <= MAX_POOLED_SIZE && Arc::strong_count(allocation) == 1 {
        let pooled = (redzone.take_guard(), allocation.clone());
        let mut pool = POOL.lock();
        pool.push_back(pooled);
        let _oldest = (pool.len() > POOL_CAPACITY).then(|| pool.pop_front());
    }
}

/// The allocation that contains an address, its redzones included.
pub fn find(address: usize) -> Option<RegistryEntry> {
    // The crash handler calls this too, possibly on a thread that holds the lock.
    let registry = REGISTRY.try_read_for(Duration::from_secs(2))?;
    let (_, entry) = registry.entries.range(..=address.saturating_add(Allocation::REDZONE)).next_back()?;
    (address < entry.record.addresses().end + Allocation::REDZONE).then(|| entry.clone())
}

/// The blocks and mapped regions that the program has not freed or unmapped.
pub fn held_by_host() -> Vec<Arc<AllocationRecord>> {
    let registry = REGISTRY.read();
    let records = registry.entries.values().map(|entry| &entry.record);
    records.filter(|record| record.kind.is_host_visible() && record.released.get().is_none()).cloned().collect()
}
