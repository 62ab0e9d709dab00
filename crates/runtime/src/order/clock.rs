//! Vector clocks over timelines of commands.
//!
//! The commands' partial order is decomposed online into timelines (chains, in order theory), each totally ordered. A
//! clock holds a position on each timeline. An in-order queue needs one timeline, and a timeline is reused once the
//! host has waited for its end, so there are only as many as there are independent commands in flight.
//!
//! That may be many thousands, each with a clock. So a clock is a persistent radix tree: copies share their nodes, and
//! a join skips the nodes that both sides share.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

/// Most programs need at most this many timelines, which a clock holds without allocating.
const INLINE: usize = 4;
const FANOUT_BITS: u32 = 4;
const FANOUT: usize = 1 << FANOUT_BITS;

/// A command's position on its timeline. Position 0 is before every command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimelinePoint {
    pub timeline: usize,
    pub position: u64,
}

#[derive(Clone, Debug)]
enum Node {
    Leaf([u64; FANOUT]),
    Branch([Tree; FANOUT]),
}

/// `None` is all zeroes.
type Tree = Option<Arc<Node>>;

#[derive(Clone, Debug, Default)]
pub struct VectorClock {
    inline: [u64; INLINE],
    /// The other timelines, indexed by their number less `INLINE`.
    rest: Tree,
    /// The levels of branches above the leaves.
    height: u32,
    /// The version of the host's clock that this one is known to include.
    host_version: u64,
}

fn digit(index: usize, level: u32) -> usize {
    (index >> (level * FANOUT_BITS)) % FANOUT
}

fn is_same(left: &Tree, right: &Tree) -> bool {
    left.as_ref().map(Arc::as_ptr) == right.as_ref().map(Arc::as_ptr)
}

/// The pointwise maximum of two trees, reusing their nodes where possible. `first` is the trees' first timeline, and
/// `advanced` collects the points at which `theirs` is ahead.
fn join_trees(
    ours: &Tree,
    theirs: &Tree,
    level: u32,
    first: usize,
    advanced: &mut Option<&mut Vec<TimelinePoint>>,
) -> Tree {
    let Some(their_node) = theirs.as_deref().filter(|_| !is_same(ours, theirs)) else { return ours.clone() };
    if ours.is_none() && advanced.is_none() {
        return theirs.clone();
    }
    let (node, is_theirs, is_ours) = match their_node {
        Node::Leaf(their_positions) => {
            let positions = if let Some(Node::Leaf(positions)) = ours.as_deref() { positions } else { &[0; FANOUT] };
            if let Some(advanced) = advanced {
                let ahead = (0..FANOUT).filter(|&index| their_positions[index] > positions[index]);
                advanced.extend(
                    ahead.map(|index| TimelinePoint { timeline: first + index, position: their_positions[index] }),
                );
            }
            let greater = std::array::from_fn(|index| positions[index].max(their_positions[index]));
            (Node::Leaf(greater), greater == *their_positions, greater == *positions)
        }
        Node::Branch(their_children) => {
            const EMPTY: &[Tree; FANOUT] = &[const { None }; FANOUT];
            let children = if let Some(Node::Branch(children)) = ours.as_deref() { children } else { EMPTY };
            let greater: [Tree; FANOUT] = std::array::from_fn(|index| {
                let first = first + (index << (level * FANOUT_BITS));
                join_trees(&children[index], &their_children[index], level - 1, first, advanced)
            });
            let equals = |other: &[Tree; FANOUT]| greater.iter().zip(other).all(|(left, right)| is_same(left, right));
            let is_theirs = equals(their_children);
            let is_ours = equals(children);
            (Node::Branch(greater), is_theirs, is_ours)
        }
    };
    match (is_theirs, is_ours) {
        (true, _) => theirs.clone(),
        (_, true) => ours.clone(),
        _ => Some(Arc::new(node)),
    }
}

impl VectorClock {
    pub const fn new() -> Self {
        Self { inline: [0; INLINE], rest: None, height: 0, host_version: 0 }
    }

