//! The natural loops of a function.

use clsan_ir::graph::Cfg;
use clsan_ir::{BlockId, EntityRef};
use rustc_hash::FxHashSet;

pub struct Loop {
    pub header: BlockId,
    /// One for each edge back to the header.
    pub latches: Vec<BlockId>,
    pub blocks: FxHashSet<BlockId>,
}

/// Outer loops come before the ones inside them.
pub fn loops(graph: &Cfg) -> Vec<Loop> {
    let found = graph.order.iter().map(|&header| {
        let entries = graph.predecessors[header.index()].iter().copied();
        let latches: Vec<_> = entries.filter(|&from| graph.dominates(header, from)).collect();
        let mut blocks = FxHashSet::from_iter([header]);
        let mut pending = latches.clone();
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(&graph.predecessors[block.index()]);
            }
        }
        Loop { header, latches, blocks }
    });
    found.filter(|found| !found.latches.is_empty()).collect()
}
