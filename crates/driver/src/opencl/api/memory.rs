//! Buffers, and what all memory objects share.

use std::sync::Arc;

use clsan_diagnostic::problem::host::Subject;
use clsan_runtime::checks::portability;
use clsan_runtime::commands::{Contents, TransferEnd, create_memory};
use clsan_runtime::findings::detail;
use clsan_runtime::memory::{Span, explain_out_of_memory};
use clsan_runtime::objects::{Context, Memory, MemoryDescriptor, block};
use clsan_runtime::order::callbacks;
use clsan_runtime::settings;
use opencl_sys::*;

use super::{flags, image_shape};
use crate::limits;
use crate::opencl::abi::{Api, Id, In, Info, Out, Reply, UserData, unknown_query};
use crate::opencl::error::Result;

pub fn read_properties(properties: In<u64>) -> Result<Vec<u64>> {
    let properties = properties.properties()?;
    ensure!(properties.len() <= 1, CL_INVALID_PROPERTY, "this device has no memory property {:#x}", properties[0]);
    Ok(properties)
}

pub fn check_size(size: usize) -> Result {
    let max = settings().limits.max_allocation;
    ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
    if size as u64 > max {
        let error =
            error!(CL_INVALID_BUFFER_SIZE, "{size} bytes are more than CL_DEVICE_MAX_MEM_ALLOC_SIZE, which is {max}");
        return Err(error.help(limits::advice_on_size(size)));
    }
    Ok(())
}

/// `source` is the host memory, which is used only if the flags say so.
pub fn contents(flags: u64, source: Span) -> Contents {
    match flags {
        _ if flags & CL_MEM_USE_HOST_PTR != 0 => Contents::Host(source.start),
        _ if flags & CL_MEM_COPY_HOST_PTR != 0 => Contents::Copy(source),
        _ => Contents::Uninit,
    }
}

