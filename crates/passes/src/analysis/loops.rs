//! Natural loops: a back edge to a block that dominates it, with all blocks that reach the edge without passing that
//! header.

use clsan_ir::graph::Cfg;
use clsan_ir::{BlockId, EntityRef};
use rustc_hash::FxHashSet;

pub struct Loop {
    pub header: BlockId,
    /// One for each edge back to the header.
    pub latches: Vec<BlockId>,
    pub blocks: FxHashSet<BlockId>,
}

pub fn blocks_of(cfg: &Cfg, header: BlockId, latches: &[BlockId]) -> FxHashSet<BlockId> {
    let mut blocks = FxHashSet::from_iter([header]);
    let mut pending = latches.to_vec();
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(&cfg.predecessors[block.index()]);
        }
    }
    blocks
}

/// Outer loops come before the ones inside them.
pub fn loops(cfg: &Cfg) -> Vec<Loop> {
    let found = cfg.order.iter().map(|&header| {
        let entries = cfg.predecessors[header.index()].iter().copied();
        let latches: Vec<_> = entries.filter(|&from| cfg.dominates(header, from)).collect();
        Loop { header, blocks: blocks_of(cfg, header, &latches), latches }
    });
    found.filter(|found| !found.latches.is_empty()).collect()
}
