//! The cost model. Vector code loses where inner loops mostly gather, or run with few active lanes, and gains nothing
//! where the source's own vectors fill the registers.

use clsan_ir::abi::Hook;
use clsan_ir::{Function, Inst, Op};

use super::{Lanes, RegionPlan, Uniformity, VectorPlan, packs};

// In cycles.
const SCALAR_INSTRUCTION: f64 = 0.3;
const VECTOR_INSTRUCTION: f64 = 0.7;
const GATHERED_LANE: f64 = 4.0;
/// The extra cost of a tracking hook for one work-item, over its share of one for a whole vector.
const SCALAR_TRACKING_HOOK: f64 = 25.0;
/// Extracting one lane and inserting its result.
const SINGLE_LANE: f64 = 1.0;

const ASSUMED_TRIP_COUNT: f64 = 10.0;
/// The factor by which a loop runs longer when its lanes exit in different iterations.
const DIVERGENT_LOOP_PENALTY: f64 = 2.0;
/// The share of gathers from addresses that may be consecutive in which they are not.
const ASSUMED_MISSES: f64 = 0.25;
/// A pack or an access of this many elements fills a register.
const WIDE: usize = 8;

pub fn is_profitable(regions: &[Function], plan: &VectorPlan, lanes: Lanes) -> bool {
    let width = lanes.width as f64;
    let mut scalar = 0.0;
    let mut vector = 0.0;
    for (function, region) in regions.iter().zip(&plan.regions) {
        for block in function.block_ids() {
            let position = region.order.position(block);
            let insts = &function.block(block).insts;
            let loops = region.order.loops_around(position);
            let trip_count = ASSUMED_TRIP_COUNT.powi(loops.len() as i32);
            let diverges = loops.iter().any(|&header| region.flow.divergent_loops[header]);
            let penalty = if diverges { DIVERGENT_LOOP_PENALTY } else { 1.0 };
            // Uniform code is mostly hoisted out of loops, in either form.
            let varies = |inst: &Inst| !inst.op.is_pure() || region.uniformity(inst.results[0]) != Uniformity::UNIFORM;
            let sizes = || packs::split(function, insts).filter(|pack| varies(&pack[0])).map(<[Inst]>::len);
            let count = (sizes().sum::<usize>() + 1) as f64;
            let packed = (sizes().map(|size| if size < WIDE { size } else { size / WIDE }).sum::<usize>() + 1) as f64;
            let has_all_lanes = lanes.full && region.flow.waiting[position].is_empty();
            let moves_runs = lanes.has_masked_accesses || has_all_lanes;
            let by_lane: f64 = insts.iter().map(|inst| cost_for_each_lane(region, position, inst, moves_runs)).sum();
            let is_tracking = |inst: &&Inst| matches!(inst.op, Op::CallHookIf(Hook::Track | Hook::TrackStore));
            let tracking = insts.iter().filter(is_tracking).count() as f64;
            scalar += trip_count * (packed * SCALAR_INSTRUCTION + tracking * SCALAR_TRACKING_HOOK) * width;
            vector += trip_count * penalty * (count * VECTOR_INSTRUCTION + by_lane * width);
        }
    }
    let has_loops = |region: &RegionPlan| (0..region.order.nodes.len()).any(|at| region.order.is_header(at));
    let is_wide = |inst: &Inst| matches!(inst.op, Op::Load(_)) && inst.results.len() >= WIDE;
    // Without loops a gather is mostly a wait for memory, which the lanes share.
    vector < scalar
        || lanes.has_masked_accesses
            && !plan.regions.iter().any(has_loops)
            && !regions.iter().flat_map(Function::insts).any(is_wide)
}

/// `moves_runs` is whether one instruction can load or store the active lanes' adjacent elements.
fn cost_for_each_lane(region: &RegionPlan, position: usize, inst: &Inst, moves_runs: bool) -> f64 {
    let elements = inst.results.len().max(inst.args.len().saturating_sub(1));
    let Some(&pointer) = inst.args.first() else { return 0.0 };
    match (&inst.op, region.uniformity_at(pointer, position)) {
        (Op::Load(_) | Op::Store(_), Uniformity::Strided(0)) => 0.0,
        (Op::Load(_) | Op::Store(_), Uniformity::Strided(-32..=32)) if moves_runs => 0.0,
        (Op::Load(_) | Op::Store(_), _) if elements == 1 && region.may_be_consecutive(pointer, position) => {
            GATHERED_LANE * ASSUMED_MISSES
        }
        // Four elements are moved together, and transposed.
        (Op::Load(_) | Op::Store(_), _) => GATHERED_LANE * (elements / 4 + elements % 4) as f64,
        (Op::Atomic(_) | Op::MemMove(_) | Op::MemSet(_), _) => SINGLE_LANE,
        _ => 0.0,
    }
}
