//! Mapping and unmapping.

use std::sync::Arc;

use clsan_os::guard;
use parking_lot::Mutex;

use super::Enqueue;
use crate::checks::early_use;
use crate::findings;
use crate::memory::{Access, MapAccess, Mapping, Mappings, Purpose, Rights, Span, Storage, TransferEnd, svm};
use crate::objects::Memory;
use crate::order::Task;

/// The pointer is not that of a current mapping.
pub struct NotMapped;

impl Enqueue {
    /// Returns the address that the host may use, or `None` when the system has no memory for it.
    pub fn map(&self, memory: Arc<Memory>, span: Span, access: MapAccess) -> Option<(Arc<Task>, usize)> {
        let (address, staging) = match memory.host_address {
            Some(address) => (address + span.start, None),
            None => {
                let staging = Storage::new(self.call, Purpose::Staging, span.hull().len(), Rights::ALL, None)?;
                (staging.record.start(), Some(staging))
            }
        };
        let mapping = Mapping::new(self.call, span.moved(memory.view.offset), access, address, staging);
        let task = self.start_mapping(memory.view.storage.clone(), &memory.mappings, mapping, Some(memory.clone()));
        Some((task, address))
    }

    pub fn map_shared(&self, address: usize, size: usize, access: MapAccess) -> Result<Arc<Task>, NotMapped> {
        let block = svm::block_at(address).ok_or(NotMapped)?;
        let start = address - block.storage.record.start();
        let span = Span::linear(start..(start + size).min(block.storage.allocation().size()));
        let mapping = Mapping::new(self.call, span, access, address, None);
        Ok(self.start_mapping(block.storage.clone(), &block.mappings, mapping, None))
    }

    fn start_mapping(
        &self,
        storage: Arc<Storage>,
        list: &Mutex<Mappings>,
        mapping: Mapping,
        object: Option<Arc<Memory>>,
    ) -> Arc<Task> {
        let mapping = Arc::new(mapping);
        // Where two mappings are the same memory, either pointer may be written through if one may.
        let is_in_place = mapping.staging.is_none();
        if is_in_place && mapping.is_writable() {
            list.lock().overlapping(mapping.span, Access::Read).for_each(|other| other.allow_writes());
        }
        let beside_writable = is_in_place && list.lock().overlapping(mapping.span, Access::Write).next().is_some();
        list.lock().add(mapping.clone());
        let mut submission = self.begin();
        submission.claim(storage.addresses(mapping.span.hull()), mapping.host_access());
        object.iter().for_each(|object| object.note_use(submission.task()));
        if let Some(mirror) = storage.note_use(submission.task()) {
            submission.hold(mirror);
        }
        if !mapping.is_writable() && !beside_writable && !submission.is_gated() {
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

    pub fn unmap_shared(&self, address: usize) -> Result<Arc<Task>, NotMapped> {
        let block = svm::block_at(address).ok_or(NotMapped)?;
        let mapping = block.mappings.lock().take(address).ok_or(NotMapped)?;
        let is_last = block.mappings.lock().is_empty() && block.storage.mappings.lock().len() == 1;
        let task = self.end_mapping(block.storage.clone(), mapping, None);
        if is_last && !task.is_gated() {
            svm::require_mapping(&block.storage, Some(self.call.stack));
        }
        Ok(task)
    }

    fn end_mapping(&self, storage: Arc<Storage>, mapping: Arc<Mapping>, object: Option<Arc<Memory>>) -> Arc<Task> {
        let mut submission = self.begin();
        submission.claim(storage.addresses(mapping.span.hull()), mapping.host_access());
        object.iter().for_each(|object| object.note_use(submission.task()));
        // The storage is not told of this use: programs free their memory right after unmapping it, and do no harm.
        mapping.end_read_only(self.call.stack);
        if !submission.is_gated() {
            mapping.evict_host(self.call.stack, "unmapped");
        }
        submission.submit(move |task| {
            let _object = object;
            run_unmap(task, &storage, &mapping);
        })
    }
}

fn staged(mapping: &Mapping, staging: &Arc<Storage>) -> TransferEnd {
    TransferEnd::device(staging.clone(), Span { start: 0, ..mapping.span })
}

fn run_map(task: &Arc<Task>, storage: &Arc<Storage>, mapping: Arc<Mapping>) {
    let is_fine = storage.record.purpose.is_fine();
    let clash = storage.mappings.lock().overlapping(mapping.span, Access::Write).next().cloned();
    if let Some(other) = clash.filter(|_| mapping.is_writable() && !is_fine) {
        findings::report(storage.record.identity().note(other.overlap(task.call), "the memory is"));
    }
    storage.check_order(task, mapping.span, mapping.host_access());

    if let Some(staging) = &mapping.staging {
        TransferEnd::device(storage.clone(), mapping.span).copy_to(&staged(&mapping, staging));
        let whole = 0..staging.allocation().size();
        let _lift = guard::unprotect(staging.record.addresses());
        if mapping.access == MapAccess::Replace {
            staging.allocation().mark_uninit(whole.clone());
        }
        if mapping.is_writable() {
            staging.expose(whole);
        }
    } else if matches!(storage.record.purpose, Purpose::Shared { .. }) && storage.record.released.get().is_none() {
        storage.let_host_in();
    }
    mapping.note_contents();
    // Fine-grained memory needs no mapping, so kernels may go on using it.
    if !is_fine {
        storage.mappings.lock().add(mapping);
    }
}

fn run_unmap(task: &Arc<Task>, storage: &Arc<Storage>, mapping: &Arc<Mapping>) {
    storage.mappings.lock().remove(mapping);
    storage.check_order(task, mapping.span, mapping.host_access());
    mapping.evict_host(task.call.stack, "unmapped");
    if let Some(staging) = mapping.staging.as_ref().filter(|_| mapping.is_dirty()) {
        if !mapping.is_writable() {
            // Without the pattern there is no telling which bytes the host wrote.
            staging.allocation().mark_written(0..staging.allocation().size());
        }
        staged(mapping, staging).copy_to(&TransferEnd::device(storage.clone(), mapping.span));
    }
    if storage.mappings.lock().is_empty() {
        svm::require_mapping(storage, Some(task.call.stack));
    }
}
