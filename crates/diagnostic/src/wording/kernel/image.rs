//! Image accesses whose result is undefined.

use super::{Context, Text, join};
use crate::Detail;
use crate::problem::kernel::{Addressing, ChannelMismatch, ImageFault, ImageShape, SamplerFlags};
use crate::wording::Dialect;

impl Context<'_> {
    pub fn image(self, name: &str, fault: &ImageFault, sampler: Option<&SamplerFlags>) -> Text {
        let Dialect { filter_nearest, filter_linear, image_size, .. } = self.dialect;
        let flags = sampler.map(|sampler| self.flags(sampler));
        let text = match fault {
            ImageFault::Outside { is_write, at, shape, axis: Detail(axis), is_integer } => {
                let size = shape.size[*axis];
                let limit = match sampler {
                    _ if is_integer.0 => format!("it must be from 0 to {}", size - 1),
                    Some(SamplerFlags { normalized: true, .. }) => {
                        "normalized coordinates must be at least 0.0 and below 1.0".into()
                    }
                    _ => format!("it must be at least 0.0 and below {size}.0"),
                };
                let action = if *is_write { "write to" } else { "read at" };
                let text =
                    Text::new(format!("{action} ({}), outside the {} image `{name}`", at.join(", "), extent(shape)))
                        .label(format!("{} is {}, but {limit}", axis_name(shape, *axis), at[*axis]));
                let bound = match shape.layer_axis == Some(*axis) {
                    true => format!("get_image_array_size({name})"),
                    false => image_size(name, *axis),
                };
                let test = format!("compare {} with 0 and `{bound}`", axis_name(shape, *axis));
                self.advise_on_bounds(text, &test, *is_write, sampler)
            }
            ImageFault::NotFinite { at, shape, axis: Detail(axis) } => {
                Text::new(format!("read of image `{name}` at ({}), which is not a position", at.join(", ")))
                    .label(format!("{} is {}", axis_name(shape, *axis), at[*axis]))
                    .note("no addressing mode defines a read at an infinite or NaN coordinate")
                    .help("look for a division by zero where the coordinate is computed")
            }
            ImageFault::ChannelType { function, stored, details } => {
                return channel_type(name, function, stored, details);
            }
            ImageFault::IntegerCoordinates(function) => {
                let for_floats: Vec<_> = flags.iter().flatten().filter(|flag| flag.1).map(|flag| flag.0).collect();
                Text::new(format!(
                    "`{function}` reads `{name}` at integer coordinates through a sampler made for floats"
                ))
                .label(format!("integer coordinates cannot go with {}", for_floats.join(" or ")))
                .help(format!(
                    "pass float coordinates, or use a sampler with CLK_NORMALIZED_COORDS_FALSE, {filter_nearest} \
                         and an addressing mode that does not repeat"
                ))
            }
            ImageFault::LinearFilterOnIntegers(function) => {
                Text::new(format!("`{function}` reads `{name}` through a {filter_linear} sampler"))
                    .label("integer channels cannot be blended")
                    .help(format!(
                        "use {filter_nearest}, or give the image a normalized or float type and call `read_imagef`"
                    ))
            }
            ImageFault::UnnormalizedRepeat(function) => {
                Text::new(format!("`{function}` reads `{name}` through a sampler that repeats but is not normalized"))
                    .label("repeating is defined only for normalized coordinates")
                    .help("use CLK_NORMALIZED_COORDS_TRUE, and divide the coordinates by the size of the image")
            }
        };
        text.with(flags, |text, flags| text.note(format!("the sampler is {}", flags.map(|flag| flag.0).join(" | "))))
    }

    /// `test` is the comparison that the kernel lacks.
    fn advise_on_bounds(self, text: Text, test: &str, is_write: bool, sampler: Option<&SamplerFlags>) -> Text {
        let Dialect { address_none, address_clamp_to_edge, .. } = self.dialect;
        if is_write {
            return text
                .note("writes are never clamped: one device drops this one, another overwrites other memory")
                .help(format!("{test} before writing, or launch a range that fits the image"));
        }
        let reason = match sampler {
            None => "a read without a sampler is not clamped".into(),
            Some(_) => format!("{address_none} promises that every read is inside the image"),
        };
        let repair = match sampler.is_some_and(|sampler| sampler.normalized) {
            true => "divide pixel positions by the size of the image".into(),
            false => format!("{test} before reading"),
        };
        text.note(format!("{reason}, so the result is undefined"))
            .help(format!("{repair}, or use a sampler with {address_clamp_to_edge}"))
    }

    /// A sampler's three flags, each with whether it needs float coordinates.
    fn flags(self, &SamplerFlags { normalized, addressing, linear }: &SamplerFlags) -> [(&'static str, bool); 3] {
        [
            (if normalized { "CLK_NORMALIZED_COORDS_TRUE" } else { "CLK_NORMALIZED_COORDS_FALSE" }, normalized),
            match addressing {
                Addressing::None => (self.dialect.address_none, false),
                Addressing::ClampToEdge => (self.dialect.address_clamp_to_edge, false),
                Addressing::Clamp => ("CLK_ADDRESS_CLAMP", false),
                Addressing::Repeat => ("CLK_ADDRESS_REPEAT", true),
                Addressing::MirroredRepeat => ("CLK_ADDRESS_MIRRORED_REPEAT", true),
            },
            (if linear { self.dialect.filter_linear } else { self.dialect.filter_nearest }, linear),
        ]
    }
}

fn channel_type(name: &str, function: &str, stored: &Option<String>, mismatch: &ChannelMismatch) -> Text {
    let stored = stored.as_deref().unwrap_or("of an unknown type");
    let channels = match (mismatch.takes_signed, mismatch.takes_unsigned) {
        (false, false) => "normalized and floating-point",
        (true, false) => "CL_SIGNED_INT8, CL_SIGNED_INT16 and CL_SIGNED_INT32",
        (false, true) => "CL_UNSIGNED_INT8, CL_UNSIGNED_INT16 and CL_UNSIGNED_INT32",
        (true, true) => "integer",
    };
    let rest = match &mismatch.fitting_type {
        Some(fitting) => format!("or create the image with {fitting}, which holds the same bytes"),
        None => "and convert the colour in the kernel".into(),
    };
    Text::new(format!("`{function}` on image `{name}`, whose channels are {stored}"))
        .label(format!("defined only for {channels} channels"))
        .note(format!("the format of `{name}` is {}", mismatch.format))
        .help(format!("call `{}`, {rest}", mismatch.fitting_function))
}

fn extent(ImageShape { size, layer_axis }: &ImageShape) -> String {
    let plane = match &size[..layer_axis.unwrap_or(size.len())] {
        [width] => format!("{width}-pixel"),
        sizes => join(sizes, " x "),
    };
    layer_axis.map(|axis| format!("{}-layer ", size[axis])).unwrap_or_default() + &plane
}

fn axis_name(shape: &ImageShape, axis: usize) -> &'static str {
    if shape.layer_axis == Some(axis) { "the layer" } else { ["x", "y", "z"][axis] }
}
