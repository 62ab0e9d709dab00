//! Tells the race detector which reads are discarded, since a race with such a read cannot change a result.
//!
//! The lanes of a load that no path uses are noted in its site. If the others are used only under conditions that are
//! known before the load, as in `if (id == 0) *out = total`, the code evaluates those and passes the outcome to the check.

use clsan_ir::{Builder, Function, Op, SiteId, Space, Value};
use rustc_hash::FxHashMap;

use crate::analysis::liveness::{Liveness, Predicate};
use crate::bounds::{AccessCheck, known_object};
use crate::emit::rewrite_insts;
use crate::site::Discarded;
use crate::{Mode, PreparedKernel, Sites, Variant};

pub fn mark_reads(
    function: &mut Function,
    sites: &mut Sites,
    is_body: bool,
    kernel: &PreparedKernel,
    variant: &Variant,
) {
    let may_race = |check: &AccessCheck| {
        let site = sites.access(check.site);
        site.mode == Mode::Read
            && site.atomic_scope.is_none()
            && !matches!(site.space, Space::Private | Space::Constant)
            && !variant.proof.site(check.site).race_free
    };
    let mut reads = AccessCheck::by_result(function);
    reads.retain(|_, check| may_race(check));
    if reads.is_empty() {
        return;
    }
    let original = function.clone();
    let liveness = Liveness::new(&original);
    // A check whose load was removed as unused stands alone.
    for (_, check) in reads.iter().filter(|&(&pointer, _)| liveness.of(pointer).is_never()) {
        sites.access_mut(check.site).discarded = Discarded::ALL;
    }
    let mut predicates: FxHashMap<SiteId, Predicate> = FxHashMap::default();
    for load in original.insts().filter(|inst| matches!(inst.op, Op::Load(_))) {
        let Some(check) = reads.get(&load.args[0]) else { continue };
        let lanes = load.results.iter().map(|&lane| liveness.of(lane));
        let unused = (0..u64::BITS).zip(lanes.clone()).filter(|(_, lane)| lane.is_never());
        sites.access_mut(check.site).discarded = Discarded {
            lanes: unused.fold(0, |mask, (index, _)| mask | 1 << index),
            lane_bytes: original.ty(load.results[0]).bytes() as u8,
            is_conditional: false,
        };
        let mut used = lanes.fold(Predicate::default(), Predicate::or);
        // What follows from an atomic's result may differ in another schedule, and another work-item then uses the value.
        used.retain(|condition| !kernel.usage.uses_atomic_results || is_body && liveness.is_fixed(condition));
        // Memory that the kernel only reads races only as the alias of another argument, which is not worth any code.
        let is_written =
            known_object(&original, check.object).is_none_or(|object| kernel.usage.of(object as usize).writes);
        if is_written && !used.is_always() {
            predicates.insert(check.site, used);
        }
    }
    if predicates.is_empty() {
        return;
    }
    rewrite_insts(function, |b, mut inst, _| {
        if let Op::CheckAccess(site) = inst.op
            && let Some(predicate) = predicates.get(&site)
        {
            let is_used = evaluate(b, &liveness, predicate);
            inst.args[6] = b.not(is_used);
            sites.access_mut(site).discarded.is_conditional = true;
        }
        b.push(inst);
    });
}

fn evaluate(b: &mut Builder, liveness: &Liveness, predicate: &Predicate) -> Value {
    let mut any = b.bool(false);
    for term in predicate.terms() {
        let mut all = b.bool(true);
        for &(condition, wanted) in term {
            let condition = recompute(b, liveness, condition);
            let holds = if wanted { condition } else { b.not(condition) };
            all = b.and(all, holds);
        }
        any = b.or(any, all);
    }
    any
}

fn recompute(b: &mut Builder, liveness: &Liveness, value: Value) -> Value {
    let Some(inst) = liveness.recipe(value) else { return value };
    let args: Vec<Value> = inst.args.iter().map(|&arg| recompute(b, liveness, arg)).collect();
    b.value(inst.op.clone(), &args, b.ty(value))
}
