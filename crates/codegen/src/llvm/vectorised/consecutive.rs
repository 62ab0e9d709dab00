//! Tests at run time whether the lanes' addresses follow one another.

use clsan_ir::{Binary, Cast, Inst, Op, Type, Value};
use clsan_passes::vectorise::{Node, Uniformity};

use super::VectorPrinter;

impl VectorPrinter<'_> {
    /// Returns the address of lane 0, and the lanes whose element is where it would be in a run from there.
    pub(super) fn test_consecutive(&self, pointer: Value, ty: Type) -> (String, String) {
        let Some((index, extension)) = self.narrow_index(pointer, ty.bytes()) else {
            return self.test_steps(pointer, ty.bytes() as i64);
        };
        let (first, matches) = self.test_steps(index, 1);
        let last = compute!(self, "add i32 {first}, {}", self.lanes - 1);
        let rises = compute!(self, "icmp {} i32 {first}, {last}", if extension == Cast::SExt { "slt" } else { "ult" });
        let matches = compute!(self, "select i1 {rises}, {0} {matches}, {0} zeroinitializer", self.vector(Type::I1));
        (self.recompute(pointer, index, &first), matches)
    }

    fn test_steps(&self, value: Value, step: i64) -> (String, String) {
        let ty = self.function.ty(value);
        let lanes = self.lanes_of(value);
        let first = compute!(self, "extractelement {} {lanes}, i32 0", self.vector(ty));
        let expected = self.strided(&first, ty, step);
        (first, compute!(self, "icmp eq {} {lanes}, {expected}", self.vector(ty)))
    }

    /// Only the operands of this block's instructions are sure to be at hand.
    fn definition_here(&self, value: Value) -> Option<&Inst> {
        let Node::Block(block) = self.region.order.nodes[self.position.get()] else { return None };
        self.function.block(block).insts.iter().find(|inst| inst.results.first() == Some(&value))
    }

    /// The 32-bit index, and its extension, if a value is a uniform one plus `scale` times that. It needs one register
    /// where addresses need two.
    fn narrow_index(&self, value: Value, scale: u64) -> Option<(Value, Cast)> {
        let inst = self.definition_here(value)?;
        let is_uniform = |value| self.uniformity(value) == Uniformity::UNIFORM;
        match (&inst.op, &inst.args[..]) {
            (Op::Cast(Cast::Bitcast), &[from]) => self.narrow_index(from, scale),
            (Op::PtrAdd, &[varying, uniform] | &[uniform, varying]) if is_uniform(uniform) => {
                self.narrow_index(varying, scale)
            }
            (Op::Binary(Binary::Mul), &[wide, factor]) if self.function.bits(factor) == Some(scale) => {
                self.narrow_index(wide, 1)
            }
            (&Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), &[index])
                if scale == 1 && self.function.ty(index) == Type::I32 =>
            {
                Some((index, cast))
            }
            _ => None,
        }
    }

    /// Prints a value for lane 0 alone, given that lane's index, so that a run needs no vector of addresses.
    fn recompute(&self, value: Value, index: Value, first: &str) -> String {
        if value == index {
            return first.into();
        }
        let Some(inst) = self.definition_here(value).filter(|_| self.uniformity(value) != Uniformity::UNIFORM) else {
            return self.first_of(value);
        };
        let name = self.fresh();
        let operands = inst.args.iter().map(|&arg| (arg, self.recompute(arg, index, first)));
        self.with_names(operands.chain([(value, name.clone())]).collect(), || self.printer.inst(inst));
        name
    }
}
