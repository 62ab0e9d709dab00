//! Captures: a launch with its program, its arguments and its memory as it was before.
//!
//! Memory lies elsewhere in the replay, so every aligned word that points into captured memory is moved with it.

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

/// The head of a capture. A `Bytes` is a range of the data that follows it.
#[derive(Default, Serialize, Deserialize)]
struct Capture {
    program: Bytes,
    kernel: String,
    dimensions: u32,
    /// The offset, the global size and the local size.
    sizes: [[u64; 3]; 3],
    arguments: Vec<Argument>,
    blocks: Vec<Block>,
    /// The program's own variables, in its order.
    variables: Vec<Region>,
    /// What the kernel came to through pointers in memory.
    reached: Vec<Region>,
    /// The host's addresses that it came to, in order, each with its position in `HOST_MEMORIES`.
    host_addresses: Vec<(u64, usize)>,
    options: options::Options,
}

type Bytes = Range<usize>;

/// One allocation.
#[derive(Serialize, Deserialize)]
struct Block {
    address: u64,
    size: usize,
    /// Each at its offset. The rest was unwritten, or not within the kernel's reach.
    written: Vec<(usize, Bytes)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Region {
    block: usize,
    offset: usize,
    size: usize,
    kind: usize,
    readable: bool,
    writable: bool,
    freed: bool,
}

#[derive(Serialize, Deserialize)]
enum Argument {
    Value(Vec<u8>),
    Pointer(Region, usize),
    Address(u64),
    Local(usize),
    Image { region: Region, kind: usize, format: [u32; 2], size: [usize; 3], pitch: [usize; 2] },
    Sampler(u64),
}

// A capture holds positions in these lists, so they only ever grow at the end.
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
