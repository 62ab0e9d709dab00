//! Path constraints: the inequalities that the branches leading to a block imply.

use clsan_ir::{Binary, BlockId, Cast, Compare, EntityRef, Op, Terminator, Type, Value};

use super::affine::AffineExpr;
use super::evaluate::Evaluator;

/// A block keeps this many constraints, from its nearest branches.
const MAX_CONSTRAINTS: usize = 24;

/// `small < large`, or with `or_equal` also `==`.
#[derive(Clone, Copy)]
pub struct Inequality {
    pub small: Value,
    pub large: Value,
    pub or_equal: bool,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub enum Relation {
    Inequality(Inequality),
    Equal(Value, Value),
    Different(Value, Value),
}

impl Evaluator<'_> {
    /// Computes a block's constraints and the expressions of its parameters.
    pub(super) fn enter(&mut self, block: BlockId) {
        let entries = self.cfg.predecessors[block.index()].clone();
        let forward: Vec<BlockId> =
            entries.iter().copied().filter(|&from| !self.cfg.is_back_edge(from, block)).collect();
        let mut edges: Vec<Vec<AffineExpr>> = forward.iter().map(|&from| self.constraints_along(from, block)).collect();
        let is_natural = entries.iter().all(|&from| forward.contains(&from) || self.cfg.dominates(block, from));
        self.constraints[block.index()] = match &edges[..] {
            [only] if is_natural => only.clone(),
            all if is_natural && all.iter().all(|edge| self.contradicts(edge)) => {
                vec![AffineExpr::number(-1)]
            }
            _ => self.constraints[self.cfg.dominator(block).index()].clone(),
        };
        if let (&[entry], &[a, b], true) = (&forward[..], &entries[..], is_natural) {
            self.evaluate_induction_variables(block, entry, if a == entry { b } else { a });
        }
        for (position, &param) in self.body.block(block).params.iter().enumerate() {
            if self.exprs[param.index()].is_some() {
                continue;
            }
            let passed: Option<Vec<Value>> = forward.iter().map(|&from| self.passed(from, block, position)).collect();
            let expr = match passed.filter(|_| forward.len() == entries.len() && !self.body.ty(param).is_float()) {
                None => self.unknown(param),
                Some(passed) => {
                    let sides: Vec<_> = passed.into_iter().map(|value| self.expr(value)).zip(edges.drain(..)).collect();
                    let expr = self.join(&sides, param);
                    edges.extend(sides.into_iter().map(|side| side.1));
                    expr
                }
            };
            self.exprs[param.index()] = Some(expr);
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

    fn constraints_along(&mut self, from: BlockId, to: BlockId) -> Vec<AffineExpr> {
        let mut constraints = self.constraints[from.index()].clone();
        if let Some((condition, holds)) = self.condition(from, to) {
            self.assume(condition, holds, &mut constraints);
        }
        if self.contradicts(&constraints) {
            return vec![AffineExpr::number(-1)];
        }
        constraints.split_off(constraints.len().saturating_sub(MAX_CONSTRAINTS))
    }

    pub(super) fn contradicts(&self, constraints: &[AffineExpr]) -> bool {
        constraints.iter().any(|constraint| self.symbols.rough_range(constraint).high < 0)
    }

    /// Whether no work-item of this launch reaches the block.
    pub fn is_dead(&self, block: BlockId) -> bool {
        !self.cfg.is_reachable(block) || self.contradicts(&self.constraints[block.index()])
    }

    /// The comparisons of integers that follow from a condition.
    pub(super) fn relations(&self, condition: Value, holds: bool) -> Vec<Relation> {
        let mut relations = Vec::new();
        let mut pending = vec![(condition, holds)];
        while let Some((condition, holds)) = pending.pop().filter(|_| relations.len() + pending.len() < MAX_CONSTRAINTS)
        {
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
                    relations.push(Relation::Equal(x, y))
                }
                (Op::Compare(Compare::Eq | Compare::Ne), _) => relations.push(Relation::Different(x, y)),
                (Op::Compare(op), _) => {
                    let (small, large) = if holds { (x, y) } else { (y, x) };
                    let or_equal = matches!(op, Compare::SLe | Compare::ULe) == holds;
                    let signed = matches!(op, Compare::SLt | Compare::SLe);
                    relations.push(Relation::Inequality(Inequality { small, large, or_equal, signed }));
                }
                _ => {}
            }
        }
        relations
    }

    pub(super) fn assume(&mut self, condition: Value, holds: bool, constraints: &mut Vec<AffineExpr>) {
        for relation in self.relations(condition, holds) {
            let (x, y, signed) = match relation {
                Relation::Inequality(inequality) => (inequality.small, inequality.large, inequality.signed),
                Relation::Equal(x, y) | Relation::Different(x, y) => (x, y, true),
            };
            let gap = self.read(y, signed, constraints).minus(&self.read(x, signed, constraints));
            match relation {
                _ if !gap.is_in_range() => {}
                Relation::Inequality(less) => {
                    constraints.push(gap.plus_constant(if less.or_equal { 0 } else { -1 }).tightened())
                }
                Relation::Equal(..) => constraints.extend([gap.times(-1), gap]),
                Relation::Different(..) => match self.symbols.range(&gap, constraints) {
                    range if range.low == 0 => constraints.push(gap.plus_constant(-1)),
                    range if range.high == 0 => constraints.push(gap.times(-1).plus_constant(-1)),
                    _ => {}
                },
            }
        }
    }
}
