//! Induction variables. One that moves by a constant step toward a limit bounds the trip count, and every induction
//! variable of that loop is then affine in the iteration number. One that is halved or doubled gets an interval.

use clsan_ir::{Binary, BlockId, Cast, EntityRef, Op, Value};

use super::affine::{AffineExpr, Interval};
use super::constraints::{Inequality, Relation};
use super::evaluate::Evaluator;

/// How many instructions deep a step or a limit is evaluated before the pass reaches it.
const LOOK_AHEAD: usize = 8;

struct Counter {
    param: Value,
    first: Value,
    next: Value,
    step: i128,
}

impl Evaluator<'_> {
    pub(super) fn evaluate_induction_variables(&mut self, header: BlockId, entry: BlockId, latch: BlockId) {
        let params = self.body.block(header).params.iter().enumerate();
        let relations = self.back_edge_relations(header, latch);
        for (position, &param) in params.clone() {
            let ends = self.passed(entry, header, position).zip(self.passed(latch, header, position));
            if let Some(range) =
                ends.and_then(|(first, next)| self.geometric_range(header, [first, param, next], &relations))
            {
                self.exprs[param.index()] = Some(self.symbols.any(range));
            }
        }
        let counters: Vec<Counter> = params
            .filter_map(|(position, &param)| {
                let first = self.passed(entry, header, position)?;
                let next = self.passed(latch, header, position)?;
                Some(Counter { param, first, next, step: self.step(header, param, next)? })
            })
            .collect();
        let mut pairs = counters.iter().flat_map(|counter| relations.iter().map(move |&relation| (counter, relation)));
        let Some((iteration, constraint)) = pairs.find_map(|(counter, relation)| self.bound(header, counter, relation))
        else {
            return;
        };
        self.constraints[header.index()].push(constraint);
        for Counter { param, first, step, .. } in counters {
            self.exprs[param.index()] =
                Some(self.expr(first).plus_times(step, &iteration)).filter(AffineExpr::is_in_range);
        }
    }

    /// The interval of a variable that is divided by a constant, or multiplied by one while it is below a limit.
    fn geometric_range(
        &mut self,
        header: BlockId,
        [first, param, next]: [Value; 3],
        relations: &[Relation],
    ) -> Option<Interval> {
        let inst = self.definition(next)?;
        let (&Op::Binary(op), &[from, amount]) = (&inst.op, &inst.args[..]) else { return None };
        let bits = self.body.ty(param).bits();
        let amount = self.body.bits(amount).filter(|amount| from == param && (1..bits.into()).contains(amount))?;
        let factor = match op {
            Binary::LShr | Binary::AShr | Binary::SDiv | Binary::UDiv => None,
            Binary::Shl => Some(1 << amount),
            Binary::Mul => Some(i128::from(amount)),
            _ => return None,
        };
        let constraints = self.constraints[header.index()].clone();
        let first = self.read(first, true, &constraints);
        let start = Some(self.symbols.range(&first, &constraints)).filter(|start| start.low >= 0)?;
        let Some(factor) = factor else { return Some(Interval::new(0, start.high)) };
        relations.iter().find_map(|relation| {
            let &Relation::Inequality(Inequality { small, large, or_equal, signed }) = relation else { return None };
            let tested = Some(self.narrow(small).0).filter(|tested| [param, next].contains(tested))?;
            self.look_ahead(header, large, LOOK_AHEAD)?;
            let limit = self.read(large, signed, &constraints);
            let passed = start.high.max(self.symbols.range(&limit, &constraints).high - i128::from(!or_equal));
            let computed = passed.checked_mul(factor).filter(|computed| computed >> (bits - 1) == 0)?;
            Some(Interval::new(start.low, if tested == param { computed } else { passed }))
        })
    }

    fn step(&mut self, header: BlockId, param: Value, next: Value) -> Option<i128> {
        let inst = self.definition(next)?;
        let (amount, sign) = match (&inst.op, &inst.args[..]) {
            (Op::Binary(Binary::Add) | Op::PtrAdd, &[from, amount]) if from == param => (amount, 1),
            (Op::Binary(Binary::Add), &[amount, from]) if from == param => (amount, 1),
            (Op::Binary(Binary::Sub), &[from, amount]) if from == param => (amount, -1),
            // `i += get_global_size(0)` adds in 64 bits.
            (Op::Cast(Cast::Trunc), &[sum]) => {
                let wide = *self.definition(sum)?.args.first()?;
                let step = (self.narrow(wide).0 == param).then(|| self.step(header, wide, sum))??;
                return Some(step).filter(|step| step.abs() >> (self.body.ty(param).bits() - 1) == 0);
            }
            _ => return None,
        };
        self.look_ahead(header, amount, LOOK_AHEAD)?;
        Some(sign * self.read(amount, true, &[]).as_number().filter(|&step| step != 0)?)
    }

    /// Evaluates a loop-invariant value.
    fn look_ahead(&mut self, header: BlockId, value: Value, depth: usize) -> Option<()> {
        if self.exprs[value.index()].is_none() {
            let inst = self
                .definition(value)
                .filter(|inst| depth > 0 && (inst.op.is_pure() || matches!(inst.op, Op::Binary(_))))?;
            inst.args.iter().try_for_each(|&arg| self.look_ahead(header, arg, depth - 1))?;
            self.inst(header, inst);
        }
        Some(())
    }

    /// What holds whenever the back edge is taken.
    fn back_edge_relations(&self, header: BlockId, latch: BlockId) -> Vec<Relation> {
        let mut conditions: Vec<_> = self.condition(latch, header).into_iter().collect();
        let mut block = latch;
        while block != header {
            if let [from] = self.cfg.predecessors[block.index()][..] {
                conditions.extend(self.condition(from, block));
            }
            block = self.cfg.dominator(block);
        }
        conditions.into_iter().rev().flat_map(|(condition, holds)| self.relations(condition, holds)).collect()
    }

    /// The value that this one was extended from, and whether that was a sign extension.
    fn narrow(&self, value: Value) -> (Value, Option<bool>) {
        match self.definition(value).map(|inst| (&inst.op, &inst.args[..])) {
            Some((&Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), &[from])) => (from, Some(cast == Cast::SExt)),
            _ => (value, None),
        }
    }

    /// Returns the iteration number, and a constraint that keeps the counter within its range.
    fn bound(&mut self, header: BlockId, counter: &Counter, relation: Relation) -> Option<(AffineExpr, AffineExpr)> {
        let rises = counter.step > 0;
        let constraints = self.constraints[header.index()].clone();
        let inequality = match relation {
            Relation::Inequality(inequality) => inequality,
            Relation::Different(small, large) if counter.step == 1 => {
                Inequality { small, large, or_equal: false, signed: true }
            }
            _ => return None,
        };
        let (tested, limit) =
            if rises { (inequality.small, inequality.large) } else { (inequality.large, inequality.small) };
        let (tested, widened) = self.narrow(tested);
        (self.body.ty(counter.param).is_int() && [counter.param, counter.next].contains(&tested)).then_some(())?;
        let signed = widened.unwrap_or(inequality.signed);
        let first = self.read(counter.first, signed, &constraints);
        let limit = match self.look_ahead(header, limit, LOOK_AHEAD) {
            Some(()) => {
                let limit = self.read(limit, inequality.signed, &constraints);
                self.symbols.range(&limit, &constraints)
            }
            None => Interval::of_type(self.body.ty(limit).bits(), inequality.signed),
        };
        // From here on a falling counter is mirrored into a rising one.
        let mirror = |range: Interval| if rises { range } else { Interval::new(-range.high, -range.low) };
        let start = self.symbols.range(&first, &constraints);
        let whole = Interval::of_type(self.body.ty(tested).bits(), signed);
        let compares_numbers = inequality.signed || !signed || rises && start.low >= 0;
        let start = mirror(start);
        let limit = mirror(limit);
        let step = counter.step.abs();
        let meets_limit = matches!(relation, Relation::Inequality(_)) || limit.width() == 0 && start.high < limit.low;
        let last_passed = limit.high - i128::from(!inequality.or_equal);
        let (highest, computed) = match tested == counter.param {
            true => (start.high.max(last_passed + step), start.high.max(last_passed + step)),
            false => (start.high.max(last_passed), start.high.max(last_passed) + step),
        };
        (compares_numbers && meets_limit && computed <= mirror(whole).high).then_some(())?;
        let iteration = self.symbols.any(Interval::new(0, (highest - start.low) / step));
        let reached = first.times(counter.step.signum()).plus_times(step, &iteration);
        Some((iteration, AffineExpr::number(highest).minus(&reached)))
            .filter(|(_, constraint)| constraint.is_in_range())
    }
}
