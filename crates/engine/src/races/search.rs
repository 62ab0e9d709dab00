//! Finds the releases that one node of the [`super::sync_graph`] graph has acquired, directly or through others.
//!
//! The search goes back in time only as far as a question needs, and resumes there for the next question about the
//! same node. So all the accesses after one acquire share one search.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sync_graph::{LogEntry, Node, Nodes, Prefix, ReleaseTime, SyncNodeId};

/// The entries of a log for which what they had acquired is yet to be followed. The latest is ordered first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unexpanded {
    /// That of the last entry.
    time: ReleaseTime,
    log: u32,
    start: u32,
    end: u32,
    /// Whether they were read from another group, which sees only those with device scope.
    needs_device: bool,
}

#[derive(Default)]
pub(super) struct Search {
    start: SyncNodeId,
    seen: FxHashSet<SyncNodeId>,
    nodes: BinaryHeap<SyncNodeId>,
    unexpanded: BinaryHeap<Unexpanded>,
    /// By log: how many of its entries were read with device scope.
    read_by_device: FxHashMap<u32, u32>,
    /// By log and group: how many that group has read.
    read_by_group: FxHashMap<(u32, u32), u32>,
}

/// How far a search may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Direct,
    Transitive,
}

impl Search {
    /// Keeps the progress so far if `start` is the same as before.
    pub fn start_from(&mut self, start: SyncNodeId) {
        /// Clearing a table costs as much as it once held.
        const MAX_REUSED: usize = 64;
        if self.start == start {
            return;
        }
        if self.seen.len() > MAX_REUSED {
            *self = Self::default();
        }
        self.start = start;
        self.seen.clear();
        self.nodes.clear();
        self.unexpanded.clear();
        self.read_by_device.clear();
        self.read_by_group.clear();
        self.visit(start);
    }

    pub fn reaches_entry(&mut self, graph: &Nodes, log: u32, index: u32, depth: Depth) -> bool {
        let LogEntry { release, time } = graph.logs[log as usize][index as usize];
        self.advance(graph, time, depth, |search| {
            release.device && search.read_by_device.get(&log).is_some_and(|&length| index < length)
                || search.read_by_group.get(&(log, release.group)).is_some_and(|&length| index < length)
        })
    }

    pub fn reaches_log(&mut self, graph: &Nodes, log: u32) -> bool {
        let time = graph.logs[log as usize][0].time;
        self.advance(graph, time, Depth::Transitive, |search| search.read_by_device.contains_key(&log))
    }

    /// Follows all nodes that could have acquired a release at `time`, until `is_found`.
    fn advance(&mut self, graph: &Nodes, time: ReleaseTime, depth: Depth, is_found: impl Fn(&Self) -> bool) -> bool {
        while !is_found(self) {
            if let Some(&known) = self.nodes.peek().filter(|&&known| graph.node(known).1 > time) {
                self.nodes.pop();
                match graph.node(known).0 {
                    Node::Both(one, other) => [one, other].into_iter().for_each(|part| self.visit(part)),
                    Node::Read(rest, prefix) => {
                        self.visit(rest);
                        self.read(graph, prefix);
                    }
                }
            } else if depth == Depth::Transitive && self.unexpanded.peek().is_some_and(|next| next.time > time) {
                self.expand_latest(graph);
            } else {
                return false;
            }
        }
        true
    }

    fn visit(&mut self, known: SyncNodeId) {
        if known != SyncNodeId::NONE && self.seen.insert(known) {
            self.nodes.push(known);
        }
    }

    fn read(&mut self, graph: &Nodes, Prefix { log, length, reader, device }: Prefix) {
        let by_device = self.read_by_device.entry(log).or_default();
        if device && *by_device < length {
            let start = std::mem::replace(by_device, length);
            self.postpone(graph, log, start..length, true);
        }
        let own_start = || graph.logs[log as usize].partition_point(|entry| entry.release.group < reader) as u32;
        let by_group = self.read_by_group.entry((log, reader)).or_insert_with(own_start);
        if *by_group < length {
            let start = std::mem::replace(by_group, length);
            self.postpone(graph, log, start..length, false);
        }
    }

    fn postpone(&mut self, graph: &Nodes, log: u32, entries: std::ops::Range<u32>, needs_device: bool) {
        if let Some(last) = entries.clone().last() {
            let time = graph.logs[log as usize][last as usize].time;
            self.unexpanded.push(Unexpanded { time, log, start: entries.start, end: entries.end, needs_device });
        }
    }

    fn expand_latest(&mut self, graph: &Nodes) {
        let Some(Unexpanded { log, start, end, needs_device, .. }) = self.unexpanded.pop() else { return };
        let release = graph.logs[log as usize][end as usize - 1].release;
        if release.device || !needs_device {
            self.visit(release.acquired);
        }
        self.postpone(graph, log, start..end - 1, needs_device);
    }
}
