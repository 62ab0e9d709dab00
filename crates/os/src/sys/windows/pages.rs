//! Pages and mappings.

use std::ops::Range;
use std::ptr::null;

use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Memory::*;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::win32::keeping_last_error;
use crate::sys::common::pages::Rights;

/// A mapping starts at a multiple of this.
const ALLOCATION_GRANULARITY: usize = 64 << 10;

/// The page size.
#[inline]
pub fn size() -> usize {
    crate::arch::MAX_PAGE_SIZE
}

/// The run of pages with equal attributes from an address on.
fn query(address: usize) -> Option<MEMORY_BASIC_INFORMATION> {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: any address may be asked about, and the answer has the stated size.
    let written =
        keeping_last_error(|| unsafe { VirtualQuery(address as *const _, &mut region, size_of_val(&region)) });
    (written != 0).then_some(region)
}

fn end_of(region: &MEMORY_BASIC_INFORMATION) -> usize {
    region.BaseAddress as usize + region.RegionSize
}

/// Whether every page of a range passes a test.
fn all_pages(range: &Range<usize>, test: impl Fn(&MEMORY_BASIC_INFORMATION) -> bool) -> bool {
    let mut done = range.start;
    while done < range.end {
        let Some(region) = query(done).filter(&test) else { return false };
        done = end_of(&region);
    }
    true
}

/// Whether every byte of a range is committed, with any protection.
pub fn is_mapped(range: &Range<usize>) -> bool {
    all_pages(range, |region| region.State == MEM_COMMIT)
}

/// Whether a range is private memory that may be read and written.
pub fn is_ordinary(range: &Range<usize>) -> bool {
    all_pages(range, |region| region.Type == MEM_PRIVATE && region.Protect == PAGE_READWRITE)
}

/// Copies this process's memory, without faulting where it is unmapped or guarded.
pub(crate) struct Reader;

impl Reader {
    pub fn new() -> Option<Self> {
        Some(Self)
    }

    /// Returns how many bytes could be copied. It stops at the end of a page, since the call fails as a whole.
    pub fn read(&self, address: usize, buffer: &mut [u8]) -> usize {
        let wanted = buffer.len().min(size() - address % size());
        let mut copied = 0;
        // SAFETY: the buffer has room for that many bytes, and any address may be asked for.
        unsafe {
            ReadProcessMemory(GetCurrentProcess(), address as _, buffer.as_mut_ptr().cast(), wanted, &mut copied)
        };
        copied
    }
}

/// The base of the executable or DLL that holds an address.
pub(super) fn start_of_image(address: usize) -> Option<usize> {
    query(address).filter(|region| region.Type == MEM_IMAGE).map(|region| region.AllocationBase as usize)
}

/// Whether the mapping that holds an address has a guard page before it, as a stack has.
pub(super) fn is_above_guard_page(address: usize) -> bool {
    let Some(start) = query(address).map(|region| region.AllocationBase as usize) else { return false };
    let is_unused = |region: &MEMORY_BASIC_INFORMATION| region.State == MEM_RESERVE || region.Protect == PAGE_NOACCESS;
    let first_used = query(start).filter(is_unused).and_then(|unused| query(end_of(&unused)));
    first_used.is_some_and(|region| region.Protect & PAGE_GUARD != 0 && end_of(&region) <= address)
}

/// Reserves the addresses of some pages, unless any of them is in use.
pub(crate) fn occupy(pages: &Range<usize>) -> bool {
    // SAFETY: the reservation replaces nothing.
    keeping_last_error(|| !unsafe { VirtualAlloc(pages.start as _, pages.len(), MEM_RESERVE, PAGE_NOACCESS) }.is_null())
}

/// Removes what [`occupy`] reserved.
///
/// # Safety
/// Nothing else may have been mapped there since.
pub(crate) unsafe fn vacate(pages: &Range<usize>) {
    let start = pages.start / ALLOCATION_GRANULARITY * ALLOCATION_GRANULARITY;
    // SAFETY: as the caller promises. Windows rounded the reservation's start down in the same way.
    unsafe { VirtualFree(start as _, 0, MEM_RELEASE) };
}

/// Preserves the last error. Failure is ignored.
///
/// # Safety
/// The pages must be ordinary data, and a fault on them must be handled.
pub(crate) unsafe fn protect(pages: Range<usize>, rights: Rights) {
    let rights = match rights {
        Rights::None => PAGE_NOACCESS,
        Rights::Read => PAGE_READONLY,
        Rights::ReadWrite => PAGE_READWRITE,
    };
    // SAFETY: as the caller promises.
    keeping_last_error(|| unsafe { VirtualProtect(pages.start as _, pages.len(), rights, &mut 0) });
}

/// Zeroed pages that get memory only when touched, though all of them count against the system's commit limit. Ranges
/// are offsets from its start.
pub struct Mapping {
    start: usize,
    size: usize,
}

impl Mapping {
    pub fn new(size: usize) -> Option<Self> {
        let size = size.max(1).checked_next_multiple_of(self::size())?;
        // SAFETY: the new mapping replaces nothing.
        let start = unsafe { VirtualAlloc(null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) } as usize;
        (start != 0).then(|| Self { start, size })
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    /// Returns the memory to the system. The pages are zero again, and keep their protection.
    pub fn discard_all(&self) {
        let mut done = self.start;
        while let Some(region) = query(done).filter(|_| done < self.start + self.size) {
            // SAFETY: the pages are ours, and this type hands out no references.
            unsafe {
                VirtualFree(region.BaseAddress, region.RegionSize, MEM_DECOMMIT);
                VirtualAlloc(region.BaseAddress, region.RegionSize, MEM_COMMIT, region.Protect);
            }
            done = end_of(&region);
        }
    }

    /// Would fill a range with copy-on-write repeats of a pattern, and return how many bytes it filled. Windows cannot
    /// map a view over a part of a mapping, so the caller has to write them all.
    pub fn tile(&self, _range: Range<usize>, _pattern: &[u8]) -> usize {
        0
    }

    /// For each `unit` bytes of a range, whether their page may have a private copy. Without tiles, every page has.
    pub fn private_copies(&self, range: Range<usize>, unit: usize) -> Vec<bool> {
        vec![true; range.len().div_ceil(unit)]
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { VirtualFree(self.start as _, 0, MEM_RELEASE) };
    }
}
