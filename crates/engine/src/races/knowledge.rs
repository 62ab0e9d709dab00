//! What work-items learn about other work-items' accesses through release and acquire.
//!
//! Vector clocks would need an entry for each work-item of a launch. Instead each atomic location has a log of the
//! releases made to it, and a work-item's knowledge is a graph whose leaves are prefixes of logs. Releasing and
//! acquiring take constant time, and the graph is searched only when two accesses would otherwise race.

use clsan_ir::abi::SubGroups;
use rustc_hash::FxHashMap;

use super::MemorySpace;
use super::order::{Moment, Round};
use super::search::{Depth, Search};

/// How many releases had been published.
pub(super) type Time = u32;

/// A node of the graph. Later nodes are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Knows(u32);

impl Knows {
    pub const NOTHING: Self = Self(0);
}

/// What a release makes visible. Each pair of rounds is for local and for global memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub group: u32,
    pub item: u32,
    pub division: SubGroups,
    /// Whether other groups can acquire it.
    pub device: bool,
    /// The accesses of the work-item, its sub-group and its group before these rounds.
    pub own: [Round; 2],
    pub sub_group: [Round; 2],
    pub whole_group: [Round; 2],
    pub acquired: Knows,
}

impl Release {
    pub fn with_earlier(self, earlier: Self) -> Self {
        let latest = |a: [Round; 2], b: [Round; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        Self {
            device: self.device || earlier.device,
            own: latest(self.own, earlier.own),
            sub_group: latest(self.sub_group, earlier.sub_group),
            whole_group: latest(self.whole_group, earlier.whole_group),
            ..self
        }
    }

    fn covers(&self, then: Moment, memory: MemorySpace) -> bool {
        let is_before = |rounds: [Round; 2]| then.round < rounds[usize::from(memory != MemorySpace::Local)];
        is_before(self.whole_group)
            || then.item == self.item && is_before(self.own)
            || self.division.of(then.item) == self.division.of(self.item) && is_before(self.sub_group)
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
    Read(Knows, Prefix),
    Both(Knows, Knows),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub release: Release,
    pub time: Time,
}

#[derive(Default)]
pub(super) struct Graph {
    /// Node 1 is the first. Each knows only of releases before its time.
    nodes: Vec<(Node, Time)>,
    /// Groups run in order, so each log is sorted by group.
    pub logs: Vec<Vec<Entry>>,
}

impl Graph {
    /// `known` is not [`Knows::NOTHING`].
    pub fn node(&self, known: Knows) -> (Node, Time) {
        self.nodes[known.0 as usize - 1]
    }
}

/// Where a release is in the logs, and the round in which it was put there.
struct Publication {
    log: u32,
    index: u32,
    round: Round,
}

/// What one group has released.
struct Releases {
    /// The time of the first.
    start: Time,
    /// None covers an access in this round or later.
    covered_until: Round,
}

#[derive(Default)]
pub struct Knowledge {
    graph: Graph,
    /// By time.
    publications: Vec<Publication>,
    /// By group.
    groups: Vec<Releases>,
    /// By address: in local memory, and elsewhere.
    log_at: [FxHashMap<u64, u32>; 2],
    search: Search,
    /// The last search that succeeded by a release of a whole group: its start, the group and the rounds.
    last_found: Option<(Knows, u32, [Round; 2])>,
}

impl Knowledge {
    pub fn start_group(&mut self) {
        self.groups.push(Releases { start: self.now(), covered_until: 0 });
        self.log_at[0].clear();
    }

    fn now(&self) -> Time {
        self.publications.len() as Time
    }

    pub fn publish(&mut self, (address, memory): (u64, MemorySpace), release: Release, round: Round) {
        let time = self.now();
        let logs = &mut self.graph.logs;
        let log = *self.log_at[usize::from(memory != MemorySpace::Local)].entry(address).or_insert_with(|| {
            logs.push(Vec::new());
            logs.len() as u32 - 1
        });
        let entries = &mut logs[log as usize];
        if !entries.iter().rev().take(2).any(|known| known.release == release) {
            self.publications.push(Publication { log, index: entries.len() as u32, round });
            entries.push(Entry { release, time });
            let covered_until = &mut self.groups[release.group as usize].covered_until;
            let rounds = [release.own, release.sub_group, release.whole_group].into_iter().flatten();
            *covered_until = rounds.fold(*covered_until, Round::max);
        }
    }

    pub fn read(&mut self, known: Knows, (address, memory): (u64, MemorySpace), device: bool) -> Knows {
        let Some(&log) = self.log_at[usize::from(memory != MemorySpace::Local)].get(&address) else { return known };
        let length = self.graph.logs[log as usize].len() as u32;
        let prefix = Prefix { log, length, reader: self.groups.len() as u32 - 1, device };
        match (known != Knows::NOTHING).then(|| self.graph.node(known).0) {
            Some(Node::Read(_, last)) if last == prefix => known,
            Some(Node::Read(rest, last)) if (last.log, last.device) == (log, device) => {
                self.add(Node::Read(rest, prefix))
            }
            _ => self.add(Node::Read(known, prefix)),
        }
    }

    pub fn join(&mut self, a: Knows, b: Knows) -> Knows {
        match (a, b) {
            (Knows::NOTHING, other) | (other, Knows::NOTHING) => other,
            _ if a == b => a,
            _ => self.add(Node::Both(a, b)),
        }
    }

    /// Whether any release that a group has made so far may cover its accesses in a round.
    pub fn may_be_released(&self, group: u32, round: Round) -> bool {
        round < self.groups[group as usize].covered_until
    }

    /// Whether an access that `group` made is known to have happened.
    pub fn covers(&mut self, known: Knows, group: u32, then: Moment, memory: MemorySpace) -> bool {
        let is_cached = |(start, found, rounds): (Knows, u32, [Round; 2])| {
            (start, found) == (known, group) && then.round < rounds[usize::from(memory != MemorySpace::Local)]
        };
        if self.last_found.is_some_and(is_cached) {
            return true;
        }
        if !self.may_be_released(group, then.round) {
            return false;
        }
        let end = self.groups.get(group as usize + 1).map_or(self.now(), |next| next.start);
        let Self { graph, publications, groups, search, .. } = self;
        let made = &publications[groups[group as usize].start as usize..end as usize];
        let since = &made[made.partition_point(|publication| publication.round <= then.round)..];
        let release =
            |publication: &Publication| graph.logs[publication.log as usize][publication.index as usize].release;
        search.start_from(known);
        // The acquire mostly comes soon after the access or soon before the question, so both ends are tried first.
        let from_both_ends =
            (0..since.len()).map(|step| &since[if step % 2 == 0 { since.len() - 1 - step / 2 } else { step / 2 }]);
        let candidates = from_both_ends.filter(|publication| release(publication).covers(then, memory));
        let found = [Depth::Direct, Depth::Transitive].into_iter().find_map(|depth| {
            candidates.clone().find(|candidate| search.reaches_entry(graph, candidate.log, candidate.index, depth))
        });
        self.last_found = found.map(|publication| (known, group, release(publication).whole_group));
        found.is_some()
    }

    /// Whether the knowledge came through the atomic at this address.
    pub fn reaches(&mut self, known: Knows, address: u64) -> bool {
        let Some(&log) = self.log_at.iter().find_map(|logs| logs.get(&address)) else { return false };
        self.search.start_from(known);
        self.search.reaches_log(&self.graph, log)
    }

    fn add(&mut self, node: Node) -> Knows {
        let time = self.now();
        self.graph.nodes.push((node, time));
        Knows(self.graph.nodes.len() as u32)
    }
}
