//! Atomic functions and fences: those of OpenCL 1.x, and those taken from C11.

use clsan_ir::memory_model::{ACQ_REL, ACQUIRE, RELAXED, RELEASE, SCOPE_DEVICE, SCOPE_WORK_GROUP, SEQ_CST};
use clsan_ir::{Atomic, AtomicOp, Builder, Compare, MemFlags, Op, Type, Unary, Value};

use super::call::Pointee;
use super::{Argument, Call, Lanes, Scalar};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    match (call.name, call.args) {
        ("mem_fence", [flags]) => opencl1_fence(b, flags, ACQ_REL),
        ("read_mem_fence", [flags]) => opencl1_fence(b, flags, ACQUIRE),
        ("write_mem_fence", [flags]) => opencl1_fence(b, flags, RELEASE),
        ("atomic_work_item_fence", [flags, given @ ..]) => {
            let model = model(b, given, SEQ_CST)?;
            fence(b, flags, model)
        }
        (name, [object, rest @ ..]) => {
            let name = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
            let target = object.target().filter(|target| target.width == 1)?;
            opencl1(b, name, target, rest).or_else(|| c11(b, name.trim_end_matches("_explicit"), target, rest))
        }
        _ => None,
    }
}

/// The order and the scope, which a call may leave out.
fn model(b: &mut Builder, given: &[Argument], default_order: u64) -> Option<[Value; 2]> {
    let mut model = [default_order, SCOPE_DEVICE].map(|number| b.i32(number));
    for (index, arg) in given.iter().enumerate() {
        *model.get_mut(index)? = arg.integer_as(b, Type::I32)?;
    }
    Some(model)
}

fn opencl1_fence(b: &mut Builder, flags: &Argument, order: u64) -> Option<Lanes> {
    let model = [order, SCOPE_WORK_GROUP].map(|number| b.i32(number));
    fence(b, flags, model)
}

fn fence(b: &mut Builder, flags: &Argument, [order, scope]: [Value; 2]) -> Option<Lanes> {
    let flags = flags.integer_as(b, Type::I32)?;
    b.effect(Op::Fence, &[flags, order, scope]);
    Some(Vec::new())
}

/// An atomic object, and how a call orders its access to it.
struct AtomicObject {
    target: Pointee,
    /// The order and the scope.
    model: [Value; 2],
    is_opencl1: bool,
}

impl AtomicObject {
    /// Gives the old value, in the object's type, or nothing for a store.
    fn apply(&self, b: &mut Builder, op: AtomicOp, operands: &[Value]) -> Lanes {
        let access = [self.target.pointer, self.model[0], self.model[1]];
        b.atomic(Atomic { op, is_opencl1: self.is_opencl1 }, access, operands, self.target.scalar.ty()).to_vec()
    }

    /// `name` is one of `add`, `min` and their like.
    fn update(&self, b: &mut Builder, name: &str, mut operand: Value) -> Option<Lanes> {
        let op = match (name, self.target.scalar) {
            (_, Scalar::HALF) => return None,
            ("add", Scalar::Float(_)) => AtomicOp::FAdd,
            ("sub", Scalar::Float(_)) => {
                operand = b.unary(Unary::FNeg, operand);
                AtomicOp::FAdd
            }
            ("min", Scalar::Float(_)) => AtomicOp::FMin,
            ("max", Scalar::Float(_)) => AtomicOp::FMax,
            (_, Scalar::Float(_)) => return None,
            ("min", Scalar::Signed(_)) => AtomicOp::SMin,
            ("max", Scalar::Signed(_)) => AtomicOp::SMax,
            ("min", _) => AtomicOp::UMin,
            ("max", _) => AtomicOp::UMax,
            ("add" | "sub" | "and" | "or" | "xor", _) => AtomicOp::from_name(name)?,
            _ => return None,
        };
        Some(self.apply(b, op, &[operand]))
    }
}

fn operand(target: Pointee, arg: &Argument) -> Option<Value> {
    (arg.scalar()?.ty() == target.scalar.ty() && arg.lanes.len() == 1).then(|| arg.lanes[0])
}

fn opencl1(b: &mut Builder, name: &str, target: Pointee, args: &[Argument]) -> Option<Lanes> {
    let object = AtomicObject { target, model: model(b, &[], RELAXED)?, is_opencl1: true };
    let operands = args.iter().map(|arg| operand(target, arg)).collect::<Option<Lanes>>()?;
    match (name, &operands[..]) {
        ("inc" | "dec", []) if !target.scalar.is_float() => {
            let one = b.int(target.scalar.ty(), 1);
            object.update(b, if name == "inc" { "add" } else { "sub" }, one)
        }
        ("xchg", [_]) => Some(object.apply(b, AtomicOp::Exchange, &operands)),
        ("cmpxchg", [_, _]) => Some(object.apply(b, AtomicOp::CompareExchange, &operands)),
        (_, &[operand]) => object.update(b, name, operand),
        _ => None,
    }
}

fn c11(b: &mut Builder, name: &str, target: Pointee, args: &[Argument]) -> Option<Lanes> {
    let ty = target.scalar.ty();
    let plain = MemFlags::aligned(target.scalar.vector_bytes(1));
    let object = |b: &mut Builder, given: &[Argument]| {
        Some(AtomicObject { target, model: model(b, given, SEQ_CST)?, is_opencl1: false })
    };
    match (name, args) {
        ("init", [value]) => {
            b.store(plain, target.pointer, &[operand(target, value)?]);
            Some(Vec::new())
        }
        ("load", given) => Some(object(b, given)?.apply(b, AtomicOp::Load, &[])),
        ("store" | "exchange", [value, given @ ..]) => {
            Some(object(b, given)?.apply(b, AtomicOp::from_name(name)?, &[operand(target, value)?]))
        }
        ("flag_clear", given) => {
            let clear = b.int(ty, 0);
            Some(object(b, given)?.apply(b, AtomicOp::Store, &[clear]))
        }
        ("flag_test_and_set", given) if ty.is_int() => {
            let set = b.int(ty, 1);
            let old = object(b, given)?.apply(b, AtomicOp::Exchange, &[set])[0];
            Some(vec![b.compare_imm(Compare::Ne, old, 0)])
        }
        ("compare_exchange_strong" | "compare_exchange_weak", [expected_at, desired, given @ ..]) => {
            let order_at = |b: &mut Builder, position: usize| match given.get(position) {
                Some(order) => order.integer_as(b, Type::I32),
                None => Some(b.i32(SEQ_CST)),
            };
            let on_success = order_at(b, 0)?;
            let on_failure = order_at(b, 1)?;
            let [_, scope] = model(b, given.get(1..).unwrap_or_default(), SEQ_CST)?;
            let object = AtomicObject {
                target: Pointee { scalar: Scalar::Unsigned(ty.as_int()), ..target },
                model: [b.pack_orders(on_success, on_failure), scope],
                is_opencl1: false,
            };
            let expected_at = expected_at.pointer()?;
            let desired = operand(target, desired)?;
            let expected = b.load(plain, expected_at, ty, 1)[0];
            let expected = b.bitcast(expected, ty.as_int());
            let old = object.apply(b, AtomicOp::CompareExchange, &[expected, desired])[0];
            let seen = b.bitcast(old, ty);
            b.store(plain, expected_at, &[seen]);
            Some(vec![b.compare(Compare::Eq, old, expected)])
        }
        (_, [value, given @ ..]) => object(b, given)?.update(b, name.strip_prefix("fetch_")?, operand(target, value)?),
        _ => None,
    }
}
