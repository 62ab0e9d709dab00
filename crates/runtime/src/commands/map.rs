//! Mapping and unmapping.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{Access, AllocationKind, BlockFamily, Denial};
use clsan_diagnostic::problem::kernel::WriteEffect;
use clsan_os::guard;
use parking_lot::Mutex;

use super::{Enqueue, TransferEnd};
use crate::checks::{conflicts, early_use, types};
use crate::memory::{MapAccess, Mapping, Mappings, Permissions, Span, Storage};
use crate::objects::{Memory, block};
use crate::order::Task;
use crate::order::scheduler::Submission;

/// The pointer is not that of a current mapping.
pub struct NotMapped;

impl Enqueue {
    /// Returns the address that the host may use, or `None` when the system has no memory for it.
    pub fn map(&self, memory: Arc<Memory>, span: Span, access: MapAccess) -> Option<(Arc<Task>, usize)> {
        let (address, staging) = match memory.host_address {
            Some(address) => (address + span.start, None),
            None => {
                let staging =
                    Storage::new(self.call, AllocationKind::Staging, span.hull().len(), Permissions::ALL, None)?;
                (staging.record.start(), Some(staging))
            }
        };
        let mapping = Mapping::new(self.call, span.moved(memory.view.offset), access, address, staging);
        let task = self.start_mapping(memory.view.storage.clone(), &memory.mappings, mapping, Some(memory.clone()));
        Some((task, address))
    }

    pub fn map_svm(&self, address: usize, size: usize, access: MapAccess) -> Result<Arc<Task>, NotMapped> {
        let block = block::find(address).ok_or(NotMapped)?;
        let start = address - block.storage.record.start();
        let span = Span::linear(start..(start + size).min(block.storage.allocation().size()));
        let mapping = Mapping::new(self.call, span, access, address, None);
        Ok(self.start_mapping(block.storage.clone(), &block.mappings, mapping, None))
    }

    fn begin_access(&self, storage: &Storage, mapping: &Mapping, object: &Option<Arc<Memory>>) -> Submission {
        let mut submission = self.begin();
        submission.declare_access(storage.addresses(mapping.span.hull()), mapping.host_access());
        object.iter().for_each(|object| object.note_use(submission.task()));
        submission
    }

    fn start_mapping(
        &self,
        storage: Arc<Storage>,
        list: &Mutex<Mappings>,
        mapping: Mapping,
        object: Option<Arc<Memory>>,
    ) -> Arc<Task> {
        let mapping = Arc::new(mapping);
        // Mappings in place share their bytes, so if one is writable, a write cannot be blamed on a read-only one.
        let is_in_place = mapping.staging.is_none();
        if is_in_place && mapping.is_writable() {
            list.lock().overlapping(mapping.span, Access::Read).for_each(|other| other.allow_writes());
        }
        let beside_writable = is_in_place && list.lock().overlapping(mapping.span, Access::Write).next().is_some();
        list.lock().add(mapping.clone());
        let mut submission = self.begin_access(&storage, &mapping, &object);
        storage.note_use(&mut submission);
        if !mapping.is_writable() && !beside_writable && !submission.waits_on_user_event() {
            mapping.forbid_writes(&storage);
        }
        if !self.blocking {
            early_use::watch_mapping(&mut submission, &storage, &mapping);
        }
        submission.submit(move |task| {
            let _object = object;
            run_map(task, &storage, mapping);
        })
    }

    pub fn unmap(&self, memory: Arc<Memory>, address: usize) -> Result<Arc<Task>, NotMapped> {
        let mapping = memory.mappings.lock().take(address).ok_or(NotMapped)?;
        Ok(self.end_mapping(memory.view.storage.clone(), mapping, Some(memory)))
    }

    pub fn unmap_svm(&self, address: usize) -> Result<Arc<Task>, NotMapped> {
        let block = block::find(address).ok_or(NotMapped)?;
        let mapping = block.mappings.lock().take(address).ok_or(NotMapped)?;
        block.storage.check_beside_mapping(self.call.stack);
        let is_last = block.mappings.lock().is_empty() && block.storage.mappings.lock().len() == 1;
        let task = self.end_mapping(block.storage.clone(), mapping, None);
        if is_last && !task.waits_on_user_event {
            block.storage.require_mapping(Some(self.call.stack));
        }
        Ok(task)
    }

    fn end_mapping(&self, storage: Arc<Storage>, mapping: Arc<Mapping>, object: Option<Arc<Memory>>) -> Arc<Task> {
        let submission = self.begin_access(&storage, &mapping, &object);
        // Not recorded as a use of the storage: programs free memory right after unmapping it, which is harmless.
        mapping.end_read_only(self.call.stack);
        if !submission.waits_on_user_event() {
            mapping.revoke_host_access(self.call.stack, Denial::Unmapped);
        }
        let content =
            mapping.is_writable().then(|| types::content_at(self.call, mapping.address, mapping.span.bytes()));
        submission.submit(move |task| {
            let _object = object;
            run_unmap(task, &storage, &mapping);
            if let Some(content) = content {
                TransferEnd::device(storage, mapping.span).record_write(content);
            }
        })
    }
}

fn staged(mapping: &Mapping, staging: &Arc<Storage>) -> TransferEnd {
    TransferEnd::device(staging.clone(), Span { start: 0, ..mapping.span })
}

fn run_map(task: &Arc<Task>, storage: &Arc<Storage>, mapping: Arc<Mapping>) {
    conflicts::check_overlapping_maps(storage, &mapping);
    conflicts::check_order(storage, task, mapping.span, mapping.host_access());

    if let Some(staging) = &mapping.staging {
        TransferEnd::device(storage.clone(), mapping.span).copy_to(&staged(&mapping, staging));
        let whole = 0..staging.allocation().size();
        let _unprotected = guard::unprotect(staging.record.addresses());
        if mapping.access == MapAccess::Replace {
            staging.allocation().mark_uninit(whole.clone());
        }
        if mapping.is_writable() {
            staging.track_host_writes(whole);
        }
    } else if storage.record.kind.family() == Some(BlockFamily::Svm) && storage.record.released.get().is_none() {
        storage.allow_mapped(&mapping);
    }
    storage.refresh_host(mapping.span.hull());
    mapping.take_snapshot();
    // Fine-grained memory needs no mapping, so kernels may go on using it.
    if !storage.record.kind.is_fine_grained() {
        storage.mappings.lock().add(mapping);
    }
}

fn run_unmap(task: &Arc<Task>, storage: &Arc<Storage>, mapping: &Arc<Mapping>) {
    storage.mappings.lock().remove(mapping);
    conflicts::check_order(storage, task, mapping.span, mapping.host_access());
    mapping.revoke_host_access(task.call.stack, Denial::Unmapped);
    if let Some(staging) = mapping.staging.as_ref().filter(|_| mapping.is_dirty()) {
        if !mapping.is_writable() {
            // Host writes were not tracked, so treat every byte as written.
            staging.allocation().mark_written(0..staging.allocation().size());
        }
        let before = storage.before_command();
        if mapping.access == MapAccess::Replace {
            storage.note_discard(mapping.call, WriteEffect::Invalidation, mapping.span);
        }
        staged(mapping, staging).copy_to(&TransferEnd::device(storage.clone(), mapping.span));
        before.into_iter().for_each(|before| before.finish(mapping.call, || WriteEffect::Mapping));
    }
    if storage.host_backing().is_some() {
        storage.open(mapping.span.hull());
    }
    if storage.mappings.lock().is_empty() {
        storage.require_mapping(Some(task.call.stack));
    }
}
