//! A guess at whether vectors beat scalar code. They lose where the inner loops mostly gather, or run with few lanes.

use clsan_ir::abi::Hook;
use clsan_ir::{Function, Inst, Op};

use super::{Plan, Uniformity, Wide};

// In cycles.
const SCALAR_INSTRUCTION: f64 = 0.3;
const VECTOR_INSTRUCTION: f64 = 0.7;
const GATHERED_LANE: f64 = 4.0;
/// For calling the executor about one work-item, beyond what that costs among many.
const LONE_WATCH: f64 = 25.0;
/// For taking a lane out of its vector and putting the result back.
const SINGLE_LANE: f64 = 1.0;

const ROUNDS_PER_LOOP: f64 = 10.0;
/// How many more rounds a loop takes when its lanes leave at different times.
const RAGGED: f64 = 2.0;

pub fn lanes_pay(regions: &[Function], plan: &Plan, width: usize) -> bool {
    let mut scalar = 0.0;
    let mut vector = 0.0;
    for (function, wide) in regions.iter().zip(&plan.regions) {
        for block in function.block_ids() {
            let position = wide.order.position(block);
            let insts = &function.block(block).insts;
            let loops = wide.order.loops_around(position);
            let rounds = ROUNDS_PER_LOOP.powi(loops.len() as i32);
            let waste = if loops.iter().any(|&header| wide.flow.is_ragged[header]) { RAGGED } else { 1.0 };
            // What is the same in all lanes is mostly moved out of the loops, in either form.
            let varies = |inst: &&Inst| !inst.op.is_pure() || wide.shape(inst.results[0]) != Uniformity::UNIFORM;
            let count = (insts.iter().filter(varies).count() + 1) as f64;
            let by_lane: f64 = insts.iter().map(|inst| cost_for_each_lane(wide, position, inst)).sum();
            let tracking = insts.iter().filter(|inst| inst.op == Op::CallHookIf(Hook::Track)).count() as f64;
            scalar += rounds * (count * SCALAR_INSTRUCTION + tracking * LONE_WATCH) * width as f64;
            vector += rounds * waste * (count * VECTOR_INSTRUCTION + by_lane * width as f64);
        }
    }
    // Without loops a gather is mostly a wait for memory, which the lanes share.
    vector < scalar || plan.regions.iter().all(|wide| (0..wide.order.nodes.len()).all(|at| !wide.order.is_header(at)))
}

fn cost_for_each_lane(wide: &Wide, position: usize, inst: &Inst) -> f64 {
    let lanes = inst.results.len().max(inst.args.len().saturating_sub(1));
    match (&inst.op, inst.args.first().map(|&pointer| wide.shape_at(pointer, position))) {
        (Op::Load(_) | Op::Store(_), Some(Uniformity::Step(0..=32))) => 0.0,
        (Op::Load(_) | Op::Store(_), _) => GATHERED_LANE * lanes as f64,
        (Op::Atomic(_) | Op::MemMove(_) | Op::MemSet(_), _) => SINGLE_LANE,
        _ => 0.0,
    }
}
