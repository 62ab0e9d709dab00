//! The accesses of Intel's block reads and writes, which count bytes along a row and convert nothing.

use clsan_ir::TexelType;

use super::fault::FaultKind;
use super::{Coordinates, Fault, Image};

/// The hardware checks bounds in units of this many bytes.
const WORD: i64 = 4;

impl Image {
    /// The channels of a colour that an access moves, as bits.
    pub(crate) fn moved_lanes(&self, texel: TexelType) -> u64 {
        if texel.raw_bytes().is_some() { 1 } else { self.format.stored_lanes().into() }
    }

    fn row_bytes(&self) -> i64 {
        (self.size[0] * self.pixel_size()) as i64
    }

    /// A read beyond an edge repeats the word at that edge.
    pub(super) fn read_raw(&self, [x, y, _]: [i32; 3], size: usize, fetch: &mut impl FnMut(usize, &mut [u8])) -> u32 {
        let x = i64::from(x);
        let row = i64::from(y).clamp(0, self.size[1] as i64 - 1) as usize * self.pitch[0];
        let end = self.row_bytes();
        let mut bytes = [0; 4];
        if x >= 0 && x + size as i64 <= end {
            fetch(row + x as usize, &mut bytes[..size]);
        } else {
            for (at, byte) in (x..).zip(bytes[..size].chunks_mut(1)) {
                let edge = if at < 0 { 0 } else { (end - 1) / WORD * WORD };
                let inside = if (0..end).contains(&at) { at } else { (edge + at.rem_euclid(WORD)).min(end - 1) };
                fetch(row + inside as usize, byte);
            }
        }
        u32::from_le_bytes(bytes)
    }

    /// A write beyond an edge is ignored. Beyond the end of a row whose pixels are smaller than a word, the hardware
    /// may carry it out, so that is a fault.
    pub(super) fn write_raw(
        &self,
        [x, y, _]: [i32; 3],
        texel: TexelType,
        bytes: &[u8],
        store: &mut impl FnMut(usize, &[u8]),
    ) -> Result<(), Fault> {
        let (Ok(start), Some(row)) = (usize::try_from(x), usize::try_from(y).ok().filter(|&row| row < self.size[1]))
        else {
            return Ok(());
        };
        let room = (self.row_bytes() as usize).saturating_sub(start).min(bytes.len());
        if room > 0 {
            store(row * self.pitch[0] + start, &bytes[..room]);
        }
        if room == bytes.len() || self.pixel_size() >= WORD as usize {
            return Ok(());
        }
        let at = Coordinates::Int([((start + room) / self.pixel_size()) as i32, y, 0]);
        Err(Fault { kind: FaultKind::Outside { axis: 0 }, writing: true, texel, sampler: None, at })
    }
}
