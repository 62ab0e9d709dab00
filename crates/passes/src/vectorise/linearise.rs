//! Partial linearisation: finds where lanes wait while others run, and so which branches can stay branches.

use std::collections::BTreeSet;

use clsan_ir::Function;
use fixedbitset::FixedBitSet;

use super::{Node, RegionPlan, Uniformity};

/// How the active lanes take an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Straight there, since no lane waits at or before its target.
    Direct,
    /// They wait at its target, and this position is tried next.
    Wait(usize),
}

/// All by position in the [`super::BlockOrder`].
#[derive(Clone, PartialEq, Eq)]
pub struct Linearisation {
    /// The later positions at which lanes may be waiting meanwhile.
    pub waiting: Vec<BTreeSet<usize>>,
    /// Whether lanes may wait here to reconverge.
    pub reconverges: FixedBitSet,
    /// Whether those lanes may have come by different edges, or in different iterations of a loop.
    pub divergent_joins: FixedBitSet,
    /// Whether the lanes may take different edges from here.
    pub divergent_branches: FixedBitSet,
    /// For a loop header: whether lanes may exit in different iterations.
    pub divergent_loops: FixedBitSet,
}

impl Linearisation {
    pub(super) fn new(count: usize) -> Self {
        let [reconverges, divergent_joins, divergent_branches, divergent_loops] =
            [(); 4].map(|()| FixedBitSet::with_capacity(count));
        let waiting = vec![BTreeSet::new(); count];
        Self { waiting, reconverges, divergent_joins, divergent_branches, divergent_loops }
    }

    /// `targets` are those of all the node's edges.
    pub fn route(&self, from: usize, targets: &[usize], edge: usize) -> Route {
        let first = self.waiting[from].first().copied();
        match first {
            _ if self.divergent_branches[from] => {
                Route::Wait(targets.iter().copied().chain(first).min().unwrap_or(from))
            }
            Some(first) if first <= targets[edge] => Route::Wait(first),
            _ => Route::Direct,
        }
    }

    /// Continues at the first position where lanes wait.
    fn resume_first(&mut self, mut waiting: BTreeSet<usize>) {
        if let Some(next) = waiting.pop_first() {
            self.reconverges.insert(next);
            self.waiting[next].extend(waiting);
        }
    }
}

impl RegionPlan {
    /// Updates the linearisation from the values' uniformity, and returns whether it changed.
    pub(super) fn route(&mut self, function: &Function) -> bool {
        let before = self.flow.clone();
        let count = self.order.nodes.len();
        let mut entries = vec![0; count];
        let mut from_loop = FixedBitSet::with_capacity(count);
        for from in 0..count {
            let targets = self.order.targets(function, from);
            if let (Node::Block(block), [_, _, ..]) = (self.order.nodes[from], &targets[..])
                && self.uniformity_at(function.block(block).end.operands()[0], from) != Uniformity::UNIFORM
            {
                self.flow.divergent_branches.insert(from);
            }
            let waiting = self.flow.waiting[from].clone();
            let flow = &mut self.flow;
            if flow.reconverges[from] {
                flow.resume_first(waiting.clone());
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
                flow.divergent_loops.extend(self.order.loops_left(from, target));
                let parked = if flow.divergent_branches[from] { &targets[..] } else { &targets[edge..=edge] };
                flow.resume_first(waiting.iter().chain(parked).copied().collect());
            }
        }
        for position in self.flow.reconverges.ones() {
            // No lane takes the back edge while others wait at the header.
            let back_edges = usize::from(self.order.is_header(position));
            self.flow.divergent_joins.set(position, entries[position] - back_edges > 1 || from_loop[position]);
        }
        self.flow != before
    }
}
