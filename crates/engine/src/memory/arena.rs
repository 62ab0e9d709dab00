//! Zeroed blocks for private memory, local memory and arguments.

use std::ops::Range;

use clsan_os::pages::Mapping;
use clsan_passes::MAX_ALIGN;

use super::{MAPPING_THRESHOLD, SharedBytes};

/// The greatest `aligned` attribute that is honoured.
const MAX_VARIABLE_ALIGN: u64 = 4096;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; MAX_ALIGN as usize]);

/// Zeroed memory that is aligned for any access. Generated code reads and writes it by address.
pub struct Arena {
    start: u64,
    size: u64,
    _owner: (Vec<Line>, Option<Mapping>),
}

impl Arena {
    pub fn new(size: u64) -> Option<Self> {
        if size as usize > MAPPING_THRESHOLD {
            let pages = Mapping::new(size as usize)?;
            return Some(Self { start: pages.start() as u64, size, _owner: (Vec::new(), Some(pages)) });
        }
        // The size is a multiple of the greatest alignment that a variable in it asks for.
        let align = (1 << size.trailing_zeros().min(MAX_VARIABLE_ALIGN.ilog2())).max(MAX_ALIGN);
        let slack = if size == 0 { 0 } else { align - MAX_ALIGN };
        let mut lines = vec![Line([0; _]); (size + slack).div_ceil(MAX_ALIGN) as usize];
        Some(Self { start: (lines.as_mut_ptr() as u64).next_multiple_of(align), size, _owner: (lines, None) })
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.size
    }

    #[inline]
    pub fn bytes(&self) -> SharedBytes<'_> {
        // SAFETY: the owner keeps this many bytes alive, and is never dereferenced.
        unsafe { SharedBytes::from_raw(self.start as *mut u8, self.size as usize) }
    }
}
