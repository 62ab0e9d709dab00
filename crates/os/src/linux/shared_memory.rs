//! A file that several processes map, and how a process finds it.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use super::processes;

/// Bounds the walk up the process tree, which reused ids could make circular.
const MAX_ANCESTORS: usize = 256;

/// A type that other processes may change at any time. [`atomic_struct!`](crate::atomic_struct) defines one.
///
/// # Safety
/// It must consist of atomics alone.
pub unsafe trait AllAtomic: Sync {}

// SAFETY: it is an atomic.
unsafe impl AllAtomic for AtomicBool {}
// SAFETY: likewise.
unsafe impl AllAtomic for AtomicU8 {}
// SAFETY: likewise.
unsafe impl AllAtomic for AtomicU32 {}
// SAFETY: likewise.
unsafe impl AllAtomic for AtomicU64 {}
// SAFETY: each element consists of atomics.
unsafe impl<T: AllAtomic, const N: usize> AllAtomic for [T; N] {}

/// Defines a `repr(C)` struct that is [`AllAtomic`](crate::shared_memory::AllAtomic).
#[macro_export]
macro_rules! atomic_struct {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$meta:meta])* $field_vis:vis $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        $vis struct $name { $($(#[$meta])* $field_vis $field: $type,)* }

        // SAFETY: the bounds check each field.
        unsafe impl $crate::shared_memory::AllAtomic for $name where $($type: $crate::shared_memory::AllAtomic,)* {}
    };
}

/// Maps a file for the life of the process. It must have started as zeros, and be changed only through this type.
pub fn map<T: AllAtomic>(file: &File) -> io::Result<&'static T> {
    let memory = memmap2::MmapRaw::map_raw(file)?;
    if memory.len() != size_of::<T>() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    // SAFETY: the mapping is page-aligned, has this size and is never unmapped, and every access to it is atomic.
    Ok(unsafe { &*std::mem::ManuallyDrop::new(memory).as_ptr().cast() })
}

/// 36 bytes that identify this boot of this machine. Empty where `/proc` is not mounted.
pub fn boot_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// A path to a file of this name that an ancestor of this process has open, even if the file has been removed.
pub fn find_in_ancestors(name: &str) -> Option<PathBuf> {
    // A removed file's name ends in ` (deleted)`.
    let has_name =
        |target: PathBuf| target.file_name().is_some_and(|found| found.as_encoded_bytes().starts_with(name.as_bytes()));
    let parent = std::os::unix::process::parent_id();
    std::iter::successors(Some(parent), |&id| Some(processes::status(id)?.parent)).take(MAX_ANCESTORS).find_map(|id| {
        let mut descriptors = fs::read_dir(format!("/proc/{id}/fd")).ok()?.flatten().map(|entry| entry.path());
        descriptors.find(|descriptor| descriptor.read_link().is_ok_and(has_name))
    })
}
