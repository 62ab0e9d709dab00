//! Private variables, loads, stores and LLVM's own atomic instructions.

use clsan_ir::memory_model::{ACQ_REL, ACQUIRE, FENCE_GLOBAL, FENCE_LOCAL, RELAXED, RELEASE, SCOPE_DEVICE, SEQ_CST};
use clsan_ir::{Atomic, AtomicOp, Compare, EntityRef, MemFlags, Op, Space, Type, Value, Variable, VariableId};

use super::{Lanes, Lowering, Result};
use crate::lowering::UNALIGNED;
use crate::opencl_c::llvm::{Cursor, Ty};

/// The memory orders that the rest of an atomic instruction names.
fn orders_in(text: &str) -> impl Iterator<Item = u64> {
    text.split([' ', ',']).filter_map(|word| match word {
        "unordered" | "monotonic" => Some(RELAXED),
        "acquire" => Some(ACQUIRE),
        "release" => Some(RELEASE),
        "acq_rel" => Some(ACQ_REL),
        "seq_cst" => Some(SEQ_CST),
        _ => None,
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn memory(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let is_atomic = cursor.eat_word("atomic");
        cursor.eat_word("weak");
        let volatile = cursor.eat_word("volatile");
        let align = cursor.trailing::<u32>(", align ").filter(|align| align.is_power_of_two()).unwrap_or(1);
        let access = MemFlags { volatile, ..MemFlags::aligned(align) };
        match opcode {
            "alloca" => {
                let ty = self.cx.input.ty(cursor)?;
                if cursor.eat(",") && !cursor.at("align") {
                    return Err(unsupported!("an array whose length is not constant"));
                }
                let variable = self.add_variable(&ty, align.into());
                self.fixups.live_on_entry.push(variable);
                Ok(vec![self.b.address_of(variable)])
            }
            "load" => {
                let ty = self.cx.input.ty(cursor)?;
                let pointer = self.next_access_address(cursor, &ty)?;
                if is_atomic {
                    return Ok(self.atomic(AtomicOp::Load, cursor, pointer, &[], ty.scalar()?));
                }
                self.load(access, pointer, &ty)
            }
            "store" if std::mem::take(&mut self.skip_next_store) => Ok(Lanes::new()),
            "store" => {
                let (ty, lanes) = self.next(cursor)?;
                let pointer = self.next_access_address(cursor, &ty)?;
                if is_atomic {
                    return Ok(self.atomic(AtomicOp::Store, cursor, pointer, &lanes, ty.scalar()?));
                }
                self.store(access, pointer, &ty, &lanes).map(|()| Lanes::new())
            }
            "atomicrmw" => {
                let op = match cursor.word() {
                    "xchg" => AtomicOp::Exchange,
                    "min" => AtomicOp::SMin,
                    "max" => AtomicOp::SMax,
                    name => AtomicOp::from_name(name).ok_or_else(|| unsupported!("the atomic operation `{name}`"))?,
                };
                let pointer = self.next_scalar(cursor)?;
                let operand = self.next_scalar(cursor)?;
                Ok(self.atomic(op, cursor, pointer, &[operand], self.b.ty(operand)))
            }
            "cmpxchg" => {
                let pointer = self.next_scalar(cursor)?;
                let expected = self.next_scalar(cursor)?;
                let new = self.next_scalar(cursor)?;
                let old = self.atomic(AtomicOp::CompareExchange, cursor, pointer, &[expected, new], self.b.ty(new))[0];
                Ok(vec![old, self.b.compare(Compare::Eq, old, expected)])
            }
            _ => {
                let order = orders_in(cursor.rest()).next().unwrap_or(SEQ_CST);
                let args = [FENCE_LOCAL | FENCE_GLOBAL, order, SCOPE_DEVICE].map(|bits| self.b.i32(bits));
                self.b.effect(Op::Fence, &args);
                Ok(Lanes::new())
            }
        }
    }

    fn atomic(&mut self, op: AtomicOp, cursor: &Cursor, pointer: Value, operands: &[Value], ty: Type) -> Lanes {
        let mut orders = orders_in(cursor.rest());
        let mut order = self.b.i32(orders.next().unwrap_or(SEQ_CST));
        if op == AtomicOp::CompareExchange {
            let on_failure = self.b.i32(orders.next().unwrap_or(SEQ_CST));
            order = self.b.pack_orders(order, on_failure);
        }
        let access = [pointer, order, self.b.i32(SCOPE_DEVICE)];
        self.b.atomic(Atomic { op, is_opencl1: false }, access, operands, ty).to_vec()
    }

    fn load(&mut self, access: MemFlags, pointer: Value, ty: &Ty) -> Result<Lanes> {
        let scalars = ty.scalars()?;
        if let (Ty::Vector(..), Some(&(_, lane))) = (ty, scalars.first()) {
            let lanes = self.b.load(access, pointer, lane, scalars.len());
            // clang reads a whole 3-vector as four lanes under this name, and so do devices.
            if !self.result_name.starts_with("loadVec") {
                self.fixups.vector_loads.push(lanes[0]);
            }
            return Ok(lanes.to_vec());
        }
        let lanes = scalars.into_iter().map(|(offset, lane)| {
            let address = self.b.ptr_add_imm(pointer, offset);
            let stored = if lane == Type::I1 { Type::I8 } else { lane };
            let value = self.b.load(MemFlags { align_offset: offset as u32, ..access }, address, stored, 1)[0];
            if lane == Type::I1 { self.b.resize(value, lane, false) } else { value }
        });
        Ok(lanes.collect())
    }

    fn store(&mut self, access: MemFlags, pointer: Value, ty: &Ty, lanes: &[Value]) -> Result<()> {
        if let Ty::Vector(..) = ty {
            self.b.store(access, pointer, lanes);
            return Ok(());
        }
        for ((offset, ty), &lane) in ty.scalars()?.into_iter().zip(lanes) {
            let address = self.b.ptr_add_imm(pointer, offset);
            let stored = if ty == Type::I1 { self.b.resize(lane, Type::I8, false) } else { lane };
            self.b.store(MemFlags { align_offset: offset as u32, ..access }, address, &[stored]);
        }
        Ok(())
    }

    fn add_variable(&mut self, ty: &Ty, align: u64) -> VariableId {
        let module = &mut *self.cx.module;
        let function = module.locs.get(self.b.loc).function.as_deref().filter(|_| self.result_name == "retval");
        let name = function.map(|function| format!("{function}()")).unwrap_or_default();
        module.add_variable(Variable { loc: self.b.loc, ..Variable::new(name, Space::Private, ty.size(), align) })
    }

    /// Gives the function its own copy of a struct that is passed by value.
    pub fn copy_argument(&mut self, pointer: Value, ty: &Ty) -> Value {
        let variable = self.add_variable(ty, ty.align());
        let copy = self.b.address_of(variable);
        let size = self.b.i64(ty.size());
        self.b.effect(Op::MemMove(UNALIGNED), &[copy, pointer, size]);
        copy
    }

    /// Names a private variable after its debug information, and starts its lifetime here.
    pub fn declare_variable(&mut self, name: &str, debug: u32) {
        let Some(id) = self.variable_named(name) else { return };
        let Variable { space: Space::Private, size, .. } = self.cx.module.variables[id.index()] else { return };
        self.cx.describe_variable(id, debug);
        self.fixups.scopes.extend(self.cx.input.node(debug).reference("scope").map(|scope| (id, scope)));
        // A parameter is declared after it got its value.
        if self.cx.input.node(debug).field("arg").is_none() {
            // A jump can skip a declaration, so the lifetime starts on entry too, unless the variable is so large
            // that starting it twice would be slow.
            if size > 128 || self.b.block == clsan_ir::BlockId::ENTRY {
                self.fixups.live_on_entry.retain(|&other| other != id);
            }
            self.b.lifetime_start(id);
        }
    }
}
