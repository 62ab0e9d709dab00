//! Vector clocks over chains of commands.
//!
//! Commands are dealt into chains in which each is ordered after the one before. A clock says how far along each
//! chain is known to be complete. An in-order queue needs one chain, and a chain is free for any command once the
//! host has waited for its end, so there are only as many as there are independent commands in flight.
//!
//! That may be many thousands, each with a clock. So a clock is a persistent radix tree: copies share their nodes,
//! and a join skips the nodes that both sides share.

use std::sync::Arc;

/// Most programs need no more chains than these, which a clock holds without allocating.
const INLINE: usize = 4;
const FANOUT_BITS: u32 = 4;
const FANOUT: usize = 1 << FANOUT_BITS;

/// A command's place in its chain. Position 0 is before every command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub chain: usize,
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
pub struct Clock {
    inline: [u64; INLINE],
    /// The other chains, by their number less `INLINE`.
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

/// The greater position of each chain, in nodes of `theirs` or `ours` wherever those will do. `first` is the number of
/// the tree's first chain, and `advanced` is told of each step by which `theirs` is ahead.
fn joined(ours: &Tree, theirs: &Tree, level: u32, first: usize, advanced: &mut Option<&mut Vec<Step>>) -> Tree {
    let Some(their_node) = theirs.as_deref().filter(|_| !is_same(ours, theirs)) else { return ours.clone() };
    if ours.is_none() && advanced.is_none() {
        return theirs.clone();
    }
    let (node, is_theirs, is_ours) = match their_node {
        Node::Leaf(their_positions) => {
            let positions = if let Some(Node::Leaf(positions)) = ours.as_deref() { positions } else { &[0; FANOUT] };
            if let Some(advanced) = advanced {
                let ahead = (0..FANOUT).filter(|&index| their_positions[index] > positions[index]);
                advanced.extend(ahead.map(|index| Step { chain: first + index, position: their_positions[index] }));
            }
            let greater = std::array::from_fn(|index| positions[index].max(their_positions[index]));
            (Node::Leaf(greater), greater == *their_positions, greater == *positions)
        }
        Node::Branch(their_children) => {
            const EMPTY: &[Tree; FANOUT] = &[const { None }; FANOUT];
            let children = if let Some(Node::Branch(children)) = ours.as_deref() { children } else { EMPTY };
            let greater: [Tree; FANOUT] = std::array::from_fn(|index| {
                let first = first + (index << (level * FANOUT_BITS));
                joined(&children[index], &their_children[index], level - 1, first, advanced)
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

impl Clock {
    pub const fn new() -> Self {
        Self { inline: [0; INLINE], rest: None, height: 0, host_version: 0 }
    }

    fn has_room_for(&self, index: usize) -> bool {
        index >> (self.height * FANOUT_BITS) < FANOUT
    }

    fn get(&self, chain: usize) -> u64 {
        let Some(index) = chain.checked_sub(INLINE) else { return self.inline[chain] };
        let mut tree = if self.has_room_for(index) { &self.rest } else { &None };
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

    pub fn includes(&self, step: Step) -> bool {
        self.get(step.chain) >= step.position
    }

    pub fn include(&mut self, step: Step) {
        if self.includes(step) {
            return;
        }
        let Some(index) = step.chain.checked_sub(INLINE) else { return self.inline[step.chain] = step.position };
        while !self.has_room_for(index) {
            self.grow();
        }
        let mut tree = &mut self.rest;
        for level in (0..=self.height).rev() {
            let empty = || if level == 0 { Node::Leaf([0; FANOUT]) } else { Node::Branch([const { None }; FANOUT]) };
            match Arc::make_mut(tree.get_or_insert_with(|| Arc::new(empty()))) {
                Node::Leaf(positions) => return positions[digit(index, 0)] = step.position,
                Node::Branch(children) => tree = &mut children[digit(index, level)],
            }
        }
    }

    pub fn join(&mut self, other: &Self) {
        self.join_noting(other, None);
    }

    fn join_noting(&mut self, other: &Self, mut advanced: Option<&mut Vec<Step>>) {
        self.host_version = self.host_version.max(other.host_version);
        for (chain, (ours, &position)) in self.inline.iter_mut().zip(&other.inline).enumerate() {
            if position > *ours {
                *ours = position;
                advanced.iter_mut().for_each(|advanced| advanced.push(Step { chain, position }));
            }
        }
        if other.rest.is_some() {
            let mut other = other.clone();
            while self.height != other.height {
                if self.height < other.height { self.grow() } else { other.grow() }
            }
            self.rest = joined(&self.rest, &other.rest, self.height, INLINE, &mut advanced);
        }
    }
}

/// The last step of every chain, and how far along each the host has waited.
pub struct Chains {
    ends: Vec<u64>,
    observed: Clock,
    /// How many chains have an end that is not observed.
    open: usize,
    /// Holds each chain whose end is observed, and some that have been continued since.
    free: Vec<usize>,
    is_listed_as_free: Vec<bool>,
    advanced: Vec<Step>,
}

impl Chains {
    pub const fn new() -> Self {
        Self {
            ends: Vec::new(),
            observed: Clock::new(),
            open: 0,
            free: Vec::new(),
            is_listed_as_free: Vec::new(),
            advanced: Vec::new(),
        }
    }

    /// What the host has waited for, on any of its threads.
    pub fn observed(&self) -> &Clock {
        &self.observed
    }

    /// How many chains the host has yet to wait for.
    pub fn open(&self) -> usize {
        self.open
    }

    /// Notes that the host has waited for all of a clock, and gives the new steps.
    pub fn observe(&mut self, clock: &Clock) -> &[Step] {
        self.advanced.clear();
        self.observed.join_noting(clock, Some(&mut self.advanced));
        self.observed.host_version += u64::from(!self.advanced.is_empty());
        for step in self.advanced.iter().filter(|step| self.ends[step.chain] == step.position) {
            self.open -= 1;
            if !std::mem::replace(&mut self.is_listed_as_free[step.chain], true) {
                self.free.push(step.chain);
            }
        }
        &self.advanced
    }

    fn is_free(&self, chain: usize) -> bool {
        self.observed.get(chain) == self.ends[chain]
    }

    fn free_chain(&mut self) -> usize {
        while let Some(chain) = self.free.pop() {
            self.is_listed_as_free[chain] = false;
            if self.is_free(chain) {
                return chain;
            }
        }
        self.ends.push(0);
        self.is_listed_as_free.push(false);
        self.ends.len() - 1
    }

    /// A step for a command that comes after `dependencies` and all that the host has waited for. Both are added to
    /// the command's clock.
    pub fn extend(&mut self, mut dependencies: impl Iterator<Item = Step>, clock: &mut Clock) -> Step {
        let continued = dependencies.find(|step| step.position != 0 && self.ends[step.chain] == step.position);
        let chain = continued.map_or_else(|| self.free_chain(), |step| step.chain);
        self.open += usize::from(self.is_free(chain));
        self.ends[chain] += 1;
        let step = Step { chain, position: self.ends[chain] };
        if clock.host_version < self.observed.host_version {
            clock.join(&self.observed);
        }
        clock.include(step);
        step
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_independent_commands_need_new_chains() {
        let mut chains = Chains::new();
        let mut clock = Clock::new();
        let first = chains.extend([].into_iter(), &mut clock);
        let second = chains.extend([first].into_iter(), &mut clock);
        let branch = chains.extend([first].into_iter(), &mut Clock::new());
        assert_eq!((first.chain, second.chain, branch.chain, chains.open()), (0, 0, 1, 2));

        assert_eq!(chains.observe(&clock), [second]);
        assert!(chains.observed().includes(first) && !chains.observed().includes(branch));
        assert_eq!(chains.extend([].into_iter(), &mut Clock::new()), Step { chain: 0, position: 3 });
    }

    #[test]
    fn independent_commands_never_share_a_chain() {
        let mut chains = Chains::new();
        assert!((0..5000).all(|chain| chains.extend([].into_iter(), &mut Clock::new()).chain == chain));
    }

    fn steps() -> impl Strategy<Value = Vec<(usize, u64)>> {
        prop::collection::vec((prop_oneof![0..40usize, 0..9000usize], 1..5u64), 0..20)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_join_agrees_with_a_map(common in steps(), left in steps(), right in steps()) {
            let extended = |(mut clock, mut model): (Clock, BTreeMap<usize, u64>), steps: &[(usize, u64)]| {
                for &(chain, position) in steps {
                    clock.include(Step { chain, position });
                    model.insert(chain, model.get(&chain).map_or(position, |old| position.max(*old)));
                }
                (clock, model)
            };
            let base = extended(Default::default(), &common);
            let (mut ours, before) = extended(base.clone(), &left);
            let (theirs, _) = extended(base, &right);
            let (_, expected) = extended((Clock::new(), before.clone()), &right);
            let mut advanced = Vec::new();
            ours.join_noting(&theirs, Some(&mut advanced));
            prop_assert!(expected.iter().all(|(&chain, &position)| ours.get(chain) == position));
            prop_assert!(expected.keys().all(|chain| expected.contains_key(&(chain + 1)) || ours.get(chain + 1) == 0));
            let ahead = expected.iter().filter(|(chain, position)| before.get(chain) != Some(position));
            prop_assert_eq!(advanced, ahead.map(|(&chain, &position)| Step { chain, position }).collect::<Vec<_>>());
        }
    }
}
