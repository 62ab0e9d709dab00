//! Commands on a rectangle or box of a buffer.

use clsan_runtime::commands::TransferEnd;
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Event, Memory, Queue};
use opencl_sys::*;

use super::buffer_commands::check_disjoint;
use super::enqueue::{self, Direction};
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

/// The span of one end of a copy. `side` names that end in errors.
fn rect(side: &str, origin: In<[usize; 3]>, size: [usize; 3], pitch: [usize; 2]) -> Result<Span> {
    let origin = origin.get("origin")?;
    let row = if pitch[0] == 0 { size[0] } else { pitch[0] };
    ensure!(
        row >= size[0],
        CL_INVALID_VALUE,
        "the {side}'s row pitch, {row}, is less than the region's width of {} bytes",
        size[0]
    );
    let rows = row.saturating_mul(size[1]);
    let slice = if pitch[1] == 0 { rows } else { pitch[1] };
    ensure!(
        slice >= rows,
        CL_INVALID_VALUE,
        "the {side}'s slice pitch, {slice}, is less than {} rows of {row} bytes",
        size[1]
    );
    ensure!(
        pitch[1].is_multiple_of(row),
        CL_INVALID_VALUE,
        "the {side}'s slice pitch, {slice}, is not a multiple of its row pitch, {row}"
    );
    let start = origin[2].saturating_mul(slice).saturating_add(origin[1].saturating_mul(row)).saturating_add(origin[0]);
    Ok(Span { start, size, pitch: [row, slice] })
}

fn buffer_rect(
    side: &str,
    buffer: &Memory,
    origin: In<[usize; 3]>,
    region: [usize; 3],
    pitch: [usize; 2],
) -> Result<Span> {
    let span = rect(side, origin, region, pitch)?;
    let Span { start, size, pitch } = span;
    ensure!(
        span.hull().end <= buffer.view.size,
        CL_INVALID_VALUE,
        "the region {size:?} from byte {start}, with pitches {pitch:?}, needs {} bytes, but the {side} has {}",
        span.hull().end,
        buffer.view.size
    );
    Ok(span)
}

/// Makes one of the two functions that read and write a rectangle, which differ only in their direction.
macro_rules! transfer_function {
    ($name:ident, $command_type:ident, $direction:ident) => {
        commands! {
            #[command($command_type, blocking)]
            fn $name(
                enqueue, buffer: Id<Memory>, blocking: cl_bool, buffer_origin: In<[usize; 3]>,
                host_origin: In<[usize; 3]>, region: In<[usize; 3]>, buffer_row_pitch: usize, buffer_slice_pitch: usize,
                host_row_pitch: usize, host_slice_pitch: usize, host: usize,
            ) {
                let buffer = enqueue::buffer(enqueue, buffer)?;
                let region = enqueue::read_region(region)?;
                let buffer_pitch = [buffer_row_pitch, buffer_slice_pitch];
                let span = buffer_rect("buffer", &buffer, buffer_origin, region, buffer_pitch)?;
                let on_host = rect("host", host_origin, region, [host_row_pitch, host_slice_pitch])?;
                enqueue::transfer(enqueue, Direction::$direction, buffer, span, host, on_host)
            }
        }
    };
}

transfer_function!(clEnqueueReadBufferRect, CL_COMMAND_READ_BUFFER_RECT, ToHost);
transfer_function!(clEnqueueWriteBufferRect, CL_COMMAND_WRITE_BUFFER_RECT, FromHost);

commands! {
    #[command(CL_COMMAND_COPY_BUFFER_RECT)]
    fn clEnqueueCopyBufferRect(
        enqueue, source: Id<Memory>, target: Id<Memory>, source_origin: In<[usize; 3]>, target_origin: In<[usize; 3]>,
        region: In<[usize; 3]>, source_row_pitch: usize, source_slice_pitch: usize, target_row_pitch: usize,
        target_slice_pitch: usize,
    ) {
        let is_one_buffer = source.address() == target.address();
        let source = enqueue::buffer(enqueue, source)?;
        let target = enqueue::buffer(enqueue, target)?;
        let region = enqueue::read_region(region)?;
        let from = buffer_rect("source", &source, source_origin, region, [source_row_pitch, source_slice_pitch])?;
        let to = buffer_rect("destination", &target, target_origin, region, [target_row_pitch, target_slice_pitch])?;
        ensure!(
            !is_one_buffer || from.pitch[0] == to.pitch[0] || from.pitch[1] == to.pitch[1],
            CL_INVALID_VALUE,
            "a copy within one buffer has different pitches, {:?} and {:?}",
            from.pitch,
            to.pitch
        );
        check_disjoint(&source, from, &target, to)?;
        Ok(enqueue.copy(TransferEnd::object(source, from), TransferEnd::object(target, to)))
    }
}
