//! Makes SYCL's barrier on a part of a sub-group, such as a `ballot_group`, a barrier again.
//!
//! SPIR-V has no such instruction. DPC++ emits a sequentially consistent fence at sub-group scope, and counts on the
//! work-items of a sub-group running in step. Unoptimised code computes the scope, so this comes after inlining.

use clsan_ir::memory_model::{SCOPE_SUB_GROUP, SEQ_CST};
use clsan_ir::{BlockId, Builder, ExecutionScope, Function, Op, SyncOp};

pub fn add_partial_barriers(body: &mut Function) {
    let mut b = Builder::new(body, BlockId::ENTRY);
    for block in b.function.block_ids() {
        for inst in b.take(block) {
            if let (Op::Fence, &[flags, order, scope]) = (&inst.op, &inst.args[..])
                && [order, scope].map(|arg| b.bits(arg)) == [Some(SEQ_CST), Some(SCOPE_SUB_GROUP)]
            {
                b.loc = inst.loc;
                b.effect(Op::Sync(SyncOp::Barrier(ExecutionScope::Active)), &[flags, scope]);
            }
            b.push(inst);
        }
    }
}
