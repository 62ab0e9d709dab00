//! Creating images, and asking about them.

use std::sync::Arc;

use clsan_engine::image::{Format, ImageKind, order};
use clsan_report::Kind;
use clsan_runtime::checks::image_format::{self, Explanation};
use clsan_runtime::memory::Span;
use clsan_runtime::objects::{Backing, Context, Declared, ImageShape, Memory};
use opencl_sys::*;

use super::device_info::{IMAGE_2D_SIZE, IMAGE_3D_SIZE, IMAGE_BUFFER_SIZE, IMAGE_LAYERS};
use super::{context, flags, memory};
use crate::abi::{Api, Id, In, Info, Out, Reply, create, status, unknown_query};
use crate::error::{Error, Result};

const KINDS: [(cl_mem_object_type, ImageKind, &str); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d, "image1d_t"),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer, "image1d_buffer_t"),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray, "image1d_array_t"),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d, "image2d_t"),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray, "image2d_array_t"),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d, "image3d_t"),
];

pub fn type_number(kind: ImageKind) -> cl_mem_object_type {
    KINDS.iter().find(|entry| entry.1 == kind).map_or(0, |entry| entry.0)
}

/// The type in OpenCL C.
pub fn type_name(kind: ImageKind) -> &'static str {
    KINDS.iter().find(|entry| entry.1 == kind).map_or("", |entry| entry.2)
}

fn kind_of(number: cl_mem_object_type) -> Option<ImageKind> {
    KINDS.iter().find(|entry| entry.0 == number).map(|entry| entry.1)
}

pub fn shape_of(memory: &Memory) -> Result<ImageShape> {
    memory.view.image.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "a buffer is given where an image is needed"))
}

fn is_supported(format: &Format, kind: ImageKind) -> bool {
    Format::supported().contains(format)
        && clsan_runtime::vendor::device()
            .is_none_or(|real| real.formats.contains(&(format.order, format.channel_type)))
        && (format.order != order::DEPTH || matches!(kind, ImageKind::Image2d | ImageKind::Image2dArray))
}

/// Turns the API's row and slice pitch into those of a span of this size, filling in the ones that are 0.
pub fn pitches(kind: ImageKind, size: [usize; 3], [row, slice]: [usize; 2]) -> Result<[usize; 2]> {
    let row = if row == 0 { size[0] } else { row };
    if row < size[0] {
        let error = error!(CL_INVALID_VALUE, "the row pitch, {row}, is less than a row's {} bytes", size[0]);
        return Err(error.help("a pitch is in bytes; 0 means rows without gaps"));
    }
    let least = if kind == ImageKind::Image1dArray { row } else { row.saturating_mul(size[1]) };
    let has_slices = matches!(kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image3d);
    let slice = if slice == 0 || !has_slices { least } else { slice };
    ensure!(slice >= least, CL_INVALID_VALUE, "the slice pitch, {slice}, is less than a slice's {least} bytes");
    // The layers of a 1D array are its second coordinate.
    Ok(if kind == ImageKind::Image1dArray { [slice, slice.saturating_mul(size[1])] } else { [row, slice] })
}

/// The row and slice pitch as the API reports them.
pub fn api_pitches(shape: &ImageShape) -> [usize; 2] {
    match shape.kind {
        ImageKind::Image1dArray => [shape.pitch[0]; 2],
        ImageKind::Image2dArray | ImageKind::Image3d => shape.pitch,
        _ => [shape.pitch[0], 0],
    }
}

fn bad_descriptor(error: Error) -> Error {
    error.recode(error!(CL_INVALID_IMAGE_DESCRIPTOR, ""))
}

