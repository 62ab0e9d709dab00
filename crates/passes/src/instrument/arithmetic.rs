//! Checks divisions and 24-bit multiplications. An invalid divisor is replaced by 1, so that the processor does not
//! trap. Also removes [`Op::UndefinedIf`], which only the [uninit pass](super::uninit) reads.

use clsan_ir::abi::Hook;
use clsan_ir::{Binary, Builder, Compare, DeviceCheck, Op, Value};

use super::taint::Taints;
use crate::emit::{abort_if, hook_if, rewrite_insts};
use crate::variant::OnFailure;
use crate::{Code, SiteKind};

/// `taints` has an entry for each function with [`OnFailure::CallRuntime`].
pub fn add_checks(code: &mut Code, on_failure: OnFailure, taints: &[Taints], is_checked: impl Fn(Binary) -> bool) {
    let mut taints = taints.iter();
    code.rewrite(|function, sites, _| {
        let taints = taints.next();
        rewrite_insts(function, |b, mut inst, aliases| {
            if let Op::UndefinedIf(_) = inst.op {
                return aliases.set(inst.results[0], inst.args[0]);
            }
            let (&Op::Binary(op), &[x, y]) = (&inst.op, &inst.args[..]) else { return b.push(inst) };
            let Some(is_invalid) = has_invalid_operands(b, op, x, y) else { return b.push(inst) };
            match on_failure {
                _ if !is_checked(op) || b.bits(is_invalid) == Some(0) => {}
                OnFailure::CallRuntime => {
                    let operands = if op.is_division() { &inst.args[1..] } else { &inst.args[..] };
                    let failed = taints.expect("each function has its taints").unless_tainted(b, is_invalid, operands);
                    let site = sites.add(inst.loc, SiteKind::Arithmetic(op, b.ty(x)));
                    hook_if(b, failed, Hook::Arithmetic, site, &[x, y]);
                }
                OnFailure::Deoptimise => abort_if(b, is_invalid),
                // A device looks only for division by zero, not for overflow.
                OnFailure::Record => {
                    let is_zero = b.compare_imm(Compare::Eq, y, 0);
                    b.effect(Op::Record(DeviceCheck::Division), &[is_zero]);
                }
            }
            if op.is_division() {
                let one = b.int(b.ty(y), 1);
                inst.args[1] = b.select(is_invalid, one, y);
            } else {
                inst.op = Op::Binary(Binary::Mul);
            }
            b.push(inst);
        });
    });
}

/// `None` for an operation that accepts all operands.
pub fn has_invalid_operands(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
    Some(match op {
        Binary::UDiv | Binary::URem => b.compare_imm(Compare::Eq, y, 0),
        Binary::SDiv | Binary::SRem => {
            let zero = b.compare_imm(Compare::Eq, y, 0);
            let minus_one = b.compare_imm(Compare::Eq, y, u64::MAX);
            let least = b.compare_imm(Compare::Eq, x, 1 << (b.ty(x).bits() - 1));
            let overflows = b.and(least, minus_one);
            b.or(zero, overflows)
        }
        Binary::SMul24 | Binary::UMul24 => {
            let bias = if op == Binary::SMul24 { 1 << 23 } else { 0 };
            let x = b.binary_imm(Binary::Add, x, bias);
            let y = b.binary_imm(Binary::Add, y, bias);
            let both = b.or(x, y);
            let high = b.binary_imm(Binary::LShr, both, 24);
            b.compare_imm(Compare::Ne, high, 0)
        }
        _ => return None,
    })
}
