//! Keeps a sub-group together for the functions that a part of it may call.
//!
//! On a GPU, work-items that took different branches join again after them, and go round a loop in step. The executor
//! gets the same result by always serving the waiting point of the lowest rank, which this pass appends to each
//! point's arguments. A point at the end of each loop around them holds back those who have finished the round.

use clsan_ir::graph::Cfg;
use clsan_ir::{
    Builder, Collective, Edge, EntityRef, ExecutionScope, Function, Inst, Op, ReduceOp, SyncOp, Terminator, Type,
};

use crate::loops::{Loop, loops};

fn is_point(inst: &Inst) -> bool {
    matches!(inst.op, Op::Sync(SyncOp::Collective(ExecutionScope::Active, _) | SyncOp::Barrier(ExecutionScope::Active)))
}

pub fn rank_points(body: &mut Function) {
    if !body.insts().any(is_point) {
        return;
    }
    for found in loops(&Cfg::new(body)) {
        if found.blocks.iter().any(|&block| body.block(block).insts.iter().any(is_point)) {
            end_rounds_together(body, &found);
        }
    }
    let graph = Cfg::new(body);
    let loops = loops(&graph);
    let mut order = graph.order.clone();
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

/// Leads every way back to the header through one new point.
fn end_rounds_together(body: &mut Function, Loop { header, latches, .. }: &Loop) {
    let block = body.add_block();
    let loc = body.block(*header).end_loc;
    let params = body.block(*header).params.clone();
    let args = params.into_iter().map(|param| body.add_param(block, body.ty(param))).collect();
    for &latch in latches {
        let edges = body.block_mut(latch).end.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == *header).for_each(|edge| edge.target = block);
    }
    let mut b = Builder { function: body, block, loc };
    let unused = b.i64(0);
    b.value(
        Op::Sync(SyncOp::Collective(ExecutionScope::Active, Collective::Reduce(ReduceOp::Or))),
        &[unused; 2],
        Type::I64,
    );
    b.end(Terminator::Jump(Edge { target: *header, args }));
}
