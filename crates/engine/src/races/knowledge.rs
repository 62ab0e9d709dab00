//! What work-items learn about other work-items' accesses through release and acquire.
//!
//! Vector clocks would need an entry for each work-item of a launch. Instead each atomic location has a log of the
//! releases made to it, and a work-item's knowledge is a graph whose leaves are prefixes of logs. Releasing and
//! acquiring take constant time, and the graph is searched only when two accesses would otherwise race.

use clsan_ir::abi::SubGroups;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Memory;
use super::order::{Moment, Round};

/// A search that takes more steps than this counts as having found an order.
const MOST_STEPS: usize = 20_000;

/// A node of the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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

    fn covers(&self, then: Moment, memory: Memory) -> bool {
        let is_before = |rounds: [Round; 2]| then.round < rounds[usize::from(memory != Memory::Local)];
        is_before(self.whole_group)
            || then.item == self.item && is_before(self.own)
            || self.division.of(then.item) == self.division.of(self.item) && is_before(self.sub_group)
    }
}

/// The first releases of a log, as one group saw them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Prefix {
    log: u32,
    length: u32,
    reader: u32,
    device: bool,
}

impl Prefix {
    fn sees(&self, release: &Release) -> bool {
        self.device && release.device || self.reader == release.group
    }
}

#[derive(Clone, Copy)]
enum Node {
    Read(Knows, Prefix),
    Both(Knows, Knows),
}

#[derive(Default)]
pub struct Knowledge {
    /// Node 1 is the first.
    nodes: Vec<Node>,
    /// Groups run in order, so each log is sorted by group.
    logs: Vec<Vec<Release>>,
    /// By address: in local memory, and elsewhere.
    log_at: [FxHashMap<u64, u32>; 2],
    /// How many groups have started.
    groups: u32,
    /// The last search that succeeded by a release of a whole group: its start, the group and the rounds.
    last_found: Option<(Knows, u32, [Round; 2])>,
}

impl Knowledge {
    pub fn start_group(&mut self) {
        self.groups += 1;
        self.log_at[0].clear();
    }

    pub fn publish(&mut self, (address, memory): (u64, Memory), release: Release) {
        let log = *self.log_at[usize::from(memory != Memory::Local)].entry(address).or_insert_with(|| {
            self.logs.push(Vec::new());
            self.logs.len() as u32 - 1
        });
        let log = &mut self.logs[log as usize];
        if !log.iter().rev().take(2).any(|known| *known == release) {
            log.push(release);
        }
    }

    pub fn read(&mut self, known: Knows, (address, memory): (u64, Memory), device: bool) -> Knows {
        let Some(&log) = self.log_at[usize::from(memory != Memory::Local)].get(&address) else { return known };
        let prefix = Prefix { log, length: self.logs[log as usize].len() as u32, reader: self.groups - 1, device };
        match self.node(known) {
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

    /// Whether an access that `group` made is known to have happened.
    pub fn covers(&mut self, known: Knows, group: u32, then: Moment, memory: Memory) -> bool {
        let is_cached = |(start, found, rounds): (Knows, u32, [Round; 2])| {
            (start, found) == (known, group) && then.round < rounds[usize::from(memory != Memory::Local)]
        };
        if self.last_found.is_some_and(is_cached) {
            return true;
        }
        let mut rounds = None;
        let found = self.search(known, |prefix, releases| {
            let made = &releases[releases.partition_point(|release| release.group < group)..];
            let made = &made[..made.partition_point(|release| release.group == group)];
            let release = made.iter().rev().find(|release| prefix.sees(release) && release.covers(then, memory));
            rounds = release.map(|release| release.whole_group);
            release.is_some()
        });
        self.last_found = rounds.map(|rounds| (known, group, rounds));
        found
    }

    /// Whether the knowledge came through the atomic at this address.
    pub fn reaches(&self, known: Knows, address: u64) -> bool {
        let log = self.log_at.iter().find_map(|logs| logs.get(&address));
        log.is_some_and(|&log| self.search(known, |prefix, _| prefix.log == log))
    }

    /// Goes through the prefixes that are known directly, then through what their releases knew, and so on.
    fn search(&self, start: Knows, mut is_wanted: impl FnMut(&Prefix, &[Release]) -> bool) -> bool {
        let (mut pending, mut prefixes) =
            (SmallVec::<[Knows; 8]>::from_slice(&[start]), SmallVec::<[Prefix; 8]>::new());
        let (mut seen, mut expanded) = (FxHashSet::default(), FxHashMap::default());
        let (mut steps, mut next) = (0, 0);
        loop {
            while let Some(known) = pending.pop() {
                steps += 1;
                match self.node(known).filter(|_| steps == 1 || seen.insert(known)) {
                    _ if steps > MOST_STEPS => return true,
                    Some(Node::Both(a, b)) => pending.extend([a, b]),
                    Some(Node::Read(_, prefix)) if is_wanted(&prefix, self.releases(&prefix)) => return true,
                    Some(Node::Read(rest, prefix)) => {
                        prefixes.push(prefix);
                        pending.push(rest);
                    }
                    None => {}
                }
            }
            let Some(prefix) = prefixes.get(next) else { return false };
            next += 1;
            let done: &mut u32 = expanded.entry((prefix.log, prefix.reader, prefix.device)).or_default();
            let fresh = self.releases(prefix).get(*done as usize..).unwrap_or_default();
            *done = prefix.length.max(*done);
            steps += fresh.len();
            if steps > MOST_STEPS {
                return true;
            }
            pending.extend(fresh.iter().filter(|release| prefix.sees(release)).map(|release| release.acquired));
        }
    }

    fn releases(&self, prefix: &Prefix) -> &[Release] {
        &self.logs[prefix.log as usize][..prefix.length as usize]
    }

    fn node(&self, known: Knows) -> Option<Node> {
        Some(self.nodes[known.0.checked_sub(1)? as usize])
    }

    fn add(&mut self, node: Node) -> Knows {
        self.nodes.push(node);
        Knows(self.nodes.len() as u32)
    }
}
