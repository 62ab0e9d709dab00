//! Finds the atomics whose constant order or scope their language does not allow.

use clsan_diagnostic::problem::kernel::InvalidAtomic;
use clsan_ir::memory_model::{ACQ_REL, ACQUIRE, FAILURE_ORDER_SHIFT, RELAXED, RELEASE, SCOPE_WORK_ITEM, SEQ_CST};
use clsan_ir::{AtomicOp, Function, Inst, Op, SourceLocId};

use crate::Code;

pub fn find(code: &Code, is_sycl: bool) -> Vec<(SourceLocId, InvalidAtomic)> {
    let insts = code.functions().flat_map(|function| function.insts().map(move |inst| (function, inst)));
    insts.filter_map(|(function, inst)| Some((inst.loc, fault(function, inst, is_sycl)?))).collect()
}

fn fault(function: &Function, inst: &Inst, is_sycl: bool) -> Option<InvalidAtomic> {
    let Op::Atomic(atomic) = inst.op else { return None };
    let orders = function.bits(inst.args[1])?;
    let order = orders & ((1 << FAILURE_ORDER_SHIFT) - 1);
    let on_failure = orders >> FAILURE_ORDER_SHIFT;
    match (atomic.op, order) {
        _ if ![RELAXED, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST].contains(&order) => Some(InvalidAtomic::NotAnOrder),
        (AtomicOp::Load, RELEASE | ACQ_REL) => Some(InvalidAtomic::LoadReleases),
        (AtomicOp::Store, ACQUIRE | ACQ_REL) => Some(InvalidAtomic::StoreAcquires),
        // DPC++ passes a single order on for both outcomes, and SYCL allows work-item scope.
        _ if is_sycl => None,
        _ if matches!(on_failure, RELEASE | ACQ_REL) => Some(InvalidAtomic::FailureReleases),
        _ => (function.bits(inst.args[2]) == Some(SCOPE_WORK_ITEM)).then_some(InvalidAtomic::WorkItemScope),
    }
}
