//! Vector loads and stores, asynchronous copies, and address space queries.

use clsan_ir::memory_model::{FENCE_GLOBAL, FENCE_LOCAL};
use clsan_ir::{Builder, Compare, MemFlags, Op, RuntimeCall, Space, SyncOp, Type, Value};

use super::call::width_suffix;
use super::convert::{Rounding, float_to_float};
use super::{Argument, Call, Lanes, Scalar, SourceType};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    match (call.name, call.args) {
        ("async_work_group_copy", [target, source, count, event]) => {
            async_copy(b, [target, source, count, event], None, call.result)
        }
        ("async_work_group_strided_copy", [target, source, count, stride, event]) => {
            async_copy(b, [target, source, count, event], Some(stride), call.result)
        }
        ("wait_group_events", [count, events]) => {
            let args = [count.integer_as(b, Type::I32)?, events.pointer()?];
            b.effect(Op::Sync(SyncOp::WaitEvents), &args);
            Some(Vec::new())
        }
        ("prefetch", [_, _]) => Some(Vec::new()),
        ("to_global", [pointer]) => to_space(b, pointer.pointer()?, Space::Global),
        ("to_local", [pointer]) => to_space(b, pointer.pointer()?, Space::Local),
        ("to_private", [pointer]) => to_space(b, pointer.pointer()?, Space::Private),
        ("get_fence", [pointer]) => {
            let is_local = points_into(b, pointer.pointer()?, Space::Local);
            let local = b.i32(FENCE_LOCAL);
            let global = b.i32(FENCE_GLOBAL);
            Some(vec![b.select(is_local, local, global)])
        }
        (name, [index, pointer]) => load(b, name.strip_prefix("vload")?, index, pointer, *call.result.first()?),
        (name, [data, index, pointer]) => store(b, name.strip_prefix("vstore")?, data, index, pointer),
        _ => None,
    }
}

/// The memory that a `vload` or `vstore` accesses.
struct VectorAccess {
    address: Value,
    flags: MemFlags,
    element: Scalar,
    width: usize,
    /// Memory holds halves, and the kernel wider floats.
    converts: bool,
}

/// `form` is what follows `vload` or `vstore` in the name, without a rounding mode.
fn vector_access(b: &mut Builder, form: &str, index: &Argument, pointer: &Argument) -> Option<VectorAccess> {
    let target = pointer.target().filter(|target| target.width == 1)?;
    let digits = form.trim_start_matches(|c: char| !c.is_ascii_digit());
    let element = target.scalar;
    let width = width_suffix(digits)?;
    let (converts, aligned) = match &form[..form.len() - digits.len()] {
        "" => (false, false),
        "_half" if element == Scalar::HALF => (true, false),
        "a_half" if element == Scalar::HALF => (true, true),
        _ => return None,
    };
    let align = element.vector_bytes(if aligned { width } else { 1 });
    let stride = if aligned { align.into() } else { element.ty().bytes() * width as u64 };
    let index = index.integer_as(b, Type::I64)?;
    let address = b.element_ptr(target.pointer, index, stride);
    Some(VectorAccess { address, flags: MemFlags::aligned(align), element, width, converts })
}

fn load(b: &mut Builder, form: &str, index: &Argument, pointer: &Argument, result: Type) -> Option<Lanes> {
    let access = vector_access(b, form, index, pointer)?;
    let lanes = b.load(access.flags, access.address, access.element.ty(), access.width);
    let converts = access.converts && result.is_float();
    Some(lanes.into_iter().map(|lane| if converts { float_to_float(b, lane, result, None) } else { lane }).collect())
}

fn store(b: &mut Builder, form: &str, data: &Argument, index: &Argument, pointer: &Argument) -> Option<Lanes> {
    let (form, rounding) = Rounding::split(form);
    let access = vector_access(b, form, index, pointer).filter(|access| access.width == data.lanes.len())?;
    let lanes: Lanes = if access.converts {
        data.float()?;
        data.lanes.iter().map(|&lane| float_to_float(b, lane, Type::I16, rounding)).collect()
    } else {
        data.scalar().filter(|scalar| scalar.ty() == access.element.ty() && rounding.is_none())?;
        data.lanes.to_vec()
    };
    b.store(access.flags, access.address, &lanes);
    Some(Vec::new())
}

fn async_copy(b: &mut Builder, args: [&Argument; 4], stride: Option<&Argument>, result: &[Type]) -> Option<Lanes> {
    let [target, source, count, event] = args;
    let target = target.target()?;
    let source = source.pointer()?;
    let count = count.integer_as(b, Type::I64)?;
    let event = (event.ty == SourceType::Event).then(|| b.to_word(event.lanes[0]))?;
    let stride = stride.map_or(Some(b.i64(1)), |stride| stride.integer_as(b, Type::I64))?;
    let element_size = target.scalar.vector_bytes(target.width);
    let event = strided_copy(b, element_size, [target.pointer, source, count, stride, event]);
    Some(vec![b.word_as(event, *result.first()?)])
}

/// Starts an asynchronous copy, and gives its event. The stride applies to the side in global memory.
pub fn strided_copy(b: &mut Builder, element_size: u32, [target, source, count, stride, event]: [Value; 5]) -> Value {
    let one = b.i64(1);
    let strides = if b.ty(target) == Type::Ptr(Space::Local) { [one, stride] } else { [stride, one] };
    let args = [target, source, count, strides[0], strides[1], event];
    b.value(Op::Sync(SyncOp::AsyncCopy { element_size }), &args, Type::I64)
}

fn points_into(b: &mut Builder, pointer: Value, space: Space) -> Value {
    match b.ty(pointer) {
        Type::Ptr(Space::Generic) => {
            let actual = b.value(Op::RuntimeCall(RuntimeCall::SpaceOf), &[pointer], Type::I32);
            b.compare_imm(Compare::Eq, actual, space as u64)
        }
        known => b.bool(known == Type::Ptr(space)),
    }
}

fn to_space(b: &mut Builder, pointer: Value, space: Space) -> Option<Lanes> {
    let inside = points_into(b, pointer, space);
    let cast = b.bitcast(pointer, Type::Ptr(space));
    let null = b.int(Type::Ptr(space), 0);
    Some(vec![b.select(inside, cast, null)])
}
