//! Proves that signed operations do not overflow.

use clsan_ir::{Binary, EntityRef, Inst, Op};

use super::Proof;
use super::affine::{AffineExpr, Interval};
use super::evaluate::Evaluator;

impl Evaluator<'_> {
    pub(super) fn prove_no_overflow(&mut self, proof: &mut Proof) {
        let Some(sites) = self.kernel.overflow_sites.last() else { return };
        for block in self.body.block_ids() {
            let constraints = self.constraints[block.index()].clone();
            for inst in &self.body.block(block).insts {
                if let Some(site) = inst.results.first().and_then(|result| sites.get(result)) {
                    proof.sites[site.index()].never_overflows = self.is_dead(block) || self.fits(inst, &constraints);
                }
            }
        }
    }

    fn fits(&mut self, inst: &Inst, constraints: &[AffineExpr]) -> bool {
        let bits = self.body.ty(inst.results[0]).bits();
        let whole = Interval::of_type(bits, true);
        let is_inside = |range: Interval| whole.low <= range.low && range.high <= whole.high;
        let [a, b] = [0, 1].map(|position| self.read(inst.args[position], true, constraints));
        let exact = match (&inst.op, a.as_number(), b.as_number()) {
            (Op::Binary(Binary::Add), ..) => a.plus(&b),
            (Op::Binary(Binary::Sub), ..) => a.minus(&b),
            (Op::Binary(Binary::Shl), _, Some(count)) => a.times(1 << (count & i128::from(bits - 1))),
            (Op::Binary(Binary::Mul), ..) => {
                let [a, b] = [a, b].map(|factor| self.symbols.range(&factor, constraints));
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                return corners.iter().all(|&(a, b)| (whole.low..=whole.high).contains(&a.saturating_mul(b)));
            }
            _ => return false,
        };
        is_inside(self.symbols.rough_range(&exact)) || is_inside(self.symbols.range(&exact, constraints))
    }
}
