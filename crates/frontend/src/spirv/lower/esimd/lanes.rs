//! Moves bits between lanes of different widths, and tells the checks which lanes an instruction stands for.

use clsan_diagnostic::problem::kernel::{Lanes, VectorOperation};
use clsan_ir::{
    Builder, Cast, Constant, EntityRef, Op as IrOp, SourceLocId, Type, Value, Values, VariableId, VariableRole,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Lowering;

/// Which lanes were made from which. ESIMD's views cast a vector back and forth at each use, and this undoes that.
#[derive(Default)]
pub struct Packing {
    /// For a lane that was joined from narrower ones.
    parts: FxHashMap<Value, Values>,
    /// For the parts that a lane was split into.
    wholes: FxHashMap<Values, Value>,
}

pub fn is_undefined(b: &Builder, lane: Value) -> bool {
    matches!(b.function.constant(lane), Some(Constant::Uninit(_)))
}

impl Lowering<'_, '_, '_> {
    /// The same bits as lanes of type `ty`.
    pub(super) fn reinterpret(&mut self, lanes: &[Value], ty: Type) -> Values {
        let Some(from) = lanes.first().map(|&lane| self.b.ty(lane)) else { return Values::new() };
        if from.bits() < ty.bits() {
            return lanes.chunks((ty.bits() / from.bits()) as usize).map(|parts| self.join(parts, ty)).collect();
        }
        lanes.iter().flat_map(|&lane| self.split(lane, ty)).collect()
    }

    /// Zeros stand for missing parts.
    pub(super) fn join(&mut self, parts: &[Value], ty: Type) -> Value {
        if parts.iter().all(|&part| is_undefined(&self.b, part)) {
            return self
                .b
                .function
                .add_constant(ty, self.b.function.constant(parts[0]).unwrap_or(Constant::Uninit(None)));
        }
        if let Some(&whole) =
            self.esimd.packing.wholes.get(parts).filter(|&&whole| self.b.ty(whole).bits() == ty.bits())
        {
            return self.b.bitcast(whole, ty);
        }
        let whole = self.b.bitcast_lanes(parts, ty)[0];
        let part = self.b.ty(parts[0]);
        if self.b.function.constant(whole).is_none() && part.bits() < ty.bits() {
            let mut parts = Values::from(parts);
            parts.resize((ty.bits() / part.bits()) as usize, self.b.int(part, 0));
            self.esimd.packing.parts.insert(whole, parts);
        }
        whole
    }

    /// `ty` must be no wider than the lane.
    pub(super) fn split(&mut self, whole: Value, ty: Type) -> Values {
        let count = (self.b.ty(whole).bits() / ty.bits()) as usize;
        if let Some(constant @ Constant::Uninit(_)) = self.b.function.constant(whole) {
            return smallvec![self.b.function.add_constant(ty, constant); count];
        }
        if let Some(parts) = self.esimd.packing.parts.get(&whole).filter(|_| count > 1).cloned() {
            return self.reinterpret(&parts, ty);
        }
        let parts: Values = self.b.bitcast_lanes(&[whole], ty).into();
        if self.b.function.constant(whole).is_none() && count > 1 {
            self.esimd.packing.wholes.insert(parts.clone(), whole);
        }
        parts
    }

    /// The current location, for some lanes of an operation.
    pub(super) fn lanes_loc(&mut self, operation: VectorOperation, first: usize, count: usize) -> SourceLocId {
        self.cx.module.locs.with_lanes(self.b.loc, Lanes { operation, first: first as u32, count: count as u32 })
    }

    /// The origin for the lanes of the current read that its mask switches off.
    pub(super) fn masked_lanes(&mut self) -> VariableId {
        let variable = self.add_variable(0, 1);
        self.cx.module.variables[variable.index()].role = VariableRole::MaskedLanes;
        variable
    }

    /// Gives lanes to what an ordinary instruction on vectors has emitted, from position `start` of the block on.
    pub fn label_lanes(&mut self, start: usize, results: &[Value]) {
        let insts = self.b.function.block_mut(self.b.block).insts.iter_mut().skip(start);
        for inst in insts {
            let lane = || results.iter().position(|result| inst.results[..] == [*result]).filter(|_| results.len() > 1);
            let (operation, first, count) = match inst.op {
                IrOp::Load(_) if inst.results.len() > 1 => (VectorOperation::Block, Some(0), inst.results.len()),
                IrOp::Store(_) if inst.args.len() > 2 => (VectorOperation::Block, Some(0), inst.args.len() - 1),
                IrOp::Binary(op) if op.is_division() => (VectorOperation::Arithmetic, lane(), 1),
                IrOp::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) => (VectorOperation::Arithmetic, lane(), 1),
                _ => continue,
            };
            if let Some(first) = first {
                let lanes = Lanes { operation, first: first as u32, count: count as u32 };
                inst.loc = self.cx.module.locs.with_lanes(inst.loc, lanes);
            }
        }
    }
}
