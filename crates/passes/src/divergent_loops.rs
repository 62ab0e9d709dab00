//! Finds the sync points that the work-items of a group may reach in different iterations of a loop.
//!
//! That takes a branch whose condition differs between work-items, and whose paths have not met again at the sync
//! point. This is a divergence analysis: values vary if they come from an id, or are merged where such paths meet. Paths
//! that lead to no further sync point are left out, since a work-item that takes one is missed at the next barrier.

use clsan_ir::graph::{Cfg, PostDominators};
use clsan_ir::{
    Binary, BlockId, Collective, Constant, EntityRef, ExecutionScope, Function, Inst, Op, Query, SourceLocId, SyncOp,
    Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::loops::{Loop, loops};
use crate::analysis::propagate;
use crate::{ObjectKind, PreparedKernel};

/// The work-items that must all reach a sync point together, if it is one of the whole group or sub-group.
pub fn participants(op: &Op) -> Option<ExecutionScope> {
    match *op {
        Op::Sync(SyncOp::Barrier(scope) | SyncOp::Collective(scope, _)) => Some(scope),
        Op::Sync(SyncOp::AsyncCopy { .. } | SyncOp::WaitEvents) => Some(ExecutionScope::WorkGroup),
        _ => None,
    }
    .filter(|&scope| scope != ExecutionScope::Active)
}

/// Returns their locations. `is_optimised` says that the code has been through an optimiser.
pub fn find(kernel: &PreparedKernel, is_optimised: bool) -> FxHashSet<SourceLocId> {
    let body = &kernel.code.body;
    let points_in = |block: BlockId| body.block(block).insts.iter().filter(|inst| participants(&inst.op).is_some());
    let blocks: Vec<BlockId> = body.block_ids().filter(|&block| points_in(block).next().is_some()).collect();
    if blocks.is_empty() {
        return FxHashSet::default();
    }
    let cfg = Cfg::new(body);
    let loops = loops(&cfg);
    let around = |block: BlockId| loops.iter().filter(move |found| found.blocks.contains(&block));
    if blocks.iter().all(|&block| around(block).next().is_none()) {
        return FxHashSet::default();
    }
    let divergent = divergent_blocks(kernel, &Paths::new(body, &cfg, &loops, &blocks), |_| false);
    let locations = |blocks: Vec<&BlockId>| -> FxHashSet<_> {
        blocks.into_iter().flat_map(|&block| points_in(block)).map(|point| point.loc).collect()
    };
    // An optimiser may have made one loop of two, whose iterations are then not those of the source.
    let is_doubtful = |block: &&BlockId| is_optimised && around(**block).any(|found| !has_counter(body, found));
    let may_differ = |block: &&BlockId| divergent.contains(*block) && around(**block).next().is_some();
    &locations(blocks.iter().filter(may_differ).collect()) - &locations(blocks.iter().filter(is_doubtful).collect())
}

/// The blocks that only some work-items of a group may reach. A branch that decides whether a barrier is reached counts as
/// uniform, since the kernel would otherwise diverge there.
pub fn blocks_unfit_for_a_barrier(
    kernel: &PreparedKernel,
    cfg: &Cfg,
    loops: &[Loop],
    is_barrier: fn(&Inst) -> bool,
) -> FxHashSet<BlockId> {
    let body = &kernel.code.body;
    let has_barrier = |block: &BlockId| body.block(*block).insts.iter().any(is_barrier);
    divergent_blocks(kernel, &Paths::new(body, cfg, loops, &cfg.order), |between| between.iter().any(has_barrier))
}

/// Whether some variable is stepped in every iteration.
fn has_counter(body: &Function, Loop { header, latches, blocks }: &Loop) -> bool {
    let insts = || blocks.iter().flat_map(|&block| &body.block(block).insts);
    let is_step = |next: Value, param: Value| {
        let steps = |op: &Op| {
            matches!(op, Op::PtrAdd | Op::Binary(Binary::Add | Binary::Sub | Binary::Shl | Binary::LShr | Binary::AShr))
        };
        insts().any(|inst| steps(&inst.op) && inst.results[0] == next && inst.args.contains(&param))
    };
    let edges =
        || latches.iter().flat_map(|&latch| body.block(latch).end.edges()).filter(|edge| edge.target == *header);
    body.block(*header).params.iter().enumerate().any(|(at, &param)| edges().all(|edge| is_step(edge.args[at], param)))
}

/// The control flow among the blocks from which a sync point can be reached.
struct Paths<'a> {
    body: &'a Function,
    blocks: FxHashSet<BlockId>,
    post_dominators: PostDominators,
}

