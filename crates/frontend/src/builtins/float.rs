//! What the functions on floats share.

use clsan_ir::{Builder, Compare, Type, Value};

use super::call::{lanewise, shared_scalar};
use super::{Argument, Lanes};

/// Computes each lane of a function whose arguments and result all have one float type.
pub fn on_floats(
    b: &mut Builder,
    args: &[Argument],
    mut lane: impl FnMut(&mut Builder, &[Value]) -> Option<Value>,
) -> Option<Lanes> {
    let ty = shared_scalar(args).filter(|scalar| scalar.is_float())?.ty();
    lanewise(args, |row| {
        let row: Lanes = row.iter().map(|&lane| b.widen(lane)).collect();
        lane(b, &row).map(|number| b.round_to(number, ty))
    })
}

/// LLVM's `fcmp`, on any float type. `None` for an unknown predicate.
pub fn compare_floats(b: &mut Builder, predicate: &str, x: Value, y: Value) -> Option<Value> {
    let [x, y] = [x, y].map(|lane| b.widen(lane));
    // Of the two predicates in an arm, the second is the negation of the first.
    let holds = match predicate {
        "oeq" => b.compare(Compare::FEq, x, y),
        "une" => b.compare(Compare::FNe, x, y),
        "olt" | "uge" => b.compare(Compare::FLt, x, y),
        "ole" | "ugt" => b.compare(Compare::FLe, x, y),
        "ogt" | "ule" => b.compare(Compare::FLt, y, x),
        "oge" | "ult" => b.compare(Compare::FLe, y, x),
        "uno" | "ord" => b.compare(Compare::FUnordered, x, y),
        "one" | "ueq" => {
            let less = b.compare(Compare::FLt, x, y);
            let greater = b.compare(Compare::FLt, y, x);
            b.or(less, greater)
        }
        _ => return None,
    };
    Some(if matches!(predicate, "uge" | "ugt" | "ule" | "ult" | "ord" | "ueq") { b.not(holds) } else { holds })
}

/// The bits of a float type that follow the binary point.
pub fn fraction_bits(ty: Type) -> u32 {
    match ty.bits() {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The bits of positive infinity.
pub fn infinity_bits(ty: Type) -> u64 {
    ty.mask() >> 1 >> fraction_bits(ty) << fraction_bits(ty)
}
