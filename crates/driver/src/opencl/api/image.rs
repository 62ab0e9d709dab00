//! Creating images.

use std::sync::Arc;

use clsan_engine::image::ImageKind;
use clsan_runtime::commands::Contents;
use clsan_runtime::objects::{Context, ImageLayout, Memory, MemoryDescriptor};
use opencl_sys::*;

use super::image_format::read_format;
use super::image_shape::{kind_of, pitches, read_size, type_name};
use super::{context, flags, imitation, memory};
use crate::opencl::abi::{Api, Id, In};
use crate::opencl::error::{Error, Result};

fn bad_descriptor(error: Error) -> Error {
    error.recode(code!(CL_INVALID_IMAGE_DESCRIPTOR))
}

/// The object that an image is to be made from, if any.
fn read_parent(kind: ImageKind, description: &cl_image_desc) -> Result<Option<Arc<Memory>>> {
    let id = Id::<Memory>::at(description.buffer as usize);
    if id.is_null() {
        ensure!(kind != ImageKind::Image1dBuffer, CL_INVALID_IMAGE_DESCRIPTOR, "an `image1d_buffer_t` needs a buffer");
        return Ok(None);
    }
    if !matches!(kind, ImageKind::Image1dBuffer | ImageKind::Image2d) {
        let error = error!(
            CL_INVALID_IMAGE_DESCRIPTOR,
            "`buffer` is set, but an `{}` cannot be made from one",
            type_name(kind)
        );
        return Err(error.help("set the whole cl_image_desc to zero before filling it in"));
    }
    id.get().map(Some).map_err(bad_descriptor)
}

fn read_pitches(
    kind: ImageKind,
    description: &cl_image_desc,
    [width, height, depth]: [usize; 3],
    pixel_size: usize,
    has_memory: bool,
) -> Result<[usize; 2]> {
    let given = [description.image_row_pitch, description.image_slice_pitch];
    ensure!(
        given == [0; 2] || has_memory,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "pitches {given:?} are given, but no memory that they describe"
    );
    let pitch = pitches(kind, [width * pixel_size, height, depth], given).map_err(bad_descriptor)?;
    ensure!(
        pitch[0].is_multiple_of(pixel_size),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the pitch, {}, is not a multiple of a pixel's {pixel_size} bytes",
        pitch[0]
    );
    Ok(pitch)
}

fn check_fits(shape: &ImageLayout, parent: &Memory) -> Result {
    let needed = shape.whole().hull().len();
    ensure!(
        needed <= parent.view.size,
        CL_INVALID_IMAGE_SIZE,
        "the image takes {needed} bytes, but its buffer has {}",
        parent.view.size
    );
    let Some(other) = parent.view.image else {
        let alignment = if shape.kind == ImageKind::Image2d { imitation::image_pitch_alignment() } else { 1 };
        let pixels = shape.pitch[0] / shape.pixel_size;
        ensure!(
            pixels.is_multiple_of(alignment),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the rows are {pixels} pixels apart, which is no multiple of CL_DEVICE_IMAGE_PITCH_ALIGNMENT, {alignment}"
        );
        return Ok(());
    };
    let geometry = |shape: &ImageLayout| (shape.kind, shape.size, shape.pitch);
    ensure!(
        geometry(shape) == geometry(&other),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "an image made from another must have its type, size and pitch"
    );
    let is_alike = shape.format.channel_type == other.format.channel_type && shape.pixel_size == other.pixel_size;
    ensure!(
        is_alike,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "an image of format {} cannot be viewed as {}",
        other.format,
        shape.format
    );
    Ok(())
}

