//! Records which bytes of its arguments a short run reads at each site, as they were before the run.

use clsan_passes::Mode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::WorkItem;
use crate::exec::{Aborted, AccessRequest, HookResult, Machine};

const MAX_STEPS: u32 = 100_000;
const MAX_READS_PER_SITE: usize = 256;
/// Writes are recorded in words of this size, and only the start of a long one.
const WORD: u64 = 2;
const MAX_WRITE: u64 = 4096;

#[derive(Default)]
pub struct ReadSample {
    /// By site and parameter: the addresses that were read.
    pub reads: FxHashMap<(u32, usize), FxHashSet<u64>>,
    /// By two parameters: the sites at which a work-item wrote bytes through the first and read them through the second.
    pub aliased: FxHashMap<[usize; 2], [u32; 2]>,
    /// By word: its last writer, with the parameter and the site.
    written: FxHashMap<u64, (WorkItem, usize, u32)>,
    steps: u32,
}

impl ReadSample {
    #[cold]
    pub fn record(&mut self, machine: &Machine, mode: Mode, request: AccessRequest) -> HookResult {
        let AccessRequest { site, pointer, bytes, .. } = request;
        if pointer.object < machine.run.prepared.parameters && machine.object(pointer.object).region().is_some() {
            let end = pointer.address.saturating_add(bytes.min(MAX_WRITE));
            let words = pointer.address / WORD..end.div_ceil(WORD);
            if mode.writes() {
                self.written.extend(words.map(|word| (word, (machine.item(), pointer.object, site))));
            } else if let Some(&(item, object, write)) = words.into_iter().find_map(|word| self.written.get(&word)) {
                // One byte of a word says nothing of the other.
                if item == machine.item() && bytes >= WORD {
                    self.aliased.entry([object, pointer.object]).or_insert([write, site]);
                }
            } else {
                let reads = self.reads.entry((site, pointer.object)).or_default();
                reads.extend(Some(pointer.address).filter(|_| reads.len() < MAX_READS_PER_SITE));
            }
        }
        self.spend()
    }

    /// Counts an access, or a poll of a loop. The limit is not one of time, so that every run takes the same sample.
    pub fn spend(&mut self) -> HookResult {
        self.steps += 1;
        if self.steps < MAX_STEPS { Ok(()) } else { Err(Aborted) }
    }
}
