//! The common functions on floats.

use std::f64::consts::PI;

use clsan_ir::{Binary, Builder, Compare, Precondition, Value};

use super::float::on_floats;
use super::{Call, Lanes};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    on_floats(b, call.args, |b, row| lane(b, call.name, row))
}

fn lane(b: &mut Builder, name: &str, row: &[Value]) -> Option<Value> {
    let zero = b.float_like(row[0], 0.0);
    let one = b.float_like(row[0], 1.0);
    Some(match (name, row) {
        ("clamp", &[x, low, high]) => {
            let clamped = clamp(b, x, low, high);
            let is_reversed = b.compare(Compare::FLt, high, low);
            b.undefined_if(is_reversed, Precondition::Clamp, [low, high], clamped)
        }
        ("degrees", &[x]) => b.float_binary_imm(Binary::FMul, x, 180.0 / PI),
        ("radians", &[x]) => b.float_binary_imm(Binary::FMul, x, PI / 180.0),
        ("max", &[x, y]) => b.binary(Binary::FMax, x, y),
        ("min", &[x, y]) => b.binary(Binary::FMin, x, y),
        ("mix", &[x, y, share]) => {
            let gap = b.binary(Binary::FSub, y, x);
            b.mad(gap, share, x)
        }
        ("step", &[edge, x]) => {
            let below = b.compare(Compare::FLt, x, edge);
            b.select(below, zero, one)
        }
        ("smoothstep", &[low, high, x]) => {
            let rise = b.binary(Binary::FSub, x, low);
            let span = b.binary(Binary::FSub, high, low);
            let t = b.binary(Binary::FDiv, rise, span);
            let t = clamp(b, t, zero, one);
            let minus_two = b.float_like(x, -2.0);
            let three = b.float_like(x, 3.0);
            let square = b.binary(Binary::FMul, t, t);
            let slope = b.mad(minus_two, t, three);
            let smooth = b.binary(Binary::FMul, square, slope);
            let is_reversed = b.compare(Compare::FLe, high, low);
            b.undefined_if(is_reversed, Precondition::Smoothstep, [low, high], smooth)
        }
        ("sign", &[x]) => {
            let is_zero = b.is_float_zero(x);
            let is_nan = b.is_nan(x);
            let unit = b.signed_like(x, 1.0);
            let sign = b.select(is_zero, x, unit);
            b.select(is_nan, zero, sign)
        }
        _ => return None,
    })
}

fn clamp(b: &mut Builder, x: Value, low: Value, high: Value) -> Value {
    let raised = b.binary(Binary::FMax, x, low);
    b.binary(Binary::FMin, raised, high)
}
