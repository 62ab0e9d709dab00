//! What only ESIMD kernels have: lanes, 2D blocks and named barriers.

use serde::{Deserialize, Serialize};

/// The kinds of vector operation, as far as their mistakes have different repairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum VectorOperation {
    Arithmetic,
    /// An access to consecutive elements of memory.
    Block,
    /// A gather, a scatter or an atomic, with an address for each lane.
    Scattered,
    /// An access to a rectangle of a matrix in memory.
    Block2d,
    /// An access to a rectangle of an image.
    MediaBlock,
    /// An access to some lanes of a vector, as by `select` or `iselect`.
    Region,
}

/// The lanes of a vector operation that one instruction, or one mistake, concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lanes {
    pub operation: VectorOperation,
    pub first: u32,
    /// 0 if they are not known.
    pub count: u32,
}

/// A rule of the hardware that a 2D block or a media block breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockRule {
    /// The surface starts at a multiple of 64 bytes.
    BaseAlignment,
    /// The surface is at least 64 bytes wide.
    LeastWidth,
    /// Its width is a multiple of 4 bytes.
    WidthAlignment,
    /// Its pitch is a multiple of 8 bytes.
    PitchAlignment,
    /// Its pitch is at least its width.
    LeastPitch,
    /// A 2D block starts at a multiple of 4 bytes in its row.
    ColumnAlignment,
    /// So does a media block that is stored.
    MediaColumnAlignment,
}

impl BlockRule {
    pub const ALL: [Self; 7] = [
        Self::BaseAlignment,
        Self::LeastWidth,
        Self::WidthAlignment,
        Self::PitchAlignment,
        Self::LeastPitch,
        Self::ColumnAlignment,
        Self::MediaColumnAlignment,
    ];
}

/// How many work-items have signalled a named barrier in one role, and how many must.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signals {
    pub arrived: u64,
    pub expected: u64,
}
