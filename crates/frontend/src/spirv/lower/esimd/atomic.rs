//! Atomics, one lane after another.
//!
//! They have no memory order, and programs order other accesses with fences around them. That is how the race check
//! takes the atomics of OpenCL 1.x, so these count as such.

use clsan_diagnostic::problem::kernel::VectorOperation;
use clsan_ir::control::{edge, if_else};
use clsan_ir::memory_model::{RELAXED, SCOPE_DEVICE};
use clsan_ir::{Atomic, AtomicOp, Binary, Builder, Compare, Terminator, Type, Value, Values};

use super::memory::{Elements, Memory};
use super::{Intrinsic, Lowered, Lowering};

/// By the `lsc` intrinsics' numbers, from 8 on. `fcmpwr` takes the expected value first, and `cmpxchg` last.
const LSC_OPERATIONS: [&str; 19] = [
    "inc", "dec", "load", "xchg", "add", "sub", "imin", "imax", "min", "max", "fcmpwr", "fadd", "fsub", "fmin", "fmax",
    "fcmpwr", "and", "or", "xor",
];

/// With the number of its operands.
fn operation(name: &str) -> Option<(AtomicOp, usize)> {
    use AtomicOp::*;
    Some(match name {
        "load" => (Load, 0),
        "inc" => (Add, 0),
        "dec" => (Sub, 0),
        "xchg" => (Exchange, 1),
        "add" => (Add, 1),
        "sub" => (Sub, 1),
        "imin" => (SMin, 1),
        "imax" => (SMax, 1),
        "min" => (UMin, 1),
        "max" => (UMax, 1),
        "and" => (And, 1),
        "or" => (Or, 1),
        "xor" => (Xor, 1),
        "fadd" | "fsub" => (FAdd, 1),
        "fmin" => (FMin, 1),
        "fmax" => (FMax, 1),
        "cmpxchg" | "fcmpwr" => (CompareExchange, 2),
        _ => return None,
    })
}

impl Lowering<'_, '_, '_> {
    pub(super) fn atomic_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        let parts: Vec<&str> = call.name.split('.').collect();
        let whole_lanes = || call.shape().map(|(ty, _)| Elements::consecutive(ty.bytes(), ty.bytes(), 1));
        // The last is the position of the first operand.
        let (name, targets, elements, first) = match parts[..] {
            ["svm", "atomic", name] => (name, self.targets(call, Memory::Flat, 0, 1, None)?, whole_lanes()?, 2),
            ["dword", "atomic", name] => (name, self.on_surface(call, 1, 0, 2, None)?, whole_lanes()?, 3),
            ["lsc", "xatomic", memory] => {
                let name =
                    LSC_OPERATIONS.get(call.literal(&self.b, 1)?.wrapping_sub(8)).ok_or_else(|| call.bad_operands())?;
                (*name, self.lsc_targets(call, memory, 13)?, self.lsc_elements(call)?, 11)
            }
            _ => return Ok(None),
        };
        let Some((op, count)) = operation(name) else { return Ok(None) };
        call.require(elements.size > 1)?;
        let mut operands = Vec::new();
        for position in first..first + count {
            operands.push(self.unpack(call.lanes(position)?, &targets, &elements).ok_or_else(|| call.bad_operands())?);
        }
        if name == "cmpxchg" {
            operands.reverse();
        }
        let mut values = self.old_elements(call, Some(call.args.len() - 1), &targets, &elements)?;
        for (lane, &is_on) in targets.mask.iter().enumerate() {
            self.b.loc = self.lanes_loc(VectorOperation::Scattered, lane, 1);
            let old = values[lane];
            let update = |b: &mut Builder| {
                let pointer = targets.pointer(b, lane);
                let operands = operands.iter().map(|operand| operand[lane]).collect();
                vec![update(b, name, op, pointer, operands, b.ty(old))]
            };
            values[lane] = if_else(&mut self.b, is_on, update, |_| vec![old])[0];
        }
        self.pack(call, &values, &elements).map(Some)
    }
}

/// Gives the old value as a `ty`.
fn update(b: &mut Builder, name: &str, op: AtomicOp, pointer: Value, mut operands: Values, ty: Type) -> Value {
    // ESIMD writes a load as this, which must not count as a write.
    if op == AtomicOp::Or && b.bits(operands[0]) == Some(0) {
        return emit(b, AtomicOp::Load, pointer, &[], ty);
    }
    if matches!(name, "inc" | "dec") {
        operands.push(b.int(ty.as_int(), 1));
    }
    if !op.is_float() {
        return emit(b, op, pointer, &operands, ty);
    }
    let float = [Type::F32, Type::F64].into_iter().find(|float| float.bits() == ty.bits()).unwrap_or(Type::I16);
    let operand = b.bitcast(operands[0], float);
    let operand = if name == "fsub" { b.fneg(operand) } else { operand };
    let old =
        if float == Type::I16 { update_half(b, op, pointer, operand) } else { emit(b, op, pointer, &[operand], float) };
    b.bitcast(old, ty)
}

fn emit(b: &mut Builder, op: AtomicOp, pointer: Value, operands: &[Value], ty: Type) -> Value {
    let access = [pointer, b.i32(RELAXED), b.i32(SCOPE_DEVICE)];
    b.atomic(Atomic { op, is_opencl1: true }, access, operands, ty)[0]
}

/// The IR has no arithmetic on halves, so this is a loop around a compare-exchange.
fn update_half(b: &mut Builder, op: AtomicOp, pointer: Value, operand: Value) -> Value {
    let [attempt, done] = [(); 2].map(|()| b.function.add_block());
    let expected = b.function.add_param(attempt, Type::I16);
    let first = emit(b, AtomicOp::Load, pointer, &[], Type::I16);
    b.end(Terminator::Jump(edge(attempt, &[first])));
    b.block = attempt;
    let op = match op {
        AtomicOp::FMin => Binary::FMin,
        AtomicOp::FMax => Binary::FMax,
        _ => Binary::FAdd,
    };
    let new = b.float_binary(op, expected, operand);
    let found = emit(b, AtomicOp::CompareExchange, pointer, &[expected, new], Type::I16);
    let has_swapped = b.compare(Compare::Eq, found, expected);
    b.end(Terminator::Branch(has_swapped, Box::new([done.into(), edge(attempt, &[found])])));
    b.block = done;
    found
}
