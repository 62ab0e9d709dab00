//! The formats that images may have.

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::Subject;
use clsan_engine::image::{Format, ImageKind, order};
use clsan_runtime::checks::image_format::diagnose;
use clsan_runtime::objects::Context;
use clsan_runtime::vendor;
use opencl_sys::*;

use super::image_shape::{kind_of, type_name};
use super::{flags, imitation};
use crate::opencl::abi::{Id, In, Out};
use crate::opencl::error::Result;

fn is_supported(format: &Format, kind: ImageKind) -> bool {
    Format::supported().contains(format)
        && vendor::device().is_none_or(|real| real.formats.contains(&(format.order, format.channel_type)))
        && imitation::whole_profile().is_none_or(|profile| {
            profile.has_image_format(format.order_name().unwrap_or_default(), format.type_name().unwrap_or_default())
        })
        && (format.order != order::DEPTH || matches!(kind, ImageKind::Image2d | ImageKind::Image2dArray))
}

/// The format and the size of its pixels.
pub fn read_format(format: In<cl_image_format>, kind: ImageKind) -> Result<(Format, usize)> {
    let given = format.get("image_format").map_err(|e| e.recode(code!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)))?;
    let format = Format { order: given.image_channel_order, channel_type: given.image_channel_data_type };
    let error = match format.pixel_size() {
        Some(pixel_size) if is_supported(&format, kind) => return Ok((format, pixel_size)),
        Some(_) => error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "an `{}` cannot have the format {format}", type_name(kind)),
        None => error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "there is no image format {format}"),
    };
    let (fault, fix) = diagnose(format);
    // Only a warning if OpenCL allows the format, since a program may try it and fall back on another.
    let kind = if format.pixel_size().is_some() { Kind::ApiError } else { Kind::ImageFormat };
    Err(error.kind(kind).about(Subject::ImageFormat(fault, fix)))
}

entry_points! {
    fn clGetSupportedImageFormats(
        _, context: Id<Context>, flags: u64, image_type: cl_mem_object_type, capacity: cl_uint,
        formats: Out<cl_image_format>, count: Out<cl_uint>,
    ) {
        context.get()?;
        flags::check(flags, CL_MEM_KERNEL_READ_AND_WRITE)?;
        let kind =
            kind_of(image_type).ok_or_else(|| error!(CL_INVALID_VALUE, "{image_type:#x} is not an image type"))?;
        ensure!(
            formats.is_null() || capacity > 0,
            CL_INVALID_VALUE,
            "`image_formats` is given, but `num_entries` is 0"
        );
        let supported: Vec<_> = (Format::supported().iter().filter(|format| is_supported(format, kind)))
            .map(|format| cl_image_format {
                image_channel_order: format.order,
                image_channel_data_type: format.channel_type,
            })
            .collect();
        count.set("num_image_formats", supported.len() as cl_uint)?;
        formats.set_all("image_formats", &supported[..supported.len().min(capacity as usize)])
    }
}
