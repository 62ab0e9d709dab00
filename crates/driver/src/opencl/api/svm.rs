//! Shared virtual memory.

use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{AllocationKind, BlockFamily, Subject};
use clsan_runtime::commands::{Enqueue, NotMapped, TransferEnd, free_block};
use clsan_runtime::findings::detail;
use clsan_runtime::memory::{Permissions, Span, explain_out_of_memory};
use clsan_runtime::objects::{Context, DeviceType, Event, Queue, QueueOrder, block};
use clsan_runtime::order::Task;
use opencl_sys::*;

use super::buffer_commands::read_pattern;
use super::device::nullness;
use super::flags;
use super::memory::{check_size, host_span};
use crate::opencl::abi::{Api, Id, In, Out, UserData, produce, status};
use crate::opencl::error::{Error, Result};

/// Allocates a block of SVM or USM.
pub(super) fn allocate(
    api: &Api,
    context: &Context,
    device: Option<DeviceType>,
    size: usize,
    alignment: cl_uint,
    permissions: Permissions,
    kind: AllocationKind,
) -> Result<usize> {
    /// Blocks are page-aligned, and no system has smaller pages.
    const MAX_ALIGNMENT: cl_uint = 4096;
    check_size(size)?;
    let is_possible = alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT;
    ensure!(is_possible, CL_INVALID_VALUE, "the alignment, {alignment}, is not a power of two up to {MAX_ALIGNMENT}");
    block::allocate(api.call(), context, device, kind, size, alignment as usize, permissions)
        .ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "{}", explain_out_of_memory(size)))
}

pub extern "C" fn clSVMAlloc(context: Id<Context>, flags: u64, size: usize, alignment: cl_uint) -> usize {
    produce("clSVMAlloc", Out::NULL, |api| {
        let context = context.get()?;
        flags::check_svm(flags)?;
        let is_fine_grained = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        let kind = if is_fine_grained { AllocationKind::FineSvm } else { AllocationKind::CoarseSvm };
        allocate(api, &context, None, size, alignment, flags::permissions(flags), kind)
    })
}

pub extern "C" fn clSVMFree(context: Id<Context>, address: usize) {
    status("clSVMFree", |api| {
        free_block(api.call(), &*context.get()?, BlockFamily::Svm, address, None);
        Ok(())
    });
}

type FreeFunction = extern "C" fn(Id<Queue>, cl_uint, *mut usize, UserData);

pub(super) fn copy(enqueue: &Enqueue, target: usize, source: usize, size: usize) -> Result<Arc<Task>> {
    let from = host_span("src_ptr", source, Span::linear(0..size))?;
    let to = host_span("dst_ptr", target, Span::linear(0..size))?;
    let source_end = TransferEnd::host(enqueue.call, from, None);
    let target_end = TransferEnd::host(enqueue.call, to, None);
    ensure!(
        !from.overlaps(&to),
        CL_MEM_COPY_OVERLAP,
        "the two ranges of {size} bytes start only {} apart",
        source.abs_diff(target)
    );
    Ok(enqueue.copy(source_end, target_end))
}

fn not_svm(address: usize) -> Error {
    let error = error!(CL_INVALID_VALUE, "the pointer is not into a live SVM block");
    match block::freed_at(address) {
        Some(freed) => error.kind(Kind::UseAfterFree).about(Subject::FreedBlock { freed: detail(freed) }),
        None => error,
    }
}

fn check_inside(enqueue: &Enqueue, address: usize, size: usize) -> Result {
    let block = block::find(address).ok_or_else(|| not_svm(address))?;
    let available = block.addresses().end - address;
    ensure!(block.belongs_to(&enqueue.queue.context), CL_INVALID_CONTEXT, "the SVM block belongs to another context");
    ensure!(
        size <= available,
        CL_INVALID_VALUE,
        "the size is {size} bytes, but the SVM block has only {available} from the pointer on"
    );
    Ok(())
}

commands! {
    #[command(CL_COMMAND_SVM_FREE)]
    fn clEnqueueSVMFree(enqueue, block_count: cl_uint, blocks: In<usize>, free: Option<FreeFunction>, data: UserData) {
        ensure!(
            blocks.is_null() == (block_count == 0),
            CL_INVALID_VALUE,
            "the list of pointers is {}, and its length is {block_count}",
            nullness(blocks.is_null())
        );
        let mut blocks = blocks.list("svm_pointers", block_count as usize)?;
        let owner = enqueue.queue.clone();
        Ok(match free {
            Some(free) => {
                enqueue.call_back(move || free(Id::exposed(Some(&owner)), block_count, blocks.as_mut_ptr(), data))
            }
            None => enqueue.free_svm(blocks),
        })
    }

    #[command(CL_COMMAND_SVM_MEMCPY, blocking)]
    fn clEnqueueSVMMemcpy(enqueue, blocking: cl_bool, target: usize, source: usize, size: usize) {
        copy(enqueue, target, source, size)
    }

    #[command(CL_COMMAND_SVM_MEMFILL)]
    fn clEnqueueSVMMemFill(enqueue, target: usize, pattern: In<u8>, pattern_size: usize, size: usize) {
        let span = host_span("svm_ptr", target, Span::linear(0..size))?;
        let pattern = read_pattern(pattern, pattern_size, target, size)?;
        Ok(enqueue.fill(TransferEnd::host(enqueue.call, span, None), pattern))
    }

    #[command(CL_COMMAND_SVM_MAP, blocking)]
    fn clEnqueueSVMMap(enqueue, blocking: cl_bool, flags: cl_map_flags, address: usize, size: usize) {
        let access = flags::map_access(flags, None)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        check_inside(enqueue, address, size)?;
        enqueue.map_svm(address, size, access).map_err(|NotMapped| not_svm(address))
    }

    #[command(CL_COMMAND_SVM_UNMAP)]
    fn clEnqueueSVMUnmap(enqueue, address: usize) {
        check_inside(enqueue, address, 0)?;
        enqueue.unmap_svm(address).map_err(|NotMapped| {
            error!(CL_INVALID_VALUE, "the pointer to unmap is not that of a current mapping").kind(Kind::Mapping)
        })
    }

    #[command(CL_COMMAND_SVM_MIGRATE_MEM)]
    fn clEnqueueSVMMigrateMem(
        enqueue, block_count: cl_uint, blocks: In<usize>, sizes: In<usize>, flags: cl_mem_migration_flags,
    ) {
        ensure!(block_count > 0, CL_INVALID_VALUE, "the list of pointers is empty");
        flags::check_migration(flags)?;
        let blocks = blocks.list("svm_pointers", block_count as usize)?;
        let sizes = if sizes.is_null() { vec![0; blocks.len()] } else { sizes.list("sizes", blocks.len())? };
        blocks.into_iter().zip(sizes).try_for_each(|(address, size)| check_inside(enqueue, address, size))?;
        Ok(enqueue.mark(QueueOrder::default()))
    }
}
