//! Calls the routines as generated code does, and holds them to the specification's error bounds and edge cases.

use std::f64::consts::PI;

use half::f16;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// The caller names the routine's own types.
fn call<A, R>(name: &str, a: A) -> R {
    // SAFETY: every use passes and expects the types of the routine that it names.
    let routine: extern "C" fn(A) -> R = unsafe { std::mem::transmute(clsan_engine::math::routine(name).unwrap()) };
    routine(a)
}

fn call2<A, B, R>(name: &str, a: A, b: B) -> R {
    // SAFETY: as in `call`.
    let routine: extern "C" fn(A, B) -> R = unsafe { std::mem::transmute(clsan_engine::math::routine(name).unwrap()) };
    routine(a, b)
}

fn word(n: i32) -> u64 {
    (n as u32).into()
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn ulps_f32(found: f32, exact: f64) -> f64 {
    let nearest = exact as f32;
    let unit = f64::from(nearest.abs().next_up() - nearest.abs());
    if is_same(found.into(), nearest.into()) { 0.0 } else { (f64::from(found) - exact).abs() / unit }
}

fn ulps_f64(found: f64, exact: f64) -> f64 {
    (found - exact).abs() / (exact.abs().next_up() - exact.abs())
}

/// The sine and cosine of `x` half-turns, with the angle carried in two doubles.
fn sin_cos_pi(x: f64) -> (f64, f64) {
    let angle = x * PI;
    let rest = x.mul_add(PI, -angle) + x * PI.sin();
    (angle.sin() + angle.cos() * rest, angle.cos() - angle.sin() * rest)
}

#[test]
fn half_turns_have_exact_roots_and_poles() {
    let cases = [
        ("sinpi", [(0.0, 0.0), (-0.0, -0.0), (3.0, 0.0), (-3.0, -0.0), (1e300, 0.0), (-2.5, -1.0), (INFINITY, NAN)]),
        ("cospi", [(0.0, 1.0), (0.5, 0.0), (-0.5, 0.0), (1.5, 0.0), (3.0, -1.0), (1e300, 1.0), (INFINITY, NAN)]),
        ("tanpi", [(2.0, 0.0), (-2.0, -0.0), (1.0, -0.0), (-1.0, 0.0), (0.5, INFINITY), (-0.5, -INFINITY), (NAN, NAN)]),
        ("atanpi", [(0.0, 0.0), (-0.0, -0.0), (1.0, 0.25), (-1.0, -0.25), (INFINITY, 0.5), (-1e300, -0.5), (NAN, NAN)]),
    ];
    for (name, pairs) in cases {
        for (x, expected) in pairs {
            assert!(is_same(call(&format!("{name}_f64"), x), expected), "{name}({x})");
        }
    }
}

#[test]
fn powers_and_roots_have_their_edge_cases() {
    let powr = [(0.0, 0.0, NAN), (INFINITY, 0.0, NAN), (1.0, INFINITY, NAN), (-2.0, 2.0, NAN), (-0.0, -3.0, INFINITY)];
    for (x, y, expected) in powr {
        assert!(is_same(call2("powr_f64", x, y), expected), "powr({x}, {y})");
    }
    let rootn = [(8.0, 0, NAN), (-8.0, 2, NAN), (-8.0, 3, -2.0), (-0.0, 2, 0.0), (-0.0, -3, -INFINITY), (4.0, -2, 0.5)];
    for (x, n, expected) in rootn {
        assert!(is_same(call2("rootn_f64", x, word(n)), expected), "rootn({x}, {n})");
    }
    assert_eq!(call2::<f32, _, f32>("pown_f32", f32::NAN, word(0)), 1.0);
    assert_eq!(call2::<f32, _, f32>("ldexp_f32", 1.0, word(-149)), f32::from_bits(1));
}

#[test]
fn integer_results_have_their_edge_cases() {
    let integers = |name, xs: [f32; 4]| xs.map(|x| call::<f32, u64>(name, x) as i32);
    assert_eq!(integers("ilogb_f32", [0.0, f32::NAN, f32::INFINITY, 1e-45]), [i32::MIN, i32::MAX, i32::MAX, -149]);
    assert_eq!(integers("frexp_exponent_f32", [0.0, f32::NAN, 8.0, 1e-45]), [0, 0, 4, -148]);
    assert_eq!(integers("lgamma_sign_f32", [0.0, -2.0, -0.5, -1.5]), [0, 0, -1, 1]);
    assert_eq!(call2::<f64, f64, u64>("remquo_quotient_f64", 1.0, 0.0), 0);
    assert_eq!(clsan_engine::math::routine("sin"), None);
}

#[test]
fn every_gap_between_halves_rounds_as_asked() {
    let bits = |mode: &str, x: f64| call::<f64, u64>(&format!("double_to_half{mode}"), x) as u16;
    for low in 0..f16::INFINITY.to_bits() {
        let exact = f64::from(call::<u64, f32>("half_to_float", low.into()));
        let tie = (exact + f16::from_bits(low + 1).to_f64().min(65536.0)) / 2.0;
        let nearest = [tie.next_down(), tie, tie.next_up()].map(|x| bits("", x));
        assert_eq!(nearest, [low, low + (low & 1), low + 1]);
        assert_eq!(["_rtz", "_rtp", "_rtn"].map(|mode| bits(mode, exact)), [low; 3]);
        assert_eq!(["_rtz", "_rtp", "_rtn"].map(|mode| bits(mode, tie)), [low, low + 1, low]);
        assert_eq!(["_rtz", "_rtp", "_rtn"].map(|mode| bits(mode, -tie) ^ 0x8000), [low, low, low + 1]);
    }
    assert_eq!((bits("_rtz", 1e300), bits("_rtz", INFINITY)), (f16::MAX.to_bits(), f16::INFINITY.to_bits()));
    assert!(f16::from_bits(bits("_rtp", NAN)).is_nan());
}

type Reference = fn(f64) -> f64;

fn any_float() -> impl Strategy<Value = f32> {
    prop_oneof![any::<u32>().prop_map(f32::from_bits), -20f32..20.0]
}

fn seeded() -> Config {
    Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn floats_are_within_one_ulp(x in any_float(), y in -9f32..9.0) {
        let functions: [(&str, Reference); 12] = [
            ("sin", f64::sin), ("cos", f64::cos), ("tan", f64::tan), ("exp", f64::exp), ("exp2", f64::exp2),
            ("exp10", |x| 10f64.powf(x)), ("log", f64::ln), ("log2", f64::log2), ("log10", f64::log10),
            ("cbrt", f64::cbrt), ("tanh", f64::tanh), ("acospi", |x| x.acos() / PI),
        ];
        for (name, exact) in functions {
            prop_assert!(ulps_f32(call(&format!("{name}_f32"), x), exact(x.into())) <= 1.0, "{}", name);
        }
        prop_assert!(ulps_f32(call2("pow_f32", x, y), f64::from(x).powf(y.into())) <= 1.0);
    }

    #[test]
    fn half_turns_are_within_their_bounds(x in -1000f64..1000.0) {
        let (sine, cosine) = sin_cos_pi(x);
        prop_assert!(ulps_f64(call("sinpi_f64", x), sine) <= 3.0);
        prop_assert!(ulps_f64(call("cospi_f64", x), cosine) <= 3.0);
        prop_assert!(ulps_f64(call("tanpi_f64", x), sine / cosine) <= 5.0);
    }

    #[test]
    fn roots_undo_exact_powers(digits in 1..128u32, scale in -130..130, n in 2..8) {
        let root = f64::from(digits) * 2f64.powi(scale);
        prop_assert!(ulps_f64(call2("rootn_f64", root.powi(n), word(n)), root) <= 2.0);
        prop_assert!(ulps_f64(call("cbrt_f64", -root.powi(3)), -root) <= 1.0);
    }

    #[test]
    fn quotients_keep_seven_bits(x in -1_000_000..1_000_000, y in 1..500) {
        let x = f64::from(x);
        let y = f64::from(y);
        prop_assert_eq!(call2::<_, _, u64>("remquo_quotient_f64", x, y) as i32, (x / y).round_ties_even() as i32 % 128);
    }

    #[test]
    fn directed_roundings_enclose_the_integer(bits: u64, shift in 0..64u32) {
        for (source, exact) in [("long", i128::from(bits as i64 >> shift)), ("ulong", i128::from(bits >> shift))] {
            let float = |mode| call::<_, f32>(&format!("{source}_to_float_{mode}"), exact as u64);
            let [zero, up, down] = ["rtz", "rtp", "rtn"].map(float);
            prop_assert!(down as i128 <= exact && exact <= up as i128);
            prop_assert_eq!(zero, if exact < 0 { up } else { down });
            prop_assert_eq!(up, if down as i128 == exact { down } else { down.next_up() });
            let double = |mode| call::<_, f64>(&format!("{source}_to_double_{mode}"), exact as u64);
            let [up, down] = ["rtp", "rtn"].map(double);
            prop_assert!(down as i128 <= exact && exact <= up as i128);
            prop_assert_eq!(up, if down as i128 == exact { down } else { down.next_up() });
        }
    }
}
