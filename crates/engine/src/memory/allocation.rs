//! A block of device memory, and which of its bits are initialised.
//!
//! As in MemorySanitizer, each byte has a shadow byte at a fixed distance, with a one for each uninitialised bit.
//! A second level keeps one state for each chunk of 4 KiB. Only partly written chunks use their shadow bytes, which
//! are zero elsewhere, so memory that is written whole or left alone costs one byte for each chunk.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use clsan_diagnostic::Diagnostic;
use clsan_os::pages::{self, Mapping};
use parking_lot::Mutex;

use super::SharedBytes;
use super::device_copy::DeviceCopy;

/// The bytes that share one state. It is independent of the page size.
pub(super) const CHUNK: usize = 4096;
/// The shadow of a byte that is wholly uninitialised.
pub const POISONED: u8 = 0xff;

// The states of a chunk.
pub(super) const UNINIT: u8 = 0;
pub(super) const WRITTEN: u8 = 1;
pub(super) const PARTIAL: u8 = 2;

pub struct Allocation {
    /// A redzone, the data, a redzone and the shadow.
    pub(super) pages: Mapping,
    /// Where the data starts in `pages`.
    pub(super) offset: usize,
    size: usize,
    chunks: Box<[AtomicU8]>,
    written_chunks: AtomicUsize,
    /// Held while a chunk becomes partial, which the threads of one launch may all want at once.
    shadow_lock: Mutex<()>,
    pub(super) device_copy: Mutex<Option<DeviceCopy>>,
    /// Avoids taking that lock when there is no copy.
    pub(super) has_device_copy: AtomicBool,
    /// The finding that may have kept a kernel from writing the bytes that are uninitialised.
    uninit_cause: Mutex<Option<Box<Diagnostic>>>,
    /// Disjoint, and the oldest first.
    pub(super) writes: Mutex<Vec<super::Write>>,
}

impl Allocation {
    /// Unused address space on each side of every allocation.
    pub const REDZONE: usize = pages::MAX_SIZE;

    /// Page-aligned, uninitialised memory, or `None` when the system has none.
    pub fn new(size: usize) -> Option<Self> {
        Self::aligned(size, 1)
    }

    /// Like [`Self::new`], at a multiple of a power of two.
    pub fn aligned(size: usize, alignment: usize) -> Option<Self> {
        let half = size.checked_next_multiple_of(pages::MAX_SIZE)?.checked_add(Self::REDZONE)?;
        let padding = alignment.saturating_sub(pages::size());
        let pages = Mapping::new(half.checked_mul(2)?.checked_add(padding)?)?;
        let offset = (pages.start() + Self::REDZONE).next_multiple_of(alignment) - pages.start();
        let chunks = (0..size.div_ceil(CHUNK)).map(|_| AtomicU8::new(UNINIT)).collect();
        Some(Self {
            pages,
            offset,
            size,
            chunks,
            written_chunks: AtomicUsize::new(0),
            shadow_lock: Mutex::new(()),
            device_copy: Mutex::new(None),
            has_device_copy: AtomicBool::new(false),
            uninit_cause: Mutex::new(None),
            writes: Mutex::default(),
        })
    }

    /// Whether [`Self::recycle`] can give it this size.
    pub fn suits(&self, size: usize) -> bool {
        self.chunks.len() == size.div_ceil(CHUNK)
    }

    /// Resets it to a new allocation of this size, which costs far less than mapping one.
    pub fn recycle(&mut self, size: usize) {
        assert!(self.suits(size));
        self.mark_uninit(0..self.size);
        self.writes.get_mut().clear();
        self.size = size;
        self.data(0..size).fill(0);
    }

    pub fn as_ptr(&self) -> *mut u8 {
        (self.pages.start() + self.offset) as *mut u8
    }

