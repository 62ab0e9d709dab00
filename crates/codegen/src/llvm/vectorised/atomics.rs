//! Combines the atomics that all lanes make on one address into one, as GPU compilers do for a warp.

use clsan_ir::{AtomicOp, Binary, Inst};
use clsan_passes::vectorise::Uniformity;

use super::VectorPrinter;

impl VectorPrinter<'_> {
    /// Each lane gets the result that it would get if they took turns in order.
    pub(super) fn atomic(&self, inst: &Inst, op: AtomicOp) {
        let (&[pointer, _, _, operand], &[result]) = (&inst.args[..], &inst.results[..]) else {
            return self.for_each_lane(inst);
        };
        let ty = self.function.ty(operand);
        let identity = match op {
            _ if self.uniformity(pointer) != Uniformity::UNIFORM => return self.for_each_lane(inst),
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => 0,
            AtomicOp::And | AtomicOp::UMin => ty.mask(),
            AtomicOp::SMin => ty.mask() >> 1,
            AtomicOp::SMax => !(ty.mask() >> 1) & ty.mask(),
            _ => return self.for_each_lane(inst),
        };
        let update = Binary::from_name(op.name()).expect("each of these has a plain form");
        let combine = if update == Binary::Sub { Binary::Add } else { update };
        let identity = self.with_vector_types(|| self.number(ty, identity));
        let apply = |op, a: String, b: String| {
            let to = self.fresh();
            let names = vec![(result, a), (operand, b)];
            self.with_names(names, || self.with_vector_types(|| self.binary(op, &to, result, operand)));
            to
        };
        let shifted = |lanes: &str, distance: usize| {
            self.shuffle(
                ty,
                self.lanes,
                [&identity, lanes],
                (self.lanes - distance..2 * self.lanes - distance).collect(),
            )
        };

        let mut scan = self.where_active(ty, &self.lanes_of(operand), &identity);
        for step in 0..self.lanes.ilog2() {
            scan = apply(combine, shifted(&scan, 1 << step), scan);
        }
        let total = compute!(self, "extractelement {} {scan}, i32 {}", self.vector(ty), self.lanes - 1);
        let old = self.fresh();
        let names = vec![(pointer, self.first_of(pointer)), (operand, total), (result, old.clone())];
        self.with_names(names, || self.printer.inst(inst));
        self.define(result, &apply(update, self.splat(&old, ty), shifted(&scan, 1)));
    }
}
