//! The part of an allocation that a buffer, image or shared pointer covers.

use std::sync::Arc;

use clsan_diagnostic::Stack;
pub use clsan_diagnostic::problem::kernel::RegionKind;
use clsan_diagnostic::problem::openmp::MapClause;

use super::{Allocation, SharedBytes};

/// The part of an allocation that one memory object covers.
#[derive(Clone)]
pub struct Region {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
    pub size: usize,
    pub kind: RegionKind,
    /// False for `CL_MEM_WRITE_ONLY`.
    pub readable: bool,
    /// False for `CL_MEM_READ_ONLY`. Both are false for a block that the launch does not declare.
    pub writable: bool,
    pub created: Stack,
    /// The OpenMP clause that put it on the device.
    pub clause: Option<Arc<MapClause>>,
    /// Where it was released or freed. Every access to such a region is a use after free.
    pub released: Option<Stack>,
}

impl Region {
    pub(crate) fn start(&self) -> u64 {
        self.allocation.as_ptr() as u64 + self.offset as u64
    }

    pub fn bytes(&self) -> SharedBytes<'_> {
        self.allocation.data(self.extent())
    }

    /// Its offsets in the allocation.
    pub(crate) fn extent(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }
}
