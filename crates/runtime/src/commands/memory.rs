//! Creating memory objects and freeing blocks: the operations on memory that need checks but no queue.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{AllocationKind, BlockFamily, Denial};

use super::transfer::{Endpoint, TransferEnd};
use crate::checks::free;
use crate::memory::{Span, Storage, redzone};
use crate::objects::{Context, Memory, MemoryDescriptor, Placement, block};
use crate::order::{Task, scheduler};
use crate::{Call, openmp};

/// Where a new memory object's bytes come from.
pub enum Contents {
    Uninit,
    /// A copy of the host memory at these addresses.
    Copy(Span),
    /// The host memory at this address, for the object's whole lifetime.
    Host(usize),
    /// Another object's bytes, from this offset.
    Part(Arc<Memory>, usize),
}

/// Returns `None` when there is not enough memory.
pub fn create_memory(
    call: Call,
    context: Arc<Context>,
    descriptor: MemoryDescriptor,
    contents: Contents,
) -> Option<Arc<Memory>> {
    let MemoryDescriptor { size, image, permissions, .. } = descriptor;
    let kind = if image.is_some() { AllocationKind::Image } else { AllocationKind::Buffer };
    let whole = image.map_or(Span::linear(0..size), |image| image.whole());
    let allocate = |host_backing| Storage::new(call, kind, size, permissions, host_backing);
    let host_address = if let Contents::Host(address) = contents { Some(address) } else { None };
    let placement = match contents {
        Contents::Uninit => Placement::Owned(allocate(None)?),
        Contents::Copy(source) => {
            let storage = allocate(None)?;
            let from = TransferEnd::host(call, source, image.as_ref());
            let to = TransferEnd::device(storage.clone(), whole);
            from.copy_now(&to);
            from.record_copy(&to);
            Placement::Owned(storage)
        }
        Contents::Host(start) => {
            let TransferEnd { endpoint, span, content, .. } =
                TransferEnd::host(call, Span { start, ..whole }, image.as_ref());
            match endpoint {
                Endpoint::Device(storage) if span.start + size <= storage.allocation().size() => {
                    Placement::Alias(storage, span.start)
                }
                Endpoint::Host(borrowed) => {
                    borrowed.watch_for_free();
                    let storage = allocate(Some(borrowed))?;
                    TransferEnd::device(storage.clone(), whole).record_write(content);
                    Placement::Owned(storage)
                }
                // The pointer is invalid, and has been reported.
                _ => Placement::Owned(allocate(None)?),
            }
        }
        Contents::Part(parent, origin) => Placement::Part(parent, origin),
    };
    Some(Memory::new(call, context, descriptor, placement, host_address))
}

/// Frees an SVM or USM block. `command` is the running command, if the free was enqueued. Null is ignored.
pub fn free_block(call: Call, context: &Context, family: BlockFamily, address: usize, command: Option<&Arc<Task>>) {
    if address == 0 {
        return;
    }
    if command.is_none() {
        // Only running a kernel shows which blocks it reaches through pointers in memory.
        scheduler::run_ready();
    }
    let Some(block) = block::remove(address) else { return free::report_invalid(call, family, address) };
    free::check(call, context, &block, command);
    openmp::on_free(&block);
    block.mappings.lock().iter().for_each(|mapping| mapping.allow_writes());
    redzone::check(&block.storage.record, call.stack);
    block.storage.release(call.stack);
    block.storage.deny_host_access(Denial::Freed, Some(call.stack));
}
