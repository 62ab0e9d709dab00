//! Image accesses whose result is undefined.

use clsan_diagnostic::problem::kernel::{ChannelMismatch, ImageFault, ImageShape, SamplerFlags};
use clsan_diagnostic::{Detail, Extent, Kind};
use clsan_ir::TexelType;

use super::{Coordinates, Format, Image, Sampler, channel_type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub(super) kind: FaultKind,
    pub(super) writing: bool,
    pub(super) texel: TexelType,
    pub(super) sampler: Option<Sampler>,
    pub(super) at: Coordinates,
}

/// The cases of [`ImageFault`], without the facts that take an allocation to gather.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FaultKind {
    Outside { axis: usize },
    NotFinite { axis: usize },
    ChannelType,
    IntegerCoordinates,
    LinearFilterOnIntegers,
    UnnormalizedRepeat,
}

impl Fault {
    pub fn kind(&self) -> Kind {
        if self.is_outside() { Kind::ImageBounds } else { Kind::ImageMismatch }
    }

    /// Whether the access has no pixel, and so is dropped.
    pub fn is_outside(&self) -> bool {
        matches!(self.kind, FaultKind::Outside { .. } | FaultKind::NotFinite { .. })
    }

    pub fn is_of_channel_type(&self) -> bool {
        self.kind == FaultKind::ChannelType
    }

    pub fn is_write(&self) -> bool {
        self.writing
    }

    /// Grows the bounding box to hold the pixel, if that is outside the image. The box has at least two dimensions,
    /// because a report reads one dimension as bytes.
    pub fn include_in(&self, extent: &mut Option<Extent>, image: &Image) {
        let axes = 0..image.axes().max(2);
        let pixel = [0, 1, 2].map(|axis| match self.at {
            _ if axis >= image.axes() => 0,
            Coordinates::Int(at) => at[axis].into(),
            Coordinates::Float(at) => {
                (at[axis] * if self.is_normalized() { image.size[axis] as f32 } else { 1.0 }).floor() as i64
            }
        });
        if matches!(self.kind, FaultKind::Outside { .. }) {
            Extent::include(extent, &image.size.map(|size| size as u64)[axes.clone()], &pixel[axes]);
        }
    }

    pub fn facts(&self, image: &Image) -> ImageFault {
        let function = self.function(self.texel);
        let size = image.size[..image.axes()].iter().map(|&size| size as u64).collect();
        let shape = ImageShape { size, layer_axis: image.layer_axis() };
        let at = (0..image.axes()).map(|axis| match self.at {
            Coordinates::Int(at) => at[axis].to_string(),
            Coordinates::Float(at) => format!("{:?}", at[axis]),
        });
        match self.kind {
            FaultKind::Outside { axis } => {
                let is_integer = Detail(matches!(self.at, Coordinates::Int(_)));
                ImageFault::Outside { is_write: self.writing, at: at.collect(), shape, axis: Detail(axis), is_integer }
            }
            FaultKind::NotFinite { axis } => {
                ImageFault::NotFinite { at: at.collect(), shape: Detail(shape), axis: Detail(axis) }
            }
            FaultKind::ChannelType => {
                let stored = image.format.type_name().map(Into::into);
                ImageFault::ChannelType { function, stored, details: Detail(self.channel_mismatch(image.format)) }
            }
            FaultKind::IntegerCoordinates => ImageFault::IntegerCoordinates(function),
            FaultKind::LinearFilterOnIntegers => ImageFault::LinearFilterOnIntegers(function),
            FaultKind::UnnormalizedRepeat => ImageFault::UnnormalizedRepeat(function),
        }
    }

    pub fn sampler_flags(&self) -> Option<SamplerFlags> {
        self.sampler.map(|Sampler { normalized, addressing, linear }| SamplerFlags { normalized, addressing, linear })
    }

    fn channel_mismatch(&self, format: Format) -> ChannelMismatch {
        let fitting =
            counterpart(format.channel_type, self.texel).map(|channel_type| Format { channel_type, ..format });
        ChannelMismatch {
            format: format.to_string(),
            takes_signed: matches!(self.texel, TexelType::Signed | TexelType::Integer),
            takes_unsigned: matches!(self.texel, TexelType::Unsigned | TexelType::Integer),
            fitting_function: self.function(format.texel()),
            fitting_type: fitting.filter(|it| it.pixel_size().is_some()).and_then(Format::type_name).map(Into::into),
        }
    }

    fn function(&self, texel: TexelType) -> String {
        let suffix = match texel {
            TexelType::Float => "f",
            TexelType::Half => "h",
            TexelType::Signed | TexelType::Integer => "i",
            TexelType::Unsigned => "ui",
            TexelType::Byte | TexelType::TwoBytes | TexelType::FourBytes => {
                return format!("intel_sub_group_block_{}", if self.writing { "write" } else { "read" });
            }
        };
        format!("{}_image{suffix}", if self.writing { "write" } else { "read" })
    }

    fn is_normalized(&self) -> bool {
        self.sampler.is_some_and(|sampler| sampler.normalized)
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
        TexelType::Byte | TexelType::TwoBytes | TexelType::FourBytes => None,
    }
}
