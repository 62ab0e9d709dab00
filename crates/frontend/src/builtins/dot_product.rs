//! The functions of `cl_khr_integer_dot_product`.

use clsan_ir::{Binary, Builder, Type, Value};

use super::{Argument, Call, Lanes};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let [x, y, rest @ ..] = call.args else { return None };
    let form = call.name.strip_prefix("dot")?;
    let (form, start) = match (form.strip_prefix("_acc_sat"), rest) {
        (Some(form), [start]) => (form, Some(start.integer_as(b, Type::I32)?)),
        (None, []) => (form, None),
        _ => return None,
    };
    let signed = match form.strip_prefix("_4x8packed_").map(str::as_bytes) {
        Some([x, y, ..]) => [*x == b's', *y == b's'],
        _ if form.is_empty() => [x.integer()?.is_signed(), y.integer()?.is_signed()],
        _ => return None,
    };
    let x = factors(b, x, signed[0])?;
    let y = factors(b, y, signed[1])?;
    let sum = sum_of_products(b, &x, &y, Type::I32);
    let add = if signed.contains(&true) { Binary::SAddSat } else { Binary::UAddSat };
    Some(vec![start.map_or(sum, |start| b.binary(add, sum, start))])
}

pub fn sum_of_products(b: &mut Builder, x: &[Value], y: &[Value], ty: Type) -> Value {
    x.iter().zip(y).fold(b.int(ty, 0), |sum, (&x, &y)| {
        let product = b.mul(x, y);
        b.add(sum, product)
    })
}

/// The four bytes of a vector or a word, as `int`s.
fn factors(b: &mut Builder, bytes: &Argument, signed: bool) -> Option<Vec<Value>> {
    bytes.integer().filter(|scalar| scalar.ty().bits() as usize * bytes.lanes.len() == 32)?;
    Some(b.bitcast_lanes(bytes.lanes, Type::I8).into_iter().map(|byte| b.resize(byte, Type::I32, signed)).collect())
}