    fn has_capacity_for(&self, index: usize) -> bool {
        index >> (self.height * FANOUT_BITS) < FANOUT
    }

    fn get(&self, timeline: usize) -> u64 {
        let Some(index) = timeline.checked_sub(INLINE) else { return self.inline[timeline] };
        let mut tree = if self.has_capacity_for(index) { &self.rest } else { &None };
        let mut level = self.height;
        loop {
            match tree.as_deref() {
                None => return 0,
                Some(Node::Leaf(positions)) => return positions[digit(index, 0)],
                Some(Node::Branch(children)) => tree = &children[digit(index, level)],
            }
            level -= 1;
        }
    }

    fn grow(&mut self) {
        self.height += 1;
        if let Some(root) = self.rest.take() {
            let mut children = [const { None }; FANOUT];
            children[0] = Some(root);
            self.rest = Some(Arc::new(Node::Branch(children)));
        }
    }

    pub fn includes(&self, point: TimelinePoint) -> bool {
        self.get(point.timeline) >= point.position
    }

    pub fn include(&mut self, point: TimelinePoint) {
        if self.includes(point) {
            return;
        }
        let Some(index) = point.timeline.checked_sub(INLINE) else {
            return self.inline[point.timeline] = point.position;
        };
        while !self.has_capacity_for(index) {
            self.grow();
        }
        let mut tree = &mut self.rest;
        for level in (0..=self.height).rev() {
            let empty = || if level == 0 { Node::Leaf([0; FANOUT]) } else { Node::Branch([const { None }; FANOUT]) };
            match Arc::make_mut(tree.get_or_insert_with(|| Arc::new(empty()))) {
                Node::Leaf(positions) => return positions[digit(index, 0)] = point.position,
                Node::Branch(children) => tree = &mut children[digit(index, level)],
            }
        }
    }

    pub fn join(&mut self, other: &Self) {
        self.join_recording(other, None);
    }

    fn join_recording(&mut self, other: &Self, mut advanced: Option<&mut Vec<TimelinePoint>>) {
        self.host_version = self.host_version.max(other.host_version);
        for (timeline, (ours, &position)) in self.inline.iter_mut().zip(&other.inline).enumerate() {
            if position > *ours {
                *ours = position;
                advanced.iter_mut().for_each(|advanced| advanced.push(TimelinePoint { timeline, position }));
            }
        }
        if other.rest.is_some() {
            let mut other = other.clone();
            while self.height != other.height {
                if self.height < other.height { self.grow() } else { other.grow() }
            }
            self.rest = join_trees(&self.rest, &other.rest, self.height, INLINE, &mut advanced);
        }
    }
}

/// The end of every timeline, and how far along each the host has waited.
pub struct Timelines {
    ends: Vec<u64>,
    host_synchronised: VectorClock,
    /// The number of timelines whose end the host has not waited for.
    open: usize,
    /// The free list: every timeline whose end the host has waited for, and some that were extended since.
    free: Vec<usize>,
    is_listed_as_free: FixedBitSet,
    advanced: Vec<TimelinePoint>,
}

impl Timelines {
    pub const fn new() -> Self {
        Self {
            ends: Vec::new(),
            host_synchronised: VectorClock::new(),
            open: 0,
            free: Vec::new(),
            is_listed_as_free: FixedBitSet::new(),
            advanced: Vec::new(),
        }
    }

    /// What the host has waited for, on any of its threads.
    pub fn host_synchronised(&self) -> &VectorClock {
        &self.host_synchronised
    }

    /// The number of timelines that the host has yet to wait for.
    pub fn open(&self) -> usize {
        self.open
    }

    /// Records that the host has waited for all of `clock`, and returns the points that are new to it.
    pub fn synchronise(&mut self, clock: &VectorClock) -> &[TimelinePoint] {
        self.advanced.clear();
        self.host_synchronised.join_recording(clock, Some(&mut self.advanced));
        self.host_synchronised.host_version += u64::from(!self.advanced.is_empty());
        for point in self.advanced.iter().filter(|point| self.ends[point.timeline] == point.position) {
            self.open -= 1;
            if !self.is_listed_as_free.put(point.timeline) {
                self.free.push(point.timeline);
            }
        }
        &self.advanced
    }

