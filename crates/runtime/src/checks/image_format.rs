//! Diagnoses why an image cannot have a format, and finds one to use instead.

use clsan_diagnostic::problem::host::{ImageFormatFault, ImageFormatFix};
use clsan_engine::image::{Format, channel_type, order};

pub fn diagnose(format: Format) -> (ImageFormatFault, Option<ImageFormatFix>) {
    let (Some(order_name), Some(type_name)) = (format.order_name(), format.type_name()) else {
        let fault = match format.order_name() {
            None => ImageFormatFault::UnknownOrder(format.order),
            Some(_) => ImageFormatFault::UnknownType(format.channel_type),
        };
        let swapped = Format { order: format.channel_type, channel_type: format.order };
        let is_swapped = swapped.order_name().is_some() && swapped.type_name().is_some();
        return (
            fault,
            Some(if is_swapped { ImageFormatFix::Swap(swapped.to_string()) } else { ImageFormatFix::SetFields }),
        );
    };
    let fault = if format.pixel_size().is_some() {
        ImageFormatFault::NotOffered
    } else if matches!(format.order, order::RGB | order::RGBx | order::sRGB | order::sRGBx) {
        ImageFormatFault::ThreeChannels
    } else {
        let of_order = Format::supported().iter().filter(|other| other.order == format.order);
        let allowed = of_order.filter_map(|other| other.type_name()).map(Into::into).collect();
        ImageFormatFault::Combination { order: order_name.into(), channel_type: type_name.into(), allowed }
    };
    let fix = nearest(format).map(|nearest| match (format.order, nearest.order) {
        (order::RGB | order::sRGB, order::RGBA | order::sRGBA) => ImageFormatFix::Widen(nearest.to_string()),
        (order::BGRA | order::ARGB | order::ABGR, order::RGBA) => ImageFormatFix::Swizzle(nearest.to_string()),
        _ => ImageFormatFix::Nearest(nearest.to_string()),
    });
    (fault, fix)
}

/// A supported format that holds the same channels, with the same channel type if possible.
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

    #[test]
    fn names_a_format_that_exists() {
        let fix = |order, channel_type| diagnose(Format { order, channel_type }).1.unwrap();
        assert_eq!(fix(order::RGB, channel_type::UNORM_INT8), ImageFormatFix::Widen("{CL_RGBA, CL_UNORM_INT8}".into()));
        assert_eq!(fix(order::BGRA, channel_type::FLOAT), ImageFormatFix::Swizzle("{CL_RGBA, CL_FLOAT}".into()));
        let nearest = ImageFormatFix::Nearest("{CL_R, CL_UNSIGNED_INT8}".into());
        assert_eq!(fix(order::LUMINANCE, channel_type::UNSIGNED_INT8), nearest);
        assert_eq!(fix(channel_type::FLOAT, order::R), ImageFormatFix::Swap("{CL_R, CL_FLOAT}".into()));
    }
}
