//! Copies and fills of memory, and hints about it.

use clsan_runtime::memory::Span;

use super::list::{Events, append};
use super::{device, memory};
use crate::level_zero::abi::{Api, DeviceId, Id, In, check_enum};
use crate::level_zero::error::Result;
use crate::level_zero::objects::{CommandList, Context, Event};
use crate::level_zero::submission::Work;
use crate::level_zero::sys::Region;

/// Each end is a pointer and the bytes counted from it.
fn copy(api: &Api, (target, to): (usize, Span), (source, from): (usize, Span)) -> Result<Work> {
    if to.size.contains(&0) {
        return Ok(Work::NOTHING);
    }
    let source_end = memory::end(api, "srcptr", source, from, None)?;
    let target_end = memory::end(api, "dstptr", target, to, None)?;
    if from.moved(source).overlaps(&to.moved(target)) {
        // A size that is too large is the likelier cause, and resolving the ends reports that.
        [source_end, target_end].iter().for_each(|end| _ = end.resolve(api.call()));
        let distance = (source + from.start).abs_diff(target + to.start);
        return Err(error!(OVERLAPPING_REGIONS, "the two ranges of {} bytes start only {distance} apart", to.bytes()));
    }
    Ok(Work::Copy { from: source_end, to: target_end })
}

fn copy_bytes(api: &Api, target: usize, source: usize, size: usize) -> Result<Work> {
    copy(api, (target, Span::linear(0..size)), (source, Span::linear(0..size)))
}

/// Rows of `size[0]` bytes. A pitch matters only where there is a second row or slice, or an origin that skips one.
pub fn pitched(name: &str, origin: [usize; 3], size: [usize; 3], [row, slice]: [usize; 2]) -> Result<Span> {
    if size[1] > 1 && row < size[0] {
        let error = error!(INVALID_ARGUMENT, "the {name}'s pitch, {row}, is less than a row's {} bytes", size[0]);
        return Err(error.help("a pitch is in bytes"));
    }
    // All are 32-bit numbers, so only the sums can overflow.
    let start = (origin[1] * row).saturating_add(origin[2] * slice).saturating_add(origin[0]);
    let row = row.max(size[0]);
    let slice_bytes = row.saturating_mul(size[1]);
    ensure!(
        size[2] == 1 || slice >= slice_bytes,
        INVALID_ARGUMENT,
        "the {name}'s slice pitch, {slice}, is less than a slice's {slice_bytes} bytes"
    );
    Ok(Span { start, size, pitch: [row, slice.max(slice_bytes)] })
}

fn region_span(name: &str, region: Region, [row, slice]: [u32; 2]) -> Result<Span> {
    let [width, height, depth] = region.size.map(|size| size as usize);
    // A depth of 0 stands for a copy in two dimensions.
    let pitch = [row as usize, if depth == 0 { 0 } else { slice as usize }];
    pitched(name, region.origin.map(|origin| origin as usize), [width, height, depth.max(1)], pitch)
}

appends! {
    fn zeCommandListAppendMemoryCopy(api, _, target: usize, source: usize, size: usize) {
        copy_bytes(api, target, source, size)
    }

    fn zeCommandListAppendMemoryCopyFromContext(api, _, target: usize, other: Id<Context>, source: usize, size: usize) {
        other.get()?;
        copy_bytes(api, target, source, size)
    }

    fn zeCommandListAppendMemoryCopyRegion(
        api, _, target: usize, to: In<Region>, to_pitch: u32, to_slice_pitch: u32, source: usize, from: In<Region>,
        from_pitch: u32, from_slice_pitch: u32,
    ) {
        let to = region_span("destination", to.get("dstRegion")?, [to_pitch, to_slice_pitch])?;
        let from = region_span("source", from.get("srcRegion")?, [from_pitch, from_slice_pitch])?;
        ensure!(from.size == to.size, INVALID_ARGUMENT, "the regions' sizes, {:?} and {:?}, differ", from.size, to.size);
        copy(api, (target, to), (source, from))
    }

    fn zeCommandListAppendMemoryFill(api, _, target: usize, pattern: In<u8>, pattern_size: usize, size: usize) {
        let max = device::MAX_PATTERN_SIZE;
        ensure!(
            pattern_size.is_power_of_two() && pattern_size <= max,
            INVALID_SIZE,
            "the pattern has {pattern_size} bytes, but must have a power of two up to {max}"
        );
        let pattern = pattern.list("pattern", pattern_size)?;
        Ok(if size == 0 { Work::NOTHING } else { Work::Fill { to: memory::bytes(api, "ptr", target, size)?, pattern } })
    }
}

entry_points! {
    fn zeCommandListAppendMemoryPrefetch(api, list: Id<CommandList>, address: usize, size: usize) {
        append(api, list, Events::none(), |_| memory::bytes(api, "ptr", address, size).map(Work::Hint))
    }

    fn zeCommandListAppendMemAdvise(
        api, list: Id<CommandList>, device: DeviceId, address: usize, size: usize, advice: u32,
    ) {
        device.check()?;
        check_enum("advice", advice, 9)?;
        append(api, list, Events::none(), |_| memory::bytes(api, "ptr", address, size).map(Work::Hint))
    }
}
