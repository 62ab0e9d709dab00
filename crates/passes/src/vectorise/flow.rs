//! Where lanes wait while others run, and so which branches can stay branches.

use std::collections::BTreeSet;

use clsan_ir::Function;
use fixedbitset::FixedBitSet;

use super::{Node, Uniformity, Wide};

/// How the running lanes take an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Straight there, since no lane waits at or before its target.
    Direct,
    /// They wait at its target, and this position is tried next.
    Wait(usize),
}

/// All by position.
#[derive(Clone, PartialEq, Eq)]
pub struct Flow {
    /// The later positions at which lanes may be waiting meanwhile.
    pub waiting: Vec<BTreeSet<usize>>,
    /// Whether lanes may wait here.
    pub gathers: FixedBitSet,
    /// Whether those lanes may have come by different edges, or in different rounds of a loop.
    pub mixes: FixedBitSet,
    /// Whether the lanes may take different edges from here.
    pub splits: FixedBitSet,
    /// Of a header: whether lanes may leave its loop in different rounds.
    pub is_ragged: FixedBitSet,
}

impl Flow {
    pub(super) fn new(count: usize) -> Self {
        let none = || FixedBitSet::with_capacity(count);
        Self {
            waiting: vec![BTreeSet::new(); count],
            gathers: none(),
            mixes: none(),
            splits: none(),
            is_ragged: none(),
        }
    }

    /// `targets` are those of all the node's edges.
    pub fn route(&self, from: usize, targets: &[usize], edge: usize) -> Route {
        let first = self.waiting[from].first().copied();
        match first {
            _ if self.splits[from] => Route::Wait(targets.iter().copied().chain(first).min().unwrap_or(from)),
            Some(first) if first <= targets[edge] => Route::Wait(first),
            _ => Route::Direct,
        }
    }

    /// Goes on to the first of the places where lanes wait.
    fn try_first(&mut self, mut waiting: BTreeSet<usize>) {
        if let Some(next) = waiting.pop_first() {
            self.gathers.insert(next);
            self.waiting[next].extend(waiting);
        }
    }
}

impl Wide {
    /// Brings the flow up to date with the shapes, and says whether it changed.
    pub(super) fn route(&mut self, function: &Function) -> bool {
        let before = self.flow.clone();
        let count = self.order.nodes.len();
        let mut entries = vec![0; count];
        let mut from_loop = FixedBitSet::with_capacity(count);
        for from in 0..count {
            let targets = self.order.targets(function, from);
            if let (Node::Block(block), [_, _, ..]) = (self.order.nodes[from], &targets[..])
                && self.shape_at(function.block(block).end.operands()[0], from) != Uniformity::UNIFORM
            {
                self.flow.splits.insert(from);
            }
            let waiting = self.flow.waiting[from].clone();
            let flow = &mut self.flow;
            if flow.gathers[from] {
                flow.try_first(waiting.clone());
            }
            for (edge, &target) in targets.iter().enumerate() {
                entries[target] += 1;
                if self.order.loops_left(from, target).next().is_some() {
                    from_loop.insert(target);
                }
                if flow.route(from, &targets, edge) == Route::Direct {
                    flow.waiting[target].extend(&waiting);
                    continue;
                }
                flow.is_ragged.extend(self.order.loops_left(from, target));
                let parked = if flow.splits[from] { &targets[..] } else { &targets[edge..=edge] };
                flow.try_first(waiting.iter().chain(parked).copied().collect());
            }
        }
        for position in self.flow.gathers.ones() {
            // No lane comes round to a header while others wait there.
            let rounds = usize::from(self.order.is_header(position));
            self.flow.mixes.set(position, entries[position] - rounds > 1 || from_loop[position]);
        }
        self.flow != before
    }
}
