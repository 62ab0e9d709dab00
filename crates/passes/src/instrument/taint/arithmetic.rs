//! The taints of signed overflows, NaNs and infinities.
//!
//! An overflow taints all that is computed from it. A NaN or an infinity stays tainted only while the value is one.
//! A choice that an overflow makes, and a comparison of a NaN under fast-math options, are [`TESTED`]. That is reported
//! only once it decides something or is stored, since vector code and optimised code compute results to discard them.
//!
//! These rules leave the taints of invalid reads as the plain rules do, because proofs decide which of the two apply.

use clsan_ir::abi::Hook;
use clsan_ir::abi::taint::{NOT_FINITE, OVERFLOW, TESTED};
use clsan_ir::{Binary, Cast, Collective, Compare, ExecutionScope, Inst, Op, ReduceOp, SiteId, SyncOp, Type, Value};

use super::{Tracker, may_be_global};
use crate::bounds::AccessCheck;
use crate::emit::{hook_if, keep_operands_if};
use crate::instrument::floats::{FloatChecks, gives_float};
use crate::instrument::overflow::has_overflowed;
use crate::{Decision, SiteKind};

impl Tracker<'_> {
    /// The taint of the result of a pure instruction that has just run.
    pub(super) fn compute(&mut self, inst: &Inst) -> Value {
        let result = inst.results[0];
        let floats = self.sources.floats;
        let taint = self.taints.union(&mut self.b, &inst.args);
        let taint = match inst.op {
            Op::Select => {
                let taints = self.taints_of(&inst.args);
                let chosen = self.b.select(inst.args[0], taints[1], taints[2]);
                let condition = self.tested_above(taints[0], OVERFLOW);
                return self.b.binary(Binary::UMax, condition, chosen);
            }
            Op::Compare(_) if floats == FloatChecks::StoresAndTests && self.b.ty(inst.args[0]).is_float() => {
                return self.compare_floats(inst, taint);
            }
            Op::Binary(op @ (Binary::And | Binary::Or)) => self.unless_decided(op, &inst.args, taint),
            _ => taint,
        };
        if floats.is_source(self.b.function, inst) {
            return self.make_float(inst, taint);
        }
        let taint = match inst.op {
            _ if gives_float(self.b.function, inst) => self.unless_finite(taint, result),
            // Halves, and floats in a shuffle or an atomic, travel as integers.
            Op::Cast(Cast::Bitcast | Cast::ZExt | Cast::Trunc) | Op::UndefinedIf(_) => taint,
            _ => {
                let always = self.b.bool(true);
                self.end_not_finite_if(always, taint)
            }
        };
        let Some(site) = self.sources.overflows.get(&result) else { return taint };
        let overflowed = has_overflowed(&mut self.b, inst);
        let is_clean = self.b.compare_imm(Compare::Eq, taint, 0);
        let is_first = self.b.and(overflowed, is_clean);
        self.start_if(is_first, OVERFLOW, *site, inst, taint)
    }

    /// A new taint where `condition` holds, and else `taint`. An uninitialised operand is a finding of its own.
    fn start_if(&mut self, condition: Value, flags: u64, site: SiteId, inst: &Inst, taint: Value) -> Value {
        let condition = self.b.value(Op::ZeroIfUninit, &[condition], Type::I1);
        keep_operands_if(&mut self.b, condition, flags | u64::from(site.0), &inst.args, inst.results[0], taint)
    }

    /// Whether a taint is from arithmetic, and has this flag or a greater one. That of an invalid read is negative.
    fn is_at_least(&mut self, taint: Value, flag: u64) -> Value {
        let flag = self.b.i64(flag);
        self.b.compare(Compare::SLe, flag, taint)
    }

    fn tested_above(&mut self, taint: Value, flag: u64) -> Value {
        let applies = self.is_at_least(taint, flag);
        let tested = self.b.binary_imm(Binary::Or, taint, TESTED);
        self.b.select(applies, tested, taint)
    }

    /// A clean 0 decides an `and`, and clean ones decide an `or`.
    fn unless_decided(&mut self, op: Binary, args: &[Value], taint: Value) -> Value {
        let mut is_decided = self.b.bool(false);
        for (&arg, own) in args.iter().zip(self.taints_of(args)) {
            let decides = self.b.compare_imm(Compare::Eq, arg, if op == Binary::And { 0 } else { u64::MAX });
            let is_clean = self.b.compare_imm(Compare::Eq, own, 0);
            let both = self.b.and(decides, is_clean);
            is_decided = self.b.or(is_decided, both);
        }
        let rest = self.invalid_read_in(args);
        self.b.select(is_decided, rest, taint)
    }

    fn end_not_finite_if(&mut self, condition: Value, taint: Value) -> Value {
        if self.sources.floats == FloatChecks::Off {
            return taint;
        }
        let flags = self.b.binary_imm(Binary::LShr, taint, NOT_FINITE.ilog2().into());
        let is_untested = self.b.compare_imm(Compare::Eq, flags, 1);
        let ends = self.b.and(condition, is_untested);
        let clean = self.b.i64(0);
        self.b.select(ends, clean, taint)
    }

    pub(super) fn unless_finite(&mut self, taint: Value, value: Value) -> Value {
        if self.sources.floats == FloatChecks::Off || !self.b.ty(value).is_float() {
            return taint;
        }
        let is_finite = self.b.is_finite(value);
        self.end_not_finite_if(is_finite, taint)
    }

    fn make_float(&mut self, inst: &Inst, taint: Value) -> Value {
        let result = inst.results[0];
        let as_written = |&x: &Value| Inst { op: Op::LibCall("rsqrt".into()), args: [x][..].into(), ..inst.clone() };
        let rsqrt = self.rsqrt_arguments.get(&result).map(as_written);
        let inst = rsqrt.as_ref().unwrap_or(inst);
        let is_finite = self.b.is_finite(result);
        let taint = self.end_not_finite_if(is_finite, taint);
        let is_clean = self.b.compare_imm(Compare::ULt, taint, NOT_FINITE);
        let is_not_finite = self.b.not(is_finite);
        let mut is_first = self.b.and(is_clean, is_not_finite);
        let args: Vec<Type> = inst.args.iter().map(|&arg| self.b.ty(arg)).collect();
        for (&arg, _) in inst.args.iter().zip(&args).filter(|(_, ty)| ty.is_float()) {
            let was_finite = self.b.is_finite(arg);
            is_first = self.b.and(is_first, was_finite);
        }
        let site = self.sites.add(inst.loc, SiteKind::Float { op: inst.op.clone(), args, result: self.b.ty(result) });
        self.start_if(is_first, NOT_FINITE, site, inst, taint)
    }

    fn compare_floats(&mut self, inst: &Inst, taint: Value) -> Value {
        let taint = self.tested_above(taint, NOT_FINITE);
        let Some(number) = self.sources.floats.tested_for_nan(self.b.function, inst) else { return taint };
        let is_nan = self.b.is_nan(number);
        let is_clean = self.b.compare_imm(Compare::Eq, taint, 0);
        let is_given_nan = self.b.and(is_nan, is_clean);
        let site = self.sites.add(inst.loc, SiteKind::NanTest);
        self.start_if(is_given_nan, TESTED | NOT_FINITE, site, inst, taint)
    }

    /// A second collective moves the taints from arithmetic as the first moves the values.
    pub(super) fn collective(&mut self, inst: Inst, scope: ExecutionScope, collective: Collective) {
        let (value, index, result) = (inst.args[0], inst.args[1], inst.results[0]);
        let invalid = self.invalid_read_in(&inst.args);
        let of_index = self.taints.union(&mut self.b, &[index]);
        let deciding = self.b.binary(Binary::UMax, invalid, of_index);
        self.sink_taint(deciding, value, Decision::Extent);
        self.b.push(inst);
        let collective = match collective {
            Collective::Reduce(_) => Collective::Reduce(ReduceOp::UMax),
            Collective::InclusiveScan(_) => Collective::InclusiveScan(ReduceOp::UMax),
            Collective::ExclusiveScan(_) => Collective::ExclusiveScan(ReduceOp::UMax),
            Collective::Shuffle | Collective::Broadcast => Collective::Shuffle,
        };
        let own = self.taints.union(&mut self.b, &[value]);
        let own = self.b.binary_imm(Binary::SMax, own, 0);
        let moved = self.b.value(Op::Sync(SyncOp::Collective(scope, collective)), &[own, index], Type::I64);
        let moved = self.unless_finite(moved, result);
        let taint = self.b.binary(Binary::UMax, invalid, moved);
        self.set(&[result], taint);
    }

    /// Each lane keeps its own taint from arithmetic.
    pub(super) fn store_suspects(&mut self, check: AccessCheck, pointer: Value, lanes: &[Value]) {
        let all = self.taints.union(&mut self.b, lanes);
        self.report_store(check, all);
        let invalid = self.invalid_read_in(lanes);
        let size = self.b.ty(lanes[0]).bytes();
        let bytes = self.b.i64(size);
        for (index, own) in (0..).zip(self.taints_of(lanes)) {
            let taint = self.b.binary(Binary::UMax, invalid, own);
            let address = self.b.ptr_add_imm(pointer, index * size);
            self.store_taint(AccessCheck { bytes, ..check }, address, taint, None);
        }
    }

    /// An overflow that is only stored is not reported.
    pub(super) fn report_store(&mut self, check: AccessCheck, taint: Value) {
        if may_be_global(self.sites, check.site) {
            let is_reported = self.is_at_least(taint, NOT_FINITE);
            hook_if(&mut self.b, is_reported, Hook::Tainted, check.site, &[taint, check.object]);
        }
    }

    pub(super) fn write_pixel(&mut self, colour: &[Value]) {
        if colour.iter().any(|channel| self.suspects.contains(channel)) {
            let taint = self.taints.union(&mut self.b, colour);
            let is_reported = self.is_at_least(taint, NOT_FINITE);
            let site = self.sites.add(self.b.loc, SiteKind::Decision(Decision::Colour));
            hook_if(&mut self.b, is_reported, Hook::Tainted, site, &[taint, colour[0]]);
        }
    }
}
