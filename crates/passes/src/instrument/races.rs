//! Adds the hooks that the race detector needs besides those of plain accesses: for the atomics and fences that can
//! order other accesses, and for the outcome of a compare-exchange, which is only an atomic read when it fails.

use clsan_ir::abi::Hook;
use clsan_ir::memory_model::FAILURE_ORDER_SHIFT;
use clsan_ir::{AtomicOp, Binary, Builder, Compare, Function, Inst, Op, Space, Type, Value};

use crate::bounds::AccessCheck;
use crate::emit::{hook_args, rewrite_insts};
use crate::{AccessSite, Mode, PreparedKernel, SiteKind, Sites, Variant};

pub fn add_hooks(function: &mut Function, sites: &mut Sites, kernel: &PreparedKernel, variant: &Variant) {
    let checks = AccessCheck::by_result(function);
    rewrite_insts(function, |b, inst, _| {
        b.push(inst.clone());
        if inst.op == Op::Fence {
            let args = hook_args(b, sites.add(inst.loc, SiteKind::Fence), &inst.args);
            b.effect(Op::CallHook(Hook::Fence), &args);
        }
        let Op::Atomic(atomic) = inst.op else { return };
        let check = checks[&inst.args[0]];
        let mut wrote = b.bool(atomic.op != AtomicOp::Load);
        let mut order = inst.args[1];
        if atomic.op == AtomicOp::CompareExchange {
            wrote = b.compare(Compare::Eq, inst.results[0], inst.args[3]);
            let on_success = b.binary_imm(Binary::And, order, (1 << FAILURE_ORDER_SHIFT) - 1);
            let on_failure = b.binary_imm(Binary::LShr, order, FAILURE_ORDER_SHIFT);
            order = b.select(wrote, on_success, on_failure);
            let may_race =
                sites.access(check.site).space != Space::Private && !variant.proof.site(check.site).race_free;
            // Speculative code has already tracked it, as an update.
            if may_race && variant.tier.makes_findings() {
                track_exchange(b, sites, check, &inst, wrote);
            }
        }
        if kernel.usage.announces_atomics() {
            let args = hook_args(b, check.site, &[check.pointer, check.object, order, inst.args[2], wrote]);
            b.effect(Op::CallHook(Hook::Atomic), &args);
        }
    });
}

fn track_exchange(b: &mut Builder, sites: &mut Sites, check: AccessCheck, exchange: &Inst, succeeded: Value) {
    let site = AccessSite { is_compare_exchange: false, ..*sites.access(check.site) };
    let [as_update, as_read] = [Mode::Update, Mode::Read].map(|mode| {
        let id = sites.add(exchange.loc, SiteKind::Access(AccessSite { mode, ..site }));
        b.i64(id.0.into())
    });
    let site = b.select(succeeded, as_update, as_read);
    let [address, used, object] = [check.pointer, exchange.args[0], check.object].map(|value| b.to_word(value));
    // The check redirects an access that it drops.
    let was_carried_out = b.compare(Compare::Eq, address, used);
    let zero = b.i64(0);
    b.value(Op::CallHookIf(Hook::Track), &[was_carried_out, zero, site, address, object, check.bytes, zero], Type::I64);
}
