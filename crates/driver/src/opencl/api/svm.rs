//! Shared virtual memory.

use clsan_diagnostic::Kind;
use clsan_runtime::commands::{Enqueue, NotMapped};
use clsan_runtime::memory::{Purpose, Rights, Span, TransferEnd, explain_no_room, svm};
use clsan_runtime::objects::{Context, Event, Ordering, Queue};
use opencl_sys::*;

use super::buffer_commands::read_pattern;
use super::device::nullness;
use super::enqueue::{Command, Events};
use super::flags;
use super::memory::{check_size, host_span};
use crate::opencl::abi::{Api, Id, In, Out, UserData, produce, status};
use crate::opencl::error::{Error, Result};

/// Allocates a block of SVM or USM.
pub(super) fn allocate(
    api: &Api,
    context: &Context,
    size: usize,
    alignment: cl_uint,
    rights: Rights,
    purpose: Purpose,
) -> Result<usize> {
    /// Blocks start on a page.
    const MAX_ALIGNED: cl_uint = 4096;
    check_size(size)?;
    let is_possible = alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNED;
    ensure!(is_possible, CL_INVALID_VALUE, "the alignment, {alignment}, is not a power of two up to {MAX_ALIGNED}");
    svm::allocate(api.call(), context, size, rights, purpose)
        .ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "{}", explain_no_room(size)))
}

pub extern "C" fn clSVMAlloc(context: Id<Context>, flags: u64, size: usize, alignment: cl_uint) -> usize {
    produce("clSVMAlloc", Out::NULL, |api| {
        let context = context.get()?;
        flags::check_shared(flags)?;
        let fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        allocate(api, &context, size, alignment, flags::rights(flags), Purpose::Shared { fine })
    })
}

pub extern "C" fn clSVMFree(context: Id<Context>, address: usize) {
    status("clSVMFree", |api| {
        let context = context.get()?;
        if address != 0 {
            svm::free(api.call(), &context, address, None);
        }
        Ok(())
    });
}

type FreeFunction = extern "C" fn(Id<Queue>, cl_uint, *mut usize, UserData);

pub extern "C" fn clEnqueueSVMFree(
    queue: Id<Queue>,
    block_count: cl_uint,
    blocks: In<usize>,
    free: Option<FreeFunction>,
    data: UserData,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    Command::new("clEnqueueSVMFree", CL_COMMAND_SVM_FREE).run(queue, Events(count, waits, event), |enqueue| {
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
            None => enqueue.free_shared(blocks),
        })
    })
}

pub extern "C" fn clEnqueueSVMMemcpy(
    queue: Id<Queue>,
    blocking: cl_bool,
    target: usize,
    source: usize,
    size: usize,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let command = Command::new("clEnqueueSVMMemcpy", CL_COMMAND_SVM_MEMCPY).blocking(blocking);
    copy(command, queue, target, source, size, Events(count, waits, event))
}

pub(super) fn copy(
    command: Command,
    queue: Id<Queue>,
    target: usize,
    source: usize,
    size: usize,
    events: Events,
) -> cl_int {
    command.run(queue, events, |enqueue| {
        let from = host_span("src_ptr", source, Span::linear(0..size))?;
        let to = host_span("dst_ptr", target, Span::linear(0..size))?;
        let source_place = TransferEnd::host(enqueue.call, from, None);
        let target_place = TransferEnd::host(enqueue.call, to, None);
        ensure!(
            !from.overlaps(&to),
            CL_MEM_COPY_OVERLAP,
            "the two ranges of {size} bytes start only {} apart",
            source.abs_diff(target)
        );
        Ok(enqueue.copy(source_place, target_place))
    })
}

pub extern "C" fn clEnqueueSVMMemFill(
    queue: Id<Queue>,
    target: usize,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    Command::new("clEnqueueSVMMemFill", CL_COMMAND_SVM_MEMFILL).run(queue, Events(count, waits, event), |enqueue| {
        let span = host_span("svm_ptr", target, Span::linear(0..size))?;
        let pattern = read_pattern(pattern, pattern_size, target, size)?;
        Ok(enqueue.fill(TransferEnd::host(enqueue.call, span, None), pattern))
    })
}

fn not_shared(address: usize) -> Error {
    let error = error!(CL_INVALID_VALUE, "the pointer is not into a live SVM block");
    match svm::freed_at(address) {
        Some(freed) => {
            error.kind(Kind::UseAfterFree).with(move |diagnostic| diagnostic.related("freed here", freed.site()))
        }
        None => error,
    }
}

fn check_inside(enqueue: &Enqueue, address: usize, size: usize) -> Result {
    let (room, is_of_context) = svm::room_at(address, &enqueue.queue.context).ok_or_else(|| not_shared(address))?;
    ensure!(is_of_context, CL_INVALID_CONTEXT, "the SVM block belongs to another context");
    ensure!(
        size <= room,
        CL_INVALID_VALUE,
        "the size is {size} bytes, but the SVM block has only {room} from the pointer on"
    );
    Ok(())
}

pub extern "C" fn clEnqueueSVMMap(
    queue: Id<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    address: usize,
    size: usize,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let command = Command::new("clEnqueueSVMMap", CL_COMMAND_SVM_MAP).blocking(blocking);
    command.run(queue, Events(count, waits, event), |enqueue| {
        let access = flags::map_access(flags, None)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        check_inside(enqueue, address, size)?;
        enqueue.map_shared(address, size, access).map_err(|NotMapped| not_shared(address))
    })
}

pub extern "C" fn clEnqueueSVMUnmap(
    queue: Id<Queue>,
    address: usize,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    Command::new("clEnqueueSVMUnmap", CL_COMMAND_SVM_UNMAP).run(queue, Events(count, waits, event), |enqueue| {
        check_inside(enqueue, address, 0)?;
        enqueue.unmap_shared(address).map_err(|NotMapped| {
            error!(CL_INVALID_VALUE, "the pointer to unmap is not that of a current mapping").kind(Kind::Mapping)
        })
    })
}

pub extern "C" fn clEnqueueSVMMigrateMem(
    queue: Id<Queue>,
    block_count: cl_uint,
    blocks: In<usize>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let command = Command::new("clEnqueueSVMMigrateMem", CL_COMMAND_SVM_MIGRATE_MEM);
    command.run(queue, Events(count, waits, event), |enqueue| {
        ensure!(block_count > 0, CL_INVALID_VALUE, "the list of pointers is empty");
        flags::check_migration(flags)?;
        let blocks = blocks.list("svm_pointers", block_count as usize)?;
        let sizes = if sizes.is_null() { vec![0; blocks.len()] } else { sizes.list("sizes", blocks.len())? };
        blocks.into_iter().zip(sizes).try_for_each(|(address, size)| check_inside(enqueue, address, size))?;
        Ok(enqueue.mark(Ordering::default()))
    })
}
