//! The current mappings of one object or allocation, of which there may be thousands.

use std::collections::BTreeMap;
use std::sync::Arc;

use clsan_diagnostic::problem::host::Access;
use clsan_os::intervals::IntervalMap;

use super::{Footprint, Mapping, Span};

#[derive(Default)]
pub struct Mappings {
    /// By address and number.
    all: BTreeMap<(usize, u64), Arc<Mapping>>,
    /// Indexed by the host's [`Access`], then keyed by bytes and number.
    by_bytes: [IntervalMap<u64, Arc<Mapping>>; 2],
}

impl Mappings {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Mapping>> {
        self.all.values()
    }

    pub fn add(&mut self, mapping: Arc<Mapping>) {
        self.by_bytes[mapping.host_access() as usize].insert(&mapping.span.hull(), mapping.number, mapping.clone());
        self.all.insert((mapping.address, mapping.number), mapping);
    }

    pub fn remove(&mut self, mapping: &Mapping) {
        self.by_bytes[mapping.host_access() as usize].remove(&mapping.span.hull(), mapping.number);
        self.all.remove(&(mapping.address, mapping.number));
    }

    /// Removes the latest mapping that returned this address.
    pub fn take(&mut self, address: usize) -> Option<Arc<Mapping>> {
        let mapping = self.all.range((address, 0)..=(address, u64::MAX)).next_back()?.1.clone();
        self.remove(&mapping);
        Some(mapping)
    }

    /// The mappings that overlap `span` and give the host this access.
    pub fn overlapping(&self, span: Span, access: Access) -> impl Iterator<Item = &Arc<Mapping>> {
        let near = self.by_bytes[access as usize].overlapping(span.hull()).map(|(.., mapping)| mapping);
        near.filter(move |mapping| mapping.span.overlaps(&span))
    }

    /// The mappings that forbid a command this access.
    pub fn conflicting(&self, footprint: &Footprint) -> impl Iterator<Item = &Arc<Mapping>> {
        let accesses =
            [Access::Write, Access::Read].into_iter().filter(|access| access.conflicts_with(footprint.access));
        let near = accesses.flat_map(|access| self.by_bytes[access as usize].overlapping(footprint.bytes.hull()));
        let mappings = near.map(|(.., mapping)| mapping);
        mappings.filter(|mapping| footprint.conflict(&Footprint::of(mapping.span, mapping.host_access())).is_some())
    }
}
