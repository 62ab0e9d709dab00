//! Unified shared memory: `cl_intel_unified_shared_memory`.

use std::sync::Arc;

use clsan_diagnostic::problem::host::{AllocationKind, BlockFamily, UsmKind};
use clsan_runtime::commands::{Enqueue, TransferEnd, free_block};
use clsan_runtime::memory::{Permissions, Span};
use clsan_runtime::objects::{Context, Event, Kernel, Queue, QueueOrder, block};
use clsan_runtime::order::Task;
use clsan_runtime::sycl;
use opencl_sys::*;

use super::arguments::set_pointer;
use super::buffer_commands::read_pattern;
use super::flags;
use super::memory::host_span;
use super::svm::copy;
use crate::opencl::abi::{Api, DeviceId, Id, In, Info, Out, Reply, unknown_query};
use crate::opencl::error::Result;

/// Host and kernel may use one block at once, as long as they keep to different bytes.
pub const CAPABILITIES: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;

fn check_properties(properties: In<u64>) -> Result {
    const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    for &[name, value] in properties.properties()?.as_chunks().0 {
        let is_valid = match name {
            CL_MEM_ALLOC_FLAGS_INTEL => {
                value & !(PLACEMENTS | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0 && value & PLACEMENTS != PLACEMENTS
            }
            _ => name == CL_MEM_ALLOC_BUFFER_LOCATION_INTEL,
        };
        ensure!(is_valid, CL_INVALID_PROPERTY, "{name:#x} with the value {value:#x} is no property of an allocation");
    }
    Ok(())
}

fn allocate(
    api: &Api,
    kind: UsmKind,
    context: Id<Context>,
    device: DeviceId,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
) -> Result<usize> {
    let context = context.get()?;
    let is_named = kind == UsmKind::Device || device != DeviceId::NULL;
    let device = is_named.then(|| device.among(&context.devices, "context")).transpose()?;
    check_properties(properties)?;
    super::svm::allocate(api, &context, device, size, alignment, Permissions::ALL, AllocationKind::Usm(kind))
}

query!(clGetMemAllocInfoINTEL(context: Id<Context>, address: usize) = mem_alloc_info);

fn mem_alloc_info(context: Id<Context>, address: usize, name: cl_uint) -> Result<Info> {
    let context = context.get()?;
    let block = block::find(address).filter(|block| block.belongs_to(&context));
    let (kind, device, addresses) = match block.map(|block| (block.kind(), block.device, block.addresses())) {
        Some((AllocationKind::Usm(kind), device, addresses)) => (Some(kind), device, addresses),
        _ => (None, None, 0..0),
    };
    Ok(match name {
        CL_MEM_ALLOC_TYPE_INTEL => Info::uint(match kind {
            None => CL_MEM_TYPE_UNKNOWN_INTEL,
            Some(UsmKind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(UsmKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(UsmKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => Info::size(addresses.start),
        CL_MEM_ALLOC_SIZE_INTEL => Info::size(addresses.len()),
        CL_MEM_ALLOC_DEVICE_INTEL => Info::of(device.map_or(DeviceId::NULL, DeviceId::of)),
        // The flags are hints, and clsan follows none of them.
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => Info::ulong(0),
        _ => return Err(unknown_query(name)),
    })
}

/// Enqueues a hint, which has no effect, after checking its pointer.
fn hint(enqueue: &Enqueue, address: usize, size: usize) -> Result<Arc<Task>> {
    TransferEnd::host(enqueue.call, host_span("ptr", address, Span::linear(0..size))?, None);
    Ok(enqueue.mark(QueueOrder::default()))
}

entry_points! {
    fn clHostMemAllocINTEL(api, context: Id<Context>, properties: In<u64>, size: usize, alignment: cl_uint) -> usize {
        allocate(api, UsmKind::Host, context, DeviceId::NULL, properties, size, alignment)
    }

    fn clDeviceMemAllocINTEL(
        api, context: Id<Context>, device: DeviceId, properties: In<u64>, size: usize, alignment: cl_uint,
    ) -> usize {
        allocate(api, UsmKind::Device, context, device, properties, size, alignment)
    }

    fn clSharedMemAllocINTEL(
        api, context: Id<Context>, device: DeviceId, properties: In<u64>, size: usize, alignment: cl_uint,
    ) -> usize {
        allocate(api, UsmKind::Shared, context, device, properties, size, alignment)
    }

    fn clMemFreeINTEL(api, context: Id<Context>, address: usize) {
        context.get().map(|context| free_block(api.call(), &context, BlockFamily::Usm, address, None))
    }

    fn clMemBlockingFreeINTEL(api, context: Id<Context>, address: usize) {
        let context = context.get()?;
        // `sycl::free` uses this call, but SYCL does not promise that it blocks, and on other back ends it does not.
        if !sycl::is_caller(api.call()) {
            block::wait_for_users(address);
        }
        free_block(api.call(), &context, BlockFamily::Usm, address, None);
        Ok(())
    }

    fn clSetKernelArgMemPointerINTEL(api, kernel: Id<Kernel>, index: cl_uint, address: usize) {
        set_pointer(api, kernel, index, address, "a USM pointer")
    }
}

commands! {
    #[command(CL_COMMAND_MEMCPY_INTEL, blocking)]
    fn clEnqueueMemcpyINTEL(enqueue, blocking: cl_bool, target: usize, source: usize, size: usize) {
        copy(enqueue, target, source, size)
    }

    #[command(CL_COMMAND_MEMFILL_INTEL)]
    fn clEnqueueMemFillINTEL(enqueue, target: usize, pattern: In<u8>, pattern_size: usize, size: usize) {
        let span = host_span("dst_ptr", target, Span::linear(0..size))?;
        // SYCL asks only for the alignment of the pattern's type, which may be less than its size.
        let start = if target.is_multiple_of(pattern_size) || sycl::is_in_use() { 0 } else { target };
        let pattern = read_pattern(pattern, pattern_size, start, size)?;
        Ok(enqueue.fill(TransferEnd::host(enqueue.call, span, None), pattern))
    }

    #[command(CL_COMMAND_MEMFILL_INTEL)]
    fn clEnqueueMemsetINTEL(enqueue, target: usize, byte: cl_int, size: usize) {
        let span = host_span("dst_ptr", target, Span::linear(0..size))?;
        Ok(enqueue.fill(TransferEnd::host(enqueue.call, span, None), vec![byte as u8]))
    }

    #[command(CL_COMMAND_MIGRATEMEM_INTEL)]
    fn clEnqueueMigrateMemINTEL(enqueue, address: usize, size: usize, flags: cl_mem_migration_flags) {
        flags::check_migration(flags)?;
        hint(enqueue, address, size)
    }

    #[command(CL_COMMAND_MEMADVISE_INTEL)]
    fn clEnqueueMemAdviseINTEL(enqueue, address: usize, size: usize, _advice: cl_uint) {
        hint(enqueue, address, size)
    }
}
