//! Inlining, scalar replacement and simplification. Unlike an optimiser, these passes never change, add or remove an
//! access that can be invalid, so they can run before the checks are inserted.

mod addresses;
mod expire;
mod inline;
mod partial_barriers;
mod promote;
mod simplify;
mod ssa;

pub use addresses::KnownAddresses;
use clsan_ir::abi::SubGroups;
use clsan_ir::{Function, Op, Query, Type};
pub use inline::inline;
pub use partial_barriers::add_partial_barriers;
pub use promote::promote;
pub use simplify::simplify;
pub use ssa::registers_to_ssa;

use crate::emit::Aliases;

/// Makes the sub-group size a constant. Kernels that share a function may require different sizes.
pub fn fold_sub_group_size(function: &mut Function, required: Option<SubGroups>) {
    let shift = function.add_bits(Type::I64, required.unwrap_or_default().shift.into());
    let size = function.add_bits(Type::I64, required.map_or(0, SubGroups::size) as u64);
    let mut aliases = Aliases::new(function);
    for inst in function.insts() {
        match inst.op {
            Op::Query(Query::SubGroupShift, _) => aliases.set(inst.results[0], shift),
            Op::Query(Query::RequiredSubGroupSize, _) => aliases.set(inst.results[0], size),
            _ => {}
        }
    }
    aliases.apply(function);
}
