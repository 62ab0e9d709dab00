//! Runs a launch, unchecked, on a vendor's device.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use clsan_ir::ImageKind;
use clsan_vendor::{self as vendor, Buffer, Device, ImageType, Svm, VendorKernel};

use super::output::rows;
use super::{Input, Memory, NotCompared};
use crate::api::{Argument, NdRange};
use crate::image::Image;

/// One block on the device.
enum Placed {
    /// With the sub-buffers for the arguments that start inside it, by offset.
    Buffer(Buffer, BTreeMap<usize, Buffer>),
    Svm(Svm),
    /// The block has only images, and each of those has memory of its own.
    Images,
}

/// Gives the memory after the launch. Only the blocks for which `is_wanted` holds are read back.
pub fn run(
    device: &Device,
    kernel: &mut VendorKernel,
    input: &Input,
    range: &NdRange,
    is_wanted: impl Fn(usize) -> bool,
) -> Result<Memory, NotCompared> {
    let mut blocks = (0..input.blocks.len()).map(|block| place(device, input, block)).collect::<Result<Vec<_>, _>>()?;
    let address = |placed: &Placed| if let Placed::Svm(svm) = placed { svm.address() } else { 0 };
    let addresses: Vec<_> = blocks.iter().map(|placed| address(placed) as u64).collect();
    if input.pointer_targets().iter().any(|&block| addresses[block] == 0) {
        return Err(NotCompared::Pointer);
    }
    for (placed, bytes) in blocks.iter().zip(&input.memory) {
        match placed {
            Placed::Buffer(buffer, _) => buffer.write(0, &input.relocated(bytes, &addresses))?,
            Placed::Svm(svm) => svm.write(&input.relocated(bytes, &addresses))?,
            Placed::Images => {}
        }
    }

    let mut images = BTreeMap::new();
    let mut samplers = BTreeMap::new();
    for (index, argument) in input.arguments.iter().enumerate() {
        match argument {
            Argument::Image(image) => _ = images.insert(index, upload(device, input, image)?),
            Argument::Sampler(it) => {
                samplers.insert(index, device.sampler(it.normalized, it.addressing as u32, it.linear)?);
            }
            Argument::Pointer { .. } => add_sub_buffer(input, argument, &mut blocks)?,
            _ => {}
        }
    }
    let bind = |(index, argument): (usize, &Argument)| match argument {
        Argument::Value(bytes) => vendor::Argument::Bytes(input.relocated(bytes, &addresses)),
        Argument::Local(size) => vendor::Argument::Local(*size),
        Argument::Image(_) => vendor::Argument::Buffer(images[&index].memory()),
        Argument::Sampler(_) => vendor::Argument::Sampler(&samplers[&index]),
        _ => match position(input, argument).map(|(block, start)| (&blocks[block], start)) {
            Some((Placed::Svm(svm), start)) => vendor::Argument::Svm(svm, start),
            Some((Placed::Buffer(whole, parts), start)) => vendor::Argument::Buffer(parts.get(&start).unwrap_or(whole)),
            _ => vendor::Argument::Null,
        },
    };
    let arguments: Vec<_> = input.arguments.iter().enumerate().map(bind).collect();
    let shared = blocks.iter().filter_map(|placed| if let Placed::Svm(svm) = placed { Some(svm) } else { None });
    kernel.allow(&shared.collect::<Vec<_>>())?;
    // A local size that the program left open is the one that clsan chose, since results may depend on it.
    let sizes = [range.offset, range.global, range.local].map(|sizes| sizes.map(|size| size as usize));
    kernel.launch(&arguments, range.dimensions, sizes)?;
    device.finish().map_err(|error| NotCompared::Fault(error.to_string()))?;

    let mut memory = vec![Vec::new(); blocks.len()];
    for (block, bytes) in memory.iter_mut().enumerate().filter(|(block, _)| is_wanted(*block)) {
        bytes.resize(input.memory[block].len(), 0);
        match &blocks[block] {
            Placed::Buffer(buffer, _) => buffer.read(0, bytes)?,
            Placed::Svm(svm) => *bytes = svm.read()?,
            Placed::Images => {}
        }
    }
    for (&index, on_device) in &images {
        let Argument::Image(image) = &input.arguments[index] else { continue };
        let block = input.block_of(&image.region);
        if is_wanted(block) {
            let pixels = on_device.read()?;
            for (number, row) in rows(input, image).into_iter().enumerate() {
                memory[block][row.clone()].copy_from_slice(&pixels[number * row.len()..][..row.len()]);
            }
        }
    }
    Ok(memory)
}

fn place(device: &Device, input: &Input, block: usize) -> Result<Placed, NotCompared> {
    let size = input.memory[block].len();
    let is_argument = input.arguments.iter().any(|it| position(input, it).is_some_and(|(own, _)| own == block));
    Ok(match input.blocks[block].is_svm && device.has_svm() {
        true => Placed::Svm(device.svm(size)?),
        false if is_argument => Placed::Buffer(device.buffer(size)?, BTreeMap::new()),
        false => Placed::Images,
    })
}

/// The block that a pointer argument points into, and the offset there.
fn position(input: &Input, argument: &Argument) -> Option<(usize, usize)> {
    let Argument::Pointer { region, offset } = argument else { return None };
    let block = input.block_of(region);
    Some((block, input.blocks[block].part(region).start + offset))
}

fn add_sub_buffer(input: &Input, argument: &Argument, blocks: &mut [Placed]) -> Result<(), NotCompared> {
    if let Some((block, start @ 1..)) = position(input, argument)
        && let Placed::Buffer(whole, parts) = &mut blocks[block]
        && let Entry::Vacant(entry) = parts.entry(start)
    {
        entry.insert(whole.sub_buffer(start..input.memory[block].len())?);
    }
    Ok(())
}

fn upload(device: &Device, input: &Input, image: &Image) -> Result<vendor::Image, NotCompared> {
    let bytes = &input.memory[input.block_of(&image.region)];
    let pixels = rows(input, image).into_iter().map(|row| &bytes[row]).collect::<Vec<_>>().concat();
    let ty = match image.kind {
        ImageKind::Image1d => ImageType::Image1d,
        ImageKind::Image1dBuffer => ImageType::Image1dBuffer,
        ImageKind::Image1dArray => ImageType::Image1dArray,
        ImageKind::Image2d => ImageType::Image2d,
        ImageKind::Image2dArray => ImageType::Image2dArray,
        ImageKind::Image3d => ImageType::Image3d,
    };
    // SAFETY: the rows hold each of the image's pixels once.
    Ok(unsafe { device.image(ty, (image.format.order, image.format.channel_type), image.size, &pixels) }?)
}
