//! The control flow graph and its dominator tree.

use fixedbitset::FixedBitSet;

use crate::{BlockId, EntityRef, Function, Terminator, Type};

/// The blocks that can be reached from `start`, each before its successors, back edges aside.
pub fn reverse_postorder(function: &Function, start: BlockId) -> Vec<BlockId> {
    let mut seen = FixedBitSet::with_capacity(function.blocks.len());
    let mut order = Vec::new();
    let mut stack = vec![(start, 0)];
    seen.insert(start.index());
    while let Some((block, next)) = stack.pop() {
        // Last edge first, so that the order follows the source.
        let Some(edge) = function.block(block).end.edges().iter().rev().nth(next) else {
            order.push(block);
            continue;
        };
        stack.push((block, next + 1));
        if !seen.put(edge.target.index()) {
            stack.push((edge.target, 0));
        }
    }
    order.reverse();
    order
}

/// The control flow graph of a function's reachable blocks.
pub struct Cfg {
    /// In reverse postorder.
    pub order: Vec<BlockId>,
    /// One entry for each edge into the block.
    pub predecessors: Vec<Vec<BlockId>>,
    position: Vec<usize>,
    dominator: Vec<BlockId>,
}

impl Cfg {
    /// Finds dominators as in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function, BlockId::ENTRY);
        let count = function.blocks.len();
        let mut predecessors = vec![Vec::new(); count];
        let mut position = vec![usize::MAX; count];
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = index;
            for edge in function.block(block).end.edges() {
                predecessors[edge.target.index()].push(block);
            }
        }
        let mut graph = Self { order, predecessors, position, dominator: vec![BlockId::ENTRY; count] };
        let mut first_round = true;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 1..graph.order.len() {
                let block = graph.order[index];
                let known = graph.predecessors[block.index()].iter().copied();
                let known = known.filter(|from| !first_round || graph.position[from.index()] < index);
                let dominator = known.reduce(|a, b| graph.common_dominator(a, b)).unwrap_or(BlockId::ENTRY);
                changed |= std::mem::replace(&mut graph.dominator[block.index()], dominator) != dominator;
            }
            changed |= std::mem::take(&mut first_round);
        }
        graph
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.position[a.index()] > self.position[b.index()] { &mut a } else { &mut b };
            *later = self.dominator[later.index()];
        }
        a
    }

    /// The immediate dominator; the entry is its own.
    pub fn dominator(&self, block: BlockId) -> BlockId {
        self.dominator[block.index()]
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.common_dominator(a, b) == a
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block.index()] != usize::MAX
    }

    /// Whether the edge goes backwards in reverse postorder. Every cycle has such an edge, even an irreducible one.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.position[to.index()] <= self.position[from.index()]
    }
}

/// The graph with all edges reversed, so that its dominators are post-dominators. Its entry is the exit, and other
/// blocks are numbered one higher.
pub struct PostDominators(Cfg);

impl PostDominators {
    /// Paths end at the blocks in `ends`.
    pub fn new(cfg: &Cfg, ends: &[BlockId]) -> Self {
        let mut reversed = Function::new(String::new(), &[], Vec::new());
        cfg.predecessors.iter().for_each(|_| _ = reversed.add_block());
        let unused = reversed.add_bits(Type::I32, 0);
        let sources = [ends].into_iter().chain(cfg.predecessors.iter().map(Vec::as_slice));
        for (block, targets) in reversed.blocks.iter_mut().zip(sources) {
            let edges = targets.iter().map(|target| BlockId::new(target.index() + 1).into()).collect();
            block.end = Terminator::Switch(unused, Vec::new(), edges);
        }
        Self(Cfg::new(&reversed))
    }

    /// Where all paths from a block meet again, if they do.
    pub fn of(&self, block: BlockId) -> Option<BlockId> {
        self.0.dominator(BlockId::new(block.index() + 1)).index().checked_sub(1).map(BlockId::new)
    }
}
