//! Finds the values that may be poisoned, so that the rest need no shadow.

use clsan_ir::{Cast, Constant, EntityRef, Function, Op, RuntimeCall, SyncOp, Value};
use rustc_hash::FxHashSet;

use super::reports_quotient_on_use;
use crate::bounds::{AccessCheck, known_object};
use crate::{PreparedKernel, Variant, analysis};

pub fn suspects(function: &Function, kernel: &PreparedKernel, variant: &Variant, is_body: bool) -> FxHashSet<Value> {
    let is_uninit = |&value: &Value| variant.uninit && matches!(function.constant(value), Some(Constant::Uninit(_)));
    let constants = (0..function.value_count()).map(Value::new).filter(is_uninit);
    let seeds = constants.chain(function.params().iter().copied().filter(|_| !is_body));
    let checks = AccessCheck::by_result(function);
    let may_be_uninit = |object| variant.uninit && variant.tracking(known_object(function, object)).uninit;
    let may_be_undefined = |divisor: Value| {
        let is_safe = function.bits(divisor).is_some_and(|bits| bits != 0 && bits != function.ty(divisor).mask());
        reports_quotient_on_use(kernel, variant) && !is_safe
    };
    let tracks_conversions = variant.arithmetic && variant.tier.makes_findings();
    analysis::propagate(function, seeds, |inst, suspects| match inst.op {
        Op::Load(_) | Op::Atomic(_) => checks.get(&inst.args[0]).is_some_and(|check| may_be_uninit(check.object)),
        Op::RuntimeCall(RuntimeCall::ReadImage(_)) => may_be_uninit(inst.args[0]),
        Op::Call(_) | Op::Sync(SyncOp::Collective(..)) => true,
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) if tracks_conversions => true,
        Op::Binary(op) if op.is_division() && may_be_undefined(inst.args[1]) => true,
        Op::UncheckedLoad => false,
        ref op => (op.is_pure() || matches!(op, Op::Binary(_))) && inst.args.iter().any(|arg| suspects.contains(arg)),
    })
}
