//! The geometric functions.

use clsan_ir::{Binary, Builder, Cast, Compare, Type, Unary, Value};

use super::call::shared_scalar;
use super::{Call, Lanes};

pub fn expand(b: &mut Builder, call: &Call) -> Option<Lanes> {
    let ty = shared_scalar(call.args).filter(|scalar| scalar.is_float())?.ty();
    if call.args.iter().any(|arg| arg.lanes.len() != call.args[0].lanes.len()) {
        return None;
    }
    let points: Vec<Lanes> = call.args.iter().map(|arg| arg.lanes.iter().map(|&x| b.widen(x)).collect()).collect();
    let lanes = match (call.name, &points[..]) {
        ("dot", [p, q]) => vec![dot(b, p, q)],
        ("cross", [p, q]) if matches!(p.len(), 3 | 4) => (0..p.len()).map(|lane| cross(b, p, q, lane)).collect(),
        ("length", [p]) => vec![length(b, p)],
        ("fast_length", [p]) => vec![fast_length(b, p)],
        ("distance" | "fast_distance", [p, q]) => {
            let gap: Lanes = p.iter().zip(q).map(|(&p, &q)| b.binary(Binary::FSub, p, q)).collect();
            vec![if call.name == "distance" { length(b, &gap) } else { fast_length(b, &gap) }]
        }
        ("normalize", [p]) => {
            let finite = without_infinities(b, p);
            let (scaled, _) = in_safe_range(b, &finite);
            fast_normalize(b, &scaled)
        }
        ("fast_normalize", [p]) => fast_normalize(b, p),
        _ => return None,
    };
    Some(lanes.into_iter().map(|lane| b.round_to(lane, ty)).collect())
}

fn dot(b: &mut Builder, p: &[Value], q: &[Value]) -> Value {
    let first = b.binary(Binary::FMul, p[0], q[0]);
    p.iter().zip(q).skip(1).fold(first, |sum, (&p, &q)| b.mad(p, q, sum))
}

fn cross(b: &mut Builder, p: &[Value], q: &[Value], lane: usize) -> Value {
    if lane == 3 {
        return b.float_like(p[0], 0.0);
    }
    let next = (lane + 1) % 3;
    let last = (lane + 2) % 3;
    let plus = b.binary(Binary::FMul, p[next], q[last]);
    let minus = b.binary(Binary::FMul, p[last], q[next]);
    b.binary(Binary::FSub, plus, minus)
}

fn fast_length(b: &mut Builder, p: &[Value]) -> Value {
    let squares = dot(b, p, p);
    b.unary(Unary::Sqrt, squares)
}

fn length(b: &mut Builder, p: &[Value]) -> Value {
    let (scaled, factor) = in_safe_range(b, p);
    let length = fast_length(b, &scaled);
    factor.map_or(length, |factor| b.binary(Binary::FDiv, length, factor))
}

fn fast_normalize(b: &mut Builder, p: &[Value]) -> Lanes {
    let length = fast_length(b, p);
    let is_zero = b.is_float_zero(length);
    let one = b.float_like(length, 1.0);
    let divisor = b.select(is_zero, one, length);
    p.iter().map(|&lane| b.binary(Binary::FDiv, lane, divisor)).collect()
}

/// The vector as doubles whose squares neither overflow nor underflow, and the factor that scaled it, if any.
fn in_safe_range(b: &mut Builder, p: &[Value]) -> (Lanes, Option<Value>) {
    if b.ty(p[0]) == Type::F32 {
        return (p.iter().map(|&lane| b.cast(Cast::Float, lane, Type::F64)).collect(), None);
    }
    let largest = largest_magnitude(b, p);
    let [huge, tiny, shrink, grow, one] =
        [500, -500, -600, 600, 0].map(|power| b.float_like(largest, 2f64.powi(power)));
    let is_huge = b.compare(Compare::FLt, huge, largest);
    let is_tiny = b.compare(Compare::FLt, largest, tiny);
    let factor = b.select(is_tiny, grow, one);
    let factor = b.select(is_huge, shrink, factor);
    (p.iter().map(|&lane| b.binary(Binary::FMul, lane, factor)).collect(), Some(factor))
}

/// If any lane is infinite, those lanes alone give the direction.
fn without_infinities(b: &mut Builder, p: &[Value]) -> Lanes {
    let largest = largest_magnitude(b, p);
    let any_infinite = b.is_infinite(largest);
    let finite = |&lane: &Value| {
        let is_infinite = b.is_infinite(lane);
        let unit = b.signed_like(lane, 1.0);
        let zero = b.float_binary_imm(Binary::FMul, lane, 0.0);
        let direction = b.select(is_infinite, unit, zero);
        b.select(any_infinite, direction, lane)
    };
    p.iter().map(finite).collect()
}

fn largest_magnitude(b: &mut Builder, p: &[Value]) -> Value {
    let first = b.unary(Unary::FAbs, p[0]);
    p[1..].iter().fold(first, |largest, &lane| {
        let magnitude = b.unary(Unary::FAbs, lane);
        b.binary(Binary::FMax, largest, magnitude)
    })
}
