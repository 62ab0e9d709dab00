//! Narrows vector accesses to the lanes that the source names.
//!
//! For `p[i].y = v` clang loads the whole vector and stores it again, and for `p[i].y` it loads the whole vector.
//! Taken literally, two work-items that use different lanes would race. Unoptimised code keeps every variable in
//! memory, so a loaded lane without a use is one that the source did not name.

use clsan_ir::{Builder, Function, Inst, MemFlags, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

/// `loads` holds the first result of each load that may be narrowed.
pub fn narrow_vector_accesses(function: &mut Function, loads: &[Value]) {
    if loads.is_empty() {
        return;
    }
    let loads: FxHashSet<Value> = loads.iter().copied().collect();
    let is_candidate = |inst: &Inst| matches!(inst.op, Op::Load(_)) && loads.contains(&inst.results[0]);
    let mut builder = Builder::new(function, Default::default());
    let mut merged = FxHashSet::default();
    for block in builder.function.block_ids() {
        let mut last_load: Option<Inst> = None;
        for inst in builder.take(block) {
            match (&inst.op, &last_load) {
                (Op::Store(_), Some(load)) if inst.args[0] == load.args[0] => {
                    merged.insert(load.results[0]);
                    split(&mut builder, &inst, |lane| load.results.get(lane) != Some(&inst.args[lane + 1]));
                    last_load = None;
                    continue;
                }
                _ if is_candidate(&inst) => last_load = Some(inst.clone()),
                (op, _) if !op.is_pure() => last_load = None,
                _ => {}
            }
            builder.push(inst);
        }
    }
    let used: FxHashSet<Value> = builder.function.blocks.iter().flat_map(|block| block.uses()).collect();
    for block in builder.function.block_ids() {
        for inst in builder.take(block) {
            let is_named = |lane: &Value| used.contains(lane);
            if is_candidate(&inst) && (merged.contains(&inst.results[0]) || inst.results.iter().any(is_named)) {
                split(&mut builder, &inst, |lane| is_named(&inst.results[lane]));
            } else {
                builder.push(inst);
            }
        }
    }
}

/// Emits one access for each run of lanes that `keeps` accepts.
fn split(builder: &mut Builder, inst: &Inst, keeps: impl Fn(usize) -> bool) {
    let (access, lanes) = match inst.op {
        Op::Load(access) => (access, &inst.results[..]),
        Op::Store(access) => (access, &inst.args[1..]),
        _ => return builder.push(inst.clone()),
    };
    builder.loc = inst.loc;
    let positions: Vec<usize> = (0..lanes.len()).filter(|&lane| keeps(lane)).collect();
    for run in positions.chunk_by(|a, b| a + 1 == *b) {
        let align_offset = run[0] as u64 * builder.ty(lanes[0]).bytes();
        let pointer = builder.ptr_add_imm(inst.args[0], align_offset);
        let access = MemFlags { align_offset: align_offset as u32, ..access };
        let lanes = &lanes[run[0]..][..run.len()];
        match inst.op {
            Op::Load(_) => {
                builder.push(Inst { op: Op::Load(access), args: smallvec![pointer], results: lanes.into(), ..*inst })
            }
            _ => builder.store(access, pointer, lanes),
        }
    }
}
