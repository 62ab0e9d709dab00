//! Barriers and fences.

use clsan_ir::memory_model::{ACQ_REL, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, SCOPE_DEVICE, SCOPE_WORK_GROUP};
use clsan_ir::{ExecutionScope, Op as IrOp, SyncOp, Type, Values, named_barrier};

use super::{Intrinsic, Lowered, Lowering};

/// The bits of `fence`'s operand.
const GLOBAL_COHERENT: usize = 0x01;
const LOCAL_BARRIER: usize = 0x20;
/// Among the kinds of memory and the scopes of `lsc.fence`.
const SHARED_LOCAL: usize = 3;
const TILE: usize = 2;

impl Lowering<'_, '_, '_> {
    pub(super) fn sync_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        let b = &mut self.b;
        let global = FENCE_GLOBAL | FENCE_IMAGE;
        let (op, numbers) = match call.name {
            "barrier" => {
                // The headers put a fence before it, which is no fence of the program's own.
                b.function.block_mut(b.block).insts.pop_if(|inst| inst.op == IrOp::Fence);
                (IrOp::Sync(SyncOp::Barrier(ExecutionScope::WorkGroup)), vec![FENCE_LOCAL | global, SCOPE_WORK_GROUP])
            }
            "fence" => {
                let bits = call.literal(b, 0)?;
                let flags = match (bits & LOCAL_BARRIER != 0, bits & GLOBAL_COHERENT != 0) {
                    (true, true) => FENCE_LOCAL | global,
                    (true, false) => FENCE_LOCAL,
                    (false, _) => global,
                };
                (IrOp::Fence, vec![flags, ACQ_REL, SCOPE_DEVICE])
            }
            "lsc.fence" => {
                let flags = if call.literal(b, 1)? == SHARED_LOCAL { FENCE_LOCAL } else { global };
                let scope = if call.literal(b, 3)? >= TILE { SCOPE_DEVICE } else { SCOPE_WORK_GROUP };
                (IrOp::Fence, vec![flags, ACQ_REL, scope])
            }
            "sbarrier" if call.literal(b, 0)? == 0 => (IrOp::Sync(SyncOp::AwaitSignals), vec![named_barrier::SPLIT]),
            "sbarrier" => (IrOp::Sync(SyncOp::Signal), vec![named_barrier::SPLIT, 0, 0, 0]),
            "nbarrier.arrive" => {
                let args =
                    (0..4).map(|position| call.integer(b, position, Type::I32)).collect::<Result<Values, _>>()?;
                b.effect(IrOp::Sync(SyncOp::Signal), &args);
                return Ok(Some(Values::new()));
            }
            "nbarrier" => {
                call.require(call.literal(b, 0)? == 0)?;
                let barrier = call.integer(b, 1, Type::I32)?;
                b.effect(IrOp::Sync(SyncOp::AwaitSignals), &[barrier]);
                return Ok(Some(Values::new()));
            }
            _ => return Ok(None),
        };
        let args: Values = numbers.into_iter().map(|number| b.i32(number)).collect();
        b.effect(op, &args);
        Ok(Some(Values::new()))
    }
}
