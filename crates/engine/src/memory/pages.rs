//! Zeroed memory that costs nothing until it is touched.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

pub const PAGE: usize = 4096;

pub struct Pages(MmapRaw);

impl Pages {
    pub fn new(size: usize) -> Option<Self> {
        let size = size.max(1).checked_next_multiple_of(PAGE)?;
        Some(Self(MmapOptions::new().len(size).no_reserve_swap().map_anon().ok()?.into()))
    }

    pub fn start(&self) -> usize {
        self.0.as_ptr() as usize
    }

    /// Gives the memory of whole pages back. They are zero again, unless they were tiled.
    pub fn discard(&self, range: Range<usize>) {
        assert!(range.start.is_multiple_of(PAGE) && range.end <= self.0.len());
        // SAFETY: nothing holds a reference into the range. The advice fails only for locked pages, which then stay.
        let _ = unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, range.start, range.len()) };
    }

    pub fn discard_all(&self) {
        self.discard(0..self.0.len());
    }

    /// Fills the whole pages of an unused range with copies of one, which take memory only once they are written.
    /// Gives how many bytes from its start on were filled, which is fewer if the process is short of files or mappings.
    pub fn tile(&self, range: Range<usize>, page: &[u8; PAGE]) -> usize {
        const TILE: usize = 4 << 20;
        assert!(range.start.is_multiple_of(PAGE) && range.end <= self.0.len());
        let Some(file) = repeating_file(page, TILE) else { return 0 };
        let whole = range.len() / PAGE * PAGE;
        let fails = |&done: &usize| {
            let accessible_bytes = libc::PROT_READ | libc::PROT_WRITE;
            let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
            let start = (self.start() + range.start + done) as *mut _;
            // SAFETY: the pages that are replaced are ours and unused.
            unsafe {
                libc::mmap(start, TILE.min(whole - done), accessible_bytes, flags, file.as_raw_fd(), 0)
                    == libc::MAP_FAILED
            }
        };
        (0..whole).step_by(TILE).find(fails).unwrap_or(whole)
    }

    /// For each page of a range, whether it may have memory of its own. One that was never written need not.
    pub fn private_copies(&self, range: Range<usize>) -> Vec<bool> {
        const PRESENT: u64 = 1 << 63;
        const SWAPPED: u64 = 1 << 62;
        const OF_A_FILE: u64 = 1 << 61;
        assert!(range.start.is_multiple_of(PAGE) && range.end <= self.0.len());
        let count = range.len().div_ceil(PAGE);
        let mut entries = vec![[0; size_of::<u64>()]; count];
        let offset = (self.start() + range.start) / PAGE * size_of::<u64>();
        let read = |map: File| map.read_exact_at(entries.as_flattened_mut(), offset as u64);
        if File::open("/proc/self/pagemap").and_then(read).is_err() {
            return vec![true; count];
        }
        let is_private = |entry: u64| entry & (PRESENT | SWAPPED) != 0 && entry & OF_A_FILE == 0;
        entries.into_iter().map(u64::from_ne_bytes).map(is_private).collect()
    }
}

/// A file in memory that repeats a page.
fn repeating_file(page: &[u8; PAGE], size: usize) -> Option<File> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the first call only fills in `limit`, and the second gives a descriptor that nothing else owns.
    let mut file = unsafe {
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        // Writing past the limit would kill the process.
        let descriptor =
            (limit.rlim_cur >= size as u64).then(|| libc::memfd_create(c"clsan".as_ptr(), libc::MFD_CLOEXEC));
        File::from_raw_fd(descriptor.filter(|&descriptor| descriptor >= 0)?)
    };
    file.write_all(&page.repeat(size / PAGE)).ok().map(|()| file)
}
