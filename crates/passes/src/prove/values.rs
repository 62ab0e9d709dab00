//! Gives each integer and pointer of a kernel's body a form that equals it, modulo two to the power of its width.

use std::mem::offset_of;

use clsan_ir::abi::Object;
use clsan_ir::graph::Cfg;
use clsan_ir::{Binary, BlockId, Cast, Constant, EntityRef, Function, Inst, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

use super::form::{AffineExpr, Range, Symbols};
use super::{LaunchFacts, is_in_bounds};
use crate::PreparedKernel;
use crate::instrument::bounds::Guard;
use crate::kernel::known_object;

/// Objects get made-up addresses this far apart. No form of an integer ever depends on them.
const OBJECT_SPACING: i128 = 1 << 48;
/// Beyond this many, the facts about quotients are dropped, since every bound goes through them all.
const MAX_GENERAL_FACTS: usize = 48;

pub struct Values<'a> {
    pub kernel: &'a PreparedKernel,
    pub launch_facts: &'a LaunchFacts,
    pub(super) body: &'a Function,
    pub(super) graph: Cfg,
    pub symbols: Symbols,
    pub local_ids: [AffineExpr; 3],
    pub group_ids: [AffineExpr; 3],
    pub(super) forms: Vec<Option<AffineExpr>>,
    definitions: Vec<Option<&'a Inst>>,
    /// By block: forms that are not negative there.
    pub(super) facts: Vec<Vec<AffineExpr>>,
    /// What stands for a value that may have wrapped round, when it is read as signed or not.
    readings: FxHashMap<(Value, bool), AffineExpr>,
    quotients: FxHashMap<(AffineExpr, i128), AffineExpr>,
    pub never_wraps: bool,
}

impl<'a> Values<'a> {
    pub fn evaluate(kernel: &'a PreparedKernel, launch_facts: &'a LaunchFacts) -> Self {
        let body = &kernel.code.body;
        let mut symbols = Symbols::default();
        let mut below = |count: u64| symbols.any(Range::new(0, i128::from(count) - 1));
        let local_ids = launch_facts.local.map(&mut below);
        let group_ids = [0, 1, 2].map(|axis| below(launch_facts.global[axis].div_ceil(launch_facts.local[axis])));
        let mut definitions = vec![None; body.value_count()];
        body.insts().for_each(|inst| inst.results.iter().for_each(|result| definitions[result.index()] = Some(inst)));
        let (readings, quotients) = Default::default();
        let graph = Cfg::new(body);
        let forms = vec![None; body.value_count()];
        let facts = vec![Vec::new(); body.blocks.len()];
        let mut values = Self {
            kernel,
            launch_facts,
            body,
            graph,
            symbols,
            local_ids,
            group_ids,
            forms,
            definitions,
            facts,
            readings,
            quotients,
            never_wraps: true,
        };
        values.seed();
        for block in values.graph.order.clone() {
            if block != BlockId::ENTRY {
                values.enter(block);
            }
            body.block(block).insts.iter().for_each(|inst| values.inst(block, inst));
        }
        values
    }

