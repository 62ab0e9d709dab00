//! Zeroed memory that costs nothing until it is touched.

use std::ops::Range;

pub const PAGE: usize = 4096;

pub struct Pages {
    start: usize,
    size: usize,
}

impl Pages {
    /// Less memory than this is cheaper to get from the heap.
    pub const WORTHWHILE: usize = 64 << 10;

    pub fn new(size: usize) -> Option<Self> {
        let size = size.max(1).checked_next_multiple_of(PAGE)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a fresh anonymous mapping.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self { start: start as usize, size })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Makes whole pages zero again, and gives their memory back.
    pub fn discard(&self, range: Range<usize>) {
        assert!(range.start.is_multiple_of(PAGE) && range.end <= self.size);
        // SAFETY: the range is inside the mapping, and nothing holds a reference into it.
        unsafe { libc::madvise((self.start + range.start) as *mut _, range.len(), libc::MADV_DONTNEED) };
    }

    pub fn discard_all(&self) {
        self.discard(0..self.size);
    }

    /// For each page of the range, whether it may ever have been touched.
    pub fn touched(&self, range: Range<usize>) -> Vec<bool> {
        assert!(range.start.is_multiple_of(PAGE) && range.end <= self.size);
        let mut flags = vec![1u8; range.len().div_ceil(PAGE)];
        // SAFETY: the range is mapped, and there is a flag for each of its pages. A failure leaves them set.
        unsafe { libc::mincore((self.start + range.start) as *mut _, range.len(), flags.as_mut_ptr()) };
        flags.into_iter().map(|flag| flag & 1 != 0).collect()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing uses it any more.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}
