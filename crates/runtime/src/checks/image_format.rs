//! Explains why an image cannot have a format, and what to use instead.

use clsan_engine::image::{Format, channel_type, order};

pub struct Explanation {
    pub reason: String,
    pub help: Option<String>,
}

pub fn explain(format: Format) -> Explanation {
    let swapped = Format { order: format.channel_type, channel_type: format.order };
    let (Some(order_name), Some(type_name)) = (format.order_name(), format.type_name()) else {
        let reason = match format.order_name() {
            None => format!("{:#x} is not a channel order", format.order),
            Some(_) => format!("{:#x} is not a channel type", format.channel_type),
        };
        let is_swapped = swapped.order_name().is_some() && swapped.type_name().is_some();
        let help = match is_swapped {
            true => format!("the two fields are the wrong way round; write {swapped}"),
            false => "set both fields of the cl_image_format, as in {CL_RGBA, CL_UNORM_INT8}".into(),
        };
        return Explanation { reason, help: Some(help) };
    };

    let has_three = matches!(format.order, order::RGB | order::RGBx | order::sRGB | order::sRGBx);
    let reason = if format.pixel_size().is_some() {
        "OpenCL allows this format, but GPUs do not offer it".into()
    } else if has_three {
        "OpenCL has three-channel pixels only when they are packed into one 16-bit or 32-bit number, because GPUs \
         need a pixel's size to be a power of two"
            .into()
    } else {
        let types = Format::supported().iter().filter(|other| other.order == format.order);
        let types: Vec<_> = types.filter_map(|other| other.type_name()).collect();
        match types.len() {
            1..=6 => format!("{order_name} goes only with {}", types.join(", ")),
            _ => format!("{type_name} does not go with {order_name}"),
        }
    };
    let help = nearest(format).map(|nearest| match nearest.order {
        order::RGBA | order::sRGBA if matches!(format.order, order::RGB | order::sRGB) => format!(
            "use {nearest} and widen each pixel to four channels: copy red, green and blue, and add an opaque alpha; \
             or keep the pixels as they are in a buffer, and read them with `vload3`"
        ),
        order::RGBA if matches!(format.order, order::BGRA | order::ARGB | order::ABGR) => {
            format!("use {nearest}, and reorder the channels in the kernel with a swizzle such as `.zyxw`")
        }
        _ => format!("the nearest format that exists is {nearest}"),
    });
    Explanation { reason, help }
}

/// A supported format with the same channel type if possible, and room for the same channels.
fn nearest(format: Format) -> Option<Format> {
    let orders: &[u32] = match format.order {
        order::sRGB | order::sRGBx => &[order::sRGBA, order::RGBA],
        order::INTENSITY | order::LUMINANCE | order::DEPTH | order::Rx | order::R | order::A => &[order::R, order::RGB],
        order::RGx => &[order::RG, order::RGB],
        _ => &[order::RGBA, order::RGB],
    };
    let candidates = orders.iter().map(|&order| Format { order, ..format });
    let fallback = Format { order: order::RGBA, channel_type: channel_type::UNORM_INT_101010_2 };
    candidates.chain([fallback]).find(|other| Format::supported().contains(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn help(order: u32, channel_type: u32) -> String {
        explain(Format { order, channel_type }).help.unwrap()
    }

    #[test]
    fn names_a_format_that_exists() {
        assert!(help(order::RGB, channel_type::UNORM_INT8).starts_with("use {CL_RGBA, CL_UNORM_INT8} and widen"));
        assert!(help(order::BGRA, channel_type::FLOAT).starts_with("use {CL_RGBA, CL_FLOAT}, and reorder"));
        assert!(help(order::LUMINANCE, channel_type::UNSIGNED_INT8).ends_with("{CL_R, CL_UNSIGNED_INT8}"));
        assert!(help(channel_type::FLOAT, order::R).ends_with("write {CL_R, CL_FLOAT}"));
    }
}
