//! The current mappings of one object or allocation, of which there may be thousands.

use std::collections::BTreeMap;
use std::sync::Arc;

use clsan_os::intervals::IntervalMap;

use super::{Access, Footprint, Mapping, Span};

#[derive(Default)]
pub struct Mappings {
    /// By address and number.
    all: BTreeMap<(usize, u64), Arc<Mapping>>,
    /// For each [`Access`] of the host's, by their bytes and number.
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

    /// Takes out the latest one that gave the program this address.
    pub fn take(&mut self, address: usize) -> Option<Arc<Mapping>> {
        let mapping = self.all.range((address, 0)..=(address, u64::MAX)).next_back()?.1.clone();
        self.remove(&mapping);
        Some(mapping)
    }

    /// Those with this access of the host's that share a byte with a span.
    pub fn overlapping(&self, span: Span, access: Access) -> impl Iterator<Item = &Arc<Mapping>> {
        let near = self.by_bytes[access as usize].overlapping(span.hull()).map(|(.., mapping)| mapping);
        near.filter(move |mapping| mapping.span.overlaps(&span))
    }

    /// Those that the device must not make this access under.
    pub fn excluding(&self, footprint: &Footprint) -> impl Iterator<Item = &Arc<Mapping>> {
        let accesses = [Access::Write, Access::Read].into_iter().filter(|access| access.clashes(footprint.access));
        let near = accesses.flat_map(|access| self.by_bytes[access as usize].overlapping(footprint.bytes.hull()));
        near.map(|(.., mapping)| mapping).filter(|mapping| mapping.excludes(footprint))
    }
}
