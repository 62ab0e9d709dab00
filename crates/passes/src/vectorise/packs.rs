//! Finds the source's vector operations again, which the front ends have split into one instruction for each element.
//!
//! Such a run is a *pack*, as in superword-level parallelism (Larsen and Amarasinghe, 2000). Code that runs one
//! work-item at a time prints each as one vector instruction. LLVM's own search starts from stores and reductions, and
//! often misses the accumulators of a loop.

use clsan_ir::{BlockId, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

pub const MIN_ELEMENTS: usize = 4;
const MAX_ELEMENTS: usize = 16;

/// Splits a block's instructions into packs and single instructions.
pub fn split<'a>(function: &'a Function, mut insts: &'a [Inst]) -> impl Iterator<Item = &'a [Inst]> {
    std::iter::from_fn(move || {
        let longest = insts.len().min(MAX_ELEMENTS);
        let length = (1..longest).find(|&at| !extends(function, &insts[..at], &insts[at])).unwrap_or(longest);
        insts.split_off(..if length < MIN_ELEMENTS { 1 } else { 1 << length.ilog2() })
    })
}

fn extends(function: &Function, pack: &[Inst], next: &Inst) -> bool {
    let first = &pack[0];
    let has_vector_form = match first.op {
        Op::Binary(_) => first.op.is_pure(),
        Op::Unary(_) | Op::Compare(_) | Op::Cast(_) | Op::MulAdd { .. } | Op::Select => true,
        _ => false,
    };
    if !has_vector_form || next.op != first.op || next.loc != first.loc {
        return false;
    }
    let pairs = || first.args.iter().zip(&next.args);
    let is_alike = |(&a, &b): (&Value, &Value)| function.ty(a) == function.ty(b) && !function.ty(a).is_pointer();
    // The printer names a vector of operands after its first element.
    let keeps_equalities = pairs().all(|(a, b)| pairs().all(|(c, d)| a != c || b == d));
    pairs().chain(first.results.iter().zip(&next.results)).all(is_alike)
        && keeps_equalities
        && pack.iter().all(|earlier| !next.args.contains(&earlier.results[0]))
}

/// By block: the positions of the parameters that some edge gives the results of one pack. No two sets overlap.
pub fn parameters(function: &Function) -> FxHashMap<BlockId, Vec<Vec<usize>>> {
    let packs = function.blocks.iter().flat_map(|block| split(function, &block.insts));
    let by_first: FxHashMap<Value, &[Inst]> =
        packs.filter(|pack| pack.len() > 1).map(|pack| (pack[0].results[0], pack)).collect();
    let mut found: FxHashMap<BlockId, Vec<Vec<usize>>> = FxHashMap::default();
    for edge in function.blocks.iter().flat_map(|block| block.end.edges()) {
        for pack in edge.args.iter().filter_map(|arg| by_first.get(arg)) {
            let position_of = |inst: &Inst| edge.args.iter().position(|&arg| arg == inst.results[0]);
            let Some(positions) = pack.iter().map(position_of).collect::<Option<Vec<_>>>() else { continue };
            let sets = found.entry(edge.target).or_default();
            if !sets.iter().flatten().any(|taken| positions.contains(taken)) {
                sets.push(positions);
            }
        }
    }
    found
}
