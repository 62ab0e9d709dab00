//! Symbolic evaluation: gives each integer and pointer of a kernel's body an affine expression that equals it, modulo
//! 2^width.

use std::mem::offset_of;

use clsan_ir::abi::Object;
use clsan_ir::graph::Cfg;
use clsan_ir::{Binary, BlockId, Cast, Constant, EntityRef, Function, Inst, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

use super::affine::{AffineExpr, Interval, Symbols};
use super::{LaunchFacts, is_in_bounds};
use crate::PreparedKernel;
use crate::bounds::{AccessCheck, known_object};

/// Objects get synthetic addresses this far apart. No integer's expression ever depends on them.
const OBJECT_SPACING: i128 = 1 << 48;
/// Beyond this many, constraints on quotients are dropped, since every bound goes through them all.
const MAX_GLOBAL_CONSTRAINTS: usize = 48;

pub struct Evaluator<'a> {
    pub kernel: &'a PreparedKernel,
    pub launch_facts: &'a LaunchFacts,
    pub(super) body: &'a Function,
    pub(super) cfg: Cfg,
    pub symbols: Symbols,
    pub local_ids: [AffineExpr; 3],
    pub group_ids: [AffineExpr; 3],
    pub(super) exprs: Vec<Option<AffineExpr>>,
    definitions: Vec<Option<&'a Inst>>,
    /// By block: the expressions that are non-negative there.
    pub(super) constraints: Vec<Vec<AffineExpr>>,
    /// The opaque symbol for a value that may have wrapped, by whether it is read as signed.
    wrapped: FxHashMap<(Value, bool), AffineExpr>,
    quotients: FxHashMap<(AffineExpr, i128), AffineExpr>,
    pub never_wraps: bool,
}

impl<'a> Evaluator<'a> {
    pub fn evaluate(kernel: &'a PreparedKernel, launch_facts: &'a LaunchFacts) -> Self {
        let body = &kernel.code.body;
        let mut symbols = Symbols::default();
        let mut below = |count: u64| symbols.any(Interval::new(0, i128::from(count) - 1));
        let local_ids = launch_facts.local.map(&mut below);
        let group_ids = [0, 1, 2].map(|axis| below(launch_facts.global[axis].div_ceil(launch_facts.local[axis])));
        let mut definitions = vec![None; body.value_count()];
        body.insts().for_each(|inst| inst.results.iter().for_each(|result| definitions[result.index()] = Some(inst)));
        let (wrapped, quotients) = Default::default();
        let cfg = Cfg::new(body);
        let exprs = vec![None; body.value_count()];
        let constraints = vec![Vec::new(); body.blocks.len()];
        let mut evaluator = Self {
            kernel,
            launch_facts,
            body,
            cfg,
            symbols,
            local_ids,
            group_ids,
            exprs,
            definitions,
            constraints,
            wrapped,
            quotients,
            never_wraps: true,
        };
        evaluator.seed();
        for block in evaluator.cfg.order.clone() {
            if block != BlockId::ENTRY {
                evaluator.enter(block);
            }
            body.block(block).insts.iter().for_each(|inst| evaluator.inst(block, inst));
        }
        evaluator
    }

    fn seed(&mut self) {
        for axis in (0..3).filter(|&axis| !self.launch_facts.global[axis].is_multiple_of(self.launch_facts.local[axis]))
        {
            let last = AffineExpr::number(self.launch_facts.global[axis] - 1);
            self.symbols.constraints.push(last.minus(&self.id_from_zero(axis)));
        }
        for value in (0..self.body.value_count()).map(Value::new) {
            self.exprs[value.index()] = match self.body.constant(value) {
                Some(Constant::Bits(bits)) => Some(AffineExpr::number(self.body.ty(value).signed(bits))),
                Some(Constant::Address(variable)) if self.body.ty(value).is_pointer() => {
                    Some(AffineExpr::number(address_of(self.kernel.object_of(variable) as usize)))
                }
                Some(_) => Some(self.unknown(value)),
                None => None,
            };
        }
        for (index, &param) in self.body.params().iter().enumerate() {
            let start = self.launch_facts.objects[index].start.cast_signed();
            let address = AffineExpr::number(address_of(index) + i128::from(start));
            self.exprs[param.index()] =
                Some(if self.body.ty(param).is_pointer() { address } else { self.unknown(param) });
        }
    }

