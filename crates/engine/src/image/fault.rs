//! Image accesses whose result is undefined, and how to explain them.

use clsan_diagnostic::{Diagnostic, Extent, Kind, Site};
use clsan_ir::TexelType;

use super::{Addressing, Coordinates, Format, Image, Sampler, channel_type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub(super) cause: Cause,
    pub(super) writing: bool,
    pub(super) texel: TexelType,
    pub(super) sampler: Option<Sampler>,
    pub(super) at: Coordinates,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Outside {
        axis: usize,
    },
    NotFinite {
        axis: usize,
    },
    /// The function is not defined for the image's channel type.
    ChannelType,
    /// Integer coordinates, with a sampler that is made for floats.
    IntegerCoordinates,
    BlendedIntegers,
    UnnormalizedRepeat,
}

impl Fault {
    pub fn kind(&self) -> Kind {
        if self.is_outside() { Kind::ImageBounds } else { Kind::ImageMismatch }
    }

    /// Whether the access has no pixel, and so is dropped.
    pub fn is_outside(&self) -> bool {
        matches!(self.cause, Cause::Outside { .. } | Cause::NotFinite { .. })
    }

    pub fn is_of_channel_type(&self) -> bool {
        self.cause == Cause::ChannelType
    }

    pub fn is_write(&self) -> bool {
        self.writing
    }

    /// Adds the pixel, if it is one outside the image. A single dimension would be taken for bytes.
    pub fn include_in(&self, extent: &mut Option<Extent>, image: &Image) {
        let axes = 0..image.axes().max(2);
        let pixel = [0, 1, 2].map(|axis| match self.at {
            _ if axis >= image.axes() => 0,
            Coordinates::Int(at) => at[axis].into(),
            Coordinates::Float(at) => {
                (at[axis] * if self.is_normalized() { image.size[axis] as f32 } else { 1.0 }).floor() as i64
            }
        });
        if matches!(self.cause, Cause::Outside { .. }) {
            Extent::include(extent, &image.size.map(|size| size as u64)[axes.clone()], &pixel[axes]);
        }
    }

    /// `name` is the kernel's name for the image, without quotes.
    pub fn describe(&self, image: &Image, name: &str, site: Site) -> Diagnostic {
        let diagnostic = |message: String| Diagnostic::new(self.kind(), site, message);
        let function = self.function(self.texel);
        let point = self.point(image);
        let described = match self.cause {
            Cause::Outside { axis } => {
                let action = if self.writing { "write to" } else { "read at" };
                diagnostic(format!("{action} {point}, outside the {} image `{name}`", extent(image)))
                    .label(self.overshoot(image, axis))
                    .note(self.why_unprotected())
                    .help(self.how_to_stay_inside(image, name, axis))
            }
            Cause::NotFinite { axis } => {
                diagnostic(format!("read of image `{name}` at {point}, which is not a position"))
                    .label(format!("{} is {}", axis_name(image, axis), self.coordinate(axis)))
                    .note("no addressing mode defines a read at an infinite or NaN coordinate")
                    .help("look for a division by zero where the coordinate is computed")
            }
            Cause::ChannelType => {
                let stored = image.format.type_name().unwrap_or("of an unknown type");
                diagnostic(format!("`{function}` on image `{name}`, whose channels are {stored}"))
                    .label(format!("defined only for {} channels", channels_of(self.texel)))
                    .note(format!("the format of `{name}` is {}", image.format))
                    .help(self.how_to_match(image.format))
            }
            Cause::IntegerCoordinates => diagnostic(format!(
                "`{function}` reads `{name}` at integer coordinates through a sampler made for floats"
            ))
            .label(format!("integer coordinates cannot go with {}", self.float_only_flags()))
            .help(
                "pass float coordinates, or use a sampler with CLK_NORMALIZED_COORDS_FALSE, \
                         CLK_FILTER_NEAREST and an addressing mode that does not repeat",
            ),
            Cause::BlendedIntegers => {
                diagnostic(format!("`{function}` reads `{name}` through a CLK_FILTER_LINEAR sampler"))
                    .label("integer channels cannot be blended")
                    .help("use CLK_FILTER_NEAREST, or give the image a normalized or float type and call `read_imagef`")
            }
            Cause::UnnormalizedRepeat => {
                diagnostic(format!("`{function}` reads `{name}` through a sampler that repeats but is not normalized"))
                    .label("repeating is defined only for normalized coordinates")
                    .help("use CLK_NORMALIZED_COORDS_TRUE, and divide the coordinates by the size of the image")
            }
        };
        match self.sampler.filter(|_| self.cause != Cause::ChannelType) {
            Some(sampler) => described.note(format!("the sampler is {}", flags(sampler).join(" | "))),
            None => described,
        }
    }

    fn function(&self, texel: TexelType) -> String {
        let suffix = match texel {
            TexelType::Float => "f",
            TexelType::Half => "h",
            TexelType::Signed | TexelType::Integer => "i",
            TexelType::Unsigned => "ui",
        };
        format!("{}_image{suffix}", if self.writing { "write" } else { "read" })
    }

    fn coordinate(&self, axis: usize) -> String {
        match self.at {
            Coordinates::Int(at) => at[axis].to_string(),
            Coordinates::Float(at) => format!("{:?}", at[axis]),
        }
    }

    fn point(&self, image: &Image) -> String {
        format!("({})", (0..image.axes()).map(|axis| self.coordinate(axis)).collect::<Vec<_>>().join(", "))
    }

