//! Every allocation whose address the program or a kernel has had, live or in quarantine.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use clsan_diagnostic::Diagnostic;
use clsan_engine::{Allocation, Region, RegionKind};
use clsan_os::guard::PageGuard;
use parking_lot::{Mutex, RwLock};

use super::{Rights, Storage};
use crate::checks::host_overrun::Redzone;
use crate::findings::bytes;
use crate::objects::Device;
use crate::{Call, StackId};

const QUARANTINED: usize = 512;
/// Of address space: the pages themselves are given back.
const QUARANTINED_BYTES: usize = 64 << 30;
/// Allocations up to this size keep their pages and are used again, which costs far less than mapping new ones.
const SMALL: usize = 64 << 10;
const SPARES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Buffer,
    Image,
    /// Shared virtual memory. The host must map it to use it, unless it is fine-grained.
    Shared {
        fine: bool,
    },
    /// Unified shared memory, and the device that it was made for.
    Unified(Usm, Option<Device>),
    /// The host's copy of a mapped region.
    Staging,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usm {
    Host,
    /// Only commands may touch it.
    Device,
    Shared,
}

impl Purpose {
    pub fn a_noun(self) -> &'static str {
        match self {
            Self::Buffer => "a buffer",
            Self::Image => "an image",
            Self::Shared { .. } => "an SVM block",
            Self::Unified(Usm::Host, _) => "a host USM block",
            Self::Unified(Usm::Device, _) => "a device USM block",
            Self::Unified(Usm::Shared, _) => "a shared USM block",
            Self::Staging => "a mapped region",
        }
    }

    pub fn is_host_visible(self) -> bool {
        self.is_block() || self == Self::Staging
    }

    /// Whether the host may use it through a pointer, and so could run past its end.
    pub fn has_redzone(self) -> bool {
        self.is_host_visible() && !matches!(self, Self::Unified(Usm::Device, _))
    }

    /// Whether the program holds it by a pointer, and frees it by that.
    pub fn is_block(self) -> bool {
        matches!(self, Self::Shared { .. } | Self::Unified(..))
    }

    /// Whether the host may use it without mapping it.
    pub fn is_fine(self) -> bool {
        matches!(self, Self::Shared { fine: true } | Self::Unified(Usm::Host | Usm::Shared, _))
    }

    /// For a block: its family, and the function that frees it.
    pub fn words(self) -> (&'static str, &'static str) {
        if matches!(self, Self::Unified(..)) { ("USM", "clMemBlockingFreeINTEL") } else { ("SVM", "clSVMFree") }
    }

    pub(crate) fn family(self) -> &'static str {
        self.words().0
    }

    pub(crate) fn free_call(self) -> &'static str {
        self.words().1
    }
}

/// The facts about an allocation that findings tell.
#[derive(Clone, Copy)]
pub struct Identity {
    pub purpose: Purpose,
    pub start: usize,
    pub size: usize,
    pub created: Call,
}

impl Identity {
    /// Adds a note that reads `{subject} a buffer of 16 bytes created at main.c:3`.
    pub fn note(&self, diagnostic: Diagnostic, subject: &str) -> Diagnostic {
        diagnostic.note_at(format!("{subject} {}", self.describe()), self.created.site(), "")
    }

    pub fn describe(&self) -> String {
        let verb = match self.purpose {
            Purpose::Buffer | Purpose::Image => "created",
            Purpose::Shared { .. } | Purpose::Unified(..) => "allocated",
            Purpose::Staging => "mapped",
        };
        format!("{} of {} {verb}", self.purpose.a_noun(), bytes(self.size))
    }

    pub fn note_address(&self, diagnostic: Diagnostic, address: usize) -> Diagnostic {
        self.note(diagnostic, &format!("the address is {}", position(address, self.start..self.start + self.size)))
    }
}

/// Reads `8 bytes into`, `just past the end of` and so on.
pub fn position(address: usize, block: Range<usize>) -> String {
    match address {
        _ if address < block.start => format!("{} before", bytes(block.start - address)),
        _ if address == block.start => "the start of".into(),
        _ if address < block.end => format!("{} into", bytes(address - block.start)),
        _ if address == block.end => "just past the end of".into(),
        _ => format!("{} past the end of", bytes(address - block.end)),
    }
}

/// An allocation and its story, which outlive its storage.
pub struct Record {
    /// Keeps the host out. Declared first, so that it goes before its pages.
    pub guard: Mutex<Option<PageGuard>>,
    pub(crate) redzone: Redzone,
    pub allocation: Arc<Allocation>,
    pub purpose: Purpose,
    pub rights: Rights,
    pub created: Call,
    pub released: OnceLock<StackId>,
}