    #[inline]
    pub fn bytes(&self) -> SharedBytes<'_> {
        // SAFETY: the mapping holds this many bytes there for as long as `self` lives, and is never dereferenced.
        unsafe { SharedBytes::from_raw(self.as_ptr(), self.size) }
    }

    pub(super) fn data(&self, range: Range<usize>) -> SharedBytes<'_> {
        self.bytes().slice(range)
    }

    pub(super) fn shadow(&self, range: Range<usize>) -> SharedBytes<'_> {
        // SAFETY: as for the data, which has the same size.
        unsafe { SharedBytes::from_raw(self.as_ptr().add(self.shadow_offset()), self.size) }.slice(range)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Records that the caller wrote a range of [`Self::bytes`].
    pub fn mark_written(&self, range: Range<usize>) {
        self.sync_to_device(range.clone());
        if !self.is_all_written() {
            self.mark(range, WRITTEN, 0);
        }
    }

    /// Records that these bytes no longer have a defined value.
    pub fn mark_uninit(&self, range: Range<usize>) {
        if range.len() == self.size {
            self.drop_device_copy();
            self.uninit_cause.lock().take();
        }
        self.mark(range, UNINIT, POISONED);
    }

    /// Copies bytes together with their shadow.
    pub fn copy_from(&self, offset: usize, source: &Allocation, source_offset: usize, size: usize) {
        self.data(offset..offset + size).copy_from(source.data(source_offset..source_offset + size));
        let gaps = source.chunks_in(source_offset..source_offset + size).filter_map(|(chunk, piece)| {
            let shadow = match source.state(chunk) {
                WRITTEN => return None,
                UNINIT => None,
                _ => Some(source.shadow(piece.clone()).to_vec()),
            };
            Some((piece.start - source_offset + offset..piece.end - source_offset + offset, shadow))
        });
        let gaps: Vec<_> = gaps.collect();
        self.mark_written(offset..offset + size);
        let cause = if gaps.is_empty() { None } else { source.uninit_cause() };
        for (piece, shadow) in gaps {
            let Some(shadow) = shadow else {
                self.mark_uninit(piece);
                continue;
            };
            self.prepare_shadow(piece.clone(), true);
            self.shadow(piece).write(&shadow);
        }
        cause.iter().for_each(|cause| self.set_uninit_cause(cause));
    }

    pub(crate) fn uninit_cause(&self) -> Option<Diagnostic> {
        self.uninit_cause.lock().as_deref().cloned()
    }

    /// The first cause stays, so that the causes of repeated launches do not pile up.
    pub(crate) fn set_uninit_cause(&self, cause: &Diagnostic) {
        self.uninit_cause.lock().get_or_insert_with(|| cause.clone().into());
    }

    /// The runs of wholly written bytes in a range, in order.
    pub fn written_runs(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut add = |run: Range<usize>| match runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => runs.push(run),
        };
        for (chunk, piece) in self.chunks_in(range) {
            match self.state(chunk) {
                UNINIT => {}
                WRITTEN => add(piece),
                _ => {
                    let bytes = piece.clone().zip(self.shadow(piece).iter());
                    bytes.filter(|&(_, bits)| bits == 0).for_each(|(at, _)| add(at..at + 1));
                }
            }
        }
        runs
    }

    /// Returns the pages to the system but keeps the addresses, so that dangling pointers are still recognised.
    pub fn retire(&self) {
        self.drop_device_copy();
        self.pages.discard_all();
        (0..self.chunks.len()).for_each(|chunk| self.set_state(chunk, UNINIT));
    }

    /// The distance from a byte to its shadow.
    pub(crate) fn shadow_offset(&self) -> usize {
        self.size.next_multiple_of(pages::MAX_SIZE) + Self::REDZONE
    }

    pub fn is_all_written(&self) -> bool {
        self.written_chunks.load(Relaxed) == self.chunks.len()
    }

    pub(crate) fn is_all_uninit(&self) -> bool {
        (0..self.chunks.len()).all(|chunk| self.state(chunk) == UNINIT)
    }

    /// Whether the range's chunks are written whole.
    pub(crate) fn is_written(&self, range: Range<usize>) -> bool {
        self.is_all_written() || self.chunks_in(range).all(|(chunk, _)| self.state(chunk) == WRITTEN)
    }

    /// Makes the shadow bytes of a range valid, so that code can read and clear them, and with `to_poison` also set
    /// them. Returns false when the range is initialised and stays so, and its shadow can be ignored.
    #[inline]
    pub(crate) fn prepare_shadow(&self, range: Range<usize>, to_poison: bool) -> bool {
        let mut matters = false;
        for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
            match self.state(chunk) {
                WRITTEN if !to_poison => continue,
                PARTIAL => {}
                _ => self.make_partial(chunk),
            }
            matters = true;
        }
        matters
    }

    /// Marks as written the partial chunks of a range whose shadow has become all zero.
    pub(crate) fn compact_shadow(&self, range: Range<usize>) {
        if self.is_all_written() {
            return;
        }
        for (chunk, _) in self.chunks_in(range) {
            if self.state(chunk) == PARTIAL && self.shadow(self.chunk_range(chunk)).is_zero() {
                self.set_state(chunk, WRITTEN);
            }
        }
    }

    /// The run of wholly or partly uninitialised bytes around an offset, clipped to `within`.
    pub(crate) fn uninit_run(&self, offset: usize, within: Range<usize>) -> Range<usize> {
        let written_in = |(chunk, piece): (usize, Range<usize>), last: bool| match self.state(chunk) {
            UNINIT => None,
            _ => {
                let mut shadow = self.shadow(piece.clone()).iter();
                let found = if last { shadow.rposition(|bits| bits == 0) } else { shadow.position(|bits| bits == 0) };
                found.map(|position| piece.start + position)
            }
        };
        let before = self.chunks_in(within.start..offset).rev().find_map(|piece| written_in(piece, true));
        let after = self.chunks_in(offset + 1..within.end).find_map(|piece| written_in(piece, false));
        before.map_or(within.start, |written| written + 1)..after.unwrap_or(within.end)
    }

    #[inline]
    pub(super) fn state(&self, chunk: usize) -> u8 {
        self.chunks[chunk].load(Acquire)
    }

    pub(super) fn set_state(&self, chunk: usize, state: u8) {
        let change = usize::from(state == WRITTEN).wrapping_sub(usize::from(self.state(chunk) == WRITTEN));
        self.written_chunks.fetch_add(change, Relaxed);
        self.chunks[chunk].store(state, Release);
    }

    #[cold]
    pub(super) fn make_partial(&self, chunk: usize) {
        let _guard = self.shadow_lock.lock();
        if self.state(chunk) == UNINIT {
            self.shadow(self.chunk_range(chunk)).fill(POISONED);
        }
        self.set_state(chunk, PARTIAL);
    }

    pub(super) fn mark(&self, range: Range<usize>, state: u8, shadow: u8) {
        for (chunk, piece) in self.chunks_in(range).filter(|&(chunk, _)| self.state(chunk) != state) {
            if piece == self.chunk_range(chunk) {
                if self.state(chunk) == PARTIAL {
                    self.shadow(piece).fill(0);
                }
                self.set_state(chunk, state);
            } else {
                self.make_partial(chunk);
                self.shadow(piece.clone()).fill(shadow);
                self.compact_shadow(piece);
            }
        }
    }

    pub(super) fn chunk_range(&self, chunk: usize) -> Range<usize> {
        chunk * CHUNK..self.size.min((chunk + 1) * CHUNK)
    }

    /// Each chunk that overlaps a range, with the overlap.
    pub(super) fn chunks_in(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        assert!(range.is_empty() || range.end <= self.size);
        let chunks = if range.is_empty() { 0..0 } else { range.start / CHUNK..range.end.div_ceil(CHUNK) };
        chunks.map(move |chunk| (chunk, range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK)))
    }
}
