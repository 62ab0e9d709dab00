//! The builtin functions of OpenCL C and the LLVM intrinsics that clang emits, expanded into IR. All but
//! Intel's blocks, which only OpenCL C reaches, are straight-line code.
//!
//! [`expand`] turns a linker name into a [`Call`], and [`expand_call`] offers that to one module for each chapter of
//! the specification. Each works on lanes, so one entry serves every type and width.
//!
//! An expansion is instrumented like the kernel's own code, so it must cause no false alarm: it keeps lanes
//! independent, and moves bits only with operations whose shadow propagation is exact.

mod atomic;
pub(crate) mod bit_field;
mod call;
mod common;
pub(crate) mod convert;
mod demangle;
pub(crate) mod dot_product;
pub(crate) mod float;
mod geometric;
pub(crate) mod group;
pub(crate) mod image;
pub(crate) mod integer;
mod intrinsic;
mod math;
pub(crate) mod memory;
mod non_uniform;
mod relational;
pub(crate) mod vendor;
pub(crate) mod work_item;

pub use call::{Argument, Call, Scalar, SourceType};
use clsan_ir::{Builder, PrintfArgument, RuntimeCall, Type, Value};

use crate::error::Result;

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
    non_uniform::expand,
    vendor::expand,
    group::expand,
    image::expand,
    bit_field::expand,
    dot_product::expand,
];

/// Expands a call to the function with this linker name. Each argument is a list of lanes, and `result` holds the
/// types of the result's lanes. Gives `None`, and emits nothing, when the function is not known.
pub fn expand(builder: &mut Builder, symbol: &str, args: &[Vec<Value>], result: &[Type]) -> Option<Vec<Value>> {
    let Some((name, types)) = demangle::demangle(symbol) else {
        return try_emit(builder, result, |builder| match symbol.strip_prefix("llvm.") {
            Some(name) => intrinsic::expand(builder, name, args, result),
            None => unmangled(builder, symbol, args, result),
        });
    };
    if types.len() != args.len() {
        return None;
    }
    let args: Vec<_> = types.into_iter().zip(args).map(|(ty, lanes)| Argument { ty, lanes }).collect();
    let call = Call { name, args: &args, result };
    try_emit(builder, result, |builder| vendor::intel::shuffle(builder, &call)).or_else(|| expand_call(builder, &call))
}

/// Likewise, for a builtin that is known by its name in OpenCL C and the types of its arguments.
pub fn expand_call(builder: &mut Builder, call: &Call) -> Option<Vec<Value>> {
    if !call.args.iter().all(|arg| arg.is_consistent(builder)) {
        return None;
    }
    FAMILIES.iter().find_map(|family| try_emit(builder, call.result, |builder| family(builder, call)))
}

/// `args` holds the lanes of the format and of each argument, and whether they are halves.
pub(crate) fn printf(b: &mut Builder, args: &[(Vec<Value>, bool)]) -> Result<Value> {
    let describe = |(lanes, is_half): &(Lanes, bool)| {
        Some(PrintfArgument { lanes: u8::try_from(lanes.len()).ok().filter(|&count| count > 0)?, is_half: *is_half })
    };
    let has_format = args.first().is_some_and(|(format, _)| matches!(format[..], [it] if b.ty(it).is_pointer()));
    let printed = args.iter().skip(1).map(describe).collect::<Option<_>>().filter(|_| has_format);
    let call = RuntimeCall::Printf(printed.ok_or_else(|| unsupported!("`printf` on operands of these types"))?);
    let lanes: Lanes = args.iter().flat_map(|(lanes, _)| lanes).copied().collect();
    Ok(b.runtime_call(call, &lanes, &[Type::I32])[0])
}

/// Runs `emit`, and removes its instructions again unless it gives lanes of the types in `result`.
fn try_emit(builder: &mut Builder, result: &[Type], emit: impl FnOnce(&mut Builder) -> Option<Lanes>) -> Option<Lanes> {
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