    fn is_normalized(&self) -> bool {
        self.sampler.is_some_and(|sampler| sampler.normalized)
    }

    fn overshoot(&self, image: &Image, axis: usize) -> String {
        let limit = match self.at {
            Coordinates::Int(_) => format!("it must be from 0 to {}", image.size[axis] - 1),
            _ if self.is_normalized() => "normalized coordinates must be at least 0.0 and below 1.0".into(),
            _ => format!("it must be at least 0.0 and below {}.0", image.size[axis]),
        };
        format!("{} is {}, but {limit}", axis_name(image, axis), self.coordinate(axis))
    }

    fn why_unprotected(&self) -> &'static str {
        match self.sampler {
            _ if self.writing => "writes are never clamped: one device drops this one, another overwrites other memory",
            None => "a read without a sampler is not clamped, so the result is undefined",
            Some(_) => "CLK_ADDRESS_NONE promises that every read is inside the image, so the result is undefined",
        }
    }

    fn how_to_stay_inside(&self, image: &Image, name: &str, axis: usize) -> String {
        let query = if image.layer_axis() == Some(axis) { "array_size" } else { ["width", "height", "depth"][axis] };
        let test = format!("compare {} with 0 and `get_image_{query}({name})`", axis_name(image, axis));
        if self.writing {
            format!("{test} before writing, or launch a range that fits the image")
        } else if self.is_normalized() {
            "divide pixel positions by the size of the image, or use a sampler with CLK_ADDRESS_CLAMP_TO_EDGE".into()
        } else {
            format!("{test} before reading, or use a sampler with CLK_ADDRESS_CLAMP_TO_EDGE")
        }
    }

    fn how_to_match(&self, format: Format) -> String {
        let call = format!("call `{}`", self.function(format.texel()));
        let twin = counterpart(format.channel_type, self.texel).map(|channel_type| Format { channel_type, ..format });
        match twin.filter(|twin| twin.pixel_size().is_some()).and_then(Format::type_name) {
            Some(twin) => format!("{call}, or create the image with {twin}, which holds the same bytes"),
            None => format!("{call}, and convert the colour in the kernel"),
        }
    }

    fn float_only_flags(&self) -> String {
        let sampler = self.sampler.unwrap_or(Sampler::PLAIN);
        let guilty = [sampler.normalized, sampler.wraps(), sampler.linear];
        flags(sampler)
            .into_iter()
            .zip(guilty)
            .filter_map(|(flag, guilty)| guilty.then_some(flag))
            .collect::<Vec<_>>()
            .join(" or ")
    }
}

fn extent(image: &Image) -> String {
    let sizes: Vec<_> = image.size[..image.layer_axis().unwrap_or(image.axes())].iter().map(usize::to_string).collect();
    let plane = if sizes.len() == 1 { format!("{}-pixel", sizes[0]) } else { sizes.join(" x ") };
    image.layer_axis().map(|axis| format!("{}-layer ", image.size[axis])).unwrap_or_default() + &plane
}

fn axis_name(image: &Image, axis: usize) -> &'static str {
    if image.layer_axis() == Some(axis) { "the layer" } else { ["x", "y", "z"][axis] }
}

fn channels_of(texel: TexelType) -> &'static str {
    match texel {
        TexelType::Float | TexelType::Half => "normalized and floating-point",
        TexelType::Signed => "CL_SIGNED_INT8, CL_SIGNED_INT16 and CL_SIGNED_INT32",
        TexelType::Unsigned => "CL_UNSIGNED_INT8, CL_UNSIGNED_INT16 and CL_UNSIGNED_INT32",
        TexelType::Integer => "integer",
    }
}

/// The channel type that stores the same numbers as `stored` and that the functions of `texel` can use.
fn counterpart(stored: u32, texel: TexelType) -> Option<u32> {
    use channel_type::*;
    let pairs = [
        (UNSIGNED_INT8, UNORM_INT8),
        (UNSIGNED_INT16, UNORM_INT16),
        (SIGNED_INT8, SNORM_INT8),
        (SIGNED_INT16, SNORM_INT16),
    ];
    match texel {
        TexelType::Float | TexelType::Half => pairs.iter().find(|pair| pair.0 == stored).map(|pair| pair.1),
        TexelType::Unsigned => pairs[..2].iter().find(|pair| pair.1 == stored).map(|pair| pair.0),
        TexelType::Integer => pairs.iter().find(|pair| pair.1 == stored).map(|pair| pair.0),
        TexelType::Signed => pairs[2..].iter().find(|pair| pair.1 == stored).map(|pair| pair.0),
    }
}

fn flags(sampler: Sampler) -> [&'static str; 3] {
    [
        if sampler.normalized { "CLK_NORMALIZED_COORDS_TRUE" } else { "CLK_NORMALIZED_COORDS_FALSE" },
        match sampler.addressing {
            Addressing::None => "CLK_ADDRESS_NONE",
            Addressing::ClampToEdge => "CLK_ADDRESS_CLAMP_TO_EDGE",
            Addressing::Clamp => "CLK_ADDRESS_CLAMP",
            Addressing::Repeat => "CLK_ADDRESS_REPEAT",
            Addressing::MirroredRepeat => "CLK_ADDRESS_MIRRORED_REPEAT",
        },
        if sampler.linear { "CLK_FILTER_LINEAR" } else { "CLK_FILTER_NEAREST" },
    ]
}
