//! What a caller says about one launch, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use clsan_report::{Checks, Draft, Stack};

use crate::Allocation;
use crate::image::{Image, Sampler};

/// Work-items in a full sub-group. Sub-groups are runs of consecutive linear local ids.
pub const SUB_GROUP_SIZE: usize = 32;

/// The index space. Unused dimensions have offset 0 and sizes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Need not divide `global`: the last group in a dimension is then smaller.
    pub local: [u64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Buffer,
    SubBuffer,
    Image,
    Svm,
}

/// The part of an allocation that one memory object covers.
#[derive(Clone)]
pub struct Region {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
    pub size: usize,
    pub kind: RegionKind,
    /// False for `CL_MEM_WRITE_ONLY`.
    pub readable: bool,
    /// False for `CL_MEM_READ_ONLY`.
    pub writable: bool,
    pub created: Stack,
    /// Where it was released or freed. Every access to such a region is a use after free.
    pub released: Option<Stack>,
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    /// A pointer `offset` bytes into a region.
    Pointer {
        region: Region,
        offset: usize,
    },
    /// A pointer that belongs to no region: null, or a stray address.
    Address(u64),
    /// This many bytes of local memory.
    Local(usize),
    Image(Image),
    Sampler(Sampler),
}

#[derive(Clone, Debug)]
pub enum HostMemory {
    Stack,
    Heap,
    /// Data of an executable or library.
    Static,
    /// Any other mapping.
    Mapped,
}

pub enum Located {
    Device(Region),
    Host(HostMemory),
    Nothing,
}

/// Tells what lies at an address, for pointers that a kernel reads from memory or makes from integers.
pub trait AddressMap: Sync {
    /// A region also owns the [`Allocation::MARGIN`] bytes on each side of it. Freed regions are found while they
    /// are in quarantine.
    fn locate(&self, address: u64) -> Located;
}

#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    pub checks: Checks,
    /// Also report racing writes of one value.
    pub strict: bool,
    pub timeout: Option<Duration>,
    pub threads: usize,
}

pub struct Launch<'a> {
    pub range: Range,
    /// One for each parameter, of the kind that the parameter asks for.
    pub arguments: &'a [Argument],
    pub enqueued: Stack,
    pub addresses: &'a dyn AddressMap,
    pub options: RunOptions,
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Draft>,
    /// What the kernel printed.
    pub output: Vec<u8>,
    /// False when the launch was stopped or could not start. A finding says why.
    pub completed: bool,
}
