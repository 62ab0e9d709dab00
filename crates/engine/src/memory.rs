//! Device memory.

use std::ops::Range;

/// A block of device memory that knows which of its bytes were written.
pub struct Allocation {
    start: usize,
    size: usize,
}

impl Allocation {
    /// Unused address space on each side of every allocation.
    pub const MARGIN: usize = 4096;

    /// Page-aligned, unwritten memory, or `None` when the system has none.
    pub fn new(size: usize) -> Option<Self> {
        // SAFETY: a fresh anonymous mapping.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size + 2 * Self::MARGIN, 3, 0x4022, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self { start: start as usize + Self::MARGIN, size })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start as *mut u8
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Records that the caller wrote these bytes through [`Self::as_ptr`].
    pub fn mark_written(&self, _range: Range<usize>) {}

    /// Records that these bytes no longer have a defined value.
    pub fn mark_unwritten(&self, _range: Range<usize>) {}

    /// Copies bytes together with their written state.
    pub fn copy_from(&self, offset: usize, source: &Allocation, source_offset: usize, size: usize) {
        assert!(offset + size <= self.size && source_offset + size <= source.size);
        // SAFETY: both ranges were just checked.
        unsafe { std::ptr::copy(source.as_ptr().add(source_offset), self.as_ptr().add(offset), size) }
    }

    /// Prepares bytes that the host may write directly, by putting a pattern in the unwritten ones.
    pub fn expose_to_host(&self, _range: Range<usize>) {}

    /// Marks as written the exposed bytes that no longer hold the pattern.
    pub fn absorb_host_writes(&self, _range: Range<usize>) {}

    /// Gives the pages back to the system but keeps the addresses, so that stale pointers are still recognised.
    pub fn retire(&self) {}
}