    fn is_free(&self, timeline: usize) -> bool {
        self.host_synchronised.get(timeline) == self.ends[timeline]
    }

    fn free_timeline(&mut self) -> usize {
        while let Some(timeline) = self.free.pop() {
            self.is_listed_as_free.remove(timeline);
            if self.is_free(timeline) {
                return timeline;
            }
        }
        self.ends.push(0);
        self.is_listed_as_free.grow(self.ends.len());
        self.ends.len() - 1
    }

    /// Allocates the point of a command that follows `dependencies` and all that the host has waited for. The host's
    /// clock and the new point are added to the command's `clock`.
    pub fn extend(
        &mut self,
        mut dependencies: impl Iterator<Item = TimelinePoint>,
        clock: &mut VectorClock,
    ) -> TimelinePoint {
        let continued = dependencies.find(|point| point.position != 0 && self.ends[point.timeline] == point.position);
        let timeline = continued.map_or_else(|| self.free_timeline(), |point| point.timeline);
        self.open += usize::from(self.is_free(timeline));
        self.ends[timeline] += 1;
        let point = TimelinePoint { timeline, position: self.ends[timeline] };
        if clock.host_version < self.host_synchronised.host_version {
            clock.join(&self.host_synchronised);
        }
        clock.include(point);
        point
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_independent_commands_need_new_timelines() {
        let mut timelines = Timelines::new();
        let mut clock = VectorClock::new();
        let first = timelines.extend([].into_iter(), &mut clock);
        let second = timelines.extend([first].into_iter(), &mut clock);
        let branch = timelines.extend([first].into_iter(), &mut VectorClock::new());
        assert_eq!((first.timeline, second.timeline, branch.timeline, timelines.open()), (0, 0, 1, 2));

        assert_eq!(timelines.synchronise(&clock), [second]);
        assert!(timelines.host_synchronised().includes(first) && !timelines.host_synchronised().includes(branch));
        assert_eq!(
            timelines.extend([].into_iter(), &mut VectorClock::new()),
            TimelinePoint { timeline: 0, position: 3 }
        );
    }

    #[test]
    fn independent_commands_never_share_a_timeline() {
        let mut timelines = Timelines::new();
        assert!(
            (0..5000).all(|timeline| timelines.extend([].into_iter(), &mut VectorClock::new()).timeline == timeline)
        );
    }

    fn points() -> impl Strategy<Value = Vec<(usize, u64)>> {
        prop::collection::vec((prop_oneof![0..40usize, 0..9000usize], 1..5u64), 0..20)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_join_agrees_with_a_map(common in points(), left in points(), right in points()) {
            let extended = |(mut clock, mut model): (VectorClock, BTreeMap<usize, u64>), points: &[(usize, u64)]| {
                for &(timeline, position) in points {
                    clock.include(TimelinePoint { timeline, position });
                    model.insert(timeline, model.get(&timeline).map_or(position, |old| position.max(*old)));
                }
                (clock, model)
            };
            let base = extended(Default::default(), &common);
            let (mut ours, before) = extended(base.clone(), &left);
            let (theirs, _) = extended(base, &right);
            let (_, expected) = extended((VectorClock::new(), before.clone()), &right);
            let mut advanced = Vec::new();
            ours.join_recording(&theirs, Some(&mut advanced));
            prop_assert!(expected.iter().all(|(&timeline, &position)| ours.get(timeline) == position));
            prop_assert!(expected.keys().all(|key| expected.contains_key(&(key + 1)) || ours.get(key + 1) == 0));
            let ahead = expected.iter().filter(|(timeline, position)| before.get(timeline) != Some(position));
            let ahead: Vec<_> = ahead.map(|(&timeline, &position)| TimelinePoint { timeline, position }).collect();
            prop_assert_eq!(advanced, ahead);
        }
    }
}
