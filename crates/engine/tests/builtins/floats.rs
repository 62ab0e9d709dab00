//! The math, common and relational functions, against arithmetic on doubles.

use std::f64::consts::PI;

use crate::number::{FLOATS, INT, Number, SIGNED, UNSIGNED};
use crate::table::Table;

type Reference = fn([f64; 3]) -> f64;
type Predicate = fn(f64, f64) -> bool;

/// Either zero will do where the two compare equal, so those expressions add 0, and so do their references.
const EXACT: &[(&str, Reference)] = &[
    ("ceil(x)", |[x, ..]| x.ceil()),
    ("floor(x)", |[x, ..]| x.floor()),
    ("trunc(x)", |[x, ..]| x.trunc()),
    ("rint(x)", |[x, ..]| x.round_ties_even()),
    ("round(x)", |[x, ..]| x.round()),
    ("fabs(x)", |[x, ..]| x.abs()),
    ("sqrt(x)", |[x, ..]| x.sqrt()),
    ("copysign(x, y)", |[x, y, _]| x.copysign(y)),
    ("fmod(x, y)", |[x, y, _]| x % y),
    ("fdim(x, y)", |[x, y, _]| if x <= y { 0.0 } else { x - y }),
    ("fmax(x, y) + (T)0", |[x, y, _]| x.max(y) + 0.0),
    ("fmin(x, y) + (T)0", |[x, y, _]| x.min(y) + 0.0),
    ("maxmag(x, y) + (T)0", |[x, y, _]| if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { x.max(y) } + 0.0),
    ("minmag(x, y) + (T)0", |[x, y, _]| if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { x.min(y) } + 0.0),
    ("clamp(x, (T)-1, (T)2)", |[x, ..]| if x.is_nan() { -1.0 } else { x.clamp(-1.0, 2.0) }),
    ("modf(x, &whole)", |[x, ..]| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)),
    ("modf(x, &whole), whole", |[x, ..]| x.trunc()),
    ("fract(x, &whole), whole", |[x, ..]| x.floor()),
    ("whole = frexp(x, &count), ldexp(whole, count)", |[x, ..]| x),
    ("ldexp(x, -3)", |[x, ..]| x / 8.0),
    ("step(x, y)", |[x, y, _]| if y < x { 0.0 } else { 1.0 }),
    ("sign(x)", |[x, ..]| if x.is_nan() { 0.0 } else if x == 0.0 { x } else { x.signum() }),
];

/// With the units in the last place that the specification allows.
const ROUNDED: &[(&str, i128, Reference)] = &[
    ("fma(x, y, z)", 1, |[x, y, z]| x.mul_add(y, z)),
    ("rsqrt(x)", 2, |[x, ..]| x.sqrt().recip()),
    ("sin(x)", 2, |[x, ..]| x.sin()),
    ("sincos(x, &whole), whole", 2, |[x, ..]| x.cos()),
    ("exp(x)", 2, |[x, ..]| x.exp()),
    ("log2(x)", 2, |[x, ..]| x.log2()),
    ("atan2pi(x, y)", 2, |[x, y, _]| x.atan2(y) / PI),
    ("hypot(x, y)", 2, |[x, y, _]| x.hypot(y)),
    ("pown(x, (int#)3)", 4, |[x, ..]| x * x * x),
    ("rootn(x, (int#)3)", 4, |[x, ..]| x.cbrt()),
    ("degrees(x)", 2, |[x, ..]| x.to_degrees()),
    ("radians(x)", 2, |[x, ..]| x.to_radians()),
    ("smoothstep((T)0, (T)4, fmax(x, (T)-1))", 4, |[x, ..]| {
        let t = if x > 0.0 { (x / 4.0).min(1.0) } else { 0.0 };
        t * t * (3.0 - 2.0 * t)
    }),
];

