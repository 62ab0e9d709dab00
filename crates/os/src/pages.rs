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

/// Maps pages that cannot be used, unless one of them is mapped already. Leaves `errno` as it was.
pub(crate) fn occupy(pages: &Range<usize>) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the new mapping replaces nothing. A kernel before 4.17 may put it elsewhere, and then it is removed.
    unsafe {
        let errno = *libc::__errno_location();
        let start = libc::mmap(pages.start as *mut _, pages.len(), libc::PROT_NONE, flags, -1, 0);
        if start != libc::MAP_FAILED && start as usize != pages.start {
            libc::munmap(start, pages.len());
        }
        *libc::__errno_location() = errno;
        start as usize == pages.start
    }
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

/// Whether a range lies in one private mapping that may be read and written. This is slow.
pub fn is_ordinary(range: &Range<usize>) -> bool {
    let holds = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|digits| usize::from_str_radix(digits, 16).ok());
        Some(start? <= range.start && range.end <= end? && rights.starts_with("rw-p"))
    };
    let mappings = std::fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&mappings).lines().any(|line| holds(line) == Some(true))
}

/// How many bytes from the start of a range are mapped.
pub fn mapped_prefix(range: &Range<usize>) -> usize {
    if is_mapped(range) {
        return range.len();
    }
    let mut mapped = 0;
    let mut unmapped = range.len();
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
    fn data_is_ordinary_and_code_is_not() {
        let data = reserve(PAGE).unwrap() as usize;
        let code = reserve as *const () as usize;
        assert!(is_ordinary(&(data..data + PAGE)));
        assert!(!is_ordinary(&(code..code + 1)));
    }

    #[test]
    fn nothing_is_mapped_at_null() {
        let local = 0u64;
        let address = &raw const local as usize;
        assert_eq!(mapped_prefix(&(8..64)), 0);
        assert_eq!(mapped_prefix(&(address..address + 8)), 8);
    }
}
