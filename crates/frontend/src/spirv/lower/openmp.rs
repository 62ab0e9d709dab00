//! The code that Intel's compiler adds to an OpenMP region, where it takes liberties that the checks would report.

use clsan_ir::graph::Cfg;
use clsan_ir::memory_model::{ACQUIRE, RELEASE, SCOPE_DEVICE};
use clsan_ir::{Atomic, AtomicOp, BlockId, Builder, Compare, EntityRef, Function, Op, Terminator, Type, Values};

/// Gives a function of the device library that takes or releases the lock of a `critical` construct another body, and
/// returns whether `function` is one.
///
/// The library lets one work-item hold the lock for its whole sub-group, which is right only if they run in lockstep.
/// Here each work-item takes it for itself.
pub fn define_lock_function(function: &mut Function) -> bool {
    let acquires = match function.name.trim_end_matches("_simd") {
        "__kmp_acquire_lock" => true,
        "__kmp_release_lock" => false,
        _ => return false,
    };
    let &[lock] = function.params() else { return false };
    if !function.ty(lock).is_pointer() || !function.results.is_empty() {
        return false;
    }
    let mut b = Builder::new(function, BlockId::ENTRY);
    let [free, taken, acquire, release, scope] = [0, 1, ACQUIRE, RELEASE, SCOPE_DEVICE].map(|number| b.i32(number));
    let atomic = |op| Atomic { op, is_opencl1: false };
    if acquires {
        let [attempt, done] = [b.function.add_block(), b.function.add_block()];
        b.end(Terminator::Jump(attempt.into()));
        b.block = attempt;
        let old = b.atomic(atomic(AtomicOp::CompareExchange), [lock, acquire, scope], &[free, taken], Type::I32)[0];
        let was_free = b.compare(Compare::Eq, old, free);
        b.end(Terminator::Branch(was_free, Box::new([done.into(), attempt.into()])));
        b.block = done;
    } else {
        b.atomic(atomic(AtomicOp::Store), [lock, release, scope], &[free], Type::I32);
    }
    b.end(Terminator::Return(Values::new()));
    true
}

/// Moves each load that only one side of a branch needs to that side.
///
/// In an unoptimised reduction, all threads load the variable while one of them stores it, and the others drop the
/// value. The user's own unoptimised code passes values to a branch through variables, and so is left as it is.
pub fn sink_loads(function: &mut Function) {
    let graph = Cfg::new(function);
    let mut users = vec![Vec::new(); function.value_count()];
    for &block in &graph.order {
        function.block(block).uses().for_each(|value| users[value.index()].push(block));
    }
    for &block in &graph.order {
        let Terminator::Branch(_, edges) = &function.block(block).end else { continue };
        let sides = edges.each_ref().map(|edge| edge.target);
        for at in (0..function.block(block).insts.len()).rev() {
            let inst = &function.block(block).insts[at];
            if !inst.op.is_removable() && !matches!(inst.op, Op::Load(_)) {
                break;
            }
            let uses: Vec<BlockId> = inst.results.iter().flat_map(|result| &users[result.index()]).copied().collect();
            let has_all_uses = |side: &BlockId| {
                graph.predecessors[side.index()].len() == 1 && uses.iter().all(|&user| graph.dominates(*side, user))
            };
            let Some(side) = sides.into_iter().find(has_all_uses).filter(|_| !uses.is_empty()) else { continue };
            let inst = function.block_mut(block).insts.remove(at);
            for argument in &inst.args {
                users[argument.index()].iter_mut().filter(|user| **user == block).take(1).for_each(|user| *user = side);
            }
            function.block_mut(side).insts.insert(0, inst);
        }
    }
}
