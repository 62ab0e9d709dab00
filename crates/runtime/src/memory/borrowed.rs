//! The program's own memory while a transfer or a `CL_MEM_USE_HOST_PTR` object borrows it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::MemoryError;
use clsan_engine::SharedBytes;
use clsan_os::heap::{self, Block, FreedBlock};
use clsan_os::{guard, pages};
use parking_lot::Mutex;

use super::host::{HostObject, StorageClass};
use super::{chunks, note_command_write};
use crate::order::{LastUses, Task, scheduler};
use crate::{StackId, findings};

pub struct BorrowedHostMemory {
    /// The requested addresses that lie inside `object`. Nothing else is accessed.
    pub range: Range<usize>,
    pub object: HostObject,
    /// The call that borrowed the memory.
    call: StackId,
    uses: LastUses,
    /// Defers the release of a block that was freed too early, so that the run can continue.
    freed: OnceLock<Arc<FreedBlock>>,
    /// Several checks can detect one error, and only the first reports it.
    reported_early_use: AtomicBool,
    reported_end: AtomicBool,
    /// Whether the borrow outlives the call that made it.
    outlives_call: AtomicBool,
    /// Whether the memory's stack frame has returned, or its pages were unmapped.
    expired: AtomicBool,
}

/// The borrows of heap memory, keyed by the block's address and then the borrow's own.
static HEAP_BORROWS: Mutex<BTreeMap<(usize, usize), Weak<BorrowedHostMemory>>> = Mutex::new(BTreeMap::new());

impl BorrowedHostMemory {
    pub fn new(call: StackId, range: Range<usize>, object: HostObject) -> Arc<Self> {
        let (uses, freed, reported_early_use, reported_end, outlives_call, expired) = Default::default();
        Arc::new(Self { range, object, call, uses, freed, reported_early_use, reported_end, outlives_call, expired })
    }

    /// Marks a borrow that outlives its call, so that [`on_free`] runs if its heap block is freed.
    pub fn watch_for_free(self: &Arc<Self>) {
        self.outlives_call.store(true, Relaxed);
        if let StorageClass::Heap(block @ Block { freed: None, .. }) = &self.object.class {
            HEAP_BORROWS.lock().insert((block.start, Arc::as_ptr(self) as usize), Arc::downgrade(self));
            heap::pin(block);
        }
    }

    /// Returns true once for each of the two kinds. After a use-after-free, changed bytes are not also an early use.
    pub fn claim_report(&self, kind: Kind) -> bool {
        let is_first_use = !self.reported_early_use.swap(true, Relaxed);
        if kind == Kind::MissingSync { is_first_use } else { !self.reported_end.swap(true, Relaxed) }
    }

    /// Records a command as it is enqueued, and reports it if the memory has been freed.
    pub fn note_use(&self, task: &Arc<Task>) {
        self.uses.add(task);
        if let Some(freed) = self.freed.get().filter(|_| self.claim_report(Kind::HostUseAfterFree)) {
            let error = MemoryError::FreedBacking {
                command: task.info(),
                freed: findings::detail(freed.block().freed.unwrap_or_default()),
                is_realloc: freed.was_reallocated(),
                created: findings::detail(self.call),
            };
            findings::report_memory(task.call.stack, error, self.object.info());
        }
    }

    /// Whether the memory was in a stack frame that has returned. Any code may then reuse that stack, with any lock
    /// held, so a fault handler tests this first and leaves the finding to the command.
    pub fn frame_has_returned(&self) -> bool {
        let has_returned = matches!(&self.object.class, StorageClass::Stack { frame, .. } if frame.has_returned());
        self.expired.fetch_or(has_returned, Relaxed) || has_returned
    }

    /// Whether memory with a [tracked lifetime](HostObject::has_tracked_lifetime) is still the program's. It must be
    /// watched for a free.
    pub fn is_alive(&self) -> bool {
        self.freed.get().is_none() && !self.expired.load(Relaxed) && !self.frame_has_returned()
    }

