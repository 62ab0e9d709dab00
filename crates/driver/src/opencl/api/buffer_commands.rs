//! Commands on a contiguous range of a buffer.

use std::sync::Arc;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::Subject;
use clsan_runtime::commands::{Enqueue, NotMapped, TransferEnd};
use clsan_runtime::findings::detail;
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Event, Memory, Queue, QueueOrder};
use clsan_runtime::order::Task;
use opencl_sys::*;

use super::enqueue::{self, Direction, Events};
use super::flags;
use super::memory::check_range;
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

fn transfer(
    enqueue: &Enqueue,
    direction: Direction,
    buffer: Id<Memory>,
    offset: usize,
    size: usize,
    host: usize,
) -> Result<Arc<Task>> {
    let buffer = enqueue::buffer(enqueue, buffer)?;
    let span = check_range(&buffer, "buffer", offset, size)?;
    enqueue::transfer(enqueue, direction, buffer, span, host, Span::linear(0..size))
}

pub fn check_disjoint(source: &Memory, from: Span, target: &Memory, to: Span) -> Result {
    ensure!(
        !source.overlaps(from, target, to),
        CL_MEM_COPY_OVERLAP,
        "the source, from byte {}, and the destination, from byte {}, share memory",
        from.start,
        to.start
    );
    Ok(())
}

/// Reads the pattern for a fill of `size` bytes from `start`, and checks its length against both.
pub fn read_pattern(pattern: In<u8>, length: usize, start: usize, size: usize) -> Result<Vec<u8>> {
    ensure!(
        length.is_power_of_two() && length <= 128,
        CL_INVALID_VALUE,
        "the pattern has {length} bytes, but must have a power of two up to 128"
    );
    ensure!(
        start.is_multiple_of(length),
        CL_INVALID_VALUE,
        "the fill does not start at a multiple of the pattern's {length} bytes"
    );
    ensure!(
        size.is_multiple_of(length),
        CL_INVALID_VALUE,
        "the size, {size}, is not a multiple of the pattern's {length} bytes"
    );
    pattern.list("pattern", length)
}

entry_points! {
    fn clEnqueueMapBuffer(
        api, queue: Id<Queue>, buffer: Id<Memory>, blocking: cl_bool, flags: cl_map_flags, offset: usize, size: usize,
        count: cl_uint, waits: In<Id<Event>>, event: Out<Id<Event>>,
    ) -> usize {
        enqueue::run_map(api, CL_COMMAND_MAP_BUFFER, blocking, queue, Events(count, waits, event), |enqueue| {
            let buffer = enqueue::buffer(enqueue, buffer)?;
            let span = check_range(&buffer, "buffer", offset, size)?;
            ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
            let access = flags::map_access(flags, Some(&buffer))?;
            Ok(enqueue.map(buffer, span, access))
        })
    }
}

commands! {
    #[command(CL_COMMAND_READ_BUFFER, blocking)]
    fn clEnqueueReadBuffer(enqueue, buffer: Id<Memory>, blocking: cl_bool, offset: usize, size: usize, host: usize) {
        transfer(enqueue, Direction::ToHost, buffer, offset, size, host)
    }

    #[command(CL_COMMAND_WRITE_BUFFER, blocking)]
    fn clEnqueueWriteBuffer(enqueue, buffer: Id<Memory>, blocking: cl_bool, offset: usize, size: usize, host: usize) {
        transfer(enqueue, Direction::FromHost, buffer, offset, size, host)
    }

    #[command(CL_COMMAND_COPY_BUFFER)]
    fn clEnqueueCopyBuffer(
        enqueue, source: Id<Memory>, target: Id<Memory>, source_offset: usize, target_offset: usize, size: usize,
    ) {
        let source = enqueue::buffer(enqueue, source)?;
        let target = enqueue::buffer(enqueue, target)?;
        let from = check_range(&source, "source buffer", source_offset, size)?;
        let to = check_range(&target, "destination buffer", target_offset, size)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        check_disjoint(&source, from, &target, to)?;
        Ok(enqueue.copy(TransferEnd::object(source, from), TransferEnd::object(target, to)))
    }

    #[command(CL_COMMAND_FILL_BUFFER)]
    fn clEnqueueFillBuffer(
        enqueue, buffer: Id<Memory>, pattern: In<u8>, pattern_size: usize, offset: usize, size: usize,
    ) {
        let buffer = enqueue::buffer(enqueue, buffer)?;
        let span = check_range(&buffer, "buffer", offset, size)?;
        let bytes = read_pattern(pattern, pattern_size, offset, size)?;
        let to = TransferEnd::object(buffer, span).with_pattern_from(enqueue.call, pattern.address(), pattern_size);
        Ok(enqueue.fill(to, bytes))
    }

    #[command(CL_COMMAND_UNMAP_MEM_OBJECT)]
    fn clEnqueueUnmapMemObject(enqueue, memory: Id<Memory>, address: usize) {
        let memory = enqueue::memory(enqueue, memory)?;
        let created = memory.view.created;
        enqueue.unmap(memory, address).map_err(|NotMapped| {
            error!(CL_INVALID_VALUE, "the pointer to unmap is not that of a current mapping of the object")
                .kind(Kind::Mapping)
                .about(Subject::NotMapped { created: detail(created.stack) })
                .help("unmap each mapping once, with the pointer and the object that it was made with")
        })
    }

    #[command(CL_COMMAND_MIGRATE_MEM_OBJECTS)]
    fn clEnqueueMigrateMemObjects(
        enqueue, object_count: cl_uint, objects: In<Id<Memory>>, flags: cl_mem_migration_flags,
    ) {
        ensure!(object_count > 0, CL_INVALID_VALUE, "the list of memory objects is empty");
        let objects = objects.list("mem_objects", object_count as usize)?;
        let objects = objects.into_iter().map(|id| enqueue::memory(enqueue, id)).collect::<Result<_>>()?;
        flags::check_migration(flags)?;
        Ok(match flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED {
            0 => enqueue.mark(QueueOrder::default()),
            _ => enqueue.discard(objects),
        })
    }
}