/// The format and the size of its pixels.
fn read_format(format: In<cl_image_format>, kind: ImageKind) -> Result<(Format, usize)> {
    let given = format.get("image_format").map_err(|e| e.recode(error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "")))?;
    let format = Format { order: given.image_channel_order, channel_type: given.image_channel_data_type };
    let error = match format.pixel_size() {
        Some(pixel_size) if is_supported(&format, kind) => return Ok((format, pixel_size)),
        Some(_) => error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "an `{}` cannot have the format {format}", type_name(kind)),
        None => error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "there is no image format {format}"),
    };
    let Explanation { reason, help } = image_format::explain(format);
    Err(error.kind(Kind::ImageFormat).with(|draft| clsan_report::Draft { help, ..draft.note(reason) }))
}

fn read_size(kind: ImageKind, description: &cl_image_desc) -> Result<[usize; 3]> {
    let &cl_image_desc {
        image_width: width, image_height: height, image_depth: depth, image_array_size: layers, ..
    } = description;
    let axes: &[_] = match kind {
        ImageKind::Image1d => &[("width", width, IMAGE_2D_SIZE)],
        ImageKind::Image1dBuffer => &[("width", width, IMAGE_BUFFER_SIZE)],
        ImageKind::Image1dArray => &[("width", width, IMAGE_2D_SIZE), ("array size", layers, IMAGE_LAYERS)],
        ImageKind::Image2d => &[("width", width, IMAGE_2D_SIZE), ("height", height, IMAGE_2D_SIZE)],
        ImageKind::Image2dArray => {
            &[("width", width, IMAGE_2D_SIZE), ("height", height, IMAGE_2D_SIZE), ("array size", layers, IMAGE_LAYERS)]
        }
        ImageKind::Image3d => {
            &[("width", width, IMAGE_3D_SIZE), ("height", height, IMAGE_3D_SIZE), ("depth", depth, IMAGE_3D_SIZE)]
        }
    };
    for (name, size, most) in axes {
        ensure!(
            (1..=*most).contains(size),
            CL_INVALID_IMAGE_SIZE,
            "the {name} is {size}, but for an `{}` must be from 1 to {most}",
            type_name(kind)
        );
    }
    Ok(std::array::from_fn(|axis| axes.get(axis).map_or(1, |axis| axis.1)))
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

fn check_fits(shape: &ImageShape, parent: &Memory) -> Result {
    let needed = shape.whole().hull().len();
    ensure!(
        needed <= parent.view.size,
        CL_INVALID_IMAGE_SIZE,
        "the image takes {needed} bytes, but its buffer has {}",
        parent.view.size
    );
    let Some(other) = parent.view.image else { return Ok(()) };
    let geometry = |shape: &ImageShape| (shape.kind, shape.size, shape.pitch);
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
    flags::check(flags, 0)?;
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

    let given = [description.image_row_pitch, description.image_slice_pitch];
    ensure!(
        given == [0; 2] || host != 0 || parent.is_some(),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "pitches {given:?} are given, but no memory that they describe"
    );
    let bytes = [size[0] * pixel_size, size[1], size[2]];
    let pitch = pitches(kind, bytes, given).map_err(bad_descriptor)?;
    ensure!(
        pitch[0].is_multiple_of(pixel_size),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the pitch, {}, is not a multiple of a pixel's {pixel_size} bytes",
        pitch[0]
    );
    let source = Span { start: 0, size: bytes, pitch };
    let pitch = if flags & CL_MEM_COPY_HOST_PTR != 0 { pitches(kind, bytes, [0; 2])? } else { pitch };
    let shape = ImageShape { kind, format, pixel_size, size, pitch };
    let size = shape.whole().hull().len();
    memory::check_size(size).map_err(|error| error.recode(error!(CL_INVALID_IMAGE_SIZE, "")))?;

    let (flags, backing) = match parent {
        Some(parent) => {
            context::check_same(&context, &parent.context, "buffer")?;
            check_fits(&shape, &parent)?;
            (flags::inherit(flags, &parent)?, Backing::Part(parent, 0))
        }
        None if host == 0 => (flags, Backing::Unwritten),
        None => (flags, memory::backing(flags, memory::host_span("host_ptr", host, source)?)),
    };
    let declared = Declared { size, image: Some(shape), rights: flags::rights(flags), flags, properties };
    memory::new_object(api, context, declared, backing)
}

pub extern "C" fn clCreateImage(
    context: Id<Context>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: usize,
    code: Out<cl_int>,
) -> Id<Memory> {
    create("clCreateImage", code, |api| {
        new_image(api, context, In::NULL, flags, format, description.get("image_desc"), host)
    })
}

pub extern "C" fn clCreateImageWithProperties(
    context: Id<Context>,
    properties: In<u64>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: usize,
    code: Out<cl_int>,
) -> Id<Memory> {
    create("clCreateImageWithProperties", code, |api| {
        new_image(api, context, properties, flags, format, description.get("image_desc"), host)
    })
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

/// OpenCL 1.1 had no descriptors, and called a bad pitch a bad size.
fn as_of_old(error: Error) -> Error {
    if error.code() == CL_INVALID_IMAGE_DESCRIPTOR { error.recode(error!(CL_INVALID_IMAGE_SIZE, "")) } else { error }
}

pub extern "C" fn clCreateImage2D(
    context: Id<Context>,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: usize,
    code: Out<cl_int>,
) -> Id<Memory> {
    let description = describe(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    create("clCreateImage2D", code, |api| {
        new_image(api, context, In::NULL, flags, format, Ok(description), host).map_err(as_of_old)
    })
}

pub extern "C" fn clCreateImage3D(
    context: Id<Context>,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: usize,
    code: Out<cl_int>,
) -> Id<Memory> {
    let description = describe(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    create("clCreateImage3D", code, |api| {
        new_image(api, context, In::NULL, flags, format, Ok(description), host).map_err(as_of_old)
    })
}

pub extern "C" fn clGetSupportedImageFormats(
    context: Id<Context>,
    flags: u64,
    image_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    status("clGetSupportedImageFormats", |_| {
        context.get()?;
        flags::check(flags, CL_MEM_KERNEL_READ_AND_WRITE)?;
        let kind =
            kind_of(image_type).ok_or_else(|| error!(CL_INVALID_VALUE, "{image_type:#x} is not an image type"))?;
        ensure!(formats.is_null() || room > 0, CL_INVALID_VALUE, "`image_formats` is given, but `num_entries` is 0");
        let supported: Vec<_> = (Format::supported().iter().filter(|format| is_supported(format, kind)))
            .map(|format| cl_image_format {
                image_channel_order: format.order,
                image_channel_data_type: format.channel_type,
            })
            .collect();
        count.set("num_image_formats", supported.len() as cl_uint)?;
        formats.set_all("image_formats", &supported[..supported.len().min(room as usize)])
    })
}

pub extern "C" fn clGetImageInfo(
    image: Id<Memory>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    use ImageKind::*;
    status("clGetImageInfo", |_| {
        let image = image.get()?;
        let shape = shape_of(&image)?;
        let along = |axis: usize, kinds: &[ImageKind]| if kinds.contains(&shape.kind) { shape.size[axis] } else { 0 };
        Reply(room, value, size).send(match name {
            CL_IMAGE_FORMAT => Info::list(&[shape.format.order, shape.format.channel_type]),
            CL_IMAGE_ELEMENT_SIZE => Info::size(shape.pixel_size),
            CL_IMAGE_ROW_PITCH => Info::size(api_pitches(&shape)[0]),
            CL_IMAGE_SLICE_PITCH => Info::size(api_pitches(&shape)[1]),
            CL_IMAGE_WIDTH => Info::size(shape.size[0]),
            CL_IMAGE_HEIGHT => Info::size(along(1, &[Image2d, Image2dArray, Image3d])),
            CL_IMAGE_DEPTH => Info::size(along(2, &[Image3d])),
            CL_IMAGE_ARRAY_SIZE => Info::size(along(1, &[Image1dArray]) + along(2, &[Image2dArray])),
            CL_IMAGE_BUFFER => Info::of(Id::exposed(image.parent.as_ref().map(|(parent, _)| parent))),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::uint(0),
            _ => return Err(unknown_query(name)),
        })
    })
}