    /// Returns whether the memory is still live, and reports it if not.
    pub fn check_alive(&self) -> bool {
        let was_expired = self.expired.load(Relaxed);
        let has_expired = match &self.object.class {
            _ if !self.outlives_call.load(Relaxed) || self.range.is_empty() => false,
            StorageClass::Stack { frame, .. } => was_expired || frame.has_returned(),
            // The hooks do not see the frees of a sanitizer's allocator.
            StorageClass::Heap(block) => {
                !heap::is_tracking() && (was_expired || heap::block_at(block.start) != Some(*block))
            }
            StorageClass::Static { .. } => false,
            StorageClass::Unknown => was_expired || !pages::is_mapped(&self.range),
        };
        if !has_expired {
            return true;
        }
        self.expired.store(true, Relaxed);
        // A command that is still queued when `main` returns cannot affect the program.
        if !scheduler::is_draining_at_exit() && self.claim_report(Kind::HostUseAfterFree) {
            let user = self.uses.pending();
            let is_other_call = user.as_ref().is_some_and(|task| task.call.stack != self.call);
            let error = MemoryError::Expired { command: user.map(|task| task.info()), is_other_call };
            findings::report_memory(self.call, error, self.object.info());
        }
        false
    }

    /// The valid addresses of `size` bytes at `offset`.
    pub fn clip(&self, offset: usize, size: usize) -> Range<usize> {
        let start = (self.range.start + offset).min(self.range.end);
        start..(start + size).min(self.range.end)
    }

    /// Passes the valid part of `size` bytes at `offset` to `access`, with their page guards lifted.
    pub fn with_bytes(&self, offset: usize, size: usize, access: impl FnOnce(SharedBytes)) {
        let range = self.clip(offset, size);
        let _unprotected = guard::unprotect(range.clone());
        // SAFETY: the range is inside the borrowed object.
        access(unsafe { SharedBytes::from_raw(range.start as *mut u8, range.len()) });
    }

    /// Copies sorted `runs` of `source` to the host. Stores only chunks that differ, since the memory may be read-only,
    /// and passes the offsets of each to `on_change`.
    pub fn update(&self, runs: &[Range<usize>], source: SharedBytes, mut on_change: impl FnMut(Range<usize>)) {
        const CHUNK: usize = 1024;
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return };
        let hull = self.clip(first.start, last.end - first.start);
        if hull.is_empty() || scheduler::is_draining_at_exit() {
            return;
        }
        let mut changed_until = usize::MAX;
        self.with_bytes(first.start, hull.len(), |target| {
            for run in runs.iter().take_while(|run| run.start < first.start + target.len()) {
                let valid = target.slice(run.start - first.start..target.len().min(run.end - first.start));
                for (offset, chunk) in chunks(valid, CHUNK) {
                    let start = run.start + offset;
                    let new = source.slice(start..start + chunk.len());
                    if !chunk.equals(new) {
                        // Only the start of a run of changed chunks needs to be exact.
                        let differs = |&at: &usize| changed_until == start || chunk.load::<1>(at) != new.load(at);
                        let first = (0..chunk.len()).find(differs).unwrap_or(0);
                        changed_until = start + chunk.len();
                        on_change(start + first..changed_until);
                        chunk.copy_from(new);
                    }
                }
            }
        });
        note_command_write(hull);
    }
}

impl Drop for BorrowedHostMemory {
    fn drop(&mut self) {
        if *self.outlives_call.get_mut()
            && let StorageClass::Heap(block) = &self.object.class
        {
            HEAP_BORROWS.lock().remove(&(block.start, &raw const *self as usize));
        }
    }
}

/// Runs inside `free` for a block that has been borrowed, and reports the latest command that may still use it.
pub fn on_free(freed: FreedBlock) {
    let Block { start, size, .. } = *freed.block();
    let borrows: Vec<_> = HEAP_BORROWS
        .lock()
        .range((start, 0)..(start + size.max(1), 0))
        .filter_map(|(_, borrowed)| borrowed.upgrade())
        .collect();
    let freed = Arc::new(freed);
    let mut latest: Option<(&BorrowedHostMemory, Arc<Task>)> = None;
    for borrowed in &borrows {
        borrowed.freed.get_or_init(|| freed.clone());
        if let Some(task) = borrowed.uses.pending().filter(|_| borrowed.claim_report(Kind::HostUseAfterFree))
            && latest.as_ref().is_none_or(|(_, other)| other.serial < task.serial)
        {
            latest = Some((borrowed, task));
        }
    }
    let Some((borrowed, task)) = latest else { return };
    let object = (task.call.stack != borrowed.call).then(|| findings::detail(borrowed.call));
    let error = MemoryError::FreedInUse { command: task.info(), is_realloc: freed.was_reallocated(), object };
    findings::report_memory(freed.block().freed.unwrap_or_default(), error, borrowed.object.info());
}