    /// The global id without the launch's offset.
    pub fn id_from_zero(&self, axis: usize) -> AffineExpr {
        self.local_ids[axis].plus_times(self.launch_facts.local[axis].into(), &self.group_ids[axis])
    }

    pub fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.definitions[value.index()]
    }

    /// Only for a value that has been evaluated.
    pub fn expr(&self, value: Value) -> AffineExpr {
        self.exprs[value.index()].clone().expect("definitions come before uses")
    }

    pub fn offset_in(&self, object: usize, pointer: Value) -> AffineExpr {
        self.expr(pointer).plus_constant(-address_of(object))
    }

    pub fn range_in(&self, block: BlockId, expr: &AffineExpr) -> Interval {
        self.symbols.range(expr, &self.constraints[block.index()])
    }

    pub(super) fn unknown(&mut self, value: Value) -> AffineExpr {
        self.symbols.any(Interval::of_type(self.body.ty(value).bits(), true))
    }

    /// An expression that equals the value exactly, not only modulo 2^width, where `constraints` hold.
    pub(super) fn read(&mut self, value: Value, signed: bool, constraints: &[AffineExpr]) -> AffineExpr {
        let expr = self.expr(value);
        let bits = self.body.ty(value).bits();
        let whole = Interval::of_type(bits, signed);
        let shift = |range: Interval| {
            let turns = (range.low - whole.low) >> bits;
            (range.width() >> bits == 0 && range.high - (turns << bits) <= whole.high).then_some(-(turns << bits))
        };
        match shift(self.symbols.rough_range(&expr)).or_else(|| shift(self.symbols.range(&expr, constraints))) {
            Some(shift) => expr.plus_constant(shift),
            None => self.wrapped.entry((value, signed)).or_insert_with(|| self.symbols.any(whole)).clone(),
        }
    }

    pub(super) fn inst(&mut self, block: BlockId, inst: &Inst) {
        let constraints = std::mem::take(&mut self.constraints[block.index()]);
        for (position, &result) in inst.results.iter().enumerate() {
            if self.exprs[result.index()].is_none() {
                let ty = self.body.ty(result);
                let expr = if ty == Type::I1 { None } else { self.result(block, inst, position, &constraints) };
                self.exprs[result.index()] =
                    Some(expr.filter(AffineExpr::is_in_range).unwrap_or_else(|| self.unknown(result)));
            }
        }
        self.constraints[block.index()] = constraints;
    }

    /// The expression of result `at`.
    fn result(&mut self, block: BlockId, inst: &Inst, at: usize, constraints: &[AffineExpr]) -> Option<AffineExpr> {
        let ty = self.body.ty(inst.results[at]);
        let args = &inst.args[..];
        Some(match inst.op {
            // The first field of an `Object` is its base address.
            Op::UncheckedLoad if ty.is_pointer() => {
                AffineExpr::number(address_of(known_object(self.body, args[0])? as usize))
            }
            Op::UncheckedLoad => self.geometry(args[0]).or_else(|| self.argument_bytes(args[0], 0, ty))?,
            Op::Load(_) if !ty.is_pointer() => {
                let bytes = self.argument_bytes(args[0], at as u64 * ty.bytes(), ty)?;
                // An invalid read returns zero instead, and the optimised tier goes on with that.
                let check = self.definition(args[0]).and_then(AccessCheck::of);
                check.is_none_or(|check| is_in_bounds(self, block, check).is_some()).then_some(bytes)?
            }
            _ if ty.is_float() => return None,
            Op::Query(query, axis) => self.query(query, axis.into())?,
            Op::CheckAccess(_) | Op::SubObject(_) | Op::UndefinedIf(_) if at == 0 => self.expr(args[0]),
            Op::Cast(Cast::Bitcast) if ty.is_pointer() == self.body.ty(args[0]).is_pointer() => self.expr(args[0]),
            Op::Cast(Cast::Trunc) => self.expr(args[0]),
            Op::Cast(cast @ (Cast::SExt | Cast::ZExt)) => {
                let expr = self.read(args[0], cast == Cast::SExt, constraints);
                self.never_wraps &=
                    self.body.ty(args[0]) != Type::I32 || self.symbols.range(&expr, constraints).width() >> 31 == 0;
                expr
            }
            Op::PtrAdd => self.expr(args[0]).plus(&self.expr(args[1])),
            Op::Binary(op) => self.binary(op, args[0], args[1], constraints)?,
            Op::Select if ty.is_int() => self.select(args, constraints),
            _ => return None,
        })
    }

    /// What is loaded from an argument that is passed by value.
    fn argument_bytes(&self, pointer: Value, skipped: u64, ty: Type) -> Option<AffineExpr> {
        let address = self.expr(pointer).as_number()? + i128::from(skipped);
        let facts = self.launch_facts.objects.get(usize::try_from(address / OBJECT_SPACING - 1).ok()?)?;
        let bytes = facts.value.get((address % OBJECT_SPACING) as usize..)?.get(..ty.bytes() as usize)?;
        Some(AffineExpr::number(ty.signed(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))))
    }

    /// What is loaded from an image's geometry.
    fn geometry(&self, pointer: Value) -> Option<AffineExpr> {
        let step = self.definition(pointer).filter(|step| step.op == Op::PtrAdd)?;
        let skipped = self.body.bits(step.args[1])?.checked_sub(offset_of!(Object, geometry) as u64)?;
        let object = known_object(self.body, step.args[0])?;
        let geometry = self.launch_facts.objects[object as usize].geometry;
        geometry.get(skipped as usize / 8).copied().map(AffineExpr::number)
    }

    fn query(&mut self, query: Query, axis: usize) -> Option<AffineExpr> {
        let LaunchFacts { dimensions, offset, global, local, .. } = *self.launch_facts;
        let is_even = |axis: usize| global[axis].is_multiple_of(local[axis]);
        Some(match query {
            Query::LocalId => self.local_ids[axis].clone(),
            Query::GroupId => self.group_ids[axis].clone(),
            Query::GlobalId => self.id_from_zero(axis).plus_constant(offset[axis].into()),
            Query::LocalLinearId if is_even(0) && is_even(1) => {
                let [x, y, z] = &self.local_ids;
                x.plus_times(local[0].into(), &y.plus_times(local[1].into(), z))
            }
            Query::LocalSize if !is_even(axis) => self.symbols.any(Interval::new(1, local[axis].into())),
            Query::LocalSize | Query::EnqueuedLocalSize => AffineExpr::number(local[axis]),
            Query::GlobalSize => AffineExpr::number(global[axis]),
            Query::GlobalOffset => AffineExpr::number(offset[axis]),
            Query::GroupCount => AffineExpr::number(global[axis].div_ceil(local[axis])),
            Query::Dimensions => AffineExpr::number(dimensions),
            _ => return None,
        })
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value, constraints: &[AffineExpr]) -> Option<AffineExpr> {
        let a = self.expr(x);
        let b = self.expr(y);
        let bits = self.body.ty(x).bits();
        let power = b.as_number().map(|count| 1i128 << (count & i128::from(bits - 1)));
        Some(match (op, a.as_number(), b.as_number()) {
            (Binary::Add, ..) => a.plus(&b),
            (Binary::Sub, ..) => a.minus(&b),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, Some(factor), _) => b.times(factor),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, _, Some(factor)) => a.times(factor),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, ..) => {
                let [a, b] = [a, b].map(|expr| self.symbols.range(&expr, constraints));
                let products = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let products = products.map(|(a, b)| a.saturating_mul(b));
                self.within(Interval::new(*products.iter().min()?, *products.iter().max()?), bits)?
            }
            (Binary::Shl, ..) => a.times(power?),
            (Binary::LShr | Binary::AShr, ..) => {
                let a = self.read(x, op == Binary::AShr, constraints);
                self.quotient(&a, power?)
            }
            (Binary::And, _, Some(mask)) if (mask + 1).count_ones() == 1 => {
                a.plus_times(-mask - 1, &self.quotient(&a, mask + 1))
            }
            (Binary::And, _, Some(mask)) if (-mask).count_ones() == 1 => self.quotient(&a, -mask).times(-mask),
            _ => self.non_modular(op, x, y, constraints)?,
        })
    }

    /// For the operations that are not modular, and so need their operands' exact values.
    fn non_modular(&mut self, op: Binary, x: Value, y: Value, constraints: &[AffineExpr]) -> Option<AffineExpr> {
        let signed = matches!(op, Binary::SDiv | Binary::SRem | Binary::SMin | Binary::SMax);
        let [a, b] = [x, y].map(|value| self.read(value, signed, constraints));
        let [left, right] = [&a, &b].map(|expr| self.symbols.range(expr, constraints));
        let range = match op {
            Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem if left.low >= 0 && right.low > 0 => {
                let is_rest = matches!(op, Binary::SRem | Binary::URem);
                match b.as_number() {
                    Some(divisor) if is_rest => return Some(a.plus_times(-divisor, &self.quotient(&a, divisor))),
                    Some(divisor) => return Some(self.quotient(&a, divisor)),
                    None if is_rest => Interval::new(0, right.high - 1),
                    None => Interval::new(0, left.high / right.low),
                }
            }
            Binary::SMin | Binary::UMin if left.high <= right.low => return Some(a),
            Binary::SMax | Binary::UMax if left.low >= right.high => return Some(a),
            Binary::SMin | Binary::UMin => Interval::new(left.low.min(right.low), left.high.min(right.high)),
            Binary::SMax | Binary::UMax => Interval::new(left.low.max(right.low), left.high.max(right.high)),
            Binary::And => Interval::new(0, left.high.min(right.high)),
            Binary::Or | Binary::Xor => {
                let beyond = |range: Interval| (range.high.max(0) as u128 + 1).next_power_of_two() as i128;
                if a.is_multiple_of(beyond(right)) || b.is_multiple_of(beyond(left)) {
                    return Some(a.plus(&b));
                }
                Interval::new(0, beyond(left.hull(right)) - 1)
            }
            _ => return None,
        };
        self.within(range, self.body.ty(x).bits())
    }

    pub(super) fn within(&mut self, range: Interval, bits: u32) -> Option<AffineExpr> {
        let is_small = range.width() >> bits == 0 && range.low.saturating_abs() >> 65 == 0;
        is_small.then(|| self.symbols.any(range))
    }

    /// Rounds down.
    fn quotient(&mut self, dividend: &AffineExpr, divisor: i128) -> AffineExpr {
        let mut whole = AffineExpr::number(dividend.constant.div_euclid(divisor));
        let divisible = dividend.terms.iter().filter(|term| term.1 % divisor == 0);
        whole.terms.extend(divisible.map(|term| (term.0, term.1 / divisor)));
        let rest = dividend.plus_times(-divisor, &whole);
        let part = self.quotients.entry((rest.clone(), divisor)).or_insert_with(|| {
            let range = self.symbols.rough_range(&rest);
            let [low, high] = [range.low, range.high].map(|end| end.div_euclid(divisor));
            // A symbol this wide would overflow later, so return an expression that is out of range.
            if low.abs().max(high.abs()) >> 66 != 0 {
                return AffineExpr::number(i128::MAX);
            }
            let part = self.symbols.any(Interval::new(low, high));
            let left_over = rest.plus_times(-divisor, &part);
            if low < high && left_over.is_in_range() && self.symbols.constraints.len() < MAX_GLOBAL_CONSTRAINTS {
                self.symbols.constraints.extend([AffineExpr::number(divisor - 1).minus(&left_over), left_over]);
            }
            part
        });
        whole.plus(part)
    }

    fn select(&mut self, args: &[Value], constraints: &[AffineExpr]) -> AffineExpr {
        let sides = [(args[1], true), (args[2], false)].map(|(value, holds)| {
            let mut constraints = constraints.to_vec();
            self.assume(args[0], holds, &mut constraints);
            (self.expr(value), constraints)
        });
        self.join(&sides, args[1])
    }

    /// Joins several expressions, each under its own constraints. `like` is a value of the same type.
    pub(super) fn join(&mut self, sides: &[(AffineExpr, Vec<AffineExpr>)], like: Value) -> AffineExpr {
        let live: Vec<_> = sides.iter().filter(|(_, constraints)| !self.contradicts(constraints)).collect();
        if let Some((first, _)) = live.first().filter(|(first, _)| live.iter().all(|(expr, _)| expr == first)) {
            return first.clone();
        }
        let hull = live.iter().map(|(expr, constraints)| self.symbols.range(expr, constraints)).reduce(Interval::hull);
        let ty = self.body.ty(like);
        hull.filter(|_| ty.is_int()).and_then(|hull| self.within(hull, ty.bits())).unwrap_or_else(|| self.unknown(like))
    }
}

fn address_of(object: usize) -> i128 {
    (object as i128 + 1) * OBJECT_SPACING
}
