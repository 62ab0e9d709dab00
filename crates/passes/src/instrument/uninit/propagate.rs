//! Shadow propagation through arithmetic. Masking, shifting and selecting are bit-exact, addition and multiplication
//! poison the bits above, and any other operation poisons its whole result.

use clsan_ir::abi::origin::{COMPUTED, Origin};
use clsan_ir::{Binary, Cast, Compare, Inst, Op, Precondition, Type, Value};

use super::{Shadow, Tracker, poisons_result, reports_quotient_on_use};
use crate::emit::{abort_if, keep_operands_if};
use crate::instrument::arithmetic::has_invalid_operands;
use crate::{Decision, SiteKind};

impl Tracker<'_> {
    pub fn compute(&mut self, inst: Inst) {
        if matches!(inst.op, Op::Binary(op) if op.is_division()) && !self.kernel.is_esimd {
            self.check_use(&inst.args[1..], Decision::Divisor);
        }
        self.b.push(inst.clone());
        let &[result] = &inst.results[..] else { return };
        if let Op::UndefinedIf(precondition) = inst.op {
            return self.precondition(&inst, precondition);
        }
        let is_conversion =
            matches!(inst.op, Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned)) && self.variant.arithmetic;
        if !self.suspects.contains(&result) && !is_conversion {
            return;
        }
        let ty = self.b.ty(result);
        let shadows = self.shadows_of(&inst.args);
        let shadow = match (&inst.op, &shadows[..]) {
            (Op::Cast(Cast::Bitcast) | Op::SubObject(_), &[same]) => same,
            (Op::Select, &[condition, a, b]) => self.select(&inst.args, condition, a, b),
            (&Op::Cast(cast), &[from]) if is_conversion => {
                self.convert(inst.args[0], from, ty, cast == Cast::FloatToSigned)
            }
            (&Op::Binary(op), &[dividend, divisor])
                if op.is_division() && reports_quotient_on_use(self.kernel, self.variant) =>
            {
                let undefined = self.undefined_quotient(op, inst.args[0], inst.args[1]);
                let (any, origin) = self.computed_from(&[divisor, undefined, dividend]);
                self.whole(any, ty, origin)
            }
            _ if self.only_moves_bytes(&inst) => {
                let (any, origin) = self.first_of(&shadows);
                let computed = shadows.iter().all(|shadow| shadow.computed);
                match self.exact_bits(&inst, &shadows) {
                    Some(bits) => self.exact(bits, origin, computed),
                    None => self.whole(any, ty, origin),
                }
            }
            _ => {
                let (any, origin) = self.computed_from(&shadows);
                match self.exact_bits(&inst, &shadows) {
                    Some(bits) => self.exact(bits, origin, true),
                    None => self.whole(any, ty, origin),
                }
            }
        };
        self.shadows.insert(result, shadow);
    }

    /// ESIMD's headers regroup the bytes of a vector in order to copy it, so those steps do not count as computing.
    fn only_moves_bytes(&self, inst: &Inst) -> bool {
        self.kernel.is_esimd
            && match inst.op {
                Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) | Op::Binary(Binary::Or) => true,
                Op::Binary(Binary::Shl | Binary::LShr) => self.b.bits(inst.args[1]).is_some_and(|count| count % 8 == 0),
                _ => false,
            }
    }

    /// The result's poisoned bits, for the operations that can leave some bits clean.
    fn exact_bits(&mut self, inst: &Inst, shadows: &[Shadow]) -> Option<Value> {
        let b = &mut self.b;
        let ty = b.ty(inst.results[0]);
        let (op, &[x, y], &[sx, sy]) = (&inst.op, &inst.args[..], shadows) else {
            return match (&inst.op, shadows) {
                (&Op::Cast(cast @ (Cast::Trunc | Cast::ZExt | Cast::SExt)), [from]) => {
                    Some(b.cast(cast, from.bits, ty))
                }
                _ => None,
            };
        };
        if !b.ty(x).is_int() {
            return None;
        }
        let either = b.or(sx.bits, sy.bits);
        Some(match *op {
            Op::Binary(op @ (Binary::And | Binary::Or)) => {
                // An initialised 0 decides an `and`, and an initialised 1 an `or`.
                let [x, y] = [(x, sx), (y, sy)].map(|(value, shadow)| {
                    let open = if op == Binary::Or { b.not(value) } else { value };
                    b.or(open, shadow.bits)
                });
                let undecided = b.and(x, y);
                b.and(either, undecided)
            }
            Op::Binary(Binary::Xor) if x == y => b.int(ty, 0),
            Op::Binary(Binary::Xor) => either,
            Op::Binary(op @ (Binary::Shl | Binary::LShr | Binary::AShr)) => {
                let shifted = b.binary(op, sx.bits, y);
                let count = b.resize(sy.any, ty, true);
                b.or(shifted, count)
            }
            Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::SMul24 | Binary::UMul24)) => {
                // Carries reach every higher bit.
                let zero = b.int(ty, 0);
                let negated = b.sub(zero, either);
                let mut bits = b.or(either, negated);
                if !matches!(op, Binary::Add | Binary::Sub) {
                    for (factor, shadow) in [(x, sx), (y, sy)] {
                        let possible = b.or(factor, shadow.bits);
                        let is_zero = b.compare_imm(Compare::Eq, possible, 0);
                        bits = b.select(is_zero, zero, bits);
                    }
                }
                bits
            }
            Op::Compare(Compare::Eq | Compare::Ne) => {
                // One initialised bit that differs decides the comparison.
                let different = b.xor(x, y);
                let initialised = b.not(either);
                let deciding = b.and(different, initialised);
                let undecided = b.compare_imm(Compare::Eq, deciding, 0);
                let any = b.or(sx.any, sy.any);
                b.and(undecided, any)
            }
            Op::Compare(Compare::SLt) if b.bits(y) == Some(0) => b.compare_imm(Compare::SLt, sx.bits, 0),
            _ => return None,
        })
    }

    fn select(&mut self, args: &[Value], condition: Shadow, x: Shadow, y: Shadow) -> Shadow {
        let b = &mut self.b;
        let [bits, any, origin] =
            [(x.bits, y.bits), (x.any, y.any), (x.origin, y.origin)].map(|(x, y)| b.select(args[0], x, y));
        let chosen = Shadow { bits, any, origin, computed: x.computed && y.computed };
        if b.bits(condition.any) == Some(0) {
            return chosen;
        }
        // With a poisoned condition, only the bits on which both sides agree are initialised.
        let [left, right] = [args[1], args[2]].map(|value| b.bitcast(value, b.ty(value).as_int()));
        let different = b.xor(left, right);
        let either = b.or(x.bits, y.bits);
        let unknown = b.or(different, either);
        let bits = b.select(condition.any, unknown, bits);
        let condition_origin = b.binary_imm(Binary::Or, condition.origin, COMPUTED);
        let origin = b.select(condition.any, condition_origin, origin);
        self.exact(bits, origin, chosen.computed)
    }

    fn precondition(&mut self, inst: &Inst, precondition: Precondition) {
        let (value, violated, operands) = (inst.args[0], inst.args[1], &inst.args[2..]);
        let mut shadow = self.shadow(value);
        if poisons_result(self.variant, precondition) {
            let violated = self.taints.unless_tainted(&mut self.b, violated, operands);
            let mut origin = self.b.i64(COMPUTED);
            if self.is_reporting() {
                let site = self.sites.add(inst.loc, SiteKind::Precondition(precondition, self.b.ty(operands[0])));
                let made_here = Origin::Arithmetic { site: site.0, item: 0 }.pack() | COMPUTED;
                origin = keep_operands_if(&mut self.b, violated, made_here, operands, value, origin);
            }
            let undefined = self.whole(violated, self.b.ty(value), origin);
            // An uninitialised operand is the cause, but a shuffle from outside has not taken the value that it gives.
            let causes =
                if precondition == Precondition::ShuffleSource { [undefined, shadow] } else { [shadow, undefined] };
            let (any, origin) = self.first_of(&causes);
            shadow = Shadow { bits: self.b.or(shadow.bits, undefined.bits), any, origin, computed: shadow.computed };
        } else if self.variant.arithmetic {
            abort_if(&mut self.b, violated);
        }
        self.shadows.insert(inst.results[0], shadow);
    }

    fn undefined_quotient(&mut self, op: Binary, dividend: Value, divisor: Value) -> Shadow {
        let ty = self.b.ty(divisor);
        let is_invalid =
            has_invalid_operands(&mut self.b, op, dividend, divisor).expect("a division can have bad operands");
        let is_invalid = self.taints.unless_tainted(&mut self.b, is_invalid, &[divisor]);
        let [by_zero, overflow] = [true, false].map(|by_zero| {
            let site = self.sites.add(self.b.loc, SiteKind::Quotient { op, ty, by_zero });
            Origin::Arithmetic { site: site.0, item: 0 }.pack() | COMPUTED
        });
        let is_by_zero = self.b.compare_imm(Compare::Eq, divisor, 0);
        let is_by_zero = self.b.and(is_by_zero, is_invalid);
        let [zero, overflow] = [0, overflow].map(|bits| self.b.i64(bits));
        // The engine needs no operand, but notes the variables now: they may change before the result is used.
        let origin = keep_operands_if(&mut self.b, is_by_zero, by_zero, &[], zero, overflow);
        self.whole(is_invalid, ty, origin)
    }

    fn convert(&mut self, number: Value, from: Shadow, to: Type, signed: bool) -> Shadow {
        let b = &mut self.b;
        let ty = b.ty(number);
        let limit = 2f64.powi(to.bits() as i32 - i32::from(signed));
        // Truncation is exact, and so is the least integer as a float. A NaN fails both comparisons.
        let [low, high] = [if signed { -limit } else { 0.0 }, limit].map(|bound| b.float(ty, bound));
        let truncated = b.unary(clsan_ir::Unary::FTrunc, number);
        let above = b.compare(Compare::FLe, low, truncated);
        let below = b.compare(Compare::FLt, number, high);
        let fits = b.and(above, below);
        let any = b.not(fits);
        let any = self.taints.unless_tainted(b, any, &[number]);
        let mut causes = vec![from];
        if self.is_reporting() {
            let site = self.sites.add(self.b.loc, SiteKind::Conversion { to, signed });
            let origin = Origin::Arithmetic { site: site.0, item: 0 }.pack() | COMPUTED;
            let [zero, otherwise] = [0, origin].map(|bits| self.b.i64(bits));
            let origin = keep_operands_if(&mut self.b, any, origin, &[], zero, otherwise);
            causes.push(self.whole(any, to, origin));
        } else {
            let initialised = self.b.not(from.any);
            let is_error = self.b.and(any, initialised);
            abort_if(&mut self.b, is_error);
        }
        let (any, origin) = self.computed_from(&causes);
        self.whole(any, to, origin)
    }
}
