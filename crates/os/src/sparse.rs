//! Zeroed memory that is committed only when touched. Nothing here locks or calls `malloc`.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use memmap2::{MmapOptions, MmapRaw};

fn map(size: usize) -> Option<MmapRaw> {
    let memory = MmapRaw::from(MmapOptions::new().len(size).no_reserve_swap().map_anon().ok()?);
    // Transparent huge pages would commit 2 MiB for each byte that is touched.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::NoHugePage);
    Some(memory)
}

/// Maps such memory for the life of the process.
pub fn reserve(size: usize) -> Option<*mut u8> {
    Some(ManuallyDrop::new(map(size)?).as_mut_ptr())
}

/// A zeroed table that is mapped on first use.
#[repr(transparent)]
pub struct LazyTable<T, const N: usize>(AtomicPtr<[T; N]>);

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
        let fresh = map(size_of::<[T; N]>())?;
        // If another thread has won, nobody else has seen this mapping, and it is dropped.
        if self.0.compare_exchange(null_mut(), fresh.as_mut_ptr().cast(), Ordering::AcqRel, Ordering::Acquire).is_ok() {
            std::mem::forget(fresh);
        }
        self.get()
    }
}
