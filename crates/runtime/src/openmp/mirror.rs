//! Compares the two copies of mapped data, to tell which is the newer in each byte.
//!
//! Only values count: a write that leaves the copies equal cannot change a result. The host's copy is compared with a
//! snapshot before each launch and after each transfer, and a byte that it has changed is marked until the copies agree
//! again. In any other byte where they differ, the device is the newer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use clsan_diagnostic::Group;
use clsan_diagnostic::problem::openmp::BadCopy;
use clsan_engine::Region;
use clsan_os::guard::{self, UnprotectScope};

use crate::memory::borrowed::BorrowedHostMemory;
use crate::memory::{chunks, host, registry};
use crate::{StackId, settings};

/// The bytes that are compared at once.
const CHUNK: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    None,
    HostIsNewer,
    /// The copies differ, and clsan cannot tell which the program means to use.
    Unknown,
    /// It is part of an attached pointer, which is meant to differ.
    Attached,
    /// The mapping has ended, and left the host with this.
    Bad(BadCopy),
}

/// Who has changed the bytes that differ from the snapshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    ByHost,
    Unknown,
}

pub struct Mirror {
    host: Arc<BorrowedHostMemory>,
    /// `None` once the mapping has ended.
    device: Option<Region>,
    /// The host's copy as last seen. It is `None` within the construct that made the mapping, since the host cannot
    /// change its copy there.
    snapshot: Option<Vec<u8>>,
    /// By chunk. One that is missing has no marks.
    marks: BTreeMap<usize, Box<[Mark]>>,
    /// The last region that may have written the device's copy, unless the host's reads are not to be judged by it.
    pub writer: Option<StackId>,
    /// Something other than a construct may have written the device's copy since the last comparison.
    pub has_unknown_writer: bool,
    /// A region has since made other results from what `writer` wrote, so that may have been scratch data.
    pub was_consumed: bool,
    /// A `target update` has copied from it, so the host may have all that it wants.
    pub was_updated: bool,
    /// Bytes that seem never to have been written may be explained otherwise: by the findings of a region that used it,
    /// or by the runtime filling it without a command.
    pub excuses_unwritten_bytes: bool,
}

/// Whether shadow memory tells which bytes kernels have written.
pub fn knows_written_bytes() -> bool {
    settings().checks.has(Group::Uninit) && settings().device.is_none()
}

/// The chunks of a range of offsets.
fn pieces(range: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let numbers = range.start / CHUNK..range.end.div_ceil(CHUNK);
    numbers.map(move |chunk| range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK))
}

impl Mirror {
    pub fn new(created: StackId, addresses: Range<usize>, device: Region) -> Option<Self> {
        let object = host::find_object(&addresses);
        if !object.may_be_guarded() || !object.has_tracked_lifetime() || object.bounds.end < addresses.end {
            return None;
        }
        let host = BorrowedHostMemory::new(created, addresses, object);
        host.watch_for_free();
        let (snapshot, marks, writer) = Default::default();
        let (has_unknown_writer, was_consumed, was_updated) = Default::default();
        let block = registry::find(device.bytes().as_ptr() as usize)?.record;
        let excuses_unwritten_bytes = block.kind.is_fine_grained();
        let device = Some(device);
        Some(Self {
            host,
            device,
            snapshot,
            marks,
            writer,
            has_unknown_writer,
            was_consumed,
            was_updated,
            excuses_unwritten_bytes,
        })
    }

    pub fn host(&self) -> &Arc<BorrowedHostMemory> {
        &self.host
    }

    /// Lifts the page guards of both copies.
    fn open(&self) -> [Option<UnprotectScope>; 2] {
        let device = self.device.as_ref().map(|device| device.bytes().as_ptr() as usize);
        [Some(self.host.range.start), device].map(|start| start.map(|at| guard::unprotect(at..at + self.size())))
    }

    fn size(&self) -> usize {
        self.host.range.len()
    }

    fn mark(&self, offset: usize) -> Mark {
        self.marks.get(&(offset / CHUNK)).map_or(Mark::None, |marks| marks[offset % CHUNK])
    }

    fn no_marks(&self) -> Box<[Mark]> {
        vec![Mark::None; self.size().min(CHUNK)].into()
    }

    fn set_marks(&mut self, offsets: impl IntoIterator<Item = usize>, mark: Mark) {
        let mut offsets = offsets.into_iter().peekable();
        while let Some(chunk) = offsets.peek().map(|offset| offset / CHUNK) {
            let mut marks = self.marks.remove(&chunk).unwrap_or_else(|| self.no_marks());
            while let Some(offset) = offsets.next_if(|offset| offset / CHUNK == chunk) {
                marks[offset % CHUNK] = mark;
            }
            self.marks.insert(chunk, marks);
        }
    }

