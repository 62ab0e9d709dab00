//! The math functions that C lacks, or that OpenCL defines differently.

use std::f64::consts::PI;

use super::system::{ldexp, logb, remainder};

pub fn acospi(x: f64) -> f64 {
    x.acos() / PI
}

pub fn asinpi(x: f64) -> f64 {
    x.asin() / PI
}

pub fn atanpi(x: f64) -> f64 {
    x.atan() / PI
}

pub fn atan2pi(y: f64, x: f64) -> f64 {
    y.atan2(x) / PI
}

/// The sine of `|x| + quarters / 2` half-turns. The reduction is exact, so whole numbers give exact zeros.
fn sine_of_half_turns(x: f64, quarters: u8) -> f64 {
    let within_turn = x.abs() % 2.0;
    let nearest_quarter = (2.0 * within_turn).round_ties_even();
    let angle = (within_turn - nearest_quarter / 2.0) * PI;
    match (nearest_quarter as u8 + quarters) % 4 {
        0 => angle.sin(),
        1 => angle.cos(),
        // Unlike a negation, this leaves a zero positive.
        2 => 0.0 - angle.sin(),
        _ => -angle.cos(),
    }
}

pub fn sinpi(x: f64) -> f64 {
    sine_of_half_turns(x, 0) * 1f64.copysign(x)
}

pub fn cospi(x: f64) -> f64 {
    sine_of_half_turns(x, 1)
}

/// The signs of the zeros make the poles and roots come out as specified.
pub fn tanpi(x: f64) -> f64 {
    sinpi(x) / cospi(x)
}

/// The C library's result can be four ulps off, where two are allowed. A Newton step corrects that.
pub fn cbrt(x: f64) -> f64 {
    let root = x.cbrt();
    if root.is_normal() { root - (root - x / (root * root)) / 3.0 } else { root }
}

pub fn pown(x: f64, n: i32) -> f64 {
    x.powf(n.into())
}

/// `exp2(y * log2(x))`, with that formula's edge cases.
pub fn powr(x: f64, y: f64) -> f64 {
    let indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate { f64::NAN } else { x.abs().powf(y) }
}

pub fn rootn(x: f64, n: i32) -> f64 {
    let odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    let degree = f64::from(n);
    let mut root = x.abs().powf(degree.recip());
    if root.is_normal() {
        // The error from rounding the exponent grows with the logarithm, to hundreds of ulps.
        let lost = (-degree.recip()).mul_add(degree, 1.0) / degree;
        root += root * (lost * x.abs().ln());
    }
    if odd { root.copysign(x) } else { root }
}

/// With the values of `FP_ILOGB0` and `FP_ILOGBNAN` that clang's OpenCL headers give.
pub fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { logb(x) as i32 }
}

pub fn frexp_exponent(x: f64) -> i32 {
    if x == 0.0 || !x.is_finite() { 0 } else { ilogb(x) + 1 }
}

pub fn frexp(x: f64) -> f64 {
    ldexp(x, -frexp_exponent(x))
}

/// The sign of the gamma function, or 0 at its poles.
pub fn lgamma_sign(x: f64) -> i32 {
    if x > 0.0 {
        1
    } else if x.is_nan() || x == x.floor() {
        0
    } else if x.floor() % 2.0 == 0.0 {
        1
    } else {
        -1
    }
}

/// The low seven bits of the rounded quotient, with its sign. C promises only three.
pub fn remquo_quotient(x: f64, y: f64) -> i32 {
    let divisor = y.abs();
    let reduced = x.abs() % (128.0 * divisor);
    let quotient = (reduced / divisor - remainder(reduced, divisor) / divisor).round() as i32 & 127;
    if x.is_sign_negative() == y.is_sign_negative() { quotient } else { -quotient }
}
