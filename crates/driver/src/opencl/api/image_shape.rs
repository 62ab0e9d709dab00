//! The types, sizes and pitches of images, and their queries.

use clsan_engine::image::ImageKind;
use clsan_runtime::objects::{ImageLayout, Memory};
use opencl_sys::*;

use crate::limits;
use crate::opencl::abi::{Id, Info, Out, Reply, unknown_query};
use crate::opencl::error::Result;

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

pub fn kind_of(number: cl_mem_object_type) -> Option<ImageKind> {
    KINDS.iter().find(|entry| entry.0 == number).map(|entry| entry.1)
}

pub fn shape_of(memory: &Memory) -> Result<ImageLayout> {
    memory.view.image.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "a buffer is given where an image is needed"))
}

/// Whether the API gives it a slice pitch.
pub fn has_slices(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image3d)
}

pub fn read_size(kind: ImageKind, description: &cl_image_desc) -> Result<[usize; 3]> {
    let &cl_image_desc { image_width, image_height, image_depth, image_array_size, .. } = description;
    let sizes = [image_width, image_height, image_depth, image_array_size];
    limits::image_size(kind, sizes).map_err(|reason| error!(CL_INVALID_IMAGE_SIZE, "{reason}"))
}

/// Turns the API's row and slice pitch into those of a span of this size, filling in the ones that are 0.
pub fn pitches(kind: ImageKind, size: [usize; 3], [row, slice]: [usize; 2]) -> Result<[usize; 2]> {
    let row = if row == 0 { size[0] } else { row };
    if row < size[0] {
        let error = error!(CL_INVALID_VALUE, "the row pitch, {row}, is less than a row's {} bytes", size[0]);
        return Err(error.help("a pitch is in bytes; 0 means rows without gaps"));
    }
    let min = if kind == ImageKind::Image1dArray { row } else { row.saturating_mul(size[1]) };
    let slice = if slice == 0 || !has_slices(kind) { min } else { slice };
    ensure!(slice >= min, CL_INVALID_VALUE, "the slice pitch, {slice}, is less than a slice's {min} bytes");
    // The layers of a 1D array are its second coordinate.
    Ok(if kind == ImageKind::Image1dArray { [slice, slice.saturating_mul(size[1])] } else { [row, slice] })
}

/// The row and slice pitch as the API reports them.
pub fn api_pitches(shape: &ImageLayout) -> [usize; 2] {
    match shape.kind {
        ImageKind::Image1dArray => [shape.row_pitch, shape.pitch[0]],
        ImageKind::Image2dArray | ImageKind::Image3d => shape.pitch,
        _ => [shape.pitch[0], 0],
    }
}

query!(clGetImageInfo(image: Id<Memory>) = image_info);

fn image_info(image: Id<Memory>, name: cl_uint) -> Result<Info> {
    use ImageKind::*;
    let image = image.get()?;
    let shape = shape_of(&image)?;
    let along = |axis: usize, kinds: &[ImageKind]| if kinds.contains(&shape.kind) { shape.size[axis] } else { 0 };
    Ok(match name {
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
}