    /// The runs of bytes with a mark, in order.
    fn marked(&self, wanted: Mark) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (chunk, marks) in &self.marks {
            for (offset, _) in (chunk * CHUNK..).zip(marks).filter(|(_, mark)| **mark == wanted) {
                match runs.last_mut() {
                    Some(run) if run.end == offset => run.end += 1,
                    _ => runs.push(offset..offset + 1),
                }
            }
        }
        runs
    }

    /// Records the host addresses of an attached pointer.
    pub fn attach(&mut self, pointer: &Range<usize>) {
        let Range { start, end } = self.host.range;
        self.set_marks((pointer.start.max(start)..pointer.end.min(end)).map(|at| at - start), Mark::Attached);
    }

    pub fn has_snapshot(&self) -> bool {
        self.snapshot.is_some()
    }

    /// For a variable whose copies both began with the value `initial`, but for the pointers in it and the work of its
    /// constructors.
    pub fn start_from(&mut self, initial: Vec<u8>) {
        let Some(device) = self.device.clone() else { return };
        self.snapshot = Some(initial.clone());
        self.compare(Change::ByHost);
        for (start, chunk) in chunks(device.bytes(), CHUNK) {
            let changed = (start..).zip(chunk.to_vec()).filter(|&(offset, byte)| byte != initial[offset]);
            for (offset, _) in changed {
                // The other bytes of a pointer may be the same by chance.
                let word = offset / size_of::<usize>() * size_of::<usize>();
                self.set_marks(word..initial.len().min(word + size_of::<usize>()), Mark::Unknown);
            }
        }
    }

    /// Brings the snapshot and the marks up to date.
    pub fn compare(&mut self, change: Change) {
        let Some(device) = self.device.clone().filter(|_| self.host.is_alive()) else { return };
        let _open = self.open();
        let distrusts_device = std::mem::take(&mut self.has_unknown_writer);
        let changed = if change == Change::ByHost && !distrusts_device { Mark::HostIsNewer } else { Mark::Unknown };
        self.host.clone().with_bytes(0, self.size(), |host| {
            let mut snapshot = self.snapshot.take().unwrap_or_else(|| host.to_vec());
            let mut buffer = [0; CHUNK];
            for ((start, chunk), seen) in chunks(host, CHUNK).zip(snapshot.chunks_mut(CHUNK)) {
                let now = &mut buffer[..chunk.len()];
                chunk.read(now);
                if now == seen && !distrusts_device && !self.marks.contains_key(&(start / CHUNK)) {
                    continue;
                }
                let on_device = device.bytes().slice(start..start + now.len());
                let mut marks = self.marks.remove(&(start / CHUNK));
                if marks.is_some() || !on_device.equals(chunk) {
                    let marks = marks.get_or_insert_with(|| self.no_marks());
                    for (at, byte) in on_device.to_vec().into_iter().enumerate() {
                        marks[at] = match marks[at] {
                            Mark::Attached => Mark::Attached,
                            _ if byte == now[at] => Mark::None,
                            _ if now[at] != seen[at] || distrusts_device => changed,
                            mark => mark,
                        };
                    }
                }
                let marks = marks.filter(|marks| marks.iter().any(|&mark| mark != Mark::None));
                self.marks.extend(marks.map(|marks| (start / CHUNK, marks)));
                seen.copy_from_slice(now);
            }
            self.snapshot = Some(snapshot);
        });
    }

    /// The parts of a range that were written on the device.
    fn written(device: &Region, range: &Range<usize>) -> Vec<Range<usize>> {
        let runs = device.allocation.written_runs(device.offset + range.start..device.offset + range.end);
        runs.into_iter().map(|run| run.start - device.offset..run.end - device.offset).collect()
    }

    /// Makes the device's stale bytes count as uninitialised, so that a launch reports their use. Returns their runs.
    pub fn poison_stale_bytes(&self) -> Vec<Range<usize>> {
        let Some(device) = self.device.as_ref().filter(|_| self.host.is_alive()) else { return Vec::new() };
        let stale: Vec<_> = self.marked(Mark::HostIsNewer).iter().flat_map(|run| Self::written(device, run)).collect();
        stale.iter().for_each(|run| device.allocation.mark_uninit(device.offset + run.start..device.offset + run.end));
        stale
    }

    /// Undoes that after the launch. The device is now the newer in the marked bytes that it has written.
    pub fn remove_poison(&mut self, poisoned: &[Range<usize>]) {
        let Some(device) = self.device.clone() else { return };
        let overwritten = self.marked(Mark::HostIsNewer).into_iter().flat_map(|run| Self::written(&device, &run));
        self.set_marks(overwritten.flatten(), Mark::None);
        for run in poisoned {
            device.allocation.mark_written(device.offset + run.start..device.offset + run.end);
        }
    }

    /// Gives up on the bytes that the host has changed, before a launch whose writes will not be known.
    pub fn distrust_marks(&mut self) {
        let marks = self.marks.values_mut().flatten();
        marks.filter(|mark| **mark == Mark::HostIsNewer).for_each(|mark| *mark = Mark::Unknown);
    }

    /// The offsets within one chunk at which the device is the newer.
    fn device_is_newer(&self, range: Range<usize>) -> Vec<usize> {
        let Some(device) = self.device.as_ref().filter(|_| self.writer.is_some()) else { return Vec::new() };
        let on_device = device.bytes().slice(range.clone());
        let start = on_device.as_ptr() as usize;
        let _unprotected = guard::unprotect(start..start + on_device.len());
        let mut on_host = Vec::new();
        self.host.with_bytes(range.start, range.len(), |host| {
            if !host.equals(on_device) {
                on_host = host.to_vec();
            }
        });
        if on_host.is_empty() {
            return Vec::new();
        }
        let on_device = on_device.to_vec();
        let differs = |offset: &usize| on_host[offset - range.start] != on_device[offset - range.start];
        let mut offsets: Vec<_> = Self::written(device, &range).into_iter().flatten().collect();
        if !knows_written_bytes() {
            // New memory is zero.
            offsets.extend(range.clone().filter(|offset| on_device[offset - range.start] != 0));
            offsets.sort_unstable();
        }
        let marks = self.marks.get(&(range.start / CHUNK));
        offsets.retain(|offset| differs(offset) && marks.is_none_or(|marks| marks[offset % CHUNK] == Mark::None));
        offsets
    }

    /// The offsets within one chunk that the host should not read.
    fn bad_offsets(&self, range: Range<usize>) -> Vec<usize> {
        match (&self.device, self.marks.get(&(range.start / CHUNK))) {
            (Some(_), _) => self.device_is_newer(range),
            (None, Some(marks)) => range.filter(|offset| matches!(marks[offset % CHUNK], Mark::Bad(_))).collect(),
            (None, None) => Vec::new(),
        }
    }

    /// The first and the last of all such offsets.
    pub fn bad_hull(&self) -> Option<[usize; 2]> {
        if !self.host.is_alive() || self.has_unknown_writer || self.device.is_some() && self.writer.is_none() {
            return None;
        }
        let _open = self.open();
        let first = pieces(0..self.size()).find_map(|piece| self.bad_offsets(piece).first().copied())?;
        let last = pieces(first..self.size()).rev().find_map(|piece| self.bad_offsets(piece).last().copied())?;
        Some([first, last])
    }

    pub fn has_bad_bytes(&self, range: Range<usize>) -> bool {
        pieces(range).any(|piece| !self.bad_offsets(piece).is_empty())
    }

    /// What is wrong with the value that the host reads from these offsets, and where.
    pub fn judge_read(&self, range: Range<usize>) -> Option<(BadCopy, usize)> {
        let snapshot = self.snapshot.as_ref().filter(|_| !self.has_unknown_writer)?;
        // The host may have written a new value that shares some bytes with the old one.
        let mut is_rewritten = range.clone().any(|offset| self.mark(offset) == Mark::HostIsNewer);
        self.host.with_bytes(range.start, range.len(), |now| is_rewritten |= now.to_vec() != snapshot[range.clone()]);
        let first = pieces(range.clone()).find_map(|piece| self.bad_offsets(piece).first().copied());
        match self.mark(first.filter(|_| !is_rewritten)?) {
            // Padding may be undefined.
            mark @ Mark::Bad(BadCopy::Undefined) if range.clone().any(|offset| self.mark(offset) != mark) => None,
            Mark::Bad(cause) => Some((cause, range.start)),
            _ => Some((BadCopy::Stale, range.start)),
        }
    }

    /// Marks what the end of the mapping has left in the host's copy. These host addresses were `copied_back`.
    pub fn end(&mut self, copied_back: &[Range<usize>]) {
        let Some(device) = self.device.clone().filter(|_| self.host.is_alive()) else { return };
        let Range { start, end } = self.host.range;
        let _open = self.open();
        let mut bad = Vec::new();
        if self.writer.is_some() && !self.was_consumed && !self.was_updated {
            if self.has_snapshot() {
                self.compare(Change::ByHost);
            }
            for piece in pieces(0..self.size()) {
                self.set_marks(self.device_is_newer(piece), Mark::Bad(BadCopy::Discarded));
            }
        }
        let copied_back = copied_back.iter().filter(|copied| copied.start < end && start < copied.end);
        for copied in copied_back.filter(|_| knows_written_bytes() && !self.excuses_unwritten_bytes) {
            let range = copied.start.max(start) - start..copied.end.min(end) - start;
            let mut done = range.start;
            for run in Self::written(&device, &range).into_iter().chain(std::iter::once(range.end..range.end)) {
                let gap = std::mem::replace(&mut done, run.end)..run.start;
                let may_be_padding = gap.len() < size_of::<u64>() && gap.start > range.start && gap.end < range.end;
                bad.extend(Some(gap).filter(|_| !may_be_padding));
            }
        }
        self.set_marks(bad.into_iter().flatten(), Mark::Bad(BadCopy::Undefined));
        self.device = None;
        self.has_unknown_writer = false;
        if self.marks.values().flatten().any(|mark| matches!(mark, Mark::Bad(_))) {
            self.host.clone().with_bytes(0, self.size(), |host| self.snapshot = Some(host.to_vec()));
        }
    }
}
