//! Constants and variables at program scope, lowered on their first use in a function.

use std::rc::Rc;

use clsan_ir::{BlockId, Constant, Type, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Lowering, Result, Symbol};
use crate::LowerError;
use crate::lowering::MAX_DEPTH;
use crate::spirv::read::{Id, Instruction, Ty};

impl<'a> Lowering<'a, '_, '_> {
    /// Defines the value in the entry block, where all its uses can see it.
    pub fn define_global(&mut self, id: Id) -> Result<()> {
        let Some(&inst) = self.input.globals.get(&id) else {
            let is_function = self.input.function_indices.contains_key(&id);
            let pointer = LowerError::FunctionPointer("a pointer to a function");
            return Err(if is_function { pointer } else { invalid!("%{id}, which has no value") });
        };
        if self.depth == MAX_DEPTH {
            return Err(limit!("a constant nested more than {MAX_DEPTH} deep"));
        }
        let ty = self.input.ty(inst.word(0)?)?;
        let block = std::mem::replace(&mut self.b.block, BlockId::ENTRY);
        self.depth += 1;
        let defined = self.constant(id, inst, &ty).and_then(|lanes| self.define(id, ty, &lanes));
        self.depth -= 1;
        self.b.block = block;
        defined
    }

    fn constant(&mut self, id: Id, inst: Instruction<'a>, ty: &Rc<Ty>) -> Result<Values> {
        let types = ty.lanes()?;
        if let Some(parts) = self.input.parts(id) {
            return self.concatenate(parts);
        }
        if let Some(bits) = self.input.number(id) {
            return Ok(types.into_iter().map(|ty| self.b.int(ty, bits)).collect());
        }
        match inst.op {
            Op::Variable | Op::UntypedVariableKHR => {
                let address = match self.cx.symbols.get(&id) {
                    Some(&Symbol::Variable(variable)) if ty.scalar()?.is_pointer() => {
                        self.b.function.add_constant(ty.scalar()?, Constant::Address(variable))
                    }
                    _ => self.built_in(id, inst)?,
                };
                Ok(smallvec![address])
            }
            Op::ConstantSampler => {
                // OpenCL C's `CLK_` bits, whose addressing modes are in SPIR-V's order.
                let addressing = inst.word(2)? & 7;
                let normalized = inst.word(3)? & 1;
                let filter = inst.word(4)? & 1;
                Ok(smallvec![self.b.int(Type::I64, (normalized | addressing << 1 | 0x10 << filter).into())])
            }
            Op::SpecConstantOp => self.expression(Instruction::new(inst.word(2)?, inst.operands), ty, inst.rest(3)),
            Op::Undef | Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.expression(inst, ty, inst.rest(2))
            }
            Op::ConstantFunctionPointerINTEL => {
                Err(LowerError::FunctionPointer("a pointer to a function, or a virtual function"))
            }
            _ => Err(LowerError::Unsupported(inst.name())),
        }
    }
}
