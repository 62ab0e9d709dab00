//! Blocks of shared virtual memory (SVM) and unified shared memory (USM), which the program holds by their address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::Stack;
use clsan_diagnostic::problem::host::{AllocationKind, Denial, UsmKind};
use clsan_engine::{Region, RegionKind};
use parking_lot::Mutex;

use super::{Context, DeviceType};
use crate::memory::{Mappings, Permissions, Storage, redzone, registry};
use crate::order::scheduler;
use crate::{Call, StackId, adaptivecpp, statistics, sycl};

pub struct Block {
    pub(crate) storage: Arc<Storage>,
    /// Blocks are numbered in the order of their allocation.
    pub(crate) serial: u64,
    /// How many launches had been enqueued when it was allocated.
    pub(crate) launches_before: u64,
    /// The device that a USM block was allocated for.
    pub device: Option<DeviceType>,
    /// Whether a SYCL runtime allocated it for a `sycl::buffer`.
    pub(crate) is_buffer: bool,
    /// The mappings for which no unmap has been enqueued yet.
    pub(crate) mappings: Mutex<Mappings>,
}

/// The live blocks, by start address.
static BLOCKS: Mutex<BTreeMap<usize, Arc<Block>>> = Mutex::new(BTreeMap::new());

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

pub(crate) fn next_serial() -> u64 {
    NEXT_SERIAL.load(Relaxed)
}

impl Block {
    pub fn kind(&self) -> AllocationKind {
        self.storage.record.kind
    }

    pub fn addresses(&self) -> Range<usize> {
        self.storage.record.addresses()
    }

    /// Lets every kernel reach it through a pointer in memory.
    pub fn make_resident(&self, is_resident: bool) {
        self.storage.is_resident.store(is_resident, Relaxed);
    }

    pub fn belongs_to(&self, context: &Context) -> bool {
        self.storage.context.get() == Some(&context.handle.id())
    }
}

/// Returns the block's address, or `None` when there is not enough memory. `alignment` is 0 or a power of two.
pub fn allocate(
    call: Call,
    context: &Context,
    device: Option<DeviceType>,
    kind: AllocationKind,
    size: usize,
    alignment: usize,
    permissions: Permissions,
) -> Option<usize> {
    let storage = Storage::aligned(call, kind, size, alignment.max(1), permissions, None)?;
    storage.is_on_cpu.store(device == Some(DeviceType::Cpu), Relaxed);
    if kind == AllocationKind::Usm(UsmKind::Device) {
        storage.deny_host_access(Denial::DeviceOnly, None);
    } else {
        storage.track_host_writes_in_new();
        redzone::arm(&storage.record, 0);
        storage.require_mapping(None);
    }
    let is_adaptivecpps = adaptivecpp::allocates_buffer(call);
    let is_buffer = is_adaptivecpps || sycl::serves_buffer(call);
    if is_buffer {
        let region = storage.record.region();
        let created = if is_adaptivecpps { Stack::default() } else { region.created.clone() };
        let buffer = Region { kind: RegionKind::Buffer, created, ..region };
        storage.record.parts.write().push(buffer);
    }
    storage.context.get_or_init(|| context.handle.id());
    let address = storage.record.start();
    let serial = NEXT_SERIAL.fetch_add(1, Relaxed);
    let launches_before = statistics::enqueued_launches();
    clsan_os::reachability::note_thread();
    let block = Block { storage, serial, launches_before, device, is_buffer, mappings: Mutex::default() };
    BLOCKS.lock().insert(address, Arc::new(block));
    Some(address)
}

/// The live block that contains an address.
pub fn find(address: usize) -> Option<Arc<Block>> {
    let blocks = BLOCKS.lock();
    let (_, block) = blocks.range(..=address).next_back()?;
    block.addresses().contains(&address).then(|| block.clone())
}

/// The bytes from an address to the end of its live block.
pub fn available_bytes(address: usize) -> Option<usize> {
    Some(find(address)?.addresses().end - address)
}

/// Waits for the commands that may use a block.
pub fn wait_for_users(address: usize) {
    scheduler::run_ready();
    find(address).iter().flat_map(|block| block.storage.uses.all()).for_each(|user| _ = scheduler::wait(&user));
}

pub(crate) fn remove(start: usize) -> Option<Arc<Block>> {
    BLOCKS.lock().remove(&start)
}

pub(crate) fn live() -> Vec<Arc<Block>> {
    BLOCKS.lock().values().cloned().collect()
}

/// Where the block that contained an address was freed.
pub fn freed_at(address: usize) -> Option<StackId> {
    let record = registry::find(address)?.record;
    record.released.get().copied().filter(|_| record.kind.is_block())
}
