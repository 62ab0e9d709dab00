//! Control dependence: the blocks whose execution a branch decides.

use clsan_ir::graph::{Cfg, PostDominators};
use clsan_ir::{BlockId, Function, Value};
use rustc_hash::FxHashSet;

pub struct ControlDependence<'a> {
    function: &'a Function,
    post_dominators: PostDominators,
}

/// What one branch decides.
pub struct Decided {
    /// The blocks between the branch and the place where its paths meet again.
    pub blocks: FxHashSet<BlockId>,
    /// The block parameters that may differ by path.
    pub params: Vec<Value>,
}

impl<'a> ControlDependence<'a> {
    pub fn new(function: &'a Function) -> Self {
        let is_exit = |&block: &BlockId| function.block(block).end.edges().is_empty();
        let exits: Vec<_> = function.block_ids().filter(is_exit).collect();
        Self { function, post_dominators: PostDominators::new(&Cfg::new(function), &exits) }
    }

    pub fn decided_by(&self, branch: BlockId) -> Decided {
        let join = self.post_dominators.of(branch);
        let successors = |block: BlockId| self.function.block(block).end.edges().iter().map(|edge| edge.target);
        let mut blocks = FxHashSet::default();
        let mut pending: Vec<BlockId> = successors(branch).collect();
        while let Some(block) = pending.pop() {
            if Some(block) != join && blocks.insert(block) {
                pending.extend(successors(block));
            }
        }
        let params = blocks.iter().chain(&join).flat_map(|&block| &self.function.block(block).params);
        Decided { params: params.copied().collect(), blocks }
    }
}
