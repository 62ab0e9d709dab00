//! Private variables, loads, stores and copies.

use std::rc::Rc;

use clsan_ir::{BlockId, Constant, EntityRef, MemFlags, Op as IrOp, Space, Type, Value, Values, Variable, VariableId};
use smallvec::smallvec;
use spirv::{MemoryAccess, Op};

use super::globals::{alignment, contents};
use super::{Expression, Lowered, Lowering, Operand, Result};
use crate::lowering::UNALIGNED;
use crate::spirv::read::{DebugInst, Id, Instruction, Kind, Ty};

/// Reads the optional memory operands of an access to `ty`.
fn access(operands: &[u32], ty: &Ty) -> MemFlags {
    let flags = MemoryAccess::from_bits_retain(operands.first().copied().unwrap_or(0));
    let stated = operands.get(1).filter(|align| flags.contains(MemoryAccess::ALIGNED) && align.is_power_of_two());
    // An optimiser may know of more alignment than the source promised.
    let align = stated.map_or(1, |&align| align.min(ty.align.min(128) as u32));
    MemFlags { volatile: flags.contains(MemoryAccess::VOLATILE), ..MemFlags::aligned(align) }
}

/// The type and number of the lanes that hold a scalar or vector in memory.
fn stored_as(leaf: &Ty) -> Result<(Type, usize)> {
    Ok(match (leaf.lane_shape()?, &leaf.kind) {
        ((Type::I1, count), _) => (Type::I8, count),
        (_, &Kind::Int(bits)) if u64::from(bits.div_ceil(8)) < leaf.size => (Type::I8, bits.div_ceil(8) as usize),
        (shape, _) => shape,
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn memory(&mut self, e: &Expression<'a, '_>) -> Lowered {
        Ok(Some(match e.op {
            Op::Load => {
                let pointer = self.access_address(e.arg(0)?, e.ty)?;
                self.load(access(e.rest(1), e.ty), pointer, e.ty)?
            }
            Op::Variable | Op::UntypedVariableKHR => {
                let (ty, initial) = contents(self.input, e.inst)?;
                let variable = self.add_variable(ty.size, alignment(self.input, e.id, &ty));
                self.fixups.live_on_entry.push(variable);
                let address = self.b.address_of(variable);
                if let Some(initial) = initial {
                    let value = self.operand(initial)?;
                    self.store(UNALIGNED, address, &value)?;
                }
                smallvec![address]
            }
            // An inliner saves the stack around a callee's variables even if none has a variable length.
            Op::SaveMemoryINTEL => smallvec![self.b.int(e.ty.scalar()?, 0)],
            Op::VariableLengthArrayINTEL => {
                return Err(unsupported!("an array whose length is not constant"));
            }
            _ => return Ok(None),
        }))
    }

    pub fn write(&mut self, inst: Instruction) -> Result<()> {
        let target = self.pointer(inst.word(0)?)?;
        match inst.op {
            Op::Store => {
                let value = self.operand(inst.word(1)?)?;
                let target = self.access_address(inst.word(0)?, &value.ty)?;
                self.store(access(inst.rest(2), &value.ty), target, &value)?;
            }
            Op::LifetimeStart => {
                if let Some(variable) = self.private_variable(target) {
                    self.b.lifetime_start(variable);
                }
            }
            _ => {
                let size = if inst.op == Op::CopyMemory {
                    let ty = self.operand(inst.word(0)?)?.ty;
                    self.b.i64(self.pointee(&ty)?.size)
                } else {
                    self.integer(inst.word(2)?, Type::I64)?
                };
                let source = self.pointer(inst.word(1)?)?;
                if self.is_all_zeros(source, size) {
                    let zero = self.b.int(Type::I8, 0);
                    self.b.effect(IrOp::MemSet(UNALIGNED), &[target, zero, size]);
                } else {
                    let ty = self.type_to_split([inst.word(0)?, inst.word(1)?], [target, source], size);
                    self.copy(target, source, size, ty.as_deref());
                }
            }
        }
        Ok(())
    }

    /// The type of what is copied, if both sides are private memory or it is one of SYCL's index types.
    /// Any other copy stays whole, since the checks treat it differently from loads and stores.
    fn type_to_split(&self, ids: [Id; 2], pointers: [Value; 2], size: Value) -> Option<Rc<Ty>> {
        const INDEX_TYPES: [&str; 6] = ["id", "range", "item", "nd_item", "group", "detail::array"];
        let mut types = ids.iter().flat_map(|id| self.uncast.get(id).into_iter().chain([id]));
        let ty = types.find_map(|id| {
            self.pointee(&self.values.get(id)?.ty).ok().filter(|ty| Some(ty.size) == self.b.bits(size))
        })?;
        let is_private = |&pointer: &Value| {
            self.b.ty(pointer) == Type::Ptr(Space::Private) || self.private_variable(pointer).is_some()
        };
        let name = if let Kind::Struct(id, _) = ty.kind { self.input.name(id) } else { None };
        let name = name.as_deref().and_then(|name| name.strip_prefix("class.sycl::_V1::")?.split('.').next());
        (pointers.iter().all(is_private) || name.is_some_and(|name| INDEX_TYPES.contains(&name))).then_some(ty)
    }

    /// Given a type, copies field by field, so that the passes can keep both sides in registers.
    fn copy(&mut self, target: Value, source: Value, size: Value, ty: Option<&Ty>) {
        let Some(scalars) = ty.and_then(Ty::covering_scalars) else {
            return self.b.effect(IrOp::MemMove(UNALIGNED), &[target, source, size]);
        };
        let [target, source] = [target, source].map(|end| ty.map_or(end, |ty| self.cast_to_struct(ty, end)));
        for (offset, ty) in scalars {
            let from = self.b.ptr_add_imm(source, offset);
            let to = self.b.ptr_add_imm(target, offset);
            let value = self.b.load(UNALIGNED, from, ty, 1);
            self.b.store(UNALIGNED, to, &value);
        }
    }

    /// SPIR-V has no `memset`, so llvm-spirv copies from a constant.
    fn is_all_zeros(&self, source: Value, size: Value) -> bool {
        let Some(Constant::Address(id)) = self.b.function.constant(source) else { return false };
        let variable = &self.cx.module.variables[id.index()];
        variable.space == Space::Constant
            && variable.initial.is_empty()
            && self.b.bits(size).is_some_and(|size| size <= variable.size)
    }

    pub fn load(&mut self, access: MemFlags, pointer: Value, ty: &Ty) -> Result<Values> {
        let pointer = self.cast_to_struct(ty, pointer);
        let mut values = Values::new();
        for (offset, leaf) in ty.leaves()? {
            let (lane, _) = leaf.lane_shape()?;
            let (stored, count) = stored_as(leaf)?;
            let address = self.b.ptr_add_imm(pointer, offset);
            let lanes = self.b.load(MemFlags { align_offset: offset as u32, ..access }, address, stored, count);
            // ESIMD moves every lane of a block, whether it is used or not.
            if matches!(ty.kind, Kind::Vector(..)) && !self.is_esimd {
                self.fixups.vector_loads.push(lanes[0]);
            }
            match lane {
                Type::I1 => values.extend(lanes.into_iter().map(|byte| self.b.resize(byte, lane, false))),
                _ => values.extend(self.b.bitcast_lanes(&lanes, lane)),
            }
        }
        Ok(values)
    }

    pub fn store(&mut self, access: MemFlags, pointer: Value, value: &Operand) -> Result<()> {
        let pointer = self.cast_to_struct(&value.ty, pointer);
        let mut rest = &value.lanes[..];
        for (offset, leaf) in value.ty.leaves()? {
            let (lane, length) = leaf.lane_shape()?;
            let (stored, count) = stored_as(leaf)?;
            let lanes;
            (lanes, rest) = rest.split_at(length);
            let lanes = match lane {
                Type::I1 => lanes.iter().map(|&flag| self.b.resize(flag, stored, false)).collect(),
                _ => self.b.bitcast_lanes(lanes, stored),
            };
            let address = self.b.ptr_add_imm(pointer, offset);
            self.b.store(MemFlags { align_offset: offset as u32, ..access }, address, &lanes[..count]);
        }
        Ok(())
    }

    pub fn pointee(&self, pointer: &Ty) -> Result<Rc<Ty>> {
        let Kind::Pointer(_, Some(id)) = pointer.kind else { return Err(invalid!("a pointer that lacks a type")) };
        self.input.supported_ty(id)
    }

    pub fn add_variable(&mut self, size: u64, align: u64) -> VariableId {
        self.cx.module.add_variable(Variable { loc: self.b.loc, ..Variable::new("", Space::Private, size, align) })
    }

    fn private_variable(&self, pointer: Value) -> Option<VariableId> {
        let Constant::Address(variable) = self.b.function.constant(pointer)? else { return None };
        (self.cx.module.variables[variable.index()].space == Space::Private).then_some(variable)
    }

    /// Gives the function its own copy of a struct that is passed by value.
    pub fn copy_argument(&mut self, pointer: Value, ty: &Ty) -> Result<Value> {
        let ty = self.pointee(ty)?;
        let variable = self.add_variable(ty.size, ty.align);
        let copy = self.b.address_of(variable);
        let size = self.b.i64(ty.size);
        self.cx.count_lanes(ty.size.min(512) as usize)?;
        self.copy(copy, pointer, size, Some(&ty));
        Ok(copy)
    }

    /// Names a private variable after its debug information. In a loop, each iteration starts its lifetime anew.
    pub fn declare_variable(&mut self, debug: Id, pointer: Id) {
        let pointer = self.values.get(&pointer).and_then(|operand| operand.lanes.first().copied());
        let Some(variable) = pointer.and_then(|pointer| self.private_variable(pointer)) else { return };
        let Some(record) = DebugInst::find(self.input, debug) else { return };
        self.cx.describe_variable(variable, record);
        self.cx.module.variables[variable.index()].parameter = record.is_parameter().then(|| record.argument_number());
        self.fixups.scopes.extend(record.id(5).filter(|_| self.unoptimised).map(|scope| (variable, scope)));
        // A parameter is declared after it got its value, and an optimiser moves declarations.
        let is_first_block = self.b.block == BlockId::new(1);
        if self.unoptimised && !record.is_parameter() && !is_first_block {
            self.b.lifetime_start(variable);
        }
    }
}