fn new_image(
    api: &Api,
    context: Id<Context>,
    properties: In<u64>,
    flags: u64,
    format: In<cl_image_format>,
    description: Result<cl_image_desc>,
    host: usize,
) -> Result<Arc<Memory>> {
    let context = context.get()?;
    let properties = memory::read_properties(properties)?;
    // This flag is meant for `clGetSupportedImageFormats`, but programs pass the same flags to create the image.
    flags::check(flags, CL_MEM_KERNEL_READ_AND_WRITE)?;
    let description = description.map_err(bad_descriptor)?;
    let kind = kind_of(description.image_type)
        .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{:#x} is not an image type", description.image_type))?;
    let (format, pixel_size) = read_format(format, kind)?;
    let size = read_size(kind, &description)?;
    ensure!(
        description.num_mip_levels == 0 && description.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "`num_mip_levels` and `num_samples` must be 0"
    );
    let parent = read_parent(kind, &description)?;
    flags::check_host_pointer(flags, host)?;

    let pitch = read_pitches(kind, &description, size, pixel_size, host != 0 || parent.is_some())?;
    let row_pitch = description.image_row_pitch.max(size[0] * pixel_size);
    let given = ImageLayout { kind, format, pixel_size, size, pitch, row_pitch };
    let source = given.whole();
    // A copy is packed: it leaves out the padding between rows.
    let pitch = if flags & CL_MEM_COPY_HOST_PTR != 0 { pitches(kind, source.size, [0; 2])? } else { pitch };
    let shape = ImageLayout { pitch, row_pitch: row_pitch.min(pitch[0]), ..given };
    let size = shape.whole().hull().len();
    memory::check_size(size).map_err(|error| error.recode(code!(CL_INVALID_IMAGE_SIZE)))?;

    let (flags, contents) = match parent {
        Some(parent) => {
            context::check_same(&context, &parent.context, "buffer")?;
            check_fits(&shape, &parent)?;
            (flags::inherit(flags & !CL_MEM_KERNEL_READ_AND_WRITE, &parent)?, Contents::Part(parent, 0))
        }
        None if host == 0 => (flags, Contents::Uninit),
        None => (flags, memory::contents(flags, memory::host_span("host_ptr", host, source)?)),
    };
    let descriptor =
        MemoryDescriptor { size, image: Some(shape), permissions: flags::permissions(flags), flags, properties };
    memory::new_object(api, context, descriptor, contents)
}

fn describe(image_type: cl_mem_object_type, size: [usize; 3], pitch: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitch[0],
        image_slice_pitch: pitch[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    }
}

/// OpenCL 1.1 had no descriptors, and reported an invalid pitch as an invalid size.
fn to_legacy_error(error: Error) -> Error {
    if error.cause() == code!(CL_INVALID_IMAGE_DESCRIPTOR) { error.recode(code!(CL_INVALID_IMAGE_SIZE)) } else { error }
}

entry_points! {
    fn clCreateImage(
        api, context: Id<Context>, flags: u64, format: In<cl_image_format>, description: In<cl_image_desc>, host: usize,
    ) -> Arc<Memory> {
        new_image(api, context, In::NULL, flags, format, description.get("image_desc"), host)
    }

    fn clCreateImageWithProperties(
        api, context: Id<Context>, properties: In<u64>, flags: u64, format: In<cl_image_format>,
        description: In<cl_image_desc>, host: usize,
    ) -> Arc<Memory> {
        new_image(api, context, properties, flags, format, description.get("image_desc"), host)
    }

    fn clCreateImage2D(
        api, context: Id<Context>, flags: u64, format: In<cl_image_format>, width: usize, height: usize,
        row_pitch: usize, host: usize,
    ) -> Arc<Memory> {
        let description = describe(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
        new_image(api, context, In::NULL, flags, format, Ok(description), host).map_err(to_legacy_error)
    }

    fn clCreateImage3D(
        api, context: Id<Context>, flags: u64, format: In<cl_image_format>, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: usize,
    ) -> Arc<Memory> {
        let description = describe(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
        new_image(api, context, In::NULL, flags, format, Ok(description), host).map_err(to_legacy_error)
    }
}
