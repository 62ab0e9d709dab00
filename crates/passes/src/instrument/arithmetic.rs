//! Checks divisions and 24-bit multiplications, and keeps the processor from trapping on a division.

use clsan_ir::abi::Hook;
use clsan_ir::{Binary, BlockId, Builder, Compare, Op, Value};

use super::taint::Taints;
use super::{forbid, hook_if};
use crate::kernel::Code;
use crate::{PreparedKernel, SiteKind, Tier, Variant};

/// Whether a bad division is reported where its result is used. In OpenCL C that result is only unspecified, whereas
/// in C++ the division itself is undefined.
pub fn reports_quotient_on_use(kernel: &PreparedKernel, variant: &Variant) -> bool {
    variant.arithmetic && variant.tier.makes_findings() && !kernel.is_sycl
}

pub fn add_checks(code: &mut Code, kernel: &PreparedKernel, variant: &Variant, taints: &[Taints]) {
    let mut taints = taints.iter();
    code.rewrite(|function, sites, _| {
        let taints = taints.next().expect("each function has its taints");
        let mut b = Builder::new(function, BlockId::ENTRY);
        for block in b.function.block_ids() {
            for mut inst in b.take(block) {
                b.loc = inst.loc;
                if let (&Op::Binary(op), &[x, y]) = (&inst.op, &inst.args[..])
                    && let Some(bad) = has_bad_operands(&mut b, op, x, y)
                {
                    match variant.tier {
                        _ if !variant.arithmetic || b.bits(bad) == Some(0) => {}
                        Tier::Speculative => forbid(&mut b, bad),
                        _ if op.is_division() && reports_quotient_on_use(kernel, variant) => {}
                        Tier::Baseline | Tier::Optimised => {
                            let culprits = if op.is_division() { &inst.args[1..] } else { &inst.args[..] };
                            let bad = taints.unless_tainted(&mut b, bad, culprits);
                            let site = sites.add(inst.loc, SiteKind::Arithmetic(op, b.ty(x)));
                            hook_if(&mut b, bad, Hook::Arithmetic, site, &[x, y]);
                        }
                    }
                    if op.is_division() {
                        let one = b.int(b.ty(y), 1);
                        inst.args[1] = b.select(bad, one, y);
                    } else {
                        inst.op = Op::Binary(Binary::Mul);
                    }
                }
                b.push(inst);
            }
        }
    });
}

pub fn has_bad_operands(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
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
