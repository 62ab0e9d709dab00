//! The format and the sizes of an image argument. Oclgrind's headers give neither, so both have defaults.

use clsan_engine::Region;
use clsan_engine::image::{Format, Image, ImageKind, channel_type, order};

use super::header::Header;
use super::lexer::LineError;
use super::number::ElementType;

/// The channel type that each element type stands for when the header names no format.
const CHANNEL_TYPES: [(&str, u32); 7] = [
    ("float", channel_type::FLOAT),
    ("char", channel_type::SIGNED_INT8),
    ("uchar", channel_type::UNSIGNED_INT8),
    ("short", channel_type::SIGNED_INT16),
    ("ushort", channel_type::UNSIGNED_INT16),
    ("int", channel_type::SIGNED_INT32),
    ("uint", channel_type::UNSIGNED_INT32),
];

/// The bytes of a pixel of the default format.
pub const DEFAULT_PIXEL_BYTES: usize = 16;

pub fn over(
    region: Region,
    header: &Header,
    element: ElementType,
    kind: ImageKind,
    is_depth: bool,
) -> Result<Image, LineError> {
    let format = match header.format {
        Some(name) => named_format(name).ok_or_else(|| {
            header.error(format!("`{name}` is no format that the device has; write one such as `RGBA:UNORM_INT8`"))
        })?,
        None => default_format(element, region.size, is_depth)
            .ok_or_else(|| header.error("no image has channels of this type; name a `format`"))?,
    };
    let pixel = format.pixel_size().ok_or_else(|| header.error("the image's format does not exist"))?;
    let size = match header.pixels {
        Some(text) => sizes(text, kind).ok_or_else(|| {
            header.error(format!(
                "`pixels` takes a size for each coordinate, as in `{}`",
                &"8x4x2"[..2 * coordinates(kind) - 1]
            ))
        })?,
        None => [(region.size / pixel).max(1), 1, 1],
    };
    if size.into_iter().try_fold(pixel, usize::checked_mul) != Some(region.size) {
        let [width, height, depth] = size;
        let bytes = region.size;
        return Err(header.error(format!("{width} x {height} x {depth} pixels of {pixel} bytes are not {bytes} bytes")));
    }
    Ok(Image { region, kind, format, size, pitch: [pixel * size[0], pixel * size[0] * size[1]] })
}

/// Takes `RGBA:UNORM_INT8`, with or without the `CL_` before each half.
fn named_format(text: &str) -> Option<Format> {
    let (order, channel_type) = text.split_once(':')?;
    let is = |name: Option<&str>, word: &str| name.is_some_and(|name| [name, &name["CL_".len()..]].contains(&word));
    Format::supported().iter().copied().find(|it| is(it.order_name(), order) && is(it.type_name(), channel_type))
}

/// Four channels if the bytes allow it, and otherwise one.
fn default_format(element: ElementType, bytes: usize, is_depth: bool) -> Option<Format> {
    let (_, channel_type) = CHANNEL_TYPES.into_iter().find(|(name, _)| ElementType::named(name) == Some(element))?;
    let order = match bytes % (4 * element.size) {
        _ if is_depth => order::DEPTH,
        0 => order::RGBA,
        _ => order::R,
    };
    Some(Format { order, channel_type })
}

fn coordinates(kind: ImageKind) -> usize {
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => 1,
        ImageKind::Image1dArray | ImageKind::Image2d => 2,
        ImageKind::Image2dArray | ImageKind::Image3d => 3,
    }
}

fn sizes(text: &str, kind: ImageKind) -> Option<[usize; 3]> {
    let given: Vec<usize> = text.split('x').map(|word| word.parse().ok()).collect::<Option<_>>()?;
    (given.len() == coordinates(kind)).then(|| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)))
}
