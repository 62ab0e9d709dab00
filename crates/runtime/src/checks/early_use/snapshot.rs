//! Finds out whether the host has changed bytes that no guard covers.

use std::hash::BuildHasher;
use std::ops::Range;

use clsan_os::pages::PAGE;
use rustc_hash::FxBuildHasher;

use crate::memory::loan::Loan;
use crate::memory::{HostWrites, Span};
use crate::order::scheduler;

/// So many bytes are copied, which tells the very byte that changed. The rest are hashed.
const MAX_COPIED: usize = 128 * PAGE;
/// The most bytes that one hash stands for.
const PIECE: usize = 2 * PAGE;

/// Bytes of a transfer as they were when it was enqueued.
pub struct Snapshot {
    /// They hold addresses.
    spans: [Span; 2],
    /// The first pieces, end to end.
    copy: Vec<u8>,
    /// One for each of the other pieces.
    hashes: Vec<u64>,
    commands: HostWrites,
}

/// The offsets in a loan of the bytes of some spans that exist.
fn pieces(spans: [Span; 2], loan: &Loan) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = loan.range;
    let rows = spans.into_iter().flat_map(move |span| span.flattened().rows().take_while(move |row| row.start < end));
    let offsets = rows.map(move |row| row.start - start..row.end.min(end) - start);
    offsets.flat_map(|row| row.clone().step_by(PIECE).map(move |start| start..row.end.min(start + PIECE)))
}

impl Snapshot {
    pub fn take(loan: &Loan, spans: [Span; 2]) -> Self {
        let mut snapshot =
            Self { spans, copy: Vec::new(), hashes: Vec::new(), commands: HostWrites::watch(loan.range.clone()) };
        let mut bytes = Vec::new();
        for piece in pieces(spans, loan) {
            bytes.resize(piece.len(), 0);
            loan.read(piece.start, &mut bytes);
            match snapshot.copy.len() < MAX_COPIED {
                true => snapshot.copy.extend_from_slice(&bytes),
                false => snapshot.hashes.push(FxBuildHasher.hash_one(&bytes)),
            }
        }
        snapshot
    }

    /// Offsets in the loan that hold the first byte which the host has changed.
    pub fn first_change(&self, loan: &Loan) -> Option<Range<usize>> {
        if scheduler::is_exiting() || self.commands.have_hit() {
            return None;
        }
        let mut copy = &self.copy[..];
        let mut hashes = self.hashes.iter();
        let mut now = Vec::new();
        pieces(self.spans, loan).find_map(|piece| {
            now.resize(piece.len(), 0);
            loan.read(piece.start, &mut now);
            let Some(before) = copy.split_off(..piece.len()) else {
                return (hashes.next() != Some(&FxBuildHasher.hash_one(&now))).then_some(piece);
            };
            let same = (now != before).then(|| now.iter().zip(before).take_while(|(a, b)| a == b).count())?;
            Some(piece.start + same..piece.start + same + 1)
        })
    }
}
