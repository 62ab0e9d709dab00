//! The builtin functions of OpenCL C and the LLVM intrinsics that clang emits, expanded into straight-line IR.
//!
//! [`expand`] turns a linker name into a [`Call`], and [`expand_call`] offers that to one module for each chapter of
//! the specification. Each works on lanes, so one entry serves every type and width.
//!
//! The checks see an expansion as the kernel's own code. So lanes stay independent, bits are moved with operations
//! that keep track of unwritten ones, and only what the kernel got wrong can draw a finding.

mod active;
mod atomic;
mod bit_field;
mod call;
mod common;
mod convert;
mod demangle;
mod dot_product;
mod float;
mod geometric;
mod group;
mod image;
mod integer;
mod intrinsic;
mod math;
mod memory;
mod relational;
mod work_item;

pub use call::{Argument, Call, Scalar, SourceType};
use clsan_ir::{Builder, Op, PrintfArgument, RuntimeCall, Type, Value};
pub use float::{half_to_float, to_half};
pub use integer::{funnel_shift, sign_mask};

type Lanes = Vec<Value>;
type Family = fn(&mut Builder, &Call) -> Option<Lanes>;

const FAMILIES: &[Family] = &[
    work_item::expand,
    math::expand,
    integer::expand,
    common::expand,
    geometric::expand,
    relational::expand,
    convert::expand,
    memory::expand,
    atomic::expand,
    active::expand,
    group::expand,
    image::expand,
    bit_field::expand,
    dot_product::expand,
];

/// Expands a call to the function with this linker name. Each argument is a list of lanes, and `result` holds the
/// types of the result's lanes. Gives `None`, and emits nothing, when the function is not known.
pub fn expand(builder: &mut Builder, symbol: &str, args: &[Vec<Value>], result: &[Type]) -> Option<Vec<Value>> {
    let Some((name, types)) = demangle::demangle(symbol) else {
        return attempt(builder, result, |builder| match symbol.strip_prefix("llvm.") {
            Some(name) => intrinsic::expand(builder, name, args, result),
            None => unmangled(builder, symbol, args, result),
        });
    };
    if types.len() != args.len() {
        return None;
    }
    let args: Vec<_> = types.into_iter().zip(args).map(|(ty, lanes)| Argument { ty, lanes }).collect();
    expand_call(builder, &Call { name, args: &args, result })
}

/// Likewise, for a builtin that is known by its name in OpenCL C and the types of its arguments.
pub fn expand_call(builder: &mut Builder, call: &Call) -> Option<Vec<Value>> {
    if !call.args.iter().all(|arg| arg.is_consistent(builder)) {
        return None;
    }
    FAMILIES.iter().find_map(|family| attempt(builder, call.result, |builder| family(builder, call)))
}

/// `args` holds the lanes of the format and of each argument, and whether they are halves.
pub fn printf(b: &mut Builder, args: &[(Vec<Value>, bool)]) -> Option<Value> {
    let ((format, _), printed) = args.split_first()?;
    matches!(format[..], [format] if b.ty(format).is_pointer()).then_some(())?;
    let describe = |(lanes, is_half): &(Lanes, bool)| {
        Some(PrintfArgument { lanes: u8::try_from(lanes.len()).ok().filter(|&count| count > 0)?, is_half: *is_half })
    };
    let runtime_call = RuntimeCall::Printf(printed.iter().map(describe).collect::<Option<_>>()?);
    let lanes: Lanes = args.iter().flat_map(|(lanes, _)| lanes).copied().collect();
    Some(b.value(Op::RuntimeCall(runtime_call), &lanes, Type::I32))
}

/// Keeps an expansion only if it gives the lanes that the caller expects.
fn attempt(builder: &mut Builder, result: &[Type], emit: impl FnOnce(&mut Builder) -> Option<Lanes>) -> Option<Lanes> {
    let start = builder.function.block(builder.block).insts.len();
    let lanes = emit(builder).filter(|lanes| lanes.iter().map(|&lane| builder.ty(lane)).eq(result.iter().copied()));
    if lanes.is_none() {
        builder.function.block_mut(builder.block).insts.truncate(start);
    }
    lanes
}

/// The functions that clang calls by a plain C name.
fn unmangled(b: &mut Builder, symbol: &str, args: &[Vec<Value>], result: &[Type]) -> Option<Lanes> {
    let first = *args.first()?.first()?;
    match symbol {
        "__translate_sampler_initializer" => {
            let bits = b.to_word(first);
            Some(vec![b.word_as(bits, *result.first()?)])
        }
        "__to_global" | "__to_local" | "__to_private" => {
            let args = [Argument { ty: SourceType::Pointer(None), lanes: &args[0] }];
            expand_call(b, &Call { name: &symbol[2..], args: &args, result })
        }
        // `__builtin_erff` and its like become calls to the C library.
        _ => {
            let name = if b.ty(first) == Type::F32 { symbol.strip_suffix('f')? } else { symbol };
            b.ty(first).is_float().then(|| intrinsic::as_builtin(b, name, Scalar::float_or_signed, args, result))?
        }
    }
}
