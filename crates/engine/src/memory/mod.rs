//! Device memory, and which of its bytes were written.
//!
//! Each byte has a shadow byte at a fixed distance, with a one for each unwritten bit. Shadow bytes are used only
//! in chunks that are partly written, and are zero elsewhere, so memory that is written whole or left alone costs
//! one byte for each chunk.

mod host_writes;
mod pages;
mod region;
mod resident;
#[cfg(test)]
mod tests;
mod undo;
mod variables;

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use clsan_diagnostic::Diagnostic;
pub(crate) use pages::Pages;
use parking_lot::Mutex;
pub use region::{Region, RegionKind};
pub(crate) use undo::Undo;
pub(crate) use variables::ProgramVariables;

pub(crate) const CHUNK: usize = pages::PAGE;
/// The shadow of a byte that was never written.
pub(crate) const NEVER_WRITTEN: u8 = 0xff;

// The states of a chunk.
const UNINIT: u8 = 0;
const WRITTEN: u8 = 1;
const MIXED: u8 = 2;

/// A block of device memory that knows which of its bytes were written.
pub struct Allocation {
    /// A margin, the data, a margin and the shadow.
    pages: Pages,
    size: usize,
    chunks: Box<[AtomicU8]>,
    written_chunks: AtomicUsize,
    /// Held while a chunk becomes mixed, which the threads of one launch may all want at once.
    opening: Mutex<()>,
    resident: Mutex<Option<resident::Resident>>,
    /// Spares taking that lock.
    was_resident: AtomicBool,
    /// The mistake that may have kept a kernel from writing its unwritten bytes.
    cause_of_gaps: Mutex<Option<Box<Diagnostic>>>,
}

impl Allocation {
    /// Unused address space on each side of every allocation.
    pub const REDZONE: usize = 4096;

    /// Page-aligned, unwritten memory, or `None` when the system has none.
    pub fn new(size: usize) -> Option<Self> {
        let half = size.checked_next_multiple_of(CHUNK)?.checked_add(Self::REDZONE)?;
        let pages = Pages::new(half.checked_mul(2)?)?;
        let chunks = (0..size.div_ceil(CHUNK)).map(|_| AtomicU8::new(UNINIT)).collect();
        Some(Self {
            pages,
            size,
            chunks,
            written_chunks: AtomicUsize::new(0),
            opening: Mutex::new(()),
            resident: Mutex::new(None),
            was_resident: AtomicBool::new(false),
            cause_of_gaps: Mutex::new(None),
        })
    }

    /// Whether [`Self::recycle`] can give it this size.
    pub fn suits(&self, size: usize) -> bool {
        self.chunks.len() == size.div_ceil(CHUNK)
    }

    /// Makes it like a new one, which costs far less than mapping one.
    pub fn recycle(&mut self, size: usize) {
        assert!(self.suits(size));
        self.mark_uninit(0..self.size);
        self.size = size;
        self.edit_data(0..size, |data| data.fill(0));
    }

    pub fn as_ptr(&self) -> *mut u8 {
        (self.pages.start() + Self::REDZONE) as *mut u8
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Records that the caller wrote these bytes through [`Self::as_ptr`].
    pub fn mark_written(&self, range: Range<usize>) {
        self.sync_to_device(range.clone());
        if !self.is_all_written() {
            self.mark(range, WRITTEN, 0);
        }
    }

    /// Records that these bytes no longer have a defined value.
    pub fn mark_uninit(&self, range: Range<usize>) {
        if range.len() == self.size {
            self.leave_device();
            self.cause_of_gaps.lock().take();
        }
        self.mark(range, UNINIT, NEVER_WRITTEN);
    }

    /// Copies bytes together with their written state.
    pub fn copy_from(&self, offset: usize, source: &Allocation, source_offset: usize, size: usize) {
        assert!(offset + size <= self.size && source_offset + size <= source.size);
        // SAFETY: both ranges were just checked.
        unsafe { std::ptr::copy(source.as_ptr().add(source_offset), self.as_ptr().add(offset), size) }
        let gaps = source.pieces(source_offset..source_offset + size).filter_map(|(chunk, piece)| {
            let shadow = match source.state(chunk) {
                WRITTEN => return None,
                UNINIT => None,
                _ => Some(source.read_shadow(piece.clone(), <[u8]>::to_vec)),
            };
            Some((piece.start - source_offset + offset..piece.end - source_offset + offset, shadow))
        });
        let gaps: Vec<_> = gaps.collect();
        self.mark_written(offset..offset + size);
        let cause = if gaps.is_empty() { None } else { source.cause_of_gaps() };
        for (piece, shadow) in gaps {
            let Some(shadow) = shadow else {
                self.mark_uninit(piece);
                continue;
            };
            self.open(piece.clone(), true);
            self.edit_shadow(piece, |target| target.copy_from_slice(&shadow));
        }
        cause.iter().for_each(|cause| self.set_cause_of_gaps(cause));
    }

    pub(crate) fn cause_of_gaps(&self) -> Option<Diagnostic> {
        self.cause_of_gaps.lock().as_deref().cloned()
    }

    /// The first cause stays, so that the causes of repeated launches do not pile up.
    pub(crate) fn set_cause_of_gaps(&self, cause: &Diagnostic) {
        self.cause_of_gaps.lock().get_or_insert_with(|| cause.clone().into());
    }

    /// The runs of wholly written bytes in a range, in order.
    pub fn written_runs(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut add = |run: Range<usize>| match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        };
        for (chunk, piece) in self.pieces(range) {
            match self.state(chunk) {
                UNINIT => {}
                WRITTEN => add(piece),
                _ => self.read_shadow(piece.clone(), |shadow| {
                    piece.zip(shadow).filter(|(_, bits)| **bits == 0).for_each(|(at, _)| add(at..at + 1));
                }),
            }
        }
        runs
    }

