//! Address space.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

pub const PAGE: usize = 4096;

/// The whole pages inside a range. Empty when there are none.
pub fn inner(range: &Range<usize>) -> Range<usize> {
    let start = range.start.next_multiple_of(PAGE);
    start..(range.end / PAGE * PAGE).max(start)
}

/// The pages that a range touches.
pub fn outer(range: &Range<usize>) -> Range<usize> {
    range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE)
}

/// Zeroed memory that costs nothing until it is touched.
pub fn reserve(size: usize) -> Option<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new mapping, which replaces nothing.
    let start = unsafe { libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return None;
    }
    // SAFETY: advice on the mapping just made. Huge pages would make its sparse use costly.
    unsafe { libc::madvise(start, size, libc::MADV_NOHUGEPAGE) };
    Some(start.cast())
}

/// A zeroed table that is mapped on first use, without locks or `malloc`.
#[repr(transparent)]
pub(crate) struct LazyTable<T, const N: usize>(AtomicPtr<[T; N]>);

impl<T: Sync, const N: usize> LazyTable<T, N> {
    /// # Safety
    /// All zero bytes must be a valid `T`.
    pub const unsafe fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    pub fn get(&self) -> Option<&[T; N]> {
        // SAFETY: the pointer is null or a mapping that is never removed, and zeroes are valid values.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    pub fn get_or_map(&self) -> Option<&[T; N]> {
        self.get().or_else(|| self.map())
    }

    #[cold]
    fn map(&self) -> Option<&[T; N]> {
        let fresh = reserve(size_of::<[T; N]>())?;
        if self.0.compare_exchange(null_mut(), fresh.cast(), Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread won, so nobody else has seen this mapping.
            unsafe { libc::munmap(fresh.cast(), size_of::<[T; N]>()) };
        }
        self.get()
    }
}

/// Whether every byte of a range is mapped, with whatever rights.
pub fn is_mapped(range: &Range<usize>) -> bool {
    if range.end > isize::MAX as usize {
        return false;
    }
    let pages = outer(range);
    // SAFETY: MS_ASYNC does nothing but check the range.
    unsafe { libc::msync(pages.start as *mut _, pages.len(), libc::MS_ASYNC) == 0 }
}

/// How many bytes from the start of a range are mapped.
pub fn mapped_prefix(range: &Range<usize>) -> usize {
    if is_mapped(range) {
        return range.len();
    }
    let (mut mapped, mut unmapped) = (0, range.len());
    while unmapped - mapped > 1 {
        let middle = mapped + (unmapped - mapped) / 2;
        if is_mapped(&(range.start..range.start + middle)) { mapped = middle } else { unmapped = middle }
    }
    mapped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_and_outer_pages() {
        assert_eq!(inner(&(16..3 * PAGE + 8)), PAGE..3 * PAGE);
        assert!(inner(&(16..PAGE + 8)).is_empty());
        assert_eq!(outer(&(16..PAGE + 8)), 0..2 * PAGE);
    }

    #[test]
    fn nothing_is_mapped_at_null() {
        let local = 0u64;
        let address = &raw const local as usize;
        assert_eq!(mapped_prefix(&(8..64)), 0);
        assert_eq!(mapped_prefix(&(address..address + 8)), 8);
    }
}
