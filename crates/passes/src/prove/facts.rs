//! What the branches that lead to a block say about its values.

use clsan_ir::{Binary, BlockId, Cast, Compare, EntityRef, Op, Terminator, Type, Value};

use super::form::AffineExpr;
use super::values::Values;

/// A block keeps the facts of this many of its nearest branches.
const MAX_FACTS: usize = 24;

/// `small < large`, or with `or_equal` also `==`.
#[derive(Clone, Copy)]
pub struct Order {
    pub small: Value,
    pub large: Value,
    pub or_equal: bool,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub enum Claim {
    Order(Order),
    Equal(Value, Value),
    Different(Value, Value),
}

impl Values<'_> {
    /// Gives a block its facts and its parameters their forms.
    pub(super) fn enter(&mut self, block: BlockId) {
        let entries = self.graph.predecessors[block.index()].clone();
        let forward: Vec<BlockId> =
            entries.iter().copied().filter(|&from| !self.graph.is_back_edge(from, block)).collect();
        let mut edges: Vec<Vec<AffineExpr>> = forward.iter().map(|&from| self.facts_along(from, block)).collect();
        let is_natural = entries.iter().all(|&from| forward.contains(&from) || self.graph.dominates(block, from));
        self.facts[block.index()] = match &edges[..] {
            [only] if is_natural => only.clone(),
            all if is_natural && all.iter().all(|facts| self.contradicts(facts)) => vec![AffineExpr::number(-1)],
            _ => self.facts[self.graph.dominator(block).index()].clone(),
        };
        if let (&[entry], &[a, b], true) = (&forward[..], &entries[..], is_natural) {
            self.count_rounds(block, entry, if a == entry { b } else { a });
        }
        for (position, &param) in self.body.block(block).params.iter().enumerate() {
            if self.forms[param.index()].is_some() {
                continue;
            }
            let passed: Option<Vec<Value>> = forward.iter().map(|&from| self.passed(from, block, position)).collect();
            let form = match passed.filter(|_| forward.len() == entries.len() && !self.body.ty(param).is_float()) {
                None => self.unknown(param),
                Some(passed) => {
                    let sides: Vec<_> = passed.into_iter().map(|value| self.form(value)).zip(edges.drain(..)).collect();
                    let form = self.either(&sides, param);
                    edges.extend(sides.into_iter().map(|side| side.1));
                    form
                }
            };
            self.forms[param.index()] = Some(form);
        }
    }

    /// What the only edge from one block to another passes for a parameter.
    pub(super) fn passed(&self, from: BlockId, to: BlockId, position: usize) -> Option<Value> {
        let mut edges = self.body.block(from).end.edges().iter().filter(|edge| edge.target == to);
        edges.next().filter(|_| edges.next().is_none()).map(|edge| edge.args[position])
    }

    /// The condition of an edge, and whether it holds there.
    pub(super) fn condition(&self, from: BlockId, to: BlockId) -> Option<(Value, bool)> {
        match &self.body.block(from).end {
            Terminator::Branch(condition, edges) if edges[0].target != edges[1].target => {
                Some((*condition, edges[0].target == to))
            }
            _ => None,
        }
    }

    fn facts_along(&mut self, from: BlockId, to: BlockId) -> Vec<AffineExpr> {
        let mut facts = self.facts[from.index()].clone();
        if let Some((condition, holds)) = self.condition(from, to) {
            self.assume(condition, holds, &mut facts);
        }
        if self.contradicts(&facts) {
            return vec![AffineExpr::number(-1)];
        }
        facts.split_off(facts.len().saturating_sub(MAX_FACTS))
    }

    pub(super) fn contradicts(&self, facts: &[AffineExpr]) -> bool {
        facts.iter().any(|fact| self.symbols.rough_range(fact).high < 0)
    }

    /// Whether no work-item gets to the block.
    pub fn is_dead(&self, block: BlockId) -> bool {
        !self.graph.is_reachable(block) || self.contradicts(&self.facts[block.index()])
    }

    /// The comparisons of integers that follow from a condition.
    pub(super) fn claims(&self, condition: Value, holds: bool) -> Vec<Claim> {
        let mut claims = Vec::new();
        let mut pending = vec![(condition, holds)];
        while let Some((condition, holds)) = pending.pop().filter(|_| claims.len() + pending.len() < MAX_FACTS) {
            let Some((op, &[x, y])) = self.definition(condition).map(|inst| (&inst.op, &inst.args[..])) else {
                continue;
            };
            let widened = self
                .definition(x)
                .filter(|inst| inst.op == Op::Cast(Cast::ZExt) && self.body.ty(inst.args[0]) == Type::I1);
            match (op, widened) {
                (Op::Binary(Binary::Xor), _) if self.body.bits(y) == Some(1) => pending.push((x, !holds)),
                (Op::Binary(Binary::And), _) if holds => pending.extend([(x, true), (y, true)]),
                (Op::Binary(Binary::Or), _) if !holds => pending.extend([(x, false), (y, false)]),
                (Op::Compare(op @ (Compare::Eq | Compare::Ne)), Some(flag)) if self.body.bits(y) == Some(0) => {
                    pending.push((flag.args[0], holds == (*op == Compare::Ne)));
                }
                (Op::Compare(_), _) if !self.body.ty(x).is_int() => {}
                (Op::Compare(op @ (Compare::Eq | Compare::Ne)), _) if holds == (*op == Compare::Eq) => {
                    claims.push(Claim::Equal(x, y))
                }
                (Op::Compare(Compare::Eq | Compare::Ne), _) => claims.push(Claim::Different(x, y)),
                (Op::Compare(op), _) => {
                    let (small, large) = if holds { (x, y) } else { (y, x) };
                    let or_equal = matches!(op, Compare::SLe | Compare::ULe);
                    let signed = matches!(op, Compare::SLt | Compare::SLe);
                    claims.push(Claim::Order(Order { small, large, or_equal: or_equal == holds, signed }));
                }
                _ => {}
            }
        }
        claims
    }

    pub(super) fn assume(&mut self, condition: Value, holds: bool, facts: &mut Vec<AffineExpr>) {
        for claim in self.claims(condition, holds) {
            let (x, y, signed) = match claim {
                Claim::Order(order) => (order.small, order.large, order.signed),
                Claim::Equal(x, y) | Claim::Different(x, y) => (x, y, true),
            };
            let gap = self.read(y, signed, facts).minus(&self.read(x, signed, facts));
            match claim {
                _ if !gap.is_in_range() => {}
                Claim::Order(order) => facts.push(gap.plus_constant(if order.or_equal { 0 } else { -1 })),
                Claim::Equal(..) => facts.extend([gap.times(-1), gap]),
                Claim::Different(..) => match self.symbols.range(&gap, facts) {
                    range if range.low == 0 => facts.push(gap.plus_constant(-1)),
                    range if range.high == 0 => facts.push(gap.times(-1).plus_constant(-1)),
                    _ => {}
                },
            }
        }
    }
}
