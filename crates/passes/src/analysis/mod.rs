//! Analyses that several passes share. None changes what the code does.

pub mod control;
pub mod image_rereads;
pub mod invalid_atomics;
pub mod liveness;
pub mod loops;
pub mod overflow;
pub mod polls;
pub mod usage;
pub mod waits;

use clsan_ir::{Function, Value};
use rustc_hash::FxHashSet;

/// The values that a forward data flow reaches from `seeds`: through the instructions for which `reaches` holds, and
/// along edges to block parameters. Blocks must be in reverse postorder.
pub fn propagate(
    function: &Function,
    seeds: impl Iterator<Item = Value>,
    reaches: impl Fn(&clsan_ir::Inst, &FxHashSet<Value>) -> bool,
) -> FxHashSet<Value> {
    let mut reached: FxHashSet<Value> = seeds.collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in &function.blocks {
            for inst in &block.insts {
                if reaches(inst, &reached) {
                    reached.extend(&inst.results);
                }
            }
            for edge in block.end.edges() {
                for (arg, &param) in edge.args.iter().zip(&function.block(edge.target).params) {
                    changed |= reached.contains(arg) && reached.insert(param);
                }
            }
        }
    }
    reached
}