pub fn new_object(
    api: &Api,
    context: Arc<Context>,
    descriptor: MemoryDescriptor,
    contents: Contents,
) -> Result<Arc<Memory>> {
    let size = descriptor.size;
    create_memory(api.call(), context, descriptor, contents)
        .ok_or_else(|| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{}", explain_out_of_memory(size)))
}

/// The host memory at a pointer, which must not wrap around.
pub fn host_span(name: &str, address: usize, span: Span) -> Result<Span> {
    ensure!(address != 0, CL_INVALID_VALUE, "`{name}` is null");
    let fits = span.hull().end.checked_add(address).is_some_and(|end| end <= isize::MAX as usize);
    ensure!(fits, CL_INVALID_VALUE, "`{name}` is {address:#x}, where there is no room for {} bytes", span.hull().end);
    Ok(span.moved(address))
}

fn new_buffer(
    api: &Api,
    context: Id<Context>,
    properties: In<u64>,
    flags: u64,
    size: usize,
    host: usize,
) -> Result<Arc<Memory>> {
    let context = context.get()?;
    let properties = read_properties(properties)?;
    flags::check(flags, 0)?;
    check_size(size)?;
    flags::check_host_pointer(flags, host)?;
    let whole = Span::linear(0..size);
    let source = if host == 0 { whole } else { host_span("host_ptr", host, whole)? };
    if flags & CL_MEM_USE_HOST_PTR != 0 && block::available_bytes(host).is_some_and(|available| available < size) {
        // Resolving the pointer reports the finding.
        TransferEnd::host(api.call(), source, None);
        return Err(error!(CL_INVALID_BUFFER_SIZE, "the buffer is larger than the block behind it").quiet());
    }
    let descriptor = MemoryDescriptor { size, image: None, permissions: flags::permissions(flags), flags, properties };
    new_object(api, context, descriptor, contents(flags, source))
}

/// Checks that a range lies in a buffer. `what` names the buffer in the error.
pub fn check_range(buffer: &Memory, what: &str, offset: usize, size: usize) -> Result<Span> {
    let whole = buffer.view.size;
    if offset.checked_add(size).is_none_or(|end| end > whole) {
        let error =
            error!(CL_INVALID_VALUE, "{size} bytes at offset {offset} do not fit in the {what}, which has {whole}")
                .about(Subject::Buffer { created: detail(buffer.view.created.stack) });
        let was_in_elements = offset == 0 && [2, 4, 8, 16].iter().any(|each| whole.checked_mul(*each) == Some(size));
        return Err(if was_in_elements {
            error.help("was the buffer's size given in elements? OpenCL wants bytes")
        } else {
            error
        });
    }
    Ok(Span::linear(offset..offset + size))
}

query!(clGetMemObjectInfo(memory: Id<Memory>) = mem_object_info);

fn mem_object_info(memory: Id<Memory>, name: cl_uint) -> Result<Info> {
    let memory = memory.get()?;
    let shape = memory.view.image;
    let parent = memory.parent.as_ref();
    Ok(match name {
        CL_MEM_TYPE => Info::uint(shape.map_or(CL_MEM_OBJECT_BUFFER, |shape| image_shape::type_number(shape.kind))),
        CL_MEM_FLAGS => Info::ulong(memory.flags),
        CL_MEM_SIZE => Info::size(shape.map_or(memory.view.size, |shape| shape.pitch[1].saturating_mul(shape.size[2]))),
        CL_MEM_HOST_PTR => Info::size(memory.host_address.unwrap_or(0)),
        CL_MEM_MAP_COUNT => Info::uint(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => Info::uint(memory.handle.references()),
        CL_MEM_CONTEXT => Info::of(Id::of(&*memory.context)),
        CL_MEM_ASSOCIATED_MEMOBJECT => Info::of(Id::exposed(parent.map(|(parent, _)| parent))),
        CL_MEM_OFFSET => Info::size(parent.map_or(0, |(_, offset)| *offset)),
        CL_MEM_USES_SVM_POINTER => Info::flag(memory.view.is_shared()),
        CL_MEM_PROPERTIES => Info::list(&memory.properties),
        _ => return Err(unknown_query(name)),
    })
}

entry_points! {
    fn clCreateBuffer(api, context: Id<Context>, flags: u64, size: usize, host: usize) -> Arc<Memory> {
        new_buffer(api, context, In::NULL, flags, size, host)
    }

    fn clCreateBufferNV(api, context: Id<Context>, flags: u64, placement: u64, size: usize, host: usize) -> Arc<Memory> {
        // `CL_MEM_LOCATION_HOST_NV` and `CL_MEM_PINNED_NV` only change the speed.
        ensure!(placement < 4, CL_INVALID_VALUE, "`flags_NV` has the unknown bits {:#x}", placement & !3);
        new_buffer(api, context, In::NULL, flags, size, host)
    }

    fn clCreateBufferWithProperties(
        api, context: Id<Context>, properties: In<u64>, flags: u64, size: usize, host: usize,
    ) -> Arc<Memory> {
        new_buffer(api, context, properties, flags, size, host)
    }

    fn clCreateSubBuffer(
        api, parent: Id<Memory>, flags: u64, how: cl_buffer_create_type, region: In<cl_buffer_region>,
    ) -> Arc<Memory> {
        let parent = parent.get()?;
        ensure!(parent.view.image.is_none(), CL_INVALID_MEM_OBJECT, "an image cannot have sub-buffers");
        ensure!(parent.parent.is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers");
        let flags = flags::inherit(flags, &parent)?;
        ensure!(how == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{how:#x} is not CL_BUFFER_CREATE_TYPE_REGION");
        let cl_buffer_region { origin, size } = region.get("buffer_create_info")?;
        check_range(&parent, "buffer", origin, size)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
        let alignment = settings().limits.sub_buffer_alignment as usize;
        ensure!(
            origin.is_multiple_of(alignment),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "origin {origin} is not a multiple of {alignment} bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN, in bits)"
        );
        portability::check_sub_buffer(api.call(), origin);
        let permissions = flags::permissions(flags);
        let descriptor = MemoryDescriptor { size, image: None, permissions, flags, properties: Vec::new() };
        new_object(api, parent.context.clone(), descriptor, Contents::Part(parent, origin))
    }

    fn clRetainMemObject(_, memory: Id<Memory>) {
        memory.retain()
    }

    fn clReleaseMemObject(_, memory: Id<Memory>) {
        if let Some(memory) = memory.release()? {
            memory.close();
            callbacks::wait_briefly();
        }
        Ok(())
    }

    fn clSetMemObjectDestructorCallback(
        _, id: Id<Memory>, notify: Option<extern "C" fn(Id<Memory>, UserData)>, data: UserData,
    ) {
        let memory = id.get()?;
        let notify = notify.ok_or_else(|| error!(CL_INVALID_VALUE, "`pfn_notify` is null"))?;
        memory.destructors.add(move || notify(id, data));
        Ok(())
    }
}