    /// Gives the pages back to the system but keeps the addresses, so that stale pointers are still recognised.
    pub fn retire(&self) {
        self.leave_device();
        self.pages.discard_all();
        (0..self.chunks.len()).for_each(|chunk| self.set_state(chunk, UNINIT));
    }

    /// The distance from a byte to its shadow.
    pub(crate) fn shadow_offset(&self) -> usize {
        self.chunks.len() * CHUNK + Self::REDZONE
    }

    pub(crate) fn is_all_written(&self) -> bool {
        self.written_chunks.load(Relaxed) == self.chunks.len()
    }

    /// Whether the range's chunks are written whole.
    pub(crate) fn is_written(&self, range: Range<usize>) -> bool {
        self.is_all_written() || self.pieces(range).all(|(chunk, _)| self.state(chunk) == WRITTEN)
    }

    /// Makes the shadow of a range fit to be read and cleared, and with `to_poison` also to be set. Gives false when
    /// the range is written and stays so, and its shadow need not be touched.
    #[inline]
    pub(crate) fn open(&self, range: Range<usize>, to_poison: bool) -> bool {
        let mut matters = false;
        for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
            match self.state(chunk) {
                WRITTEN if !to_poison => continue,
                MIXED => {}
                _ => self.mix(chunk),
            }
            matters = true;
        }
        matters
    }

    /// Notices the chunks of a range that have become written whole.
    pub(crate) fn settle(&self, range: Range<usize>) {
        if self.is_all_written() {
            return;
        }
        for (chunk, _) in self.pieces(range) {
            if self.state(chunk) == MIXED && self.read_shadow(self.extent(chunk), is_clear) {
                self.set_state(chunk, WRITTEN);
            }
        }
    }

    /// The run of wholly or partly unwritten bytes around an offset, as far as it lies `within` a range.
    pub(crate) fn uninit_run(&self, offset: usize, within: Range<usize>) -> Range<usize> {
        let written_in = |(chunk, piece): (usize, Range<usize>), last: bool| match self.state(chunk) {
            UNINIT => None,
            _ => self.read_shadow(piece.clone(), |shadow| {
                let is_written = |&byte: &u8| byte == 0;
                let found = if last { shadow.iter().rposition(is_written) } else { shadow.iter().position(is_written) };
                found.map(|position| piece.start + position)
            }),
        };
        let before = self.pieces(within.start..offset).rev().find_map(|piece| written_in(piece, true));
        let after = self.pieces(offset + 1..within.end).find_map(|piece| written_in(piece, false));
        before.map_or(within.start, |written| written + 1)..after.unwrap_or(within.end)
    }

    #[inline]
    fn state(&self, chunk: usize) -> u8 {
        self.chunks[chunk].load(Acquire)
    }

    fn set_state(&self, chunk: usize, state: u8) {
        let change = usize::from(state == WRITTEN).wrapping_sub(usize::from(self.state(chunk) == WRITTEN));
        self.written_chunks.fetch_add(change, Relaxed);
        self.chunks[chunk].store(state, Release);
    }

    #[cold]
    fn mix(&self, chunk: usize) {
        let _alone = self.opening.lock();
        if self.state(chunk) == UNINIT {
            self.edit_shadow(self.extent(chunk), |shadow| shadow.fill(NEVER_WRITTEN));
        }
        self.set_state(chunk, MIXED);
    }

    fn mark(&self, range: Range<usize>, state: u8, shadow: u8) {
        for (chunk, piece) in self.pieces(range).filter(|&(chunk, _)| self.state(chunk) != state) {
            if piece == self.extent(chunk) {
                if self.state(chunk) == MIXED {
                    self.edit_shadow(piece, |bytes| bytes.fill(0));
                }
                self.set_state(chunk, state);
            } else {
                self.mix(chunk);
                self.edit_shadow(piece.clone(), |bytes| bytes.fill(shadow));
                self.settle(piece);
            }
        }
    }

    fn extent(&self, chunk: usize) -> Range<usize> {
        chunk * CHUNK..self.size.min((chunk + 1) * CHUNK)
    }

    /// Each chunk that a range meets, with the part of the range that lies in it.
    fn pieces(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        assert!(range.is_empty() || range.end <= self.size);
        let chunks = if range.is_empty() { 0..0 } else { range.start / CHUNK..range.end.div_ceil(CHUNK) };
        chunks.map(move |chunk| (chunk, range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK)))
    }

    fn read_shadow<T>(&self, range: Range<usize>, read: impl FnOnce(&[u8]) -> T) -> T {
        self.edit_shadow(range, |shadow| read(shadow))
    }

    fn edit_shadow<T>(&self, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> T) -> T {
        self.edit_at(self.shadow_offset(), range, edit)
    }

    fn edit_data<T>(&self, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> T) -> T {
        self.edit_at(0, range, edit)
    }

    fn edit_at<T>(&self, distance: usize, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(range.end <= self.size);
        // SAFETY: the range is inside the data or the shadow. Commands on one range take turns, and a launch's
        // threads come here only for a chunk that none of them can use yet.
        edit(unsafe { std::slice::from_raw_parts_mut(self.as_ptr().add(distance + range.start), range.len()) })
    }
}

/// Whether a shadow shows no unwritten bit.
pub(crate) fn is_clear(shadow: &[u8]) -> bool {
    shadow.chunks(128).all(|block| block.iter().fold(0, |all, byte| all | byte) == 0)
}
