//! Image accesses whose result is undefined.

use serde::{Deserialize, Serialize};

use crate::Detail;

/// Coordinates, functions, formats and channel types are spelled as in OpenCL source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageFault {
    /// The coordinate along `axis` is outside the image.
    Outside { is_write: bool, at: Vec<String>, shape: ImageShape, axis: Detail<usize>, is_integer: Detail<bool> },
    /// The coordinate along `axis` is infinite or NaN.
    NotFinite { at: Vec<String>, shape: Detail<ImageShape>, axis: Detail<usize> },
    /// The function is not defined for the image's channel type, which is `None` if OpenCL has no name for it.
    ChannelType { function: String, stored: Option<String>, details: Detail<ChannelMismatch> },
    /// The function of this name was given integer coordinates and a sampler that needs floats.
    IntegerCoordinates(String),
    /// The function of this name reads integer channels through a linear filter.
    LinearFilterOnIntegers(String),
    /// The function of this name was given a sampler that repeats but is not normalized.
    UnnormalizedRepeat(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageShape {
    /// Pixels along each coordinate. An array's layers are its last coordinate.
    pub size: Vec<u64>,
    pub layer_axis: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChannelMismatch {
    pub format: String,
    /// Whether the function takes signed and unsigned integers. With neither, it takes floats.
    pub takes_signed: bool,
    pub takes_unsigned: bool,
    /// The function that suits the image, and a channel type with the same bytes that suits the function.
    pub fitting_function: String,
    pub fitting_type: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SamplerFlags {
    pub normalized: bool,
    pub addressing: Addressing,
    pub linear: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Addressing {
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}