const PREDICATES: &[(&str, Predicate)] = &[
    ("isequal(x, y)", |x, y| x == y),
    ("isnotequal(x, y)", |x, y| x != y),
    ("isgreater(x, y)", |x, y| x > y),
    ("isgreaterequal(x, y)", |x, y| x >= y),
    ("isless(x, y)", |x, y| x < y),
    ("islessequal(x, y)", |x, y| x <= y),
    ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
    ("isordered(x, y)", |x, y| !x.is_nan() && !y.is_nan()),
    ("isunordered(x, y)", |x, y| x.is_nan() || y.is_nan()),
    ("isfinite(x)", |x, _| x.is_finite()),
    ("isinf(x)", |x, _| x.is_infinite()),
    ("isnan(x)", |x, _| x.is_nan()),
    ("signbit(x)", |x, _| x.is_sign_negative()),
];

fn is_close(ty: Number, found: u64, exact: f64, ulps: i128) -> bool {
    match (exact.is_nan(), ulps) {
        (true, _) => ty.float(found).is_nan(),
        (_, 0) => found == ty.round(exact),
        _ => !ty.float(found).is_nan() && (ty.rank(found) - ty.rank(ty.round(exact))).abs() <= ulps,
    }
}

fn check(ty: Number, width: usize) {
    let mut table = Table::new(ty, width);
    let exact = EXACT.iter().map(|&(expression, reference)| (expression, 0, reference));
    for (expression, ulps, reference) in exact.chain(ROUNDED.iter().copied()) {
        table.add(ty, expression, move |row, found| is_close(ty, found, reference(row.map(|it| ty.float(it))), ulps));
    }
    let (boolean, yes) = if width == 1 { (INT, 1) } else { (Number::among(SIGNED, ty.bits).unwrap(), -1) };
    for &(expression, holds) in PREDICATES {
        let expected = move |x, y| boolean.wrap(if holds(ty.float(x), ty.float(y)) { yes } else { 0 });
        table.add(boolean, expression, move |[x, y, _], found| found == expected(x, y));
    }
    table.add(ty, "nextafter(x, y)", move |[x, y, _], found| match ty.float(y).partial_cmp(&ty.float(x)) {
        None => ty.float(found).is_nan(),
        Some(order) => ty.rank(found) == ty.rank(x) + order as i128,
    });
    table.add(ty, "fract(x, &whole)", move |[x, ..], found| match ty.float(x) {
        x if x.is_nan() => ty.float(found).is_nan(),
        x if x == 0.0 || x.is_infinite() => found == ty.round(0f64.copysign(x)),
        x => found == ty.round(x - x.floor()).min(ty.round(1.0) - 1),
    });
    let code = Number::among(UNSIGNED, ty.bits).unwrap().name;
    table.add(ty, &format!("nan(as_{code}#(x))"), move |_, found| ty.float(found).is_nan());
    table.check();
}

#[test]
fn scalars() {
    FLOATS.into_iter().for_each(|ty| check(ty, 1));
}

#[test]
fn vectors() {
    FLOATS.into_iter().zip([3, 8, 2]).for_each(|(ty, width)| check(ty, width));
}

#[test]
fn lengths_neither_overflow_nor_vanish() {
    for ty in FLOATS {
        let mut table = Table::new(ty, 1);
        let point = format!("({}3)(x, y, z)", ty.name);
        table.add(ty, &format!("length({point})"), move |row, found| {
            let [x, y, z] = row.map(|it| ty.float(it));
            (x + y + z).is_nan() || is_close(ty, found, x.hypot(y).hypot(z), 3)
        });
        table.add(ty, &format!("normalize({point}).x"), move |row, found| {
            let lanes = row.map(|it| ty.float(it));
            let largest = lanes.iter().fold(0f64, |largest, lane| largest.max(lane.abs()));
            let [x, y, z] = lanes.map(|lane| if lane.is_infinite() { lane.signum() } else { lane / largest });
            let is_origin = lanes == [0.0; 3];
            is_close(ty, found, if is_origin { 0.0 } else { x / (x * x + y * y + z * z).sqrt() }, 5)
        });
        table.check();
    }
}
