//! Pages and mappings.

mod mapping;

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use mapping::Mapping;
use nix::errno::Errno;

use super::cpu;
use super::processes::read_text;
use crate::sys::common::pages::{Rights, outer};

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

/// Copies this process's memory, without faulting where it is unmapped or guarded.
pub(crate) struct Reader(File);

impl Reader {
    pub fn new() -> Option<Self> {
        File::open("/proc/self/mem").ok().map(Self)
    }

    /// Returns how many bytes could be copied.
    pub fn read(&self, address: usize, buffer: &mut [u8]) -> usize {
        self.0.read_at(buffer, address as u64).unwrap_or(0)
    }
}

/// Removes what [`occupy`] mapped.
///
/// # Safety
/// Nothing else may have been mapped there since.
pub(crate) unsafe fn vacate(pages: &Range<usize>) {
    // SAFETY: as the caller promises.
    unsafe { libc::munmap(pages.start as *mut _, pages.len()) };
}

/// Preserves `errno`, and is not intercepted. Failure is ignored.
///
/// # Safety
/// The pages must be ordinary data, and a fault on them must be handled.
pub(crate) unsafe fn protect(pages: Range<usize>, rights: Rights) {
    let rights = match rights {
        Rights::None => libc::PROT_NONE,
        Rights::Read => libc::PROT_READ,
        Rights::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
    };
    // SAFETY: as the caller promises.
    unsafe { cpu::system_call(libc::SYS_mprotect, &[pages.start, pages.len(), rights as usize, 0, 0, 0]) };
}
