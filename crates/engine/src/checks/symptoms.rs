//! Tracks what earlier mistakes have done to the running group, so that later findings can name their likely cause.
//!
//! A direct use of the zero from an invalid read is silent. Once that zero, an unwritten address or a divergence has
//! decided where a work-item goes, its findings are still made, but follow from that mistake.

use std::ops::Range;

use clsan_ir::SourceLocId;
use clsan_passes::{Decision, SiteKind};
use rustc_hash::FxHashMap;

use super::ReportingMonitor;
use super::findings::FindingId;
use crate::exec::Machine;

#[derive(Default)]
pub struct Symptoms {
    /// By work-item: the first mistake that decided its control flow. Empty while there is none.
    causes: Vec<Option<FindingId>>,
    /// By site: the finding behind its latest invalid read. A taint is one more than such a site.
    invalid_reads: FxHashMap<u32, FindingId>,
    /// The taints of the addresses of coming accesses, by work-item, place and address.
    tainted_addresses: FxHashMap<(u32, SourceLocId, u64), u64>,
    /// By work-item and place: the finding for an undefined value that decided what is accessed there.
    undefined_addresses: FxHashMap<(u32, SourceLocId), FindingId>,
    /// The taint of each byte of private and local memory that has one.
    memory: FxHashMap<u64, u64>,
    /// The taint of the running image access: from its coordinates, or from its own fault.
    pub pixel_taint: u64,
}

impl Symptoms {
    pub fn start_group(&mut self, machine: &mut Machine) {
        self.causes.clear();
        self.tainted_addresses.clear();
        self.undefined_addresses.clear();
        self.memory.clear();
        machine.context.tainted_bytes = 0;
    }

    #[inline]
    pub fn cause_in(&self, item: u32) -> Option<FindingId> {
        *self.causes.get(item as usize)?
    }

    pub fn cause_in_group(&self) -> Option<FindingId> {
        self.causes.iter().flatten().next().copied()
    }

    /// The further findings of these work-items may follow from `cause`.
    pub fn derail(&mut self, items: Range<usize>, cause: FindingId) {
        self.causes.resize(self.causes.len().max(items.end), None);
        self.causes[items].iter_mut().for_each(|known| _ = known.get_or_insert(cause));
    }

    /// Likewise for one work-item, and also for its bad accesses at a place.
    pub fn derail_address(&mut self, item: u32, loc: SourceLocId, cause: FindingId) {
        self.derail(item as usize..item as usize + 1, cause);
        self.undefined_addresses.entry((item, loc)).or_insert(cause);
    }

    pub fn cause_of_address(&self, item: u32, loc: SourceLocId) -> Option<FindingId> {
        self.undefined_addresses.get(&(item, loc)).copied()
    }

    /// Gives the taint of the value that was read.
    pub fn invalid_read(&mut self, site: u32, cause: FindingId) -> u64 {
        self.invalid_reads.insert(site, cause);
        u64::from(site) + 1
    }

    pub fn cause_of_taint(&self, taint: u64) -> Option<FindingId> {
        self.invalid_reads.get(&(taint.checked_sub(1)? as u32)).copied()
    }

    pub fn load_taint(&self, address: u64, bytes: u64) -> Option<u64> {
        (address..address + bytes).find_map(|address| self.memory.get(&address).copied())
    }

    /// With the taint 0, the bytes get the taints of those at `source`, which may be 0 too.
    pub fn store_taint(&mut self, machine: &mut Machine, address: u64, bytes: u64, taint: u64, source: u64) {
        if !machine.is_private_or_local(address) || taint == 0 && self.memory.is_empty() {
            return;
        }
        let copied = |offset| self.memory.get(&(source + offset)).copied().filter(|_| source != 0);
        let taints: Vec<_> = (0..bytes).map(|offset| if taint == 0 { copied(offset) } else { Some(taint) }).collect();
        for (address, taint) in (address..).zip(taints) {
            match taint {
                Some(taint) => self.memory.insert(address, taint),
                None => self.memory.remove(&address),
            };
        }
        machine.context.tainted_bytes = self.memory.len() as u64;
    }
}

impl ReportingMonitor<'_> {
    /// `value` is the address, if that is what was decided.
    pub fn decided_by_taint(&mut self, machine: &Machine, site: u32, taint: u64, value: u64) {
        let SiteKind::Decision(decision) = self.run.code.site(site).kind else { return };
        let Some(cause) = self.symptoms.cause_of_taint(taint) else { return };
        let item = machine.item().local;
        match decision {
            Decision::Address => {
                self.symptoms.tainted_addresses.insert((item, self.run.code.loc(site), value), taint);
            }
            Decision::Coordinate => self.symptoms.pixel_taint = taint,
            Decision::Extent => self.symptoms.derail(0..machine.items(), cause),
            _ => self.symptoms.derail(item as usize..item as usize + 1, cause),
        }
    }

    /// The invalid read that the address of the running access was computed from. Call once for each access.
    #[inline]
    pub(super) fn take_address_taint(&mut self, machine: &Machine, site: u32, address: u64) -> Option<FindingId> {
        if self.symptoms.tainted_addresses.is_empty() {
            return None;
        }
        let key = (machine.item().local, self.run.code.loc(site), address);
        let taint = self.symptoms.tainted_addresses.remove(&key)?;
        self.symptoms.cause_of_taint(taint)
    }
}
