//! A live allocation, and how it is kept coherent with the host around each command.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, OnceLock};

use clsan_diagnostic::problem::host::{AllocationKind, UsmKind};
use clsan_diagnostic::{Group, Kind};
use clsan_engine::{Allocation, Region};
use clsan_os::guard::{self, UnprotectScope};
use clsan_os::pages;
use parking_lot::Mutex;

use super::borrowed::BorrowedHostMemory;
use super::coherence::{Coherence, WatchAfterWait};
use super::mapped_part::MappedPart;
use super::redzone::Redzone;
use super::registry::{self, AllocationRecord, RegistryEntry};
use super::reservation::MemoryReservation;
use super::{History, Mappings, Permissions};
use crate::handles::ObjectId;
use crate::order::LastUses;
use crate::order::scheduler::{self, Submission};
use crate::{Call, StackId, findings, settings};

pub struct Storage {
    /// These two have page guards, and so are declared before the memory.
    pub(super) mapped_part: Mutex<Option<MappedPart>>,
    pub(super) coherence: Mutex<Coherence>,
    pub record: Arc<AllocationRecord>,
    /// The context that allocated a block.
    pub context: OnceLock<ObjectId>,
    /// Whether the program has let every kernel reach the block.
    pub is_resident: AtomicBool,
    /// Whether it is a USM block of the CPU device.
    pub is_on_cpu: AtomicBool,
    /// The memory of `CL_MEM_USE_HOST_PTR`, until the object is released. Between commands it is authoritative and the
    /// allocation only caches it, because programs often use such memory without mapping it.
    host_backing: Option<Mutex<Option<Arc<BorrowedHostMemory>>>>,
    reservation: MemoryReservation,
    /// The allocation belongs to an executable, which may outlive the storage.
    holds_variables: bool,
    registered: Once,
    pub uses: LastUses,
    pub history: Mutex<History>,
    pub(super) writers: Mutex<super::writers::Writers>,
    /// Completed once a conflict could not be decided, because a launch had not recorded its accesses.
    pub needs_exact_footprints: Once,
    /// Set once the uninitialised bytes hold a pattern, by which the host's writes to them are detected.
    tracks_host_writes: AtomicBool,
    /// The mappings whose map command has run and whose unmap command has not.
    pub mappings: Mutex<Mappings>,
}

impl Storage {
    pub fn new(
        created: Call,
        kind: AllocationKind,
        size: usize,
        permissions: Permissions,
        host_backing: Option<Arc<BorrowedHostMemory>>,
    ) -> Option<Arc<Self>> {
        Self::aligned(created, kind, size, 1, permissions, host_backing)
    }

    /// All storage starts at a page. `alignment` is a power of two, and may ask for more.
    pub fn aligned(
        created: Call,
        kind: AllocationKind,
        size: usize,
        alignment: usize,
        permissions: Permissions,
        host_backing: Option<Arc<BorrowedHostMemory>>,
    ) -> Option<Arc<Self>> {
        let is_on_host = matches!(kind, AllocationKind::Staging | AllocationKind::Usm(UsmKind::Host));
        let reservation = if is_on_host { MemoryReservation::default() } else { MemoryReservation::new(size)? };
        let has_redzone = kind.is_host_visible() && kind != AllocationKind::Usm(UsmKind::Device);
        let (allocation, redzone_guard) = registry::allocate(size, alignment, has_redzone)?;
        if host_backing.is_some() {
            allocation.mark_written(0..size);
        }
        let is_shared = host_backing.is_some() && size >= pages::size() || kind.is_fine_grained();
        if is_shared && findings::is_enabled(Kind::MissingSync) {
            guard::note_shared_memory();
        }
        let redzone = Redzone::new(redzone_guard);
        let mut storage = Self::over(AllocationRecord::new(created.stack, kind, permissions, allocation, redzone));
        storage.host_backing = host_backing.map(|borrowed| Mutex::new(Some(borrowed)));
        storage.reservation = reservation;
        let storage = Arc::new(storage);
        if kind.is_host_visible() {
            storage.register();
        }
        Some(storage)
    }

    /// Lets commands use the memory of a program's `variables` like a block of device USM. They share an allocation.
    pub fn of_variables(created: Call, variables: Vec<Region>) -> Arc<Self> {
        let kind = AllocationKind::Usm(UsmKind::Device);
        let allocation = variables[0].allocation.clone();
        let record = AllocationRecord::new(created.stack, kind, Permissions::ALL, allocation, Redzone::new(None));
        *record.parts.write() = variables;
        let mut storage = Self::over(record);
        storage.holds_variables = true;
        let storage = Arc::new(storage);
        storage.register();
        storage
    }

