//! Reconvergence for the collectives and barriers that part of a sub-group may call, and for the steps of
//! [`crate::lockstep`].
//!
//! On a GPU, work-items reconverge after a divergent branch, and run a loop's iterations in lockstep. The engine gets
//! the same result by always serving the waiting sync point of the lowest rank, which this pass appends to each point's
//! arguments. An extra point on the back edge of each enclosing loop holds back the work-items that have finished the
//! iteration.

use clsan_ir::graph::Cfg;
use clsan_ir::{
    Builder, Collective, Edge, EntityRef, ExecutionScope, Function, Inst, Op, ReduceOp, SyncOp, Terminator, Type,
};

use crate::analysis::loops::{Loop, loops};
use crate::lockstep::is_step;

fn is_partial(inst: &Inst) -> bool {
    matches!(inst.op, Op::Sync(SyncOp::Collective(ExecutionScope::Active, _) | SyncOp::Barrier(ExecutionScope::Active)))
}

pub fn rank_points(body: &mut Function) {
    let has_steps = body.insts().any(is_step);
    let is_point =
        |inst: &Inst| is_partial(inst) || has_steps && matches!(inst.op, Op::Sync(SyncOp::Step | SyncOp::Yield));
    if !body.insts().any(is_point) {
        return;
    }
    for found in loops(&Cfg::new(body)) {
        if found.blocks.iter().any(|&block| body.block(block).insts.iter().any(is_point)) {
            join_back_edges(body, &found, has_steps);
        }
    }
    let cfg = Cfg::new(body);
    let loops = loops(&cfg);
    let mut order = cfg.order.clone();
    let mut position = vec![0; body.blocks.len()];
    order.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
    // Reverse postorder may put what follows a loop in the middle of it.
    order.sort_by_cached_key(|block| {
        let around = loops.iter().filter(|found| found.blocks.contains(block)).map(|found| found.header);
        around.chain([*block]).map(|block| position[block.index()]).collect::<Vec<_>>()
    });
    let mut rank = 0;
    for block in order {
        let mut insts = std::mem::take(&mut body.block_mut(block).insts);
        for point in insts.iter_mut().filter(|inst| is_point(inst)) {
            rank += 1;
            point.args.push(body.add_bits(Type::I64, rank));
        }
        body.block_mut(block).insts = insts;
    }
}

/// Routes every back edge through one new sync point.
fn join_back_edges(body: &mut Function, Loop { header, latches, .. }: &Loop, with_step: bool) {
    let block = body.add_block();
    let loc = body.block(*header).end_loc;
    let params = body.block(*header).params.clone();
    let args = params.into_iter().map(|param| body.add_param(block, body.ty(param))).collect();
    for &latch in latches {
        let edges = body.block_mut(latch).end.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == *header).for_each(|edge| edge.target = block);
    }
    let mut b = Builder { function: body, block, loc };
    if with_step {
        b.effect(Op::Sync(SyncOp::Step), &[]);
    } else {
        let unused = b.i64(0);
        let point = SyncOp::Collective(ExecutionScope::Active, Collective::Reduce(ReduceOp::Or));
        b.value(Op::Sync(point), &[unused; 2], Type::I64);
    }
    b.end(Terminator::Jump(Edge { target: *header, args }));
}
