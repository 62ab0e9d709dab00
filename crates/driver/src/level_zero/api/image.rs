//! Images, and the commands that copy them.

use std::sync::Arc;

use clsan_diagnostic::problem::host::ObjectKind;
use clsan_engine::image::ImageKind;
use clsan_runtime::commands::{Contents, RecordedEnd, create_memory};
use clsan_runtime::memory::{Permissions, Span};
use clsan_runtime::objects::{ImageLayout, Memory, MemoryDescriptor};

use super::image_format::read_format;
use super::{context, copy, list, memory};
use crate::level_zero::abi::{Api, Descriptor, DeviceId, Id, In, Properties, check_enum, check_flags};
use crate::level_zero::error::{Result, unsupported};
use crate::level_zero::objects::{CommandList, Context, Event};
use crate::level_zero::submission::Work;
use crate::level_zero::sys::{ImageDesc, ImageProperties, Region, SrgbDesc};
use crate::limits;

pub const KERNEL_WRITE: u64 = 1;

/// In the order of `ze_image_type_t`.
const KINDS: [ImageKind; 6] = {
    use ImageKind::*;
    [Image1d, Image1dArray, Image2d, Image2dArray, Image3d, Image1dBuffer]
};

pub fn get(image: Id<Memory>) -> Result<(Arc<Memory>, ImageLayout)> {
    let memory = image.get()?;
    let layout = memory.view.image.ok_or_else(|| error!(INVALID_ARGUMENT, "an OpenCL buffer is given for an image"))?;
    Ok((memory, layout))
}

/// The layout, and the flags.
fn read_layout(api: &Api, descriptor: Descriptor<ImageDesc>) -> Result<(ImageLayout, u32)> {
    let (given, chain) = descriptor.read(api, "desc")?;
    check_flags("flags", given.flags, 0b11)?;
    check_enum("type", given.image_type, KINDS.len() as u32 - 1)?;
    let kind = KINDS[given.image_type as usize];
    let is_srgb = chain.get::<SrgbDesc>()?.is_some_and(|extension| extension.is_srgb != 0);
    let (format, pixel_size) = read_format(api, given.format, is_srgb)?;
    if given.mip_levels > 1 {
        return Err(unsupported("mipmaps"));
    }
    let sizes = [given.width as usize, given.height as usize, given.depth as usize, given.layers as usize];
    let size = limits::image_size(kind, sizes).map_err(|reason| error!(INVALID_SIZE, "{reason}"))?;
    let row_pitch = size[0] * pixel_size;
    Ok((
        ImageLayout { kind, format, pixel_size, size, pitch: [row_pitch, row_pitch * size[1]], row_pitch },
        given.flags,
    ))
}

/// A box of an image's pixels.
struct Pixels {
    memory: Arc<Memory>,
    layout: ImageLayout,
    span: Span,
}

impl Pixels {
    /// A null region is the whole image.
    fn read(list: &CommandList, image: Id<Memory>, name: &str, region: In<Region>) -> Result<Self> {
        let (memory, layout) = get(image)?;
        list.context.check_same(&memory.context, ObjectKind::Memory)?;
        let Some(Region { origin, size }) = region.optional(name)? else {
            return Ok(Self { memory, layout, span: layout.whole() });
        };
        let origin = origin.map(|origin| origin as usize);
        // Drivers take 0 for 1 in a dimension that the image does not have.
        let size: [usize; 3] = std::array::from_fn(|axis| size[axis].max((layout.size[axis] == 1).into()) as usize);
        ensure!(!size.contains(&0), INVALID_SIZE, "the region {size:?} is empty");
        ensure!(
            (0..3).all(|axis| origin[axis] + size[axis] <= layout.size[axis]),
            INVALID_ARGUMENT,
            "the region {size:?} at {origin:?} does not lie within the image's {:?} pixels",
            layout.size
        );
        Ok(Self { memory, layout, span: layout.span(origin, size) })
    }

    fn end(&self) -> RecordedEnd {
        RecordedEnd::object(self.memory.clone(), self.span)
    }

    /// The same pixels at a pointer. A pitch of 0 means no gaps.
    fn at(&self, api: &Api, name: &str, address: usize, [row, slice]: [u32; 2]) -> Result<RecordedEnd> {
        let row = if row == 0 { self.span.size[0] } else { row as usize };
        let slice = if slice == 0 { row * self.span.size[1] } else { slice as usize };
        let span = copy::pitched("memory", [0; 3], self.span.size, [row, slice])?;
        memory::end(api, name, address, span, Some(self.layout))
    }

