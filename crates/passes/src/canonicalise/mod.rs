//! Inlining, scalar replacement and simplification. Unlike an optimiser, these passes never change, add or remove an
//! access that can be invalid, so they can run before the checks are inserted.

mod addresses;
mod casts;
mod esimd;
mod expire;
mod if_convert;
mod inline;
mod mentions;
mod pointees;
mod promote;
mod scopes;
mod simplify;
mod ssa;

pub use addresses::KnownAddresses;
pub use casts::{Casts, Conflict, TypedAccess};
use clsan_ir::abi::SubGroups;
use clsan_ir::memory_model::{SCOPE_SUB_GROUP, SEQ_CST};
use clsan_ir::{ExecutionScope, Function, KernelInfo, Op, Query, SyncOp, Type};
pub use esimd::resolve_addresses;
pub use if_convert::if_convert_after_shuffles;
pub use inline::{copy_body, inline};
pub use promote::promote;
pub use simplify::simplify;
pub use ssa::registers_to_ssa;

use crate::emit::{Aliases, rewrite_insts};

/// Makes the sub-group size a constant. Kernels that share a function may require different sizes.
pub fn fold_sub_group_size(function: &mut Function, info: Option<&KernelInfo>) {
    let required = info.and_then(|info| info.required_sub_groups);
    let shift = function.add_bits(Type::I64, info.map(KernelInfo::sub_groups).unwrap_or_default().shift.into());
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

/// Recognises SYCL's barrier on part of a sub-group, such as a `ballot_group`.
///
/// SPIR-V has no such instruction. DPC++ emits a sequentially consistent fence at sub-group scope, and relies on a
/// sub-group running in lockstep. Unoptimised code computes the scope, so this pass runs after inlining.
pub fn add_partial_barriers(body: &mut Function) {
    rewrite_insts(body, |b, inst, _| {
        if let (Op::Fence, &[flags, order, scope]) = (&inst.op, &inst.args[..])
            && [order, scope].map(|arg| b.bits(arg)) == [Some(SEQ_CST), Some(SCOPE_SUB_GROUP)]
        {
            b.effect(Op::Sync(SyncOp::Barrier(ExecutionScope::Active)), &[flags, scope]);
        }
        b.push(inst);
    });
}
