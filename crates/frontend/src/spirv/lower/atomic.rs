//! Atomic instructions, fences and barriers.
//!
//! Unoptimised SYCL computes scopes and orders at run time, so they are translated by code that folds once they are
//! known.

use clsan_ir::memory_model::*;
use clsan_ir::{Atomic, AtomicOp, Binary, Compare, ExecutionScope, Op as IrOp, SyncOp, Type, Value, Values};
use smallvec::smallvec;
use spirv::{MemorySemantics, Op};

use super::{Expression, Lowered, Lowering, Result};
use crate::spirv::read::{Id, Instruction};

/// In the order of SPIR-V's numbers.
const SCOPES: [u64; 5] = [SCOPE_ALL_DEVICES, SCOPE_DEVICE, SCOPE_WORK_GROUP, SCOPE_SUB_GROUP, SCOPE_WORK_ITEM];

/// The last that is set counts.
const ORDERS: [(MemorySemantics, u64); 4] = [
    (MemorySemantics::ACQUIRE, ACQUIRE),
    (MemorySemantics::RELEASE, RELEASE),
    (MemorySemantics::ACQUIRE_RELEASE, ACQ_REL),
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, SEQ_CST),
];

const FENCES: [(MemorySemantics, u64); 3] = [
    (MemorySemantics::WORKGROUP_MEMORY, FENCE_LOCAL),
    (MemorySemantics::CROSS_WORKGROUP_MEMORY, FENCE_GLOBAL),
    (MemorySemantics::IMAGE_MEMORY, FENCE_IMAGE),
];

