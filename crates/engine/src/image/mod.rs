//! Images and samplers as kernels see them.

pub use clsan_ir::ImageKind;

use crate::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub linear: bool,
}

/// A channel order and a channel type, by OpenCL's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub order: u32,
    pub channel_type: u32,
}

#[derive(Clone)]
pub struct Image {
    pub region: Region,
    pub kind: ImageKind,
    pub format: Format,
    /// Pixels along each coordinate, 1 where there is none. An array's layers are its last coordinate.
    pub size: [usize; 3],
    /// Bytes from one value of the second coordinate to the next, and likewise for the third.
    pub pitch: [usize; 2],
}
