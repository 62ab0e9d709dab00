//! Conversions that round in a given direction: round to nearest, then step back if that went the wrong way.

use std::cmp::Ordering;

use half::f16;

pub const TOWARD_ZERO: u8 = 0;
pub const UP: u8 = 1;
pub const DOWN: u8 = 2;

/// Corrects the bits of a float that was rounded to nearest, given how it compares with the exact number.
fn correct_rounding<const MODE: u8>(bits: u64, negative: bool, error: Option<Ordering>) -> u64 {
    let (away_from_zero, mode_outward) = if negative { (Ordering::Less, DOWN) } else { (Ordering::Greater, UP) };
    match error {
        Some(error) if error == away_from_zero && MODE != mode_outward => bits - 1,
        Some(error) if error == away_from_zero.reverse() && MODE == mode_outward => bits + 1,
        _ => bits,
    }
}

/// Goes through a float that is rounded to odd, since rounding to nearest twice can land on the wrong side of a tie.
pub fn nearest_half(x: f64) -> f16 {
    let truncated = double_to_float::<TOWARD_ZERO>(x);
    f16::from_f32(f32::from_bits(truncated.to_bits() | u32::from(f64::from(truncated) != x)))
}

pub extern "C" fn double_to_half<const MODE: u8>(x: f64) -> u64 {
    let nearest = nearest_half(x);
    correct_rounding::<MODE>(nearest.to_bits().into(), x < 0.0, nearest.to_f64().partial_cmp(&x))
}

pub extern "C" fn double_to_float<const MODE: u8>(x: f64) -> f32 {
    let nearest = x as f32;
    f32::from_bits(
        correct_rounding::<MODE>(nearest.to_bits().into(), x < 0.0, f64::from(nearest).partial_cmp(&x)) as u32
    )
}

fn exact<const SIGNED: bool>(bits: u64) -> i128 {
    if SIGNED { (bits as i64).into() } else { bits.into() }
}

pub extern "C" fn integer_to_float<const MODE: u8, const SIGNED: bool>(bits: u64) -> f32 {
    let x = exact::<SIGNED>(bits);
    let nearest = x as f32;
    f32::from_bits(correct_rounding::<MODE>(nearest.to_bits().into(), x < 0, (nearest as i128).partial_cmp(&x)) as u32)
}

pub extern "C" fn integer_to_double<const MODE: u8, const SIGNED: bool>(bits: u64) -> f64 {
    let x = exact::<SIGNED>(bits);
    let nearest = x as f64;
    f64::from_bits(correct_rounding::<MODE>(nearest.to_bits(), x < 0, (nearest as i128).partial_cmp(&x)))
}