    fn copy_to(&self, to: &Self) -> Result<Work> {
        let [from_size, to_size] = [self, to].map(|pixels| pixels.layout.pixel_size);
        ensure!(from_size == to_size, INVALID_ARGUMENT, "the images have pixels of {from_size} and of {to_size} bytes");
        ensure!(self.span.size == to.span.size, INVALID_ARGUMENT, "the two regions differ in size");
        ensure!(!self.memory.overlaps(self.span, &to.memory, to.span), OVERLAPPING_REGIONS, "the two regions overlap");
        Ok(Work::Copy { from: self.end(), to: to.end() })
    }

    fn download(&self, api: &Api, target: usize, pitch: [u32; 2]) -> Result<Work> {
        Ok(Work::Copy { from: self.end(), to: self.at(api, "dstptr", target, pitch)? })
    }

    fn upload(&self, api: &Api, source: usize, pitch: [u32; 2]) -> Result<Work> {
        Ok(Work::Copy { from: self.at(api, "srcptr", source, pitch)?, to: self.end() })
    }
}

entry_points! {
    fn zeImageGetProperties(
        api, device: DeviceId, descriptor: Descriptor<ImageDesc>, answer: Properties<ImageProperties>,
    ) {
        const POINT_AND_LINEAR: u32 = 0b11;
        device.check()?;
        // No filter at all says that the format is not supported.
        let filters = match read_layout(api, descriptor) {
            Err(error) if error.cause() == code!(UNSUPPORTED_IMAGE_FORMAT) => 0,
            other => other.map(|_| POINT_AND_LINEAR)?,
        };
        answer.set(api, ImageProperties { filters }).map(drop)
    }

    fn zeImageCreate(api, context: Id<Context>, device: DeviceId, descriptor: Descriptor<ImageDesc>) -> Arc<Memory> {
        let context = context::with_device(context, device)?;
        let (layout, flags) = read_layout(api, descriptor)?;
        let size = layout.whole().bytes();
        let descriptor = MemoryDescriptor {
            size,
            image: Some(layout),
            permissions: Permissions::ALL,
            flags: flags.into(),
            properties: Vec::new(),
        };
        let image = create_memory(api.call(), context.inner.clone(), descriptor, Contents::Uninit);
        image.ok_or_else(|| memory::out_of_memory(size))
    }

    fn zeImageDestroy(api, image: Id<Memory>) {
        if let Some(image) = image.release()? {
            list::check_unused(api, ObjectKind::Memory, &image.uses, false);
            image.close();
        }
        Ok(())
    }
}

appends! {
    fn zeCommandListAppendImageCopy(api, list, target: Id<Memory>, source: Id<Memory>) {
        Pixels::read(list, source, "", In::NULL)?.copy_to(&Pixels::read(list, target, "", In::NULL)?)
    }

    fn zeCommandListAppendImageCopyRegion(
        api, list, target: Id<Memory>, source: Id<Memory>, to: In<Region>, from: In<Region>,
    ) {
        Pixels::read(list, source, "pSrcRegion", from)?.copy_to(&Pixels::read(list, target, "pDstRegion", to)?)
    }

    fn zeCommandListAppendImageCopyToMemory(api, list, target: usize, source: Id<Memory>, from: In<Region>) {
        Pixels::read(list, source, "pSrcRegion", from)?.download(api, target, [0; 2])
    }

    fn zeCommandListAppendImageCopyFromMemory(api, list, target: Id<Memory>, source: usize, to: In<Region>) {
        Pixels::read(list, target, "pDstRegion", to)?.upload(api, source, [0; 2])
    }

    fn zeCommandListAppendImageCopyToMemoryExt(
        api, list, target: usize, source: Id<Memory>, from: In<Region>, pitch: u32, slice_pitch: u32,
    ) {
        Pixels::read(list, source, "pSrcRegion", from)?.download(api, target, [pitch, slice_pitch])
    }

    fn zeCommandListAppendImageCopyFromMemoryExt(
        api, list, target: Id<Memory>, source: usize, to: In<Region>, pitch: u32, slice_pitch: u32,
    ) {
        Pixels::read(list, target, "pDstRegion", to)?.upload(api, source, [pitch, slice_pitch])
    }
}
