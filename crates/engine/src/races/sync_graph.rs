//! The order that release and acquire create between work-items.
//!
//! Each atomic location has a log of the releases made to it. What a work-item has acquired is a node in a graph whose
//! leaves are prefixes of those logs. Releasing and acquiring take constant time, and [`super::search`] walks the graph
//! only when two accesses would otherwise race.

use clsan_ir::abi::SubGroups;
use rustc_hash::FxHashMap;

use super::MemorySpace;
use super::happens_before::{AccessTime, Epoch};
use super::search::{Depth, Search};

/// How many releases had been published.
pub(super) type ReleaseTime = u32;

/// A node of the graph. Later nodes are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SyncNodeId(u32);

impl SyncNodeId {
    pub const NONE: Self = Self(0);
}

/// What a release makes visible. Each pair of epochs is for local and for global memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub group: u32,
    pub item: u32,
    pub layout: SubGroups,
    /// Whether other groups can acquire it.
    pub device: bool,
    /// The accesses of the work-item, its sub-group and its group before these epochs.
    pub own: [Epoch; 2],
    pub sub_group: [Epoch; 2],
    pub whole_group: [Epoch; 2],
    pub acquired: SyncNodeId,
}

impl Release {
    pub fn with_earlier(self, earlier: Self) -> Self {
        let latest = |a: [Epoch; 2], b: [Epoch; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        Self {
            device: self.device || earlier.device,
            own: latest(self.own, earlier.own),
            sub_group: latest(self.sub_group, earlier.sub_group),
            whole_group: latest(self.whole_group, earlier.whole_group),
            ..self
        }
    }

    fn covers(&self, then: AccessTime, memory: MemorySpace) -> bool {
        let is_before = |epochs: [Epoch; 2]| then.epoch < epochs[usize::from(memory != MemorySpace::Local)];
        is_before(self.whole_group)
            || then.item == self.item && is_before(self.own)
            || self.layout.of(then.item) == self.layout.of(self.item) && is_before(self.sub_group)
    }
}

/// The first releases of a log, as one group saw them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Prefix {
    pub log: u32,
    pub length: u32,
    pub reader: u32,
    pub device: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Node {
    Read(SyncNodeId, Prefix),
    Both(SyncNodeId, SyncNodeId),
}

#[derive(Clone, Copy)]
pub(super) struct LogEntry {
    pub release: Release,
    pub time: ReleaseTime,
}

#[derive(Default)]
pub(super) struct Nodes {
    /// Node 1 is the first. Each has acquired only releases from before its time.
    nodes: Vec<(Node, ReleaseTime)>,
    /// Groups run in order, so each log is sorted by group.
    pub logs: Vec<Vec<LogEntry>>,
}

impl Nodes {
    /// `known` is not [`SyncNodeId::NONE`].
    pub fn node(&self, known: SyncNodeId) -> (Node, ReleaseTime) {
        self.nodes[known.0 as usize - 1]
    }
}

/// Where a release is in the logs, and the epoch in which it was put there.
struct Publication {
    log: u32,
    index: u32,
    epoch: Epoch,
}

/// What one group has released.
struct Releases {
    /// The time of the first.
    start: ReleaseTime,
    /// None covers an access in this epoch or later.
    covered_until: Epoch,
}

#[derive(Default)]
pub struct SyncGraph {
    graph: Nodes,
    /// By time.
    publications: Vec<Publication>,
    /// By group.
    groups: Vec<Releases>,
    /// By address: in local memory, and elsewhere.
    log_at: [FxHashMap<u64, u32>; 2],
    search: Search,
    /// The last search that succeeded by a release of a whole group: its start, the group and the epochs.
    last_found: Option<(SyncNodeId, u32, [Epoch; 2])>,
}

impl SyncGraph {
    pub fn start_group(&mut self) {
        self.groups.push(Releases { start: self.now(), covered_until: 0 });
        self.log_at[0].clear();
    }

    fn now(&self) -> ReleaseTime {
        self.publications.len() as ReleaseTime
    }

