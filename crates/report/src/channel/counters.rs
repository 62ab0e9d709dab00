//! Counters in a file that every process of a run maps, so that counting costs one addition and survives a kill.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 14;
const BYTES: usize = SLOTS * size_of::<u64>();
const LAUNCHES: usize = 0;
const CLAIMED: usize = 1;
const FIRST_FREE: usize = 2;

#[derive(Clone, Copy)]
pub struct Counters(&'static [AtomicU64]);

impl Counters {
    pub fn create(path: &Path) -> io::Result<Self> {
        // A sparse file would turn a full disk into SIGBUS in the checked program.
        std::fs::write(path, vec![0; BYTES])?;
        Self::open(path)
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        if file.metadata()?.len() != BYTES as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, which replaces nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), BYTES, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the mapping is page-aligned, `BYTES` long, never unmapped, and only accessed atomically.
        Ok(Self(unsafe { std::slice::from_raw_parts(start.cast(), SLOTS) }))
    }

    pub fn launches(self) -> u64 {
        self.get(LAUNCHES)
    }

    pub fn get(self, slot: usize) -> u64 {
        self.0.get(slot).map_or(0, |counter| counter.load(Relaxed))
    }

    pub(super) fn count_launch(self) {
        self.0[LAUNCHES].fetch_add(1, Relaxed);
    }

    /// A counter that nobody else uses, while any are left.
    pub(super) fn claim(self) -> Option<(usize, &'static AtomicU64)> {
        let slot = FIRST_FREE + self.0[CLAIMED].fetch_add(1, Relaxed) as usize;
        Some((slot, self.0.get(slot)?))
    }
}
