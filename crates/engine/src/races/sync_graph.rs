//! The order that release and acquire create between work-items, in one memory.
//!
//! Each atomic location has a log of the releases whose release sequences have not ended. What a work-item has acquired
//! is a node in a graph whose leaves are prefixes of those logs. Releasing and acquiring take constant time, and
//! [`super::search`] walks the graph only when two accesses would otherwise race.

use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::MemoryScope;
use rustc_hash::FxHashMap;

use super::search::{Depth, Search};
use super::{AccessTime, Epoch, MemorySpace};

/// How many releases had been published.
pub(super) type ReleaseTime = u32;

/// An atomic object: its address, and the memory that it is in.
pub type Location = (u64, MemorySpace);

/// A node of the graph. Later nodes are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SyncNodeId(u32);

impl SyncNodeId {
    pub const NONE: Self = Self(0);
}

/// The work-items that a scope holds: those of the device, of one group or of one sub-group.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ScopeInstance {
    pub scope: MemoryScope,
    pub group: u32,
    sub_group: u32,
}

impl ScopeInstance {
    pub fn new(scope: MemoryScope, group: u32, sub_group: u32) -> Self {
        let group = if scope < MemoryScope::Device { group } else { 0 };
        let sub_group = if scope < MemoryScope::WorkGroup { sub_group } else { 0 };
        Self { scope, group, sub_group }
    }
}

/// What a release makes visible.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub group: u32,
    pub item: u32,
    pub layout: SubGroups,
    pub scope: MemoryScope,
    /// The accesses of the work-item, its sub-group and its group before these epochs.
    pub own: Epoch,
    pub sub_group: Epoch,
    pub whole_group: Epoch,
    pub acquired: SyncNodeId,
}

impl Release {
    /// The instance of a scope that its work-item is in.
    pub(super) fn instance(&self, scope: MemoryScope) -> ScopeInstance {
        ScopeInstance::new(scope, self.group, self.layout.of(self.item) as u32)
    }

    fn covers(&self, then: AccessTime) -> bool {
        then.epoch < self.whole_group
            || then.item == self.item && then.epoch < self.own
            || self.layout.of(then.item) == self.layout.of(self.item) && then.epoch < self.sub_group
    }
}

/// The first releases of a log, as a work-item of this group and sub-group has read them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Prefix {
    pub log: u32,
    pub length: u32,
    pub group: u32,
    pub sub_group: u32,
    pub scope: MemoryScope,
}

#[derive(Clone, Copy)]
pub(super) enum Node {
    Read(SyncNodeId, Prefix),
    Both(SyncNodeId, SyncNodeId),
    /// The reads of a node, as if none had a wider scope than this.
    Within(SyncNodeId, MemoryScope),
}

#[derive(Clone, Copy)]
pub(super) struct LogEntry {
    pub release: Release,
    pub time: ReleaseTime,
}

#[derive(Default)]
pub(super) struct Log {
    /// Groups run in order, so these are sorted by group.
    pub entries: Vec<LogEntry>,
    /// A bit for each scope that an entry has.
    scopes: u8,
    has_several_writers: bool,
}

impl Log {
    pub fn has_scope(&self, scope: MemoryScope) -> bool {
        self.scopes & 1 << scope as u8 != 0
    }
}

#[derive(Default)]
pub(super) struct Nodes {
    /// Node 1 is the first. Each has acquired only releases from before its time.
    nodes: Vec<(Node, ReleaseTime)>,
    pub logs: Vec<Log>,
}

impl Nodes {
    /// `known` is not [`SyncNodeId::NONE`].
    pub fn node(&self, known: SyncNodeId) -> (Node, ReleaseTime) {
        self.nodes[known.0 as usize - 1]
    }

    pub fn entry(&self, log: u32, index: u32) -> LogEntry {
        self.logs[log as usize].entries[index as usize]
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
    /// The last search that succeeded by a release of a whole group: its start, the group and the epoch.
    last_found: Option<(SyncNodeId, u32, Epoch)>,
}

fn table_of(memory: MemorySpace) -> usize {
    usize::from(memory != MemorySpace::Local)
}

impl SyncGraph {
    pub fn start_group(&mut self) {
        self.groups.push(Releases { start: self.now(), covered_until: 0 });
        self.log_at[table_of(MemorySpace::Local)].clear();
    }

    /// The running group.
    pub fn group(&self) -> u32 {
        self.groups.len() as u32 - 1
    }

    fn now(&self) -> ReleaseTime {
        self.publications.len() as ReleaseTime
    }

    fn log_of(&self, (address, memory): Location) -> Option<u32> {
        self.log_at[table_of(memory)].get(&address).copied()
    }

