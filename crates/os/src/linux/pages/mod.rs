//! Pages and mappings.

mod mapping;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use mapping::Mapping;
use nix::errno::Errno;

use super::processes::read_text;
pub use crate::sparse::reserve;

/// A multiple of every page size that this processor has.
pub const MAX_SIZE: usize = crate::arch::MAX_PAGE_SIZE;

/// The page size. It may be called inside `malloc` and signal handlers.
#[inline]
pub fn size() -> usize {
    static SIZE: AtomicUsize = AtomicUsize::new(0);
    if SIZE.load(Relaxed) == 0 {
        // SAFETY: only reads a value that the kernel gave the process.
        SIZE.store(unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize, Relaxed);
    }
    SIZE.load(Relaxed)
}

/// The start of the page that holds an address.
#[inline]
pub fn round_down(address: usize) -> usize {
    address & !(size() - 1)
}

/// The whole pages inside a range. Empty when there are none.
pub fn inner(range: &Range<usize>) -> Range<usize> {
    let start = range.start.next_multiple_of(size());
    start..round_down(range.end).max(start)
}

/// The pages that a range touches.
pub fn outer(range: &Range<usize>) -> Range<usize> {
    round_down(range.start)..range.end.next_multiple_of(size())
}

/// Maps inaccessible pages over a range, unless any of it is mapped already. Preserves `errno`.
pub(crate) fn occupy(pages: &Range<usize>) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    let errno = Errno::last_raw();
    // SAFETY: the new mapping replaces nothing. A kernel before 4.17 may put it elsewhere, and then it is removed.
    unsafe {
        let start = libc::mmap(pages.start as *mut _, pages.len(), libc::PROT_NONE, flags, -1, 0);
        if start != libc::MAP_FAILED && start as usize != pages.start {
            libc::munmap(start, pages.len());
        }
        Errno::set_raw(errno);
        start as usize == pages.start
    }
}

/// Whether every byte of a range is mapped, with any protection.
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
    read_text("/proc/self/maps").unwrap_or_default().lines().any(|line| holds(line) == Some(true))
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
        assert_eq!(inner(&(16..3 * size() + 8)), size()..3 * size());
        assert!(inner(&(16..size() + 8)).is_empty());
        assert_eq!(outer(&(16..size() + 8)), 0..2 * size());
    }

    #[test]
    fn data_is_ordinary_and_code_is_not() {
        let data = reserve(size()).unwrap() as usize;
        let code = reserve as *const () as usize;
        assert!(is_ordinary(&(data..data + size())));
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