    pub fn publish(&mut self, (address, memory): (u64, MemorySpace), release: Release, epoch: Epoch) {
        let time = self.now();
        let logs = &mut self.graph.logs;
        let log = *self.log_at[usize::from(memory != MemorySpace::Local)].entry(address).or_insert_with(|| {
            logs.push(Vec::new());
            logs.len() as u32 - 1
        });
        let entries = &mut logs[log as usize];
        if !entries.iter().rev().take(2).any(|known| known.release == release) {
            self.publications.push(Publication { log, index: entries.len() as u32, epoch });
            entries.push(LogEntry { release, time });
            let covered_until = &mut self.groups[release.group as usize].covered_until;
            let epochs = [release.own, release.sub_group, release.whole_group].into_iter().flatten();
            *covered_until = epochs.fold(*covered_until, Epoch::max);
        }
    }

    pub fn read(&mut self, known: SyncNodeId, (address, memory): (u64, MemorySpace), device: bool) -> SyncNodeId {
        let Some(&log) = self.log_at[usize::from(memory != MemorySpace::Local)].get(&address) else { return known };
        let length = self.graph.logs[log as usize].len() as u32;
        let prefix = Prefix { log, length, reader: self.groups.len() as u32 - 1, device };
        match (known != SyncNodeId::NONE).then(|| self.graph.node(known).0) {
            Some(Node::Read(_, last)) if last == prefix => known,
            Some(Node::Read(rest, last)) if (last.log, last.device) == (log, device) => {
                self.add(Node::Read(rest, prefix))
            }
            _ => self.add(Node::Read(known, prefix)),
        }
    }

    pub fn join(&mut self, a: SyncNodeId, b: SyncNodeId) -> SyncNodeId {
        match (a, b) {
            (SyncNodeId::NONE, other) | (other, SyncNodeId::NONE) => other,
            _ if a == b => a,
            _ => self.add(Node::Both(a, b)),
        }
    }

    /// Whether any release that a group has made so far may cover its accesses in an epoch.
    pub fn may_be_released(&self, group: u32, epoch: Epoch) -> bool {
        epoch < self.groups[group as usize].covered_until
    }

    /// Whether `known` has acquired a release that covers an access of `group`.
    pub fn covers(&mut self, known: SyncNodeId, group: u32, then: AccessTime, memory: MemorySpace) -> bool {
        let is_cached = |(start, found, epochs): (SyncNodeId, u32, [Epoch; 2])| {
            (start, found) == (known, group) && then.epoch < epochs[usize::from(memory != MemorySpace::Local)]
        };
        if self.last_found.is_some_and(is_cached) {
            return true;
        }
        if !self.may_be_released(group, then.epoch) {
            return false;
        }
        let end = self.groups.get(group as usize + 1).map_or(self.now(), |next| next.start);
        let Self { graph, publications, groups, search, .. } = self;
        let made = &publications[groups[group as usize].start as usize..end as usize];
        let since = &made[made.partition_point(|publication| publication.epoch <= then.epoch)..];
        let release =
            |publication: &Publication| graph.logs[publication.log as usize][publication.index as usize].release;
        search.start_from(known);
        // The acquire mostly comes soon after the access or soon before this query, so both ends are tried first.
        let from_both_ends =
            (0..since.len()).map(|step| &since[if step % 2 == 0 { since.len() - 1 - step / 2 } else { step / 2 }]);
        let candidates = from_both_ends.filter(|publication| release(publication).covers(then, memory));
        let found = [Depth::Direct, Depth::Transitive].into_iter().find_map(|depth| {
            candidates.clone().find(|candidate| search.reaches_entry(graph, candidate.log, candidate.index, depth))
        });
        self.last_found = found.map(|publication| (known, group, release(publication).whole_group));
        found.is_some()
    }

    /// Whether `known` has acquired through the atomic at this address.
    pub fn reaches(&mut self, known: SyncNodeId, address: u64) -> bool {
        let Some(&log) = self.log_at.iter().find_map(|logs| logs.get(&address)) else { return false };
        self.search.start_from(known);
        self.search.reaches_log(&self.graph, log)
    }

    fn add(&mut self, node: Node) -> SyncNodeId {
        let time = self.now();
        self.graph.nodes.push((node, time));
        SyncNodeId(self.graph.nodes.len() as u32)
    }
}
