//! Recognises SYCL's barrier on part of a sub-group, such as a `ballot_group`.
//!
//! SPIR-V has no such instruction. DPC++ emits a sequentially consistent fence at sub-group scope, and relies on a
//! sub-group running in lockstep. Unoptimised code computes the scope, so this pass runs after inlining.

use clsan_ir::memory_model::{SCOPE_SUB_GROUP, SEQ_CST};
use clsan_ir::{ExecutionScope, Function, Op, SyncOp};

use crate::emit::rewrite_insts;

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
