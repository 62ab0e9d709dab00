//! Tests for signed overflow. The reporting tiers [taint](super::taint) the result, and speculative code deoptimises.

use clsan_ir::{Binary, Builder, Compare, Inst, Op, Value};

use crate::emit::{abort_if, rewrite_insts};
use crate::site::OverflowSites;
use crate::{Code, PreparedKernel, Variant};

/// By function: the operations that this variant must test.
pub fn unproved(kernel: &PreparedKernel, variant: &Variant) -> Vec<OverflowSites> {
    let mut all = kernel.overflow_sites.clone();
    for sites in &mut all {
        sites.retain(|_, site| variant.arithmetic && !variant.proof.site(*site).never_overflows);
    }
    all
}

pub fn add_deopts(code: &mut Code, kernel: &PreparedKernel, variant: &Variant) {
    let mut all = unproved(kernel, variant).into_iter();
    code.rewrite(|function, _, _| {
        let sites = all.next().unwrap_or_default();
        rewrite_insts(function, |b, inst, _| {
            let is_checked = inst.results.first().is_some_and(|result| sites.contains_key(result));
            b.push(inst.clone());
            if is_checked {
                let overflowed = has_overflowed(b, &inst);
                abort_if(b, overflowed);
            }
        });
    });
}

/// Whether the exact result of `inst`, which has just run, differs from the wrapped one.
pub fn has_overflowed(b: &mut Builder, inst: &Inst) -> Value {
    let (&Op::Binary(op), &[x, y], &[result]) = (&inst.op, &inst.args[..], &inst.results[..]) else {
        unreachable!("{:?} cannot overflow", inst.op)
    };
    let ty = b.ty(result);
    let greatest = i128::from(ty.mask() >> 1);
    let least = -greatest - 1;
    let constant = |value| b.bits(value).map(|bits| i128::from(ty.signed(bits)));
    let (x, y) = if constant(x).is_some() && matches!(op, Binary::Add | Binary::Mul) { (y, x) } else { (x, y) };
    // With a constant operand, the other has a range in which the result fits.
    let (low, high) = match (op, constant(y)) {
        (Binary::Add, Some(term)) => (least - term, greatest - term),
        (Binary::Sub, Some(term)) => (least + term, greatest + term),
        (Binary::Mul, Some(factor @ 1..)) => (least / factor, greatest / factor),
        (Binary::Add | Binary::Sub, _) => {
            // A sum overflows when its sign is that of neither term, and a difference when `x` alone has its sign.
            let changed = b.xor(result, x);
            let differs = b.xor(if op == Binary::Add { result } else { x }, y);
            let both = b.and(changed, differs);
            return b.compare_imm(Compare::SLt, both, 0);
        }
        (Binary::Mul, _) => {
            let high = b.binary(Binary::SMulHi, x, y);
            let sign = b.binary_imm(Binary::AShr, result, (ty.bits() - 1).into());
            return b.compare(Compare::Ne, high, sign);
        }
        _ => {
            let restored = b.binary(Binary::AShr, result, y);
            return b.compare(Compare::Ne, restored, x);
        }
    };
    let [low, high] = [low.max(least), high.min(greatest)];
    let above_low = b.binary_imm(Binary::Sub, x, low as u64);
    let span = b.int(ty, (high - low) as u64);
    b.compare(Compare::ULt, span, above_low)
}
