//! Finds the image reads that can follow an image write. Only the reporting tiers check whether such a read is stale.

use clsan_ir::memory_model::{FENCE_IMAGE, RELAXED};
use clsan_ir::{BlockId, Function, Inst, Op, RuntimeCall, SyncOp};
use rustc_hash::FxHashSet;

use crate::Code;

/// The images are parameters, or `None` if they are known only at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageReread {
    pub written: Option<usize>,
    pub read: Option<usize>,
    /// An image fence lies between the two.
    pub is_fenced: bool,
}

fn is_write(inst: &Inst) -> bool {
    matches!(inst.op, Op::RuntimeCall(RuntimeCall::WriteImage(_)))
}

fn is_read(inst: &Inst) -> bool {
    matches!(inst.op, Op::RuntimeCall(RuntimeCall::ReadImage(_)))
}

fn is_fence(function: &Function, inst: &Inst) -> bool {
    let has_effect = match inst.op {
        Op::Fence => function.bits(inst.args[1]).is_some_and(|order| order != RELAXED),
        ref op => matches!(op, Op::Sync(SyncOp::Barrier(_))),
    };
    has_effect && function.bits(inst.args[0]).is_some_and(|flags| flags & FENCE_IMAGE != 0)
}

pub fn find(code: &Code) -> FxHashSet<ImageReread> {
    if code.helpers.iter().flat_map(Function::insts).any(|inst| is_write(inst) || is_read(inst)) {
        return FxHashSet::from_iter([ImageReread { written: None, read: None, is_fenced: false }]);
    }
    let body = &code.body;
    let image_of = |inst: &Inst| body.params().iter().position(|&param| param == inst.args[0]);
    let mut found = FxHashSet::default();
    // A position in a block, an image that was written before it, and whether a fence came since.
    let mut pending: Vec<(BlockId, usize, Option<usize>, bool)> = Vec::new();
    for block in body.block_ids() {
        let writes = body.block(block).insts.iter().enumerate().filter(|(_, inst)| is_write(inst));
        pending.extend(writes.map(|(position, write)| (block, position, image_of(write), false)));
    }
    let mut seen = FxHashSet::default();
    while let Some((block, first, written, mut is_fenced)) = pending.pop() {
        for inst in &body.block(block).insts[first..] {
            is_fenced |= is_fence(body, inst);
            found.extend(is_read(inst).then(|| ImageReread { written, read: image_of(inst), is_fenced }));
        }
        let next = body.block(block).end.edges().iter().map(|edge| (edge.target, 0, written, is_fenced));
        pending.extend(next.filter(|&state| seen.insert(state)));
    }
    found
}
