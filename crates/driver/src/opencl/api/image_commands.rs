//! Commands on images.

use std::sync::Arc;

use clsan_engine::image::order;
use clsan_runtime::commands::{Enqueue, TransferEnd};
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Event, ImageLayout, Memory, Queue};
use clsan_runtime::order::Task;
use opencl_sys::*;

use super::buffer_commands::check_disjoint;
use super::enqueue::{self, Direction, Events};
use super::memory::check_range;
use super::{flags, image_shape};
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

/// A box of an image's pixels.
struct Pixels {
    image: Arc<Memory>,
    shape: ImageLayout,
    span: Span,
}

impl Pixels {
    fn new(enqueue: &Enqueue, image: Id<Memory>, origin: In<[usize; 3]>, region: In<[usize; 3]>) -> Result<Self> {
        let image = enqueue::memory(enqueue, image)?;
        let shape = image_shape::shape_of(&image)?;
        let origin = origin.get("origin")?;
        let region = enqueue::read_region(region)?;
        let size = shape.size;
        if (0..3).any(|axis| origin[axis].saturating_add(region[axis]) > size[axis]) {
            let error = error!(
                CL_INVALID_VALUE,
                "the region {region:?} at {origin:?} does not fit in an image of {size:?} pixels"
            );
            return Err(match region {
                _ if region[0] == size[0] * shape.pixel_size && shape.pixel_size > 1 => {
                    error.help("the width is in pixels, not bytes")
                }
                _ if region == [size[1], size[0], size[2]] => error.help("the width comes before the height"),
                _ => error,
            });
        }
        Ok(Self { image, shape, span: shape.span(origin, region) })
    }

    fn into_end(self) -> TransferEnd {
        TransferEnd::object(self.image, self.span)
    }

    fn transfer(self, enqueue: &Enqueue, direction: Direction, host: usize, pitch: [usize; 2]) -> Result<Arc<Task>> {
        let pitch = image_shape::pitches(self.shape.kind, self.span.size, pitch)?;
        enqueue::transfer(enqueue, direction, self.image, self.span, host, Span { start: 0, pitch, ..self.span })
    }

    /// The same pixels, packed in a buffer.
    fn in_buffer(&self, enqueue: &Enqueue, buffer: Id<Memory>, offset: usize) -> Result<TransferEnd> {
        let buffer = enqueue::buffer(enqueue, buffer)?;
        let is_own = self.image.parent.as_ref().is_some_and(|(parent, _)| Arc::ptr_eq(parent, &buffer));
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was made from this very buffer");
        check_range(&buffer, "buffer", offset, self.span.bytes())?;
        let size = self.span.size;
        Ok(TransferEnd::object(buffer, Span { start: offset, size, pitch: [size[0], size[0] * size[1]] }))
    }
}

entry_points! {
    fn clEnqueueMapImage(
        api, queue: Id<Queue>, image: Id<Memory>, blocking: cl_bool, flags: cl_map_flags, origin: In<[usize; 3]>,
        region: In<[usize; 3]>, row_pitch: Out<usize>, slice_pitch: Out<usize>, count: cl_uint, waits: In<Id<Event>>,
        event: Out<Id<Event>>,
    ) -> usize {
        enqueue::run_map(api, CL_COMMAND_MAP_IMAGE, blocking, queue, Events(count, waits, event), |enqueue| {
            let Pixels { image, shape, span } = Pixels::new(enqueue, image, origin, region)?;
            let access = flags::map_access(flags, Some(&image))?;
            let has_slices = image_shape::has_slices(shape.kind);
            ensure!(!row_pitch.is_null(), CL_INVALID_VALUE, "`image_row_pitch` is null");
            ensure!(!has_slices || !slice_pitch.is_null(), CL_INVALID_VALUE, "`image_slice_pitch` is null");
            let [row, slice] = image_shape::api_pitches(&shape);
            row_pitch.set("image_row_pitch", row)?;
            slice_pitch.set("image_slice_pitch", slice)?;
            Ok(enqueue.map(image, span, access))
        })
    }
}

commands! {
    #[command(CL_COMMAND_READ_IMAGE, blocking)]
    fn clEnqueueReadImage(
        enqueue, image: Id<Memory>, blocking: cl_bool, origin: In<[usize; 3]>, region: In<[usize; 3]>, row_pitch: usize,
        slice_pitch: usize, host: usize,
    ) {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        pixels.transfer(enqueue, Direction::ToHost, host, [row_pitch, slice_pitch])
    }

    #[command(CL_COMMAND_WRITE_IMAGE, blocking)]
    fn clEnqueueWriteImage(
        enqueue, image: Id<Memory>, blocking: cl_bool, origin: In<[usize; 3]>, region: In<[usize; 3]>, row_pitch: usize,
        slice_pitch: usize, host: usize,
    ) {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        pixels.transfer(enqueue, Direction::FromHost, host, [row_pitch, slice_pitch])
    }

    #[command(CL_COMMAND_COPY_IMAGE)]
    fn clEnqueueCopyImage(
        enqueue, source: Id<Memory>, target: Id<Memory>, source_origin: In<[usize; 3]>, target_origin: In<[usize; 3]>,
        region: In<[usize; 3]>,
    ) {
        let from = Pixels::new(enqueue, source, source_origin, region)?;
        let to = Pixels::new(enqueue, target, target_origin, region)?;
        let formats = (from.shape.format, to.shape.format);
        ensure!(
            formats.0 == formats.1,
            CL_IMAGE_FORMAT_MISMATCH,
            "the source has format {} and the destination {}",
            formats.0,
            formats.1
        );
        check_disjoint(&from.image, from.span, &to.image, to.span)?;
        Ok(enqueue.copy(from.into_end(), to.into_end()))
    }

    #[command(CL_COMMAND_COPY_IMAGE_TO_BUFFER)]
    fn clEnqueueCopyImageToBuffer(
        enqueue, image: Id<Memory>, buffer: Id<Memory>, origin: In<[usize; 3]>, region: In<[usize; 3]>, offset: usize,
    ) {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let packed = pixels.in_buffer(enqueue, buffer, offset)?;
        Ok(enqueue.copy(pixels.into_end(), packed))
    }

    #[command(CL_COMMAND_COPY_BUFFER_TO_IMAGE)]
    fn clEnqueueCopyBufferToImage(
        enqueue, buffer: Id<Memory>, image: Id<Memory>, offset: usize, origin: In<[usize; 3]>, region: In<[usize; 3]>,
    ) {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let packed = pixels.in_buffer(enqueue, buffer, offset)?;
        Ok(enqueue.copy(packed, pixels.into_end()))
    }

    #[command(CL_COMMAND_FILL_IMAGE)]
    fn clEnqueueFillImage(enqueue, image: Id<Memory>, color: In<u32>, origin: In<[usize; 3]>, region: In<[usize; 3]>) {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let color = match pixels.shape.format.order {
            order::DEPTH => [color.get("fill_color")?; 4],
            _ => color.cast().get("fill_color")?,
        };
        let mut pixel = vec![0; pixels.shape.pixel_size];
        pixels.shape.format.encode(color, &mut pixel);
        Ok(enqueue.fill(pixels.into_end(), pixel))
    }
}