impl<'a> Paths<'a> {
    fn new(body: &'a Function, cfg: &Cfg, loops: &[Loop], with_points: &[BlockId]) -> Self {
        let mut blocks = FxHashSet::default();
        let mut pending = with_points.to_vec();
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(&cfg.predecessors[block.index()]);
            }
        }
        // A loop whose exits lead to no sync point has lost them, so paths also end at the latches of outermost loops.
        let is_outermost =
            |inner: &&Loop| loops.iter().filter(|outer| outer.blocks.contains(&inner.header)).count() == 1;
        let has_exit = |found: &Loop| {
            let mut edges = found.blocks.iter().flat_map(|&block| body.block(block).end.edges());
            edges.any(|edge| blocks.contains(&edge.target) && !found.blocks.contains(&edge.target))
        };
        let latches =
            loops.iter().filter(is_outermost).filter(|found| !has_exit(found)).flat_map(|found| &found.latches);
        let is_last = |&&block: &&BlockId| body.block(block).end.edges().iter().all(|it| !blocks.contains(&it.target));
        let ends: Vec<BlockId> = latches.chain(with_points.iter().filter(is_last)).copied().collect();

        Self { body, blocks, post_dominators: PostDominators::new(cfg, &ends) }
    }

    fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.body.block(block).end.edges().iter().map(|edge| edge.target).filter(|next| self.blocks.contains(next))
    }
}

/// The blocks that some work-items may run while others are elsewhere. `is_uniform` may rule that out for the blocks
/// that depend on one branch.
fn divergent_blocks(
    kernel: &PreparedKernel,
    paths: &Paths,
    is_uniform: impl Fn(&FxHashSet<BlockId>) -> bool,
) -> FxHashSet<BlockId> {
    let body = paths.body;
    let is_private = |value: &Value| {
        matches!(body.constant(*value), Some(Constant::Address(variable))
            if matches!(kernel.objects[kernel.object_of(variable) as usize], ObjectKind::Private { .. }))
    };
    let varies = |inst: &Inst, varying: &FxHashSet<Value>| match inst.op {
        Op::Query(query, _) => matches!(query, Query::LocalId | Query::LocalLinearId | Query::GlobalId),
        Op::Sync(SyncOp::Collective(ExecutionScope::WorkGroup, Collective::Reduce(_) | Collective::Broadcast)) => false,
        Op::Atomic(_) | Op::Call(_) | Op::Sync(_) => true,
        _ => inst.args.iter().any(|arg| varying.contains(arg)),
    };
    let mut varying: FxHashSet<Value> = body.blocks.iter().flat_map(|block| block.uses()).filter(is_private).collect();
    let mut branches: Vec<BlockId> = body.block_ids().filter(|&block| paths.successors(block).count() > 1).collect();
    let mut divergent = FxHashSet::default();
    loop {
        varying = propagate(body, varying.into_iter(), varies);
        let is_varying = |block: &mut BlockId| body.block(*block).end.operands().iter().any(|it| varying.contains(it));
        let found: Vec<BlockId> = branches.extract_if(.., is_varying).collect();
        if found.is_empty() {
            return divergent;
        }
        for branch in found {
            let end = paths.post_dominators.of(branch);
            let mut between = FxHashSet::default();
            let mut pending: Vec<BlockId> = paths.successors(branch).collect();
            while let Some(block) = pending.pop() {
                if Some(block) != end && between.insert(block) {
                    pending.extend(paths.successors(block));
                }
            }
            if is_uniform(&between) {
                continue;
            }
            varying.extend(between.iter().chain(&end).flat_map(|&block| &body.block(block).params));
            divergent.extend(between);
        }
    }
}
