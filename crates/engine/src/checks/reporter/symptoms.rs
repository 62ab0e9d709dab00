//! Tracks what earlier mistakes have done to the running group, so that later findings can name their likely cause.
//!
//! An invalid read returns a tainted zero, whose direct uses are not reported. Once that zero, an uninitialised address
//! or a divergence has affected a work-item's control flow, its findings are still made, but as symptoms that follow
//! from the first mistake.

use clsan_ir::SourceLocId;
use clsan_ir::abi::taint::INVALID_READ;
use clsan_passes::{Decision, SiteKind};
use rustc_hash::FxHashMap;

use super::FindingId;
use crate::exec::Machine;

/// The taint of a value from an invalid read at a site. An untainted value has 0.
pub fn taint_of(site: u32) -> u64 {
    INVALID_READ | u64::from(site)
}

#[derive(Default)]
pub struct Symptoms {
    /// By work-item: the first mistake that decided its control flow. Empty while there is none.
    causes: Vec<Option<FindingId>>,
    /// By site: the finding behind its latest invalid read.
    invalid_reads: FxHashMap<u32, FindingId>,
    /// The taints of the addresses of upcoming accesses, by work-item, location and address.
    tainted_addresses: FxHashMap<(u32, SourceLocId, u64), u64>,
    /// By work-item and location: the finding for an undefined value that decided what is accessed there.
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

    /// The further findings of a work-item may follow from `cause`, unless it has an earlier one.
    pub fn set_cause(&mut self, item: u32, cause: FindingId) {
        self.causes.resize(self.causes.len().max(item as usize + 1), None);
        self.causes[item as usize].get_or_insert(cause);
    }

    pub fn set_cause_in_group(&mut self, machine: &Machine, cause: FindingId) {
        (0..machine.items() as u32).rev().for_each(|item| self.set_cause(item, cause));
    }

    /// Like [`Self::set_cause`], and also for the work-item's invalid accesses at a location.
    pub fn set_cause_of_address(&mut self, item: u32, loc: SourceLocId, cause: FindingId) {
        self.set_cause(item, cause);
        self.undefined_addresses.entry((item, loc)).or_insert(cause);
    }

    pub fn cause_of_address(&self, item: u32, loc: SourceLocId) -> Option<FindingId> {
        self.undefined_addresses.get(&(item, loc)).copied()
    }

    /// Returns the taint of the value that was read.
    pub fn invalid_read(&mut self, site: u32, cause: FindingId) -> u64 {
        self.invalid_reads.insert(site, cause);
        taint_of(site)
    }

    pub fn cause_of_taint(&self, taint: u64) -> Option<FindingId> {
        self.invalid_reads.get(&(taint.checked_sub(INVALID_READ)? as u32)).copied()
    }

    pub fn load_taint(&self, address: u64, bytes: u64) -> Option<u64> {
        (address..address + bytes).filter_map(|address| self.memory.get(&address).copied()).max()
    }

    /// With the taint 0, copies the taints at `source`, or clears them if that is 0 too.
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

    /// A tainted value has decided something. `value` is the address, if it decided one.
    pub fn taint_used(&mut self, machine: &Machine, site: u32, taint: u64, value: u64) {
        let SiteKind::Decision(decision) = machine.run.code.site(site).kind else { return };
        let Some(cause) = self.cause_of_taint(taint) else { return };
        let item = machine.item().local;
        match decision {
            Decision::Address => {
                self.tainted_addresses.insert((item, machine.run.code.loc(site), value), taint);
            }
            Decision::Coordinate => self.pixel_taint = taint,
            Decision::Extent => self.set_cause_in_group(machine, cause),
            _ => self.set_cause(item, cause),
        }
    }

    /// The invalid read that the address of the running access was computed from. Call once for each access.
    #[inline]
    pub fn take_address_taint(&mut self, machine: &Machine, site: u32, address: u64) -> Option<FindingId> {
        if self.tainted_addresses.is_empty() {
            return None;
        }
        let key = (machine.item().local, machine.run.code.loc(site), address);
        let taint = self.tainted_addresses.remove(&key)?;
        self.cause_of_taint(taint)
    }
}
