//! Numbers the pairs of sites at which a work-item has read a word and then written it.
//!
//! The write's record replaces the read's, and has room for one number. But the read still matters: it races with
//! another work-item's write of the same value, which the write tolerates.

use rustc_hash::FxHashMap;

use super::records::Record;
use super::{AccessKind, AccessTime};

#[derive(Default)]
pub struct Updates {
    /// The sites of the read and of the write.
    pairs: Vec<[u32; 2]>,
    numbers: FxHashMap<[u32; 2], u32>,
}

impl Updates {
    /// The record of a write. `read_site` is that of the read of the same bytes that it replaces.
    #[inline]
    pub fn record(&mut self, time: AccessTime, read_site: u32, write_site: u32, bytes: u8) -> Record {
        let pair = [read_site, write_site];
        let number = *self.numbers.entry(pair).or_insert_with(|| {
            self.pairs.push(pair);
            self.pairs.len() as u32 - 1
        });
        if number <= Record::MAX_SITE {
            Record::new(time, number, AccessKind::UPDATE, bytes)
        } else {
            Record::new(time, write_site, AccessKind::WRITE, bytes)
        }
    }

    /// The site of the read that a record has replaced, if any, and its own.
    pub fn sites(&self, record: Record) -> (Option<u32>, u32) {
        if !record.is_update() {
            return (None, record.site());
        }
        let [read_site, write_site] = self.pairs[record.site() as usize];
        (Some(read_site), write_site)
    }
}
