//! Finds the releases that one node of the [`super::sync_graph`] graph has acquired, directly or through others.
//!
//! The search goes back in time only as far as a question needs, and resumes there for the next question about the
//! same node. So all the accesses after one acquire share one search.

use std::collections::BinaryHeap;

use clsan_ir::memory_model::MemoryScope;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sync_graph::{LogEntry, Node, Nodes, Prefix, ReleaseTime, ScopeInstance, SyncNodeId};

/// The scopes that hold more than one work-item, up to `widest`.
fn scopes_up_to(widest: MemoryScope) -> impl Iterator<Item = MemoryScope> {
    [MemoryScope::Device, MemoryScope::WorkGroup, MemoryScope::SubGroup].into_iter().filter(move |&it| it <= widest)
}

/// The entries of a log for which what they had acquired is yet to be followed. The latest is ordered first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unexpanded {
    /// That of the last entry.
    time: ReleaseTime,
    log: u32,
    start: u32,
    end: u32,
    /// Only the entries that were made in it, and whose scope holds all of it, count.
    within: ScopeInstance,
}

#[derive(Default)]
pub(super) struct Search {
    start: SyncNodeId,
    /// Each node is paired with the widest scope that its reads can have.
    seen: FxHashSet<(SyncNodeId, MemoryScope)>,
    nodes: BinaryHeap<(SyncNodeId, MemoryScope)>,
    unexpanded: BinaryHeap<Unexpanded>,
    /// By log and scope: how many of the log's entries were read in that scope.
    read: FxHashMap<(u32, ScopeInstance), u32>,
    logs: FxHashSet<u32>,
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
        self.read.clear();
        self.logs.clear();
        self.visit(start, MemoryScope::Device);
    }

    pub fn reaches_entry(&mut self, graph: &Nodes, log: u32, index: u32, depth: Depth) -> bool {
        let LogEntry { release, time } = graph.entry(log, index);
        self.advance(graph, time, depth, |search| {
            scopes_up_to(release.scope).any(|scope| search.has_read(log, index, release.instance(scope)))
        })
    }

    pub fn reads_at_device_scope(&mut self, graph: &Nodes, log: u32, index: u32) -> bool {
        let LogEntry { release, time } = graph.entry(log, index);
        let device = release.instance(MemoryScope::Device);
        self.advance(graph, time, Depth::Direct, |search| search.has_read(log, index, device))
    }

    pub fn reaches_log(&mut self, graph: &Nodes, log: u32) -> bool {
        self.advance(graph, graph.entry(log, 0).time, Depth::Transitive, |search| search.logs.contains(&log))
    }

    fn has_read(&self, log: u32, index: u32, within: ScopeInstance) -> bool {
        self.read.get(&(log, within)).is_some_and(|&length| index < length)
    }

    /// Follows all nodes that could have acquired a release at `time`, until `is_found`.
    fn advance(&mut self, graph: &Nodes, time: ReleaseTime, depth: Depth, is_found: impl Fn(&Self) -> bool) -> bool {
        while !is_found(self) {
            if let Some(&(known, widest)) = self.nodes.peek().filter(|next| graph.node(next.0).1 > time) {
                self.nodes.pop();
                match graph.node(known).0 {
                    Node::Both(one, other) => [one, other].into_iter().for_each(|part| self.visit(part, widest)),
                    Node::Within(part, scope) => self.visit(part, widest.min(scope)),
                    Node::Read(rest, prefix) => {
                        self.visit(rest, widest);
                        self.read(graph, prefix, widest.min(prefix.scope));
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

    fn visit(&mut self, known: SyncNodeId, widest: MemoryScope) {
        if known != SyncNodeId::NONE && self.seen.insert((known, widest)) {
            self.nodes.push((known, widest));
        }
    }

    /// A release and an acquire meet in the narrower of their scopes.
    fn read(&mut self, graph: &Nodes, Prefix { log, length, group, sub_group, .. }: Prefix, widest: MemoryScope) {
        self.logs.insert(log);
        let read = &graph.logs[log as usize];
        for scope in scopes_up_to(widest).filter(|&scope| scope == widest || read.has_scope(scope)) {
            let within = ScopeInstance::new(scope, group, sub_group);
            let first = || read.entries.partition_point(|entry| entry.release.group < within.group) as u32;
            let known = self.read.entry((log, within)).or_insert_with(first);
            if *known < length {
                let start = std::mem::replace(known, length);
                self.postpone(graph, log, start..length, within);
            }
        }
    }

    fn postpone(&mut self, graph: &Nodes, log: u32, entries: std::ops::Range<u32>, within: ScopeInstance) {
        if let Some(last) = entries.clone().last() {
            let time = graph.entry(log, last).time;
            self.unexpanded.push(Unexpanded { time, log, start: entries.start, end: entries.end, within });
        }
    }

    fn expand_latest(&mut self, graph: &Nodes) {
        let Some(Unexpanded { log, start, end, within, .. }) = self.unexpanded.pop() else { return };
        let release = graph.entry(log, end - 1).release;
        if release.scope >= within.scope && release.instance(within.scope) == within {
            self.visit(release.acquired, MemoryScope::Device);
        }
        self.postpone(graph, log, start..end - 1, within);
    }
}
