//! The builtin functions of OpenCL C and the LLVM intrinsics that clang emits, expanded into straight-line IR.

use clsan_ir::{Builder, Type, Value};

/// Expands a call to the function with this linker name. Each argument is a list of lanes, and `result` holds the
/// types of the result's lanes. Gives `None` when the function is not known.
pub fn expand(_: &mut Builder, _symbol: &str, _args: &[Vec<Value>], _result: &[Type]) -> Option<Vec<Value>> {
    None
}

/// Widens the bits of a `half` to an `f32`.
pub fn half_to_float(builder: &mut Builder, half: Value) -> Value {
    builder.routine("half_to_float", &[half], Type::F32)
}

/// Rounds an `f32` or `f64` to the nearest `half`.
pub fn to_half(builder: &mut Builder, number: Value) -> Value {
    let name = if builder.ty(number) == Type::F32 { "float_to_half" } else { "double_to_half" };
    builder.routine(name, &[number], Type::I16)
}