    fn over(record: AllocationRecord) -> Self {
        Self {
            mapped_part: Mutex::default(),
            coherence: Mutex::default(),
            record: Arc::new(record),
            context: OnceLock::new(),
            is_resident: AtomicBool::new(false),
            is_on_cpu: AtomicBool::new(false),
            host_backing: None,
            reservation: MemoryReservation::default(),
            holds_variables: false,
            registered: Once::new(),
            uses: LastUses::default(),
            history: Mutex::default(),
            writers: Mutex::default(),
            needs_exact_footprints: Once::new(),
            tracks_host_writes: AtomicBool::new(false),
            mappings: Mutex::default(),
        }
    }

    /// Must be called before the program or a kernel sees the address. An unregistered allocation skips the quarantine.
    pub fn register(self: &Arc<Self>) {
        let entry = || RegistryEntry { record: self.record.clone(), storage: Arc::downgrade(self) };
        self.registered.call_once(|| registry::add(entry()));
    }

    pub fn allocation(&self) -> &Allocation {
        &self.record.allocation
    }

    pub fn addresses(&self, range: Range<usize>) -> Range<usize> {
        self.record.start() + range.start..self.record.start().saturating_add(range.end)
    }

    pub fn host_backing(&self) -> Option<Arc<BorrowedHostMemory>> {
        self.host_backing.as_ref()?.lock().clone()
    }

    /// Marks the memory as released, though a kernel argument may still refer to it.
    pub fn release(&self, stack: StackId) {
        self.record.released.get_or_init(|| stack);
        self.reservation.release();
        *self.coherence.lock() = Coherence::default();
        let _dropped = self.host_backing.as_ref().and_then(|host_backing| host_backing.lock().take());
    }

    /// Records a command as it is enqueued, and keeps the host backing alive for it.
    pub fn note_use(self: &Arc<Self>, submission: &mut Submission) {
        self.uses.add(submission.task());
        if let Some(host_backing) = self.host_backing() {
            host_backing.note_use(submission.task());
            self.coherence.lock().stop_watching();
            submission.retain_until_sync((WatchAfterWait(Arc::downgrade(self)), host_backing));
        }
    }

    /// Starts detecting which uninitialised bytes of `range` the host writes without a command.
    pub fn track_host_writes(&self, range: Range<usize>) {
        if settings().checks.has(Group::Uninit) {
            self.allocation().expose_to_host(range);
            self.tracks_host_writes.store(true, Relaxed);
        }
    }

    /// Like [`Self::track_host_writes`], for all of a block that nothing has touched yet.
    pub fn track_host_writes_in_new(&self) {
        if settings().checks.has(Group::Uninit) {
            self.allocation().expose_new_to_host();
            self.tracks_host_writes.store(true, Relaxed);
        }
    }

    /// The addresses of a range, with the tail padding if the range reaches the end.
    pub fn guardable(&self, range: Range<usize>) -> Range<usize> {
        let size = self.allocation().size();
        let end = if range.end >= size { size.next_multiple_of(pages::size()) } else { range.end };
        self.addresses(range.start..end)
    }

    /// Prepares a range for a command: lifts its page guards, and takes in what the host has written.
    pub fn open(self: &Arc<Self>, range: Range<usize>) -> OpenStorage {
        let unprotect = self.record.kind.is_host_visible().then(|| guard::unprotect(self.addresses(range.clone())));
        if self.record.kind.is_block() && !self.record.kind.is_fine_grained() {
            self.rearm_guard();
            self.mapped_part.lock().iter_mut().for_each(|part| part.copies.clear());
        }
        if self.tracks_host_writes.load(Relaxed) {
            self.allocation().absorb_host_writes(range.clone());
        }
        let host_backing = self.host_backing().filter(|host_backing| host_backing.check_alive());
        if let Some(host_backing) = &host_backing {
            self.coherence.lock().stop_watching();
            let cache = self.allocation().bytes().slice(range.clone());
            host_backing.with_bytes(range.start, range.len(), |bytes| cache.slice(0..bytes.len()).copy_from(bytes));
            self.allocation().mark_written(range);
        }
        OpenStorage { storage: self.clone(), host_backing, _unprotected: unprotect }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        match self.registered.is_completed() {
            true if self.holds_variables => registry::remove(&self.record),
            true => registry::quarantine(&self.record),
            false => registry::recycle(&mut self.record),
        }
    }
}

/// Storage that a command is using.
pub struct OpenStorage {
    pub storage: Arc<Storage>,
    host_backing: Option<Arc<BorrowedHostMemory>>,
    _unprotected: Option<UnprotectScope>,
}

impl OpenStorage {
    /// Copies what the command wrote to the host backing.
    pub fn publish(&self, runs: &[Range<usize>]) {
        if let Some(host_backing) = &self.host_backing {
            let writer = scheduler::running_task();
            let mut coherence = self.storage.coherence.lock();
            let on_change = |changed| writer.iter().for_each(|writer| coherence.add(Range::clone(&changed), writer));
            host_backing.update(runs, self.storage.allocation().bytes(), on_change);
        }
    }

    pub fn publish_range(&self, range: Range<usize>) {
        self.publish(std::slice::from_ref(&range));
    }
}
