//! Level Zero's image formats, as the channel orders and types that kernels know.

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::host::{ImageFormatFault, ImageFormatFix, Subject};
use clsan_engine::image::channel_type::*;
use clsan_engine::image::{Format, order};
use clsan_runtime::checks::image_format::diagnose;
use clsan_runtime::sycl;

use crate::level_zero::abi::{Api, check_enum};
use crate::level_zero::error::{Error, Result, unsupported};
use crate::level_zero::sys::ImageFormat;

/// The layouts whose channels have one size: the number, the channels and the bits of each.
const EVEN_LAYOUTS: [(u32, usize, u32); 12] = [
    (0, 1, 8),
    (1, 1, 16),
    (2, 1, 32),
    (3, 2, 8),
    (4, 4, 8),
    (5, 2, 16),
    (6, 4, 16),
    (7, 2, 32),
    (8, 4, 32),
    (43, 3, 8),
    (44, 3, 16),
    (45, 3, 32),
];
const LAST_LAYOUT: u32 = 45;
const LAYOUT_5_6_5: u32 = 11;

const TYPES: [&str; 5] = ["UINT", "SINT", "UNORM", "SNORM", "FLOAT"];
const UNORM: u32 = 2;
/// A swizzle takes each lane from a channel (R, G, B or A), makes it a constant, or leaves it open.
const SWIZZLES: &[u8] = b"RGBA01XD";

fn layout_name(channels: usize, bits: u32) -> String {
    format!("ZE_IMAGE_FORMAT_LAYOUT{}", format!("_{bits}").repeat(channels))
}

fn channel_type(format: ImageFormat, bits: u32) -> Option<u32> {
    let by_size = match TYPES[format.channel_type as usize] {
        "UINT" => [Some(UNSIGNED_INT8), Some(UNSIGNED_INT16), Some(UNSIGNED_INT32)],
        "SINT" => [Some(SIGNED_INT8), Some(SIGNED_INT16), Some(SIGNED_INT32)],
        "UNORM" => [Some(UNORM_INT8), Some(UNORM_INT16), None],
        "SNORM" => [Some(SNORM_INT8), Some(SNORM_INT16), None],
        _ => [None, Some(HALF_FLOAT), Some(FLOAT)],
    };
    by_size[bits as usize / 16]
}

fn channel_order(swizzle: [u8; 4], channels: usize) -> Option<u32> {
    let orders: &[(&[u8; 4], u32)] = match channels {
        1 => &[(b"R001", order::R), (b"000R", order::A), (b"RRR1", order::LUMINANCE), (b"RRRR", order::INTENSITY)],
        2 => &[(b"RG01", order::RG), (b"R00G", order::RA)],
        3 => return Some(order::RGB),
        _ => &[(b"RGBA", order::RGBA), (b"BGRA", order::BGRA), (b"GBAR", order::ARGB), (b"ABGR", order::ABGR)],
    };
    // A channel that the layout lacks reads as 0, or as 1 if it is alpha.
    let swizzle = swizzle.map(|source| match SWIZZLES[channels..4].contains(&source) {
        true if source == b'A' => b'1',
        true => b'0',
        false => source,
    });
    let fits = |wanted: &[u8; 4]| wanted.iter().zip(swizzle).all(|(&wanted, given)| given == wanted || given == b'X');
    orders.iter().find(|(wanted, _)| fits(wanted)).map(|&(_, order)| order)
}

/// A SYCL program gets the words that it gets on the OpenCL back end.
fn three_channels(api: &Api, format: Format, bits: u32) -> Error {
    let (name, (fault, fix)) = match sycl::is_caller(api.call()) {
        true => (format.to_string(), diagnose(format)),
        false => {
            (layout_name(3, bits), (ImageFormatFault::ThreeChannels, Some(ImageFormatFix::Widen(layout_name(4, bits)))))
        }
    };
    let error = error!(UNSUPPORTED_IMAGE_FORMAT, "there is no image format {name}");
    error.kind(Kind::ImageFormat).about(Subject::ImageFormat(fault, fix))
}

/// The format and the size of its pixels.
pub fn read_format(api: &Api, given: ImageFormat, is_srgb: bool) -> Result<(Format, usize)> {
    check_enum("format.layout", given.layout, LAST_LAYOUT)?;
    check_enum("format.type", given.channel_type, TYPES.len() as u32 - 1)?;
    given.swizzle.iter().try_for_each(|&source| check_enum("a swizzle", source, SWIZZLES.len() as u32 - 1))?;
    let lacking = |what: String| unsupported(&what).recode(code!(UNSUPPORTED_IMAGE_FORMAT));
    let Some(&(_, channels, bits)) = EVEN_LAYOUTS.iter().find(|(layout, ..)| *layout == given.layout) else {
        return match (given.layout, given.channel_type) {
            (LAYOUT_5_6_5, UNORM) => Ok((Format { order: order::RGB, channel_type: UNORM_SHORT_565 }, 2)),
            (layout, _) => Err(lacking(format!("images of layout {layout}"))),
        };
    };
    let layout = layout_name(channels, bits);
    let type_name = TYPES[given.channel_type as usize];
    let channel_type = channel_type(given, bits).ok_or_else(|| {
        error!(UNSUPPORTED_IMAGE_FORMAT, "{layout} does not go with ZE_IMAGE_FORMAT_TYPE_{type_name}")
    })?;
    let swizzle = given.swizzle.map(|source| SWIZZLES[source as usize]);
    let lacks_swizzle = || lacking(format!("swizzle {} for {layout} of {type_name}", swizzle.escape_ascii()));
    let order = match channel_order(swizzle, channels).ok_or_else(lacks_swizzle)? {
        order::RGB => return Err(three_channels(api, Format { order: order::RGB, channel_type }, bits)),
        order::RGBA if is_srgb => order::sRGBA,
        order::BGRA if is_srgb => order::sBGRA,
        order => order,
    };
    let format = Format { order, channel_type };
    format.pixel_size().map(|size| (format, size)).ok_or_else(lacks_swizzle)
}
