//! Loads, stores, atomics and fences.

use clsan_ir::memory_model::{ACQ_REL, ACQUIRE, RELAXED, RELEASE, SCOPE_DEVICE, SCOPE_WORK_GROUP, SEQ_CST};
use clsan_ir::{Atomic, AtomicOp, MemFlags, Space, Type, Value};

use super::Instruction;
use crate::builtins::Scalar;
use crate::builtins::vendor::warp;
use crate::opencl_c::assembly::syntax::elements;

pub fn lower(it: &mut Instruction) -> Option<()> {
    let order = it.take_any("relaxed acquire release acq_rel sc").map(|order| match order {
        "relaxed" => RELAXED,
        "acquire" => ACQUIRE,
        "release" => RELEASE,
        "acq_rel" => ACQ_REL,
        _ => SEQ_CST,
    });
    let scope = if it.take_any("cta gl gpu sys") == Some("cta") { SCOPE_WORK_GROUP } else { SCOPE_DEVICE };
    let scope = it.b.i32(scope);
    let space = match it.take_any("global shared shared::cta const local") {
        Some("global") => Space::Global,
        Some("const") => Space::Constant,
        Some("local") => Space::Private,
        Some(_) => Space::Local,
        None => Space::Generic,
    };
    match it.opcode {
        "membar" | "fence" => {
            let order = it.b.i32(order.unwrap_or(ACQ_REL));
            warp::fence(it.b, order, scope);
            Some(())
        }
        "prefetch" | "prefetchu" => {
            it.take_any("L1 L2");
            Some(())
        }
        "atom" | "red" => atomic(it, space, order, scope),
        _ => load_or_store(it, space, order, scope),
    }
}

/// Reads `[register]` or `[register+bytes]`.
fn address(it: &mut Instruction, position: usize, space: Space) -> Option<Value> {
    let inside = it.operands.get(position)?.strip_prefix('[')?.strip_suffix(']')?;
    let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
    // The hardware's 32-bit addresses of shared memory do not exist here.
    let base = it.registers.value(base.trim()).filter(|&base| it.b.ty(base).bits() == 64)?;
    let base = if it.b.ty(base).is_pointer() { base } else { it.b.bitcast(base, Type::Ptr(space)) };
    let offset = it.registers.read(it.b, offset.trim(), Type::I32)?;
    Some(it.b.element_ptr(base, offset, 1))
}

fn load_or_store(it: &mut Instruction, space: Space, order: Option<u64>, scope: Value) -> Option<()> {
    let scalar = it.scalar().filter(|scalar| scalar.ty() != Type::I1)?;
    let ty = scalar.ty();
    let is_store = it.opcode == "st";
    while it.take_any("weak nc ca cg cs lu cv wb wt").is_some() {}
    let width = it.take_any("v2 v4").map_or(Some(1), |vector| vector[1..].parse().ok())?;
    let flags = MemFlags { volatile: it.take("volatile"), ..MemFlags::aligned(ty.bytes() as u32 * width as u32) };
    let pointer = address(it, usize::from(!is_store), space)?;
    let data = Some(elements(it.operands.get(usize::from(is_store))?)).filter(|data| data.len() == width)?;
    let stored = data.iter().filter(|_| is_store).map(|operand| it.registers.read(it.b, operand, ty));
    let stored: Vec<_> = stored.collect::<Option<_>>()?;
    let loaded = match order {
        Some(_) if width > 1 || ty.bits() < 32 => return None,
        Some(order) => {
            let op = if is_store { AtomicOp::Store } else { AtomicOp::Load };
            let access = [pointer, it.b.i32(order), scope];
            it.b.atomic(Atomic { op, is_opencl1: false }, access, &stored, ty)
        }
        None if is_store => {
            it.b.store(flags, pointer, &stored);
            return Some(());
        }
        None => it.b.load(flags, pointer, ty, width),
    };
    for (target, value) in data.into_iter().zip(loaded) {
        let value = it.extended(value, scalar);
        it.registers.write(target, value);
    }
    Some(())
}

/// Without an order it is what OpenCL 1.x's functions compile to, and is judged like those.
fn atomic(it: &mut Instruction, space: Space, order: Option<u64>, scope: Value) -> Option<()> {
    let scalar = it.scalar().filter(|scalar| scalar.ty().bits() >= 32)?;
    let first = usize::from(it.opcode == "atom");
    let pointer = address(it, first, space)?;
    let sources = first + 1..it.operands.len();
    let mut operands: Vec<_> = sources.map(|position| it.source(position, scalar.ty())).collect::<Option<_>>()?;
    let op = match (it.take_any("add and or xor min max exch cas inc dec")?, scalar) {
        ("add", Scalar::Float(_)) => AtomicOp::FAdd,
        (_, Scalar::Float(_)) => return None,
        ("exch", _) => AtomicOp::Exchange,
        ("cas", _) => AtomicOp::CompareExchange,
        // These wrap at their operand, which only the largest makes a plain count.
        (name @ ("inc" | "dec"), _) => {
            let bound = operands.pop().filter(|&bound| it.b.bits(bound) == Some(scalar.ty().mask()))?;
            operands.push(it.b.int(it.b.ty(bound), 1));
            if name == "inc" { AtomicOp::Add } else { AtomicOp::Sub }
        }
        (name @ ("min" | "max"), _) => {
            AtomicOp::from_name(&format!("{}{name}", if scalar.is_signed() { 's' } else { 'u' }))?
        }
        (name, _) => AtomicOp::from_name(name)?,
    };
    let is_exchange = op == AtomicOp::CompareExchange;
    if operands.len() != 1 + usize::from(is_exchange) {
        return None;
    }
    let mut ordering = it.b.i32(order.unwrap_or(RELAXED));
    if is_exchange && matches!(order, Some(ACQUIRE | ACQ_REL)) {
        let on_failure = it.b.i32(ACQUIRE);
        ordering = it.b.pack_orders(ordering, on_failure);
    }
    let old =
        it.b.atomic(Atomic { op, is_opencl1: order.is_none() }, [pointer, ordering, scope], &operands, scalar.ty());
    if first == 1 { it.set(old[0]) } else { Some(()) }
}