    fn seed(&mut self) {
        for axis in (0..3).filter(|&axis| !self.launch_facts.global[axis].is_multiple_of(self.launch_facts.local[axis]))
        {
            let last = AffineExpr::number(self.launch_facts.global[axis] - 1);
            self.symbols.facts.push(last.minus(&self.id_from_zero(axis)));
        }
        for value in (0..self.body.value_count()).map(Value::new) {
            self.forms[value.index()] = match self.body.constant(value) {
                Some(Constant::Bits(bits)) => Some(AffineExpr::number(self.body.ty(value).signed(bits))),
                Some(Constant::Address(variable)) if self.body.ty(value).is_pointer() => {
                    Some(AffineExpr::number(address_of(self.kernel.object_of(variable) as usize)))
                }
                Some(_) => Some(self.unknown(value)),
                None => None,
            };
        }
        for (index, &param) in self.body.params().iter().enumerate() {
            let address = AffineExpr::number(address_of(index) + i128::from(self.launch_facts.objects[index].start));
            self.forms[param.index()] =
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
    pub fn form(&self, value: Value) -> AffineExpr {
        self.forms[value.index()].clone().expect("definitions come before uses")
    }

    pub fn offset_in(&self, object: usize, pointer: Value) -> AffineExpr {
        self.form(pointer).plus_constant(-address_of(object))
    }

    pub fn range_in(&self, block: BlockId, form: &AffineExpr) -> Range {
        self.symbols.range(form, &self.facts[block.index()])
    }

    pub(super) fn unknown(&mut self, value: Value) -> AffineExpr {
        self.symbols.any(Range::of_type(self.body.ty(value).bits(), true))
    }

    /// A form that is the very number that the value's bits mean, where `facts` hold.
    pub(super) fn read(&mut self, value: Value, signed: bool, facts: &[AffineExpr]) -> AffineExpr {
        let form = self.form(value);
        let bits = self.body.ty(value).bits();
        let whole = Range::of_type(bits, signed);
        let shift = |range: Range| {
            let turns = (range.low - whole.low) >> bits;
            (range.width() >> bits == 0 && range.high - (turns << bits) <= whole.high).then_some(-(turns << bits))
        };
        match shift(self.symbols.rough_range(&form)).or_else(|| shift(self.symbols.range(&form, facts))) {
            Some(shift) => form.plus_constant(shift),
            None => self.readings.entry((value, signed)).or_insert_with(|| self.symbols.any(whole)).clone(),
        }
    }

    pub(super) fn inst(&mut self, block: BlockId, inst: &Inst) {
        let facts = std::mem::take(&mut self.facts[block.index()]);
        for (position, &result) in inst.results.iter().enumerate() {
            if self.forms[result.index()].is_none() {
                let ty = self.body.ty(result);
                let form = if ty == Type::I1 { None } else { self.result(block, inst, position, ty, &facts) };
                self.forms[result.index()] =
                    Some(form.filter(AffineExpr::is_in_range).unwrap_or_else(|| self.unknown(result)));
            }
        }
        self.facts[block.index()] = facts;
    }

    fn result(
        &mut self,
        block: BlockId,
        inst: &Inst,
        position: usize,
        ty: Type,
        facts: &[AffineExpr],
    ) -> Option<AffineExpr> {
        let args = &inst.args[..];
        Some(match inst.op {
            // An object starts with its address.
            Op::UncheckedLoad if let Some(object) = known_object(self.body, args[0]).filter(|_| ty.is_pointer()) => {
                AffineExpr::number(address_of(object as usize))
            }
            Op::UncheckedLoad if let Some(number) = self.geometry(args[0]) => AffineExpr::number(number),
            Op::Load(_) | Op::UncheckedLoad if !ty.is_pointer() => {
                let bytes = self.argument_bytes(args[0], position as u64 * ty.bytes(), ty)?;
                // A bad read gives zero instead, and brisk code goes on with that.
                let guard = self.definition(args[0]).and_then(Guard::of);
                guard.is_none_or(|guard| is_in_bounds(self, block, guard).is_some()).then_some(bytes)?
            }
            _ if ty.is_float() => return None,
            Op::Query(query, axis) => self.query(query, axis.into())?,
            Op::CheckAccess(_) | Op::SubObject(_) if position == 0 => self.form(args[0]),
            Op::Cast(Cast::Bitcast) if ty.is_pointer() == self.body.ty(args[0]).is_pointer() => self.form(args[0]),
            Op::Cast(Cast::Trunc) => self.form(args[0]),
            Op::Cast(cast @ (Cast::SExt | Cast::ZExt)) => {
                let form = self.read(args[0], cast == Cast::SExt, facts);
                self.never_wraps &=
                    self.body.ty(args[0]) != Type::I32 || self.symbols.range(&form, facts).width() >> 31 == 0;
                form
            }
            Op::PtrAdd => self.form(args[0]).plus(&self.form(args[1])),
            Op::Binary(op) => self.binary(op, args[0], args[1], facts)?,
            Op::Select if ty.is_int() => self.select(args, facts),
            _ => return None,
        })
    }

    /// What is loaded from an argument that is passed by value.
    fn argument_bytes(&self, pointer: Value, skipped: u64, ty: Type) -> Option<AffineExpr> {
        let address = self.form(pointer).as_number()? + i128::from(skipped);
        let extent = self.launch_facts.objects.get(usize::try_from(address / OBJECT_SPACING - 1).ok()?)?;
        let bytes = extent.value.get((address % OBJECT_SPACING) as usize..)?.get(..ty.bytes() as usize)?;
        Some(AffineExpr::number(ty.signed(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))))
    }

    /// What is loaded from an image's geometry.
    fn geometry(&self, pointer: Value) -> Option<u64> {
        let step = self.definition(pointer).filter(|step| step.op == Op::PtrAdd)?;
        let skipped = self.body.bits(step.args[1])?.checked_sub(offset_of!(Object, geometry) as u64)?;
        self.launch_facts.objects[known_object(self.body, step.args[0])? as usize]
            .geometry
            .get(skipped as usize / 8)
            .copied()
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
            Query::LocalSize if !is_even(axis) => self.symbols.any(Range::new(1, local[axis].into())),
            Query::LocalSize | Query::EnqueuedLocalSize => AffineExpr::number(local[axis]),
            Query::GlobalSize => AffineExpr::number(global[axis]),
            Query::GlobalOffset => AffineExpr::number(offset[axis]),
            Query::GroupCount => AffineExpr::number(global[axis].div_ceil(local[axis])),
            Query::Dimensions => AffineExpr::number(dimensions),
            _ => return None,
        })
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value, facts: &[AffineExpr]) -> Option<AffineExpr> {
        let a = self.form(x);
        let b = self.form(y);
        let bits = self.body.ty(x).bits();
        let power = b.as_number().map(|count| 1i128 << (count & i128::from(bits - 1)));
        let signed = matches!(op, Binary::SDiv | Binary::SRem | Binary::AShr | Binary::SMin | Binary::SMax);
        Some(match (op, a.as_number(), b.as_number()) {
            (Binary::Add, ..) => a.plus(&b),
            (Binary::Sub, ..) => a.minus(&b),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, Some(factor), _) => b.times(factor),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, _, Some(factor)) => a.times(factor),
            (Binary::Mul | Binary::SMul24 | Binary::UMul24, ..) => {
                let [a, b] = [a, b].map(|form| self.symbols.range(&form, facts));
                let products = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let products = products.map(|(a, b)| a.saturating_mul(b));
                self.within(Range::new(*products.iter().min()?, *products.iter().max()?), bits)?
            }
            (Binary::Shl, ..) => a.times(power?),
            (Binary::LShr | Binary::AShr, ..) => {
                let a = self.read(x, signed, facts);
                self.quotient(&a, power?)
            }
            (Binary::And, _, Some(mask)) if (mask + 1).count_ones() == 1 => {
                a.plus_times(-mask - 1, &self.quotient(&a, mask + 1))
            }
            (Binary::And, _, Some(mask)) if (-mask).count_ones() == 1 => self.quotient(&a, -mask).times(-mask),
            _ => {
                let [a, b] = [x, y].map(|value| self.read(value, signed, facts));
                self.on_numbers(op, [a, b], facts, bits)?
            }
        })
    }

    /// For operations that depend on the very numbers, which `operands` are.
    fn on_numbers(
        &mut self,
        op: Binary,
        operands: [AffineExpr; 2],
        facts: &[AffineExpr],
        bits: u32,
    ) -> Option<AffineExpr> {
        let [left, right] = operands.each_ref().map(|form| self.symbols.range(form, facts));
        let [a, b] = operands;
        let range = match op {
            Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem if left.low >= 0 && right.low > 0 => {
                let is_rest = matches!(op, Binary::SRem | Binary::URem);
                match b.as_number() {
                    Some(divisor) if is_rest => return Some(a.plus_times(-divisor, &self.quotient(&a, divisor))),
                    Some(divisor) => return Some(self.quotient(&a, divisor)),
                    None if is_rest => Range::new(0, right.high - 1),
                    None => Range::new(0, left.high / right.low),
                }
            }
            Binary::SMin | Binary::UMin if left.high <= right.low => return Some(a),
            Binary::SMax | Binary::UMax if left.low >= right.high => return Some(a),
            Binary::SMin | Binary::UMin => Range::new(left.low.min(right.low), left.high.min(right.high)),
            Binary::SMax | Binary::UMax => Range::new(left.low.max(right.low), left.high.max(right.high)),
            Binary::And => Range::new(0, left.high.min(right.high)),
            Binary::Or | Binary::Xor => {
                let beyond = |range: Range| (range.high.max(0) as u128 + 1).next_power_of_two() as i128;
                if a.is_multiple_of(beyond(right)) || b.is_multiple_of(beyond(left)) {
                    return Some(a.plus(&b));
                }
                Range::new(0, beyond(left.hull(right)) - 1)
            }
            _ => return None,
        };
        self.within(range, bits)
    }

    pub(super) fn within(&mut self, range: Range, bits: u32) -> Option<AffineExpr> {
        let is_small = range.width() >> bits == 0 && range.low.saturating_abs() >> 65 == 0;
        is_small.then(|| self.symbols.any(range))
    }

    /// Rounds down.
    fn quotient(&mut self, dividend: &AffineExpr, divisor: i128) -> AffineExpr {
        let mut whole = AffineExpr::number(dividend.constant.div_euclid(divisor));
        whole
            .terms
            .extend(dividend.terms.iter().filter(|term| term.1 % divisor == 0).map(|term| (term.0, term.1 / divisor)));
        let rest = dividend.plus_times(-divisor, &whole);
        let part = self.quotients.entry((rest.clone(), divisor)).or_insert_with(|| {
            let range = self.symbols.rough_range(&rest);
            let [low, high] = [range.low, range.high].map(|end| end.div_euclid(divisor));
            // A symbol this wide would overflow later, and so the form is made wild instead.
            if low.abs().max(high.abs()) >> 66 != 0 {
                return AffineExpr::number(i128::MAX);
            }
            let part = self.symbols.any(Range::new(low, high));
            let left_over = rest.plus_times(-divisor, &part);
            if low < high && left_over.is_in_range() && self.symbols.facts.len() < MAX_GENERAL_FACTS {
                self.symbols.facts.extend([AffineExpr::number(divisor - 1).minus(&left_over), left_over]);
            }
            part
        });
        whole.plus(part)
    }

    fn select(&mut self, args: &[Value], facts: &[AffineExpr]) -> AffineExpr {
        let sides = [(args[1], true), (args[2], false)].map(|(value, holds)| {
            let mut facts = facts.to_vec();
            self.assume(args[0], holds, &mut facts);
            (self.form(value), facts)
        });
        self.either(&sides, args[1])
    }

    /// A value that is one of several forms, each under its own facts. `like` is a value of the same type.
    pub(super) fn either(&mut self, sides: &[(AffineExpr, Vec<AffineExpr>)], like: Value) -> AffineExpr {
        let live: Vec<_> = sides.iter().filter(|(_, facts)| !self.contradicts(facts)).collect();
        if let Some((first, _)) = live.first().filter(|(first, _)| live.iter().all(|(form, _)| form == first)) {
            return first.clone();
        }
        let hull = live.iter().map(|(form, facts)| self.symbols.range(form, facts)).reduce(Range::hull);
        let ty = self.body.ty(like);
        hull.filter(|_| ty.is_int()).and_then(|hull| self.within(hull, ty.bits())).unwrap_or_else(|| self.unknown(like))
    }
}

fn address_of(object: usize) -> i128 {
    (object as i128 + 1) * OBJECT_SPACING
}
