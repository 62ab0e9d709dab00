//! Loop counters. One that moves by a constant step toward a limit bounds the number of rounds, and every counter
//! of that loop is then linear in the round's number.

use clsan_ir::{Binary, BlockId, Cast, EntityRef, Op, Value};

use super::facts::{Claim, Order};
use super::form::{AffineExpr, Range};
use super::values::Values;

/// How many instructions deep a step or a limit is computed ahead of its turn.
const LOOK_AHEAD: usize = 8;

struct Counter {
    param: Value,
    first: Value,
    next: Value,
    step: i128,
}

impl Values<'_> {
    pub(super) fn count_rounds(&mut self, header: BlockId, entry: BlockId, latch: BlockId) {
        let params = self.body.block(header).params.iter().enumerate();
        let counters: Vec<Counter> = params
            .filter_map(|(position, &param)| {
                let first = self.passed(entry, header, position)?;
                let next = self.passed(latch, header, position)?;
                Some(Counter { param, first, next, step: self.step(header, param, next)? })
            })
            .collect();
        let claims = self.claims_to_go_round(header, latch);
        let mut pairs = counters.iter().flat_map(|counter| claims.iter().map(move |&claim| (counter, claim)));
        let Some((round, fact)) = pairs.find_map(|(counter, claim)| self.bound(header, counter, claim)) else { return };
        self.facts[header.index()].push(fact);
        for Counter { param, first, step, .. } in counters {
            self.forms[param.index()] = Some(self.form(first).plus_times(step, &round)).filter(AffineExpr::is_in_range);
        }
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

    /// Evaluates a value that is the same in every round.
    fn look_ahead(&mut self, header: BlockId, value: Value, depth: usize) -> Option<()> {
        if self.forms[value.index()].is_none() {
            let inst = self
                .definition(value)
                .filter(|inst| depth > 0 && (inst.op.is_pure() || matches!(inst.op, Op::Binary(_))))?;
            inst.args.iter().try_for_each(|&arg| self.look_ahead(header, arg, depth - 1))?;
            self.inst(header, inst);
        }
        Some(())
    }

    /// What holds whenever the loop goes round again.
    fn claims_to_go_round(&self, header: BlockId, latch: BlockId) -> Vec<Claim> {
        let mut conditions: Vec<_> = self.condition(latch, header).into_iter().collect();
        let mut block = latch;
        while block != header {
            if let [from] = self.graph.predecessors[block.index()][..] {
                conditions.extend(self.condition(from, block));
            }
            block = self.graph.dominator(block);
        }
        conditions.into_iter().rev().flat_map(|(condition, holds)| self.claims(condition, holds)).collect()
    }

    /// What a value was widened from, and whether as a signed number.
    fn narrow(&self, value: Value) -> (Value, Option<bool>) {
        match self.definition(value).map(|inst| (&inst.op, &inst.args[..])) {
            Some((&Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), &[from])) => (from, Some(cast == Cast::SExt)),
            _ => (value, None),
        }
    }

    /// The number of the round, and a fact that keeps the counter within its range.
    fn bound(&mut self, header: BlockId, counter: &Counter, claim: Claim) -> Option<(AffineExpr, AffineExpr)> {
        let rises = counter.step > 0;
        let facts = self.facts[header.index()].clone();
        let order = match claim {
            Claim::Order(order) => order,
            Claim::Different(small, large) if counter.step == 1 => {
                Order { small, large, or_equal: false, signed: true }
            }
            _ => return None,
        };
        let (tested, limit) = if rises { (order.small, order.large) } else { (order.large, order.small) };
        let (tested, widened) = self.narrow(tested);
        (self.body.ty(counter.param).is_int() && [counter.param, counter.next].contains(&tested)).then_some(())?;
        let signed = widened.unwrap_or(order.signed);
        let first = self.read(counter.first, signed, &facts);
        let limit = match self.look_ahead(header, limit, LOOK_AHEAD) {
            Some(()) => {
                let limit = self.read(limit, order.signed, &facts);
                self.symbols.range(&limit, &facts)
            }
            None => Range::of_type(self.body.ty(limit).bits(), order.signed),
        };
        // From here on a falling counter is mirrored into a rising one.
        let mirror = |range: Range| if rises { range } else { Range::new(-range.high, -range.low) };
        let start = self.symbols.range(&first, &facts);
        let whole = Range::of_type(self.body.ty(tested).bits(), signed);
        let compares_numbers = order.signed || !signed || rises && start.low >= 0;
        let start = mirror(start);
        let limit = mirror(limit);
        let step = counter.step.abs();
        let meets_limit = matches!(claim, Claim::Order(_)) || limit.width() == 0 && start.high < limit.low;
        let last_passed = limit.high - i128::from(!order.or_equal);
        let (highest, computed) = match tested == counter.param {
            true => (start.high.max(last_passed + step), start.high.max(last_passed + step)),
            false => (start.high.max(last_passed), start.high.max(last_passed) + step),
        };
        (compares_numbers && meets_limit && computed <= mirror(whole).high).then_some(())?;
        let round = self.symbols.any(Range::new(0, (highest - start.low) / step));
        let reached = first.times(counter.step.signum()).plus_times(step, &round);
        Some((round, AffineExpr::number(highest).minus(&reached))).filter(|(_, fact)| fact.is_in_range())
    }
}
