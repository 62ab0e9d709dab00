//! Detects the host's writes to bytes that no page guard covers, by comparing them with an earlier copy.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clsan_os::intervals::IntervalMap;
use clsan_os::pages;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Span;
use super::borrowed::BorrowedHostMemory;
use crate::order::scheduler;

/// This many bytes are copied, which identifies the exact byte that changed. The rest are hashed.
const MAX_COPIED: usize = 512 << 10;
/// The most bytes that one hash covers.
const PIECE: usize = 8 << 10;

/// Borrowed host memory as it was at some earlier time.
pub struct Snapshot {
    /// The addresses that the snapshot covers.
    spans: [Span; 2],
    /// The first pieces, concatenated.
    copy: Vec<u8>,
    /// One for each of the other pieces.
    hashes: Vec<u64>,
    commands: CommandWrites,
}

/// Splits the valid bytes of `spans` into pieces, given as offsets in `borrowed`.
fn pieces(spans: [Span; 2], borrowed: &BorrowedHostMemory) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = borrowed.range;
    let rows = spans.into_iter().flat_map(move |span| span.flattened().rows().take_while(move |row| row.start < end));
    let offsets = rows.map(move |row| row.start - start..row.end.min(end) - start);
    offsets.flat_map(|row| row.clone().step_by(PIECE).map(move |start| start..row.end.min(start + PIECE)))
}

fn read(borrowed: &BorrowedHostMemory, piece: &Range<usize>, buffer: &mut Vec<u8>) {
    buffer.resize(piece.len(), 0);
    borrowed.with_bytes(piece.start, piece.len(), |bytes| bytes.read(&mut buffer[..bytes.len()]));
}

impl Snapshot {
    /// Covers the addresses of `span`, or only those outside its whole pages if they are guarded.
    pub fn take(borrowed: &BorrowedHostMemory, span: Span, is_guarded: bool) -> Self {
        let end = span.hull().end.min(borrowed.range.end).max(span.start);
        let inner = pages::inner(&(span.start..end));
        let spans = match is_guarded {
            true => [span.start..inner.start, inner.end..end].map(Span::linear),
            false => [span, Span::linear(end..end)],
        };
        let commands = CommandWrites::watch(borrowed.range.clone());
        let mut snapshot = Self { spans, copy: Vec::new(), hashes: Vec::new(), commands };
        let mut bytes = Vec::new();
        for piece in pieces(spans, borrowed) {
            read(borrowed, &piece, &mut bytes);
            match snapshot.copy.len() < MAX_COPIED {
                true => snapshot.copy.extend_from_slice(&bytes),
                false => snapshot.hashes.push(FxBuildHasher.hash_one(&bytes)),
            }
        }
        snapshot
    }

    /// The first byte that the host has changed, or the hashed piece that contains it, as offsets in `borrowed`.
    pub fn first_change(&self, borrowed: &BorrowedHostMemory) -> Option<Range<usize>> {
        if scheduler::is_draining_at_exit() || self.commands.any() {
            return None;
        }
        let mut copy = &self.copy[..];
        let mut hashes = self.hashes.iter();
        let mut now = Vec::new();
        pieces(self.spans, borrowed).find_map(|piece| {
            read(borrowed, &piece, &mut now);
            let Some(before) = copy.split_off(..piece.len()) else {
                return (hashes.next() != Some(&FxBuildHasher.hash_one(&now))).then_some(piece);
            };
            let same = (now != before).then(|| now.iter().zip(before).take_while(|(a, b)| a == b).count())?;
            Some(piece.start + same..piece.start + same + 1)
        })
    }
}

/// The watched ranges that no command has written yet, keyed by the watch's number.
static UNWRITTEN: Mutex<IntervalMap<u64, ()>> = Mutex::new(IntervalMap::new());

pub fn note_command_write(range: Range<usize>) {
    let mut unwritten = UNWRITTEN.lock();
    let hit: Vec<_> = unwritten.overlapping(range).map(|(range, number, ())| (range, number)).collect();
    hit.into_iter().for_each(|(range, number)| _ = unwritten.remove(&range, number));
}

/// Watches for commands' writes to a range of host memory, which must not be blamed on the program.
struct CommandWrites {
    range: Range<usize>,
    number: u64,
}

impl CommandWrites {
    fn watch(range: Range<usize>) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        UNWRITTEN.lock().insert(&range, number, ());
        Self { range, number }
    }

    /// Whether a command has written to the range since the watch began.
    fn any(&self) -> bool {
        UNWRITTEN.lock().get_mut(&self.range, self.number).is_none()
    }
}

impl Drop for CommandWrites {
    fn drop(&mut self) {
        UNWRITTEN.lock().remove(&self.range, self.number);
    }
}
