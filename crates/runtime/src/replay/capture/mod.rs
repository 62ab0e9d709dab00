//! Captures: a launch with its program, its arguments and the contents of its memory before it ran.
//!
//! The replay allocates memory at new addresses. Pointers are relocated conservatively: every aligned 64-bit word whose
//! value lies in a captured allocation is taken for a pointer. An unaligned or encoded pointer is missed.

mod file;
mod options;
mod record;
mod restore;

use std::ops::Range;

use clsan_engine::image::ImageKind;
use clsan_engine::{HostMemory, RegionKind};
pub use file::is_capture;
pub use record::Recorder;
pub use restore::replay;
use serde::{Deserialize, Serialize};

/// The JSON header of a capture. Its field names are part of the file format.
#[derive(Default, Serialize, Deserialize)]
struct Capture {
    program: DataRange,
    kernel: String,
    dimensions: u32,
    /// The offset, the global size and the local size.
    sizes: [[u64; 3]; 3],
    arguments: Vec<SavedArgument>,
    blocks: Vec<Block>,
    /// The program-scope variables, in the program's order.
    variables: Vec<SavedRegion>,
    /// The regions that the kernel reached through pointers stored in memory.
    reached: Vec<SavedRegion>,
    /// The host addresses that it accessed, sorted, each with its index in `HOST_MEMORIES`.
    host_addresses: Vec<(u64, usize)>,
    options: options::SavedOptions,
}

/// A range of the data that follows the header.
type DataRange = Range<usize>;

/// One allocation.
#[derive(Serialize, Deserialize)]
struct Block {
    address: u64,
    size: usize,
    /// The initialised runs, each with its offset. The other bytes were uninitialised, or out of the kernel's reach.
    written: Vec<(usize, DataRange)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedRegion {
    block: usize,
    offset: usize,
    size: usize,
    kind: usize,
    readable: bool,
    writable: bool,
    freed: bool,
}

#[derive(Serialize, Deserialize)]
enum SavedArgument {
    Value(Vec<u8>),
    Pointer(SavedRegion, usize),
    Address(u64),
    Local(usize),
    Image { region: SavedRegion, kind: usize, format: [u32; 2], size: [usize; 3], pitch: [usize; 2] },
    Sampler(u64),
}

// Captures store indices into these lists, so only append to them.
const REGION_KINDS: [RegionKind; 5] =
    [RegionKind::Buffer, RegionKind::SubBuffer, RegionKind::Image, RegionKind::Svm, RegionKind::Usm];
const HOST_MEMORIES: [HostMemory; 4] = [HostMemory::Stack, HostMemory::Heap, HostMemory::Static, HostMemory::Mapped];
const IMAGE_KINDS: [ImageKind; 6] = [
    ImageKind::Image1d,
    ImageKind::Image1dBuffer,
    ImageKind::Image1dArray,
    ImageKind::Image2d,
    ImageKind::Image2dArray,
    ImageKind::Image3d,
];
