//! Tells the race detector about the atomics and fences that can order other accesses.

use clsan_ir::abi::Hook;
use clsan_ir::memory_model::FAILURE_ORDER_SHIFT;
use clsan_ir::{AtomicOp, Binary, BlockId, Builder, Compare, Op};

use super::hook_args;
use crate::kernel::Code;

pub fn add_hooks(code: &mut Code) {
    code.rewrite(|function, _, _| {
        let mut b = Builder::new(function, BlockId::ENTRY);
        for block in b.function.block_ids() {
            let mut last_guard = None;
            for inst in b.take(block) {
                b.loc = inst.loc;
                b.push(inst.clone());
                match (inst.op, last_guard) {
                    (Op::CheckAccess(site), _) => last_guard = Some((site, inst.args[0], inst.args[1])),
                    (Op::Fence, _) => {
                        let args: Vec<_> = inst.args.iter().map(|&arg| b.to_word(arg)).collect();
                        b.effect(Op::CallHook(Hook::Fence), &args);
                    }
                    (Op::Atomic(atomic), Some((site, pointer, object))) => {
                        let wrote = match atomic.op {
                            AtomicOp::CompareExchange => b.compare(Compare::Eq, inst.results[0], inst.args[3]),
                            op => b.bool(op != AtomicOp::Load),
                        };
                        let mut order = inst.args[1];
                        if atomic.op == AtomicOp::CompareExchange {
                            let on_success = b.binary_imm(Binary::And, order, (1 << FAILURE_ORDER_SHIFT) - 1);
                            let on_failure = b.binary_imm(Binary::LShr, order, FAILURE_ORDER_SHIFT);
                            order = b.select(wrote, on_success, on_failure);
                        }
                        let args = hook_args(&mut b, site, &[pointer, object, order, inst.args[2], wrote]);
                        b.effect(Op::CallHook(Hook::Synchronize), &args);
                    }
                    _ => {}
                }
            }
        }
    });
}
