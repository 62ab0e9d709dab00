//! Finds the values that unwritten bits can reach, so that the rest need no shadow.

use clsan_ir::{Cast, Constant, EntityRef, Function, Op, RuntimeCall, SyncOp, Value};
use rustc_hash::FxHashSet;

use crate::instrument::arithmetic::reports_quotient_on_use;
use crate::kernel::known_object;
use crate::{PreparedKernel, Variant};

/// By value.
pub fn suspects(function: &Function, kernel: &PreparedKernel, variant: &Variant, is_body: bool) -> Vec<bool> {
    let is_uninit = |value| variant.uninit && matches!(function.constant(value), Some(Constant::Uninit(_)));
    let mut suspects: Vec<bool> = (0..function.value_count()).map(Value::new).map(is_uninit).collect();
    function.params().iter().for_each(|param| suspects[param.index()] = !is_body);
    let guards = function.insts().filter(|inst| matches!(inst.op, Op::CheckAccess(_)));
    let may_be_uninit = |object| variant.uninit && variant.tracking(known_object(function, object)).uninit;
    let doubtful: FxHashSet<Value> =
        guards.filter(|guard| may_be_uninit(guard.args[1])).map(|guard| guard.results[0]).collect();
    let may_be_undefined = |divisor: Value| {
        let is_safe = function.bits(divisor).is_some_and(|bits| bits != 0 && bits != function.ty(divisor).mask());
        reports_quotient_on_use(kernel, variant) && !is_safe
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in &function.blocks {
            for inst in &block.insts {
                let suspect = match inst.op {
                    Op::Load(_) | Op::Atomic(_) => doubtful.contains(&inst.args[0]),
                    Op::RuntimeCall(RuntimeCall::ReadImage(_)) => may_be_uninit(inst.args[0]),
                    Op::Call(_) | Op::Sync(SyncOp::Collective(..)) => true,
                    Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned)
                        if variant.arithmetic && variant.tier.makes_findings() =>
                    {
                        true
                    }
                    Op::Binary(op) if op.is_division() && may_be_undefined(inst.args[1]) => true,
                    Op::Binary(_) => inst.args.iter().any(|arg| suspects[arg.index()]),
                    ref op => {
                        op.is_pure() && *op != Op::UncheckedLoad && inst.args.iter().any(|arg| suspects[arg.index()])
                    }
                };
                inst.results.iter().for_each(|result| suspects[result.index()] = suspect);
            }
            for edge in block.end.edges() {
                for (arg, param) in edge.args.iter().zip(&function.block(edge.target).params) {
                    changed |= suspects[arg.index()] && !std::mem::replace(&mut suspects[param.index()], true);
                }
            }
        }
    }
    suspects
}
