//! Resolves the addresses that a running kernel loads from memory or makes from integers.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clsan_diagnostic::problem::host::AllocationKind;
use clsan_diagnostic::problem::kernel::EarlierWrite;
use clsan_engine::{AddressMap, HostMemory, Located, Region};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::memory::{BeforeCommand, OpenStorage, host, registry};
use crate::objects::IndirectAccess;
use crate::openmp::{self, RegionLaunch};
use crate::order::Task;

pub struct LaunchAddressMap<'a> {
    task: &'a Arc<Task>,
    /// The stack of the thread that enqueued the kernel.
    stack: Range<usize>,
    /// The storage that the kernel has reached through pointers in memory, by its address.
    reached: Mutex<FxHashMap<usize, OpenStorage>>,
    /// The ranges that are already open for the kernel's arguments.
    opened: &'a [(OpenStorage, Range<usize>)],
    /// For each of those that the kernel has overrun, the rest of its storage, opened on demand.
    rests: Vec<OnceLock<Vec<OpenStorage>>>,
    indirect: &'a IndirectAccess,
    /// For an OpenMP region: its checks, and whether it reads and whether it writes through pointers in memory.
    pub region: Option<(&'a RegionLaunch, (bool, bool))>,
    /// For the storage that the kernel may write: what was written before.
    pub before: Mutex<Vec<BeforeCommand>>,
}

impl<'a> LaunchAddressMap<'a> {
    pub fn new(
        task: &'a Arc<Task>,
        stack: Range<usize>,
        opened: &'a [(OpenStorage, Range<usize>)],
        indirect: &'a IndirectAccess,
    ) -> Self {
        let rests = opened.iter().map(|_| OnceLock::new()).collect();
        Self { task, stack, reached: Mutex::default(), opened, rests, indirect, region: None, before: Mutex::default() }
    }

    /// The arguments' storage that the kernel has used beyond their own bytes.
    pub fn overrun(&self) -> impl Iterator<Item = &OpenStorage> {
        self.opened.iter().zip(&self.rests).filter(|(_, rest)| rest.get().is_some()).map(|((opened, _), _)| opened)
    }

    pub fn into_reached(self) -> impl Iterator<Item = OpenStorage> {
        self.reached.into_inner().into_values()
    }

    fn is_declared(&self, entry: &registry::RegistryEntry) -> bool {
        entry.storage.upgrade().is_none_or(|storage| {
            self.indirect.allows(&storage)
                || self.opened.iter().any(|(opened, _)| Arc::ptr_eq(&opened.storage, &storage))
        })
    }

    fn open_reached(&self, entry: &registry::RegistryEntry) {
        let mut reached = self.reached.lock();
        let whole = 0..entry.record.allocation.size();
        if let Some(storage) = entry.storage.upgrade().filter(|_| !reached.contains_key(&entry.record.start())) {
            // Opening host-backed memory again would undo what the kernel has written so far.
            let is_argument = self.opened.iter().any(|(opened, range)| {
                Arc::ptr_eq(&opened.storage, &storage) && (*range == whole || storage.host_backing().is_some())
            });
            if !is_argument {
                storage.uses.add(self.task);
                reached.insert(entry.record.start(), storage.open(whole));
                self.before.lock().extend(storage.before_command());
            }
        }
    }
}

impl AddressMap for LaunchAddressMap<'_> {
    fn open_whole(&self, region: &Region) {
        let is_of_region =
            |(opened, _): &&(OpenStorage, _)| Arc::ptr_eq(&opened.storage.record.allocation, &region.allocation);
        let Some(index) = self.opened.iter().position(|argument| is_of_region(&argument)) else { return };
        self.rests[index].get_or_init(|| {
            // Opening host-backed bytes again would undo what the kernel has written so far.
            let mut open: Vec<_> = self.opened.iter().filter(is_of_region).map(|(_, range)| range.clone()).collect();
            open.sort_by_key(|range| range.start);
            let size = region.allocation.size();
            let mut done = 0;
            let gaps = open.into_iter().chain(std::iter::once(size..size)).map(|range| {
                let gap = done..range.start;
                done = done.max(range.end);
                gap
            });
            gaps.filter(|gap| !gap.is_empty()).map(|gap| self.opened[index].0.storage.open(gap)).collect()
        });
    }

    fn is_stale(&self, addresses: Range<u64>) -> bool {
        self.region.is_some_and(|(region, _)| region.is_stale(addresses.start as usize..addresses.end as usize))
    }

    fn writers_around(&self, region: &Region, gap: Range<u64>) -> Vec<EarlierWrite> {
        let storage = registry::find(region.allocation.as_ptr() as usize).and_then(|entry| entry.storage.upgrade());
        storage.map(|storage| storage.writers_around(region, gap)).unwrap_or_default()
    }

    fn locate(&self, address: u64) -> Located {
        let address = address as usize;
        match registry::find(address) {
            Some(entry) if entry.record.kind == AllocationKind::Staging => Located::Host(HostMemory::Mapped),
            Some(entry) => {
                self.open_reached(&entry);
                match self.region {
                    Some((region, usage)) => region.reach(&entry.record.addresses(), usage),
                    None => openmp::on_write(&entry.record.addresses()),
                }
                let region = entry.record.region_at(address);
                Located::Device(if self.is_declared(&entry) {
                    region
                } else {
                    Region { readable: false, writable: false, ..region }
                })
            }
            None if self.stack.contains(&address) => Located::Host(HostMemory::Stack),
            None => host::classify(address).map_or(Located::Nothing, Located::Host),
        }
    }
}