    pub fn publish(&mut self, (address, memory): Location, release: Release, epoch: Epoch) {
        let time = self.now();
        let logs = &mut self.graph.logs;
        let log = *self.log_at[table_of(memory)].entry(address).or_insert_with(|| {
            // A flag is mostly released once.
            logs.push(Log { entries: Vec::with_capacity(1), ..Log::default() });
            logs.len() as u32 - 1
        });
        let Log { entries, scopes, has_several_writers } = &mut logs[log as usize];
        if entries.iter().rev().take(2).any(|known| known.release == release) {
            return;
        }
        let is_by_another = |last: &LogEntry| (last.release.group, last.release.item) != (release.group, release.item);
        *has_several_writers |= entries.last().is_some_and(is_by_another);
        *scopes |= 1 << release.scope as u8;
        self.publications.push(Publication { log, index: entries.len() as u32, epoch });
        entries.push(LogEntry { release, time });
        let covered_until = &mut self.groups[release.group as usize].covered_until;
        *covered_until =
            [release.own, release.sub_group, release.whole_group].into_iter().fold(*covered_until, Epoch::max);
    }

    /// An atomic store by `item` ends the release sequences that other work-items have begun at the location.
    pub fn end_release_sequences(&mut self, at: Location, item: u32, epoch: Epoch) {
        let Some(log) = self.log_of(at) else { return };
        let log = &self.graph.logs[log as usize];
        let group = self.group();
        let in_group = &log.entries[log.entries.partition_point(|entry| entry.release.group < group)..];
        if !log.has_several_writers && in_group.last().is_some_and(|last| last.release.item == item) {
            return;
        }
        let own: Vec<Release> = in_group.iter().map(|entry| entry.release).filter(|it| it.item == item).collect();
        self.log_at[table_of(at.1)].remove(&at.0);
        own.into_iter().for_each(|release| self.publish(at, release, epoch));
    }

    /// Whether all releases to a location have device scope, and `known` has just acquired them all.
    pub fn has_acquired_all(&mut self, known: SyncNodeId, at: Location) -> bool {
        let Some(log) = self.log_of(at) else { return false };
        let Log { entries, scopes, .. } = &self.graph.logs[log as usize];
        self.search.start_from(known);
        *scopes == 1 << MemoryScope::Device as u8
            && self.search.reads_at_device_scope(&self.graph, log, entries.len() as u32 - 1)
    }

    pub fn read(&mut self, known: SyncNodeId, at: Location, sub_group: usize, scope: MemoryScope) -> SyncNodeId {
        let Some(log) = self.log_of(at) else { return known };
        let length = self.graph.logs[log as usize].entries.len() as u32;
        let prefix = Prefix { log, length, group: self.group(), sub_group: sub_group as u32, scope };
        match (known != SyncNodeId::NONE).then(|| self.graph.node(known).0) {
            Some(Node::Read(_, last)) if last == prefix => known,
            Some(Node::Read(rest, last)) if Prefix { length, ..last } == prefix => self.add(Node::Read(rest, prefix)),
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

    /// The part of `known` that an acquire fence with this scope gets.
    pub fn within(&mut self, known: SyncNodeId, scope: MemoryScope) -> SyncNodeId {
        let is_unchanged = known == SyncNodeId::NONE || scope == MemoryScope::Device;
        if is_unchanged { known } else { self.add(Node::Within(known, scope)) }
    }

    /// Whether any release that a group has made so far may cover its accesses in an epoch.
    pub fn may_be_released(&self, group: u32, epoch: Epoch) -> bool {
        epoch < self.groups[group as usize].covered_until
    }

    /// Whether `known` has acquired a release that covers an access of `group`.
    pub fn covers(&mut self, known: SyncNodeId, group: u32, then: AccessTime) -> bool {
        if self.last_found.is_some_and(|(start, found, epoch)| (start, found) == (known, group) && then.epoch < epoch) {
            return true;
        }
        if !self.may_be_released(group, then.epoch) {
            return false;
        }
        let end = self.groups.get(group as usize + 1).map_or(self.now(), |next| next.start);
        let Self { graph, publications, groups, search, .. } = self;
        let made = &publications[groups[group as usize].start as usize..end as usize];
        let since = &made[made.partition_point(|publication| publication.epoch <= then.epoch)..];
        let release = |publication: &Publication| graph.entry(publication.log, publication.index).release;
        search.start_from(known);
        // The acquire mostly comes soon after the access or soon before this query, so both ends are tried first.
        let from_both_ends =
            (0..since.len()).map(|step| &since[if step % 2 == 0 { since.len() - 1 - step / 2 } else { step / 2 }]);
        let candidates = from_both_ends.filter(|publication| release(publication).covers(then));
        let found = [Depth::Direct, Depth::Transitive].into_iter().find_map(|depth| {
            candidates.clone().find(|candidate| search.reaches_entry(graph, candidate.log, candidate.index, depth))
        });
        self.last_found = found.map(|publication| (known, group, release(publication).whole_group));
        found.is_some()
    }

    /// Whether `known` has acquired through the atomic at this location.
    pub fn reaches(&mut self, known: SyncNodeId, at: Location) -> bool {
        let Some(log) = self.log_of(at) else { return false };
        self.search.start_from(known);
        self.search.reaches_log(&self.graph, log)
    }

    fn add(&mut self, node: Node) -> SyncNodeId {
        let time = self.now();
        self.graph.nodes.push((node, time));
        SyncNodeId(self.graph.nodes.len() as u32)
    }
}
