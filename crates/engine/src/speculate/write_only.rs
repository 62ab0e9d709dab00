//! Race checks for memory that a launch only writes. They do not know who has written, which makes them small.

use super::race_shadows::Granularity;
use crate::exec::{Aborted, HookResult, LaneAccess, abort_if};
use crate::memory::SharedBytes;

/// A bit for each unit that one thread has written. A second write aborts.
pub struct WriteBitmap {
    bits: Vec<u64>,
    granularity: Granularity,
    /// For each block of `bits`, whether any may be set.
    used: Vec<bool>,
}

const BLOCK: usize = 512;

impl WriteBitmap {
    pub fn new(bytes: usize, granularity: Granularity) -> Self {
        let words = granularity.covering(0..bytes).len().div_ceil(64);
        Self { bits: vec![0; words], granularity, used: vec![false; words.div_ceil(BLOCK)] }
    }

    #[inline(always)]
    pub fn add(&mut self, access: LaneAccess, start: u64) -> HookResult {
        let bits = &mut self.bits[..];
        let used = &mut self.used[..];
        self.granularity.each(access, start, |_, unit| {
            let word = unit / 64;
            let bit = 1 << (unit % 64);
            used[word / BLOCK] = true;
            bits[word] ^= bit;
            abort_if(bits[word] & bit == 0)
        })
    }

    pub fn merge(&mut self, other: &Self) -> HookResult {
        let mut repeated = 0;
        let blocks = self.bits.chunks_mut(BLOCK).zip(other.bits.chunks(BLOCK)).zip(&other.used);
        for (own, other) in
            blocks.filter(|(_, is_used)| **is_used).flat_map(|((own, other), _)| own.iter_mut().zip(other))
        {
            repeated |= *own & other;
            *own |= other;
        }
        abort_if(repeated != 0)
    }
}

/// The values that one thread has stored. If memory holds them all after the launch, no two stores differed.
pub struct StoreLog {
    /// Each a unit and its value.
    entries: Vec<[u32; 2]>,
    /// A direct-mapped cache of entries, which keeps most repeated stores out of the log.
    recent: Box<[Option<[u32; 2]>; RECENT]>,
    granularity: Granularity,
    units: usize,
}

const RECENT: usize = 1024;

impl StoreLog {
    pub fn can_hold(bytes: usize, granularity: Granularity) -> bool {
        u32::try_from(granularity.covering(0..bytes).len()).is_ok()
    }

    pub fn new(bytes: usize, granularity: Granularity) -> Self {
        let units = granularity.covering(0..bytes).len();
        Self { entries: Vec::new(), recent: Box::new([None; _]), granularity, units }
    }

    #[inline(always)]
    pub fn add(&mut self, access: LaneAccess, start: u64) -> HookResult {
        let Self { entries, recent, .. } = self;
        self.granularity.each_with_value(access, start, |_, unit, value| {
            let entry = [unit as u32, value.ok_or(Aborted)?];
            if recent[unit % RECENT].replace(entry) != Some(entry) {
                entries.push(entry);
            }
            Ok(())
        })?;
        if self.entries.len() <= 2 * self.units { Ok(()) } else { self.compact() }
    }

    #[cold]
    fn compact(&mut self) -> HookResult {
        self.entries.sort_unstable();
        self.entries.dedup();
        abort_if(self.entries.len() > self.units)
    }

    /// Call when all threads have ended.
    pub fn verify(&self, memory: SharedBytes) -> HookResult {
        let held = |unit: u32| match self.granularity.unit_bytes() {
            1 => memory.load::<1>(unit as usize)[0].into(),
            _ => u32::from_le_bytes(memory.load(4 * unit as usize)),
        };
        abort_if(self.entries.iter().fold(0, |differences, &[unit, value]| differences | held(unit) ^ value) != 0)
    }
}
