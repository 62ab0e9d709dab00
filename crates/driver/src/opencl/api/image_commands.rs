//! Commands on images.

use std::sync::Arc;

use clsan_engine::image::order;
use clsan_runtime::commands::Enqueue;
use clsan_runtime::memory::{Span, TransferEnd};
use clsan_runtime::objects::{Event, ImageShape, Memory, Queue};
use opencl_sys::*;

use super::buffer_commands::check_apart;
use super::enqueue::{
    Command, Direction, Events, {self},
};
use super::memory::check_range;
use super::{flags, image_shape};
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

/// A box of an image's pixels.
struct Pixels {
    image: Arc<Memory>,
    shape: ImageShape,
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

    fn place(self) -> TransferEnd {
        TransferEnd::object(self.image, self.span)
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

/// Makes one of the two functions that read and write an image, which differ only in their direction.
macro_rules! transfer_function {
    ($name:ident, $command_type:ident, $direction:ident) => {
        pub extern "C" fn $name(
            queue: Id<Queue>,
            image: Id<Memory>,
            blocking: cl_bool,
            origin: In<[usize; 3]>,
            region: In<[usize; 3]>,
            row_pitch: usize,
            slice_pitch: usize,
            host: usize,
            count: cl_uint,
            waits: In<Id<Event>>,
            event: Out<Id<Event>>,
        ) -> cl_int {
            let command = Command::new(stringify!($name), $command_type).blocking(blocking);
            command.run(queue, Events(count, waits, event), |enqueue| {
                let Pixels { image, shape, span } = Pixels::new(enqueue, image, origin, region)?;
                let pitch = image_shape::pitches(shape.kind, span.size, [row_pitch, slice_pitch])?;
                enqueue::transfer(enqueue, Direction::$direction, image, span, host, Span { start: 0, pitch, ..span })
            })
        }
    };
}

transfer_function!(clEnqueueReadImage, CL_COMMAND_READ_IMAGE, ToHost);
transfer_function!(clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE, FromHost);

pub extern "C" fn clEnqueueCopyImage(
    queue: Id<Queue>,
    source: Id<Memory>,
    target: Id<Memory>,
    source_origin: In<[usize; 3]>,
    target_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    Command::new("clEnqueueCopyImage", CL_COMMAND_COPY_IMAGE).run(queue, Events(count, waits, event), |enqueue| {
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
        check_apart(&from.image, from.span, &to.image, to.span)?;
        Ok(enqueue.copy(from.place(), to.place()))
    })
}

pub extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Id<Queue>,
    image: Id<Memory>,
    buffer: Id<Memory>,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    offset: usize,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let command = Command::new("clEnqueueCopyImageToBuffer", CL_COMMAND_COPY_IMAGE_TO_BUFFER);
    command.run(queue, Events(count, waits, event), |enqueue| {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let packed = pixels.in_buffer(enqueue, buffer, offset)?;
        Ok(enqueue.copy(pixels.place(), packed))
    })
}

pub extern "C" fn clEnqueueCopyBufferToImage(
    queue: Id<Queue>,
    buffer: Id<Memory>,
    image: Id<Memory>,
    offset: usize,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    let command = Command::new("clEnqueueCopyBufferToImage", CL_COMMAND_COPY_BUFFER_TO_IMAGE);
    command.run(queue, Events(count, waits, event), |enqueue| {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let packed = pixels.in_buffer(enqueue, buffer, offset)?;
        Ok(enqueue.copy(packed, pixels.place()))
    })
}

pub extern "C" fn clEnqueueFillImage(
    queue: Id<Queue>,
    image: Id<Memory>,
    color: In<u32>,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
) -> cl_int {
    Command::new("clEnqueueFillImage", CL_COMMAND_FILL_IMAGE).run(queue, Events(count, waits, event), |enqueue| {
        let pixels = Pixels::new(enqueue, image, origin, region)?;
        let color = match pixels.shape.format.order {
            order::DEPTH => [color.get("fill_color")?; 4],
            _ => color.cast().get("fill_color")?,
        };
        let mut pixel = vec![0; pixels.shape.pixel_size];
        pixels.shape.format.encode(color, &mut pixel);
        Ok(enqueue.fill(pixels.place(), pixel))
    })
}

pub extern "C" fn clEnqueueMapImage(
    queue: Id<Queue>,
    image: Id<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    waits: In<Id<Event>>,
    event: Out<Id<Event>>,
    code: Out<cl_int>,
) -> usize {
    let command = Command::new("clEnqueueMapImage", CL_COMMAND_MAP_IMAGE).blocking(blocking);
    command.run_map(queue, Events(count, waits, event), code, |enqueue| {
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