impl Record {
    pub fn start(&self) -> usize {
        self.allocation.as_ptr() as usize
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start()..self.start() + self.allocation.size()
    }

    pub fn identity(&self) -> Identity {
        Identity { purpose: self.purpose, start: self.start(), size: self.allocation.size(), created: self.created }
    }

    pub fn region(&self) -> Region {
        Region {
            allocation: self.allocation.clone(),
            offset: 0,
            size: self.allocation.size(),
            kind: match self.purpose {
                Purpose::Buffer | Purpose::Staging => RegionKind::Buffer,
                Purpose::Image => RegionKind::Image,
                Purpose::Shared { .. } => RegionKind::Svm,
                Purpose::Unified(..) => RegionKind::Usm,
            },
            readable: self.rights.read,
            writable: self.rights.write,
            created: self.created.stack.resolve(),
            released: self.released.get().map(|stack| stack.resolve()),
        }
    }
}

#[derive(Clone)]
pub struct Entry {
    pub record: Arc<Record>,
    pub storage: Weak<Storage>,
}

struct Registry {
    entries: BTreeMap<usize, Entry>,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
}

static REGISTRY: RwLock<Registry> =
    RwLock::new(Registry { entries: BTreeMap::new(), quarantine: VecDeque::new(), quarantined_bytes: 0 });
/// An allocation, after the guard of the page behind it if it has one.
type Spare = (Option<PageGuard>, Arc<Allocation>);
static SPARE: Mutex<VecDeque<Spare>> = Mutex::new(VecDeque::new());

/// Zeroed memory that counts as unwritten. With `has_redzone`, it may come with a guard on the page behind it.
pub fn allocate(size: usize, has_redzone: bool) -> Option<(Arc<Allocation>, Option<PageGuard>)> {
    let mut spares = SPARE.lock();
    // The record that had one may still be on its way out.
    let is_usable =
        |(guard, spare): &Spare| spare.suits(size) && (has_redzone || guard.is_none()) && Arc::strong_count(spare) == 1;
    let is_best = |spare: &Spare| spare.0.is_some() == has_redzone && is_usable(spare);
    let spare = spares.iter().rposition(is_best).or_else(|| spares.iter().rposition(is_usable));
    let spare = spare.and_then(|index| spares.remove(index));
    drop(spares);
    if let Some((guard, mut spare)) = spare
        && let Some(allocation) = Arc::get_mut(&mut spare)
    {
        allocation.recycle(size);
        return Some((spare, guard));
    }
    Some((Arc::new(Allocation::new(size)?), None))
}

pub fn add(entry: Entry) {
    REGISTRY.write().entries.insert(entry.record.start(), entry);
}

/// Keeps the addresses of an allocation that is no longer used, and lets the oldest such go.
pub fn quarantine(record: &Record) {
    if record.allocation.size() > SMALL {
        record.allocation.retire();
    }
    let mut evicted = Vec::new();
    let mut registry = REGISTRY.write();
    registry.quarantine.push_back(record.start());
    registry.quarantined_bytes += record.allocation.size();
    while registry.quarantine.len() > QUARANTINED || registry.quarantined_bytes > QUARANTINED_BYTES {
        let Some(entry) = registry.quarantine.pop_front().and_then(|start| registry.entries.remove(&start)) else {
            break;
        };
        registry.quarantined_bytes -= entry.record.allocation.size();
        evicted.push(entry.record);
    }
    drop(registry);
    evicted.iter_mut().for_each(recycle);
}

/// Gives up an allocation that no pointer is expected to reach any more.
pub fn recycle(record: &mut Arc<Record>) {
    let Some(Record { guard, redzone, allocation, .. }) = Arc::get_mut(record) else { return };
    *guard.get_mut() = None;
    if allocation.size() <= SMALL && Arc::strong_count(allocation) == 1 {
        let spare = (redzone.take_guard(), allocation.clone());
        let mut spares = SPARE.lock();
        spares.push_back(spare);
        let _oldest = (spares.len() > SPARES).then(|| spares.pop_front());
    }
}

/// The allocation that holds an address, counting its margins.
pub fn find(address: usize) -> Option<Entry> {
    // The wait is bounded for the sake of the crash report.
    let registry = REGISTRY.try_read_for(Duration::from_secs(2))?;
    let (_, entry) = registry.entries.range(..=address.saturating_add(Allocation::REDZONE)).next_back()?;
    (address < entry.record.addresses().end + Allocation::REDZONE).then(|| entry.clone())
}

/// Those whose address the program holds, and has not given back.
pub fn held_by_host() -> Vec<Arc<Record>> {
    let registry = REGISTRY.read();
    let records = registry.entries.values().map(|entry| &entry.record);
    records.filter(|record| record.purpose.is_host_visible() && record.released.get().is_none()).cloned().collect()
}