fn update(op: Op) -> Option<AtomicOp> {
    Some(match op {
        Op::AtomicExchange => AtomicOp::Exchange,
        Op::AtomicIAdd => AtomicOp::Add,
        Op::AtomicISub => AtomicOp::Sub,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        Op::AtomicFMinEXT => AtomicOp::FMin,
        Op::AtomicFMaxEXT => AtomicOp::FMax,
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn atomic(&mut self, e: &Expression<'a, '_>) -> Lowered {
        let (op, operands) = match e.op {
            Op::AtomicLoad => (AtomicOp::Load, Vec::new()),
            Op::AtomicIIncrement => (AtomicOp::Add, vec![self.b.int(e.ty.scalar()?, 1)]),
            Op::AtomicIDecrement => (AtomicOp::Sub, vec![self.b.int(e.ty.scalar()?, 1)]),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                (AtomicOp::CompareExchange, vec![self.scalar(e.arg(5)?)?, self.scalar(e.arg(4)?)?])
            }
            Op::AtomicFlagTestAndSet => {
                let set = self.b.i32(1);
                let old = self.apply(AtomicOp::Exchange, e.args, &[set], Type::I32)?[0];
                return Ok(Some(smallvec![self.b.compare_imm(Compare::Ne, old, 0)]));
            }
            other => match update(other) {
                Some(op) => (op, vec![self.scalar(e.arg(3)?)?]),
                None => return Ok(None),
            },
        };
        self.apply(op, e.args, &operands, e.ty.scalar()?).map(Some)
    }

    pub fn atomic_store(&mut self, inst: Instruction) -> Result<()> {
        let value = if inst.op == Op::AtomicStore { self.scalar(inst.word(3)?)? } else { self.b.i32(0) };
        self.apply(AtomicOp::Store, inst.operands, &[value], self.b.ty(value)).map(drop)
    }

    /// `args` starts with the pointer, the scope and the semantics.
    fn apply(&mut self, op: AtomicOp, args: &[Id], operands: &[Value], ty: Type) -> Result<Values> {
        let &[pointer, scope, semantics, ..] = args else {
            return Err(invalid!("an atomic instruction without a scope"));
        };
        if ty == Type::I1 || op.is_float() && !ty.is_float() {
            return Err(unsupported!("an atomic operation on a `half` or a `bool`"));
        }
        let mut order = self.atomic_order(semantics)?;
        if let (AtomicOp::CompareExchange, Some(&unequal)) = (op, args.get(3)) {
            let on_failure = self.atomic_order(unequal)?;
            order = self.b.pack_orders(order, on_failure);
        }
        let pointer = self.pointer(pointer)?;
        let scope = self.memory_scope(scope)?;
        // llvm-spirv gives the atomics of OpenCL 1.x work-group scope, though they are atomic across the device.
        let is_opencl1 =
            !self.cx.is_sycl && self.b.bits(order) == Some(RELAXED) && self.b.bits(scope) == Some(SCOPE_WORK_GROUP);
        let scope = if is_opencl1 { self.b.i32(SCOPE_DEVICE) } else { scope };
        let operands = self.coerce(operands, &vec![ty; operands.len()])?;
        Ok(self.b.atomic(Atomic { op, is_opencl1 }, [pointer, order, scope], &operands, ty))
    }

    pub fn barrier(&mut self, inst: Instruction) -> Result<()> {
        if inst.op == Op::MemoryBarrier {
            let semantics = inst.word(1)?;
            let args = [self.fence_flags(semantics)?, self.order(semantics)?, self.memory_scope(inst.word(0)?)?];
            self.b.effect(IrOp::Fence, &args);
        } else {
            let execution_scope = self.execution_scope(inst.word(0)?)?;
            let args = [self.fence_flags(inst.word(2)?)?, self.memory_scope(inst.word(1)?)?];
            self.b.effect(IrOp::Sync(SyncOp::Barrier(execution_scope)), &args);
        }
        Ok(())
    }

    pub fn execution_scope(&mut self, scope: Id) -> Result<ExecutionScope> {
        let scope = self.memory_scope(scope)?;
        match self.b.bits(scope) {
            Some(SCOPE_WORK_GROUP) => Ok(ExecutionScope::WorkGroup),
            Some(SCOPE_SUB_GROUP) => Ok(ExecutionScope::SubGroup),
            Some(_) => Err(unsupported!("a barrier or group function over the whole device")),
            None => Err(unsupported!("a barrier or group function whose scope is not a constant")),
        }
    }

    fn memory_scope(&mut self, scope: Id) -> Result<Value> {
        let scope = self.integer(scope, Type::I32)?;
        let widest = self.b.i32(SCOPE_ALL_DEVICES);
        Ok((0..).zip(SCOPES).fold(widest, |otherwise, (number, ours)| {
            let matches = self.b.compare_imm(Compare::Eq, scope, number);
            let ours = self.b.i32(ours);
            self.b.select(matches, ours, otherwise)
        }))
    }

    fn order(&mut self, semantics: Id) -> Result<Value> {
        let semantics = self.integer(semantics, Type::I32)?;
        let relaxed = self.b.i32(RELAXED);
        Ok(ORDERS.into_iter().fold(relaxed, |otherwise, (bit, order)| {
            let order = self.b.i32(order);
            self.if_set(semantics, bit, order, otherwise)
        }))
    }

    /// An atomic whose semantics name both memories orders both, which in OpenCL's model takes `seq_cst`. In a SYCL
    /// kernel every atomic does.
    fn atomic_order(&mut self, semantics: Id) -> Result<Value> {
        const BOTH: u64 = FENCE_LOCAL | FENCE_GLOBAL;
        let order = self.order(semantics)?;
        if self.cx.is_sycl || self.b.bits(order) == Some(RELAXED) {
            return Ok(order);
        }
        let flags = self.fence_flags(semantics)?;
        let names_both = self.b.bits(order).and(self.b.bits(flags)).is_some_and(|flags| flags & BOTH == BOTH);
        Ok(if names_both { self.b.i32(SEQ_CST) } else { order })
    }

    fn fence_flags(&mut self, semantics: Id) -> Result<Value> {
        let semantics = self.integer(semantics, Type::I32)?;
        let none = self.b.i32(0);
        Ok(FENCES.into_iter().fold(none, |flags, (bit, flag)| {
            let more = self.b.binary_imm(Binary::Or, flags, flag);
            self.if_set(semantics, bit, more, flags)
        }))
    }

    fn if_set(&mut self, semantics: Value, bit: MemorySemantics, then: Value, otherwise: Value) -> Value {
        let masked = self.b.binary_imm(Binary::And, semantics, bit.bits().into());
        let is_set = self.b.compare_imm(Compare::Ne, masked, 0);
        self.b.select(is_set, then, otherwise)
    }
}
