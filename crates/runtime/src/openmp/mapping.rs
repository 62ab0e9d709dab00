//! The device's data environment: which device memory is a copy of which host memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clsan_diagnostic::Kind;
use clsan_diagnostic::problem::openmp::{MapClause, MapOrigin, MapType};
use clsan_engine::{Region, SharedBytes};
use clsan_os::guard::PageGuard;
use parking_lot::Mutex;

use super::mirror::Mirror;
use crate::memory::registry;
use crate::{StackId, findings};

pub struct Mapping {
    /// Catches the host reading stale data. Declared before `mirror`, so that it is dropped before its pages are.
    pub guard: Mutex<Option<PageGuard>>,
    pub host: Range<usize>,
    pub device: Range<usize>,
    pub clause: Arc<MapClause>,
    pub created: StackId,
    /// `None` if the copies are not compared, as when clsan cannot tell how long the host's memory lives.
    pub mirror: Option<Mutex<Mirror>>,
}

impl Mapping {
    pub fn with_mirror(&self, work: impl FnOnce(&mut Mirror)) {
        if let Some(mirror) = &self.mirror {
            work(&mut mirror.lock());
        }
    }
}

/// Mappings that do not overlap, by their first addresses.
type Index = BTreeMap<usize, Arc<Mapping>>;

struct Environment {
    by_host: Index,
    by_device: Index,
    /// The `declare target` variables whose device addresses are not known yet: each with its initial value.
    declared: Vec<(usize, Vec<u8>)>,
}

static ENVIRONMENT: Mutex<Environment> =
    Mutex::new(Environment { by_host: Index::new(), by_device: Index::new(), declared: Vec::new() });
/// Spares other programs the lock.
static ANY_EXIST: AtomicBool = AtomicBool::new(false);

pub fn any_exist() -> bool {
    ANY_EXIST.load(Relaxed)
}

fn overlapping(index: &Index, range: &Range<usize>, end: impl Fn(&Mapping) -> usize) -> Vec<Arc<Mapping>> {
    let before_end = index.range(..range.end).rev().map(|(_, mapping)| mapping);
    before_end.take_while(|mapping| end(mapping) > range.start).cloned().collect()
}

pub fn on_host(addresses: &Range<usize>) -> Vec<Arc<Mapping>> {
    overlapping(&ENVIRONMENT.lock().by_host, addresses, |mapping| mapping.host.end)
}

pub fn on_device(addresses: &Range<usize>) -> Vec<Arc<Mapping>> {
    overlapping(&ENVIRONMENT.lock().by_device, addresses, |mapping| mapping.device.end)
}

/// Records that a new block holds a copy of `host` at the address `device`, and confines kernels to that part of it.
/// The runtime allocates an array from its start, even for a section that starts later.
pub fn add(host: Range<usize>, device: usize, clause: MapClause, created: StackId) {
    let Some(record) = registry::find(device).map(|entry| entry.record) else { return };
    if device.saturating_add(host.len()) > record.addresses().end {
        return;
    }
    let offset = device - record.start();
    let clause = Arc::new(clause);
    let region = Region { offset, size: host.len(), clause: Some(clause.clone()), ..record.region() };
    let mut parts = record.parts.write();
    let position = parts.partition_point(|part| part.offset < offset);
    parts.insert(position, region.clone());
    drop(parts);
    insert(host, region, clause, created);
}

fn insert(host: Range<usize>, region: Region, clause: Arc<MapClause>, created: StackId) -> Arc<Mapping> {
    let start = region.bytes().as_ptr() as usize;
    let device = start..start + host.len();
    let is_checked = findings::is_enabled(Kind::Mapping) || findings::is_enabled(Kind::Uninitialized);
    let mirror = is_checked.then(|| Mirror::new(created, host.clone(), region)).flatten().map(Mutex::new);
    let mapping = Arc::new(Mapping { host, device, clause, created, mirror, guard: Mutex::default() });
    ANY_EXIST.store(true, Relaxed);
    let mut environment = ENVIRONMENT.lock();
    environment.by_host.insert(mapping.host.start, mapping.clone());
    environment.by_device.insert(mapping.device.start, mapping.clone());
    mapping
}

/// Takes out the mappings in some device memory.
pub fn remove(addresses: &Range<usize>) -> Vec<Arc<Mapping>> {
    let mappings = if any_exist() { on_device(addresses) } else { Vec::new() };
    for mapping in &mappings {
        let mut environment = ENVIRONMENT.lock();
        environment.by_device.remove(&mapping.device.start);
        environment.by_host.remove(&mapping.host.start);
    }
    mappings
}

/// Records a `declare target` variable as its module is loaded, while it has its initial value.
pub fn declare_variable(variable: SharedBytes) {
    ENVIRONMENT.lock().declared.push((variable.as_ptr() as usize, variable.to_vec()));
}

/// Runs before the module of a `declare target` variable is unloaded. Returns the variable's mapping.
pub fn forget_variable(addresses: &Range<usize>) -> Vec<Arc<Mapping>> {
    ENVIRONMENT.lock().declared.retain(|(start, _)| *start != addresses.start);
    on_host(addresses).iter().flat_map(|mapping| remove(&mapping.device)).collect()
}

/// Makes a mapping for each `declare target` variable that has none. The runtime must have loaded their programs.
pub fn find_variables(device_address: &dyn Fn(usize) -> Option<usize>) {
    let declared = std::mem::take(&mut ENVIRONMENT.lock().declared);
    for (start, initial) in declared {
        let Some(device) = device_address(start) else { continue };
        let Some(region) = registry::find(device).map(|entry| entry.record.region_at(device)) else { continue };
        let size = initial.len();
        if region.bytes().as_ptr() as usize == device && region.size == size && region.writable {
            let origin = MapOrigin::DeclareTarget;
            let clause = MapClause { item: None, map_type: MapType::To, origin, size: size as u64, skipped: 0 };
            let mapping = insert(start..start + size, region, clause.into(), StackId::default());
            mapping.with_mirror(|mirror| mirror.start_from(initial));
        }
    }
}
