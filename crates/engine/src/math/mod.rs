//! The scalar library routines that kernels call for math and conversions, as accurate as OpenCL requires.
//!
//! Each is a pure `extern "C"` function. Floats are passed as themselves, and every integer as a `u64`, zero-extended
//! on the way in and truncated on the way out. A `half` is passed as its bits. Math routines are named `sin_f32` and
//! `sin_f64`, and conversions `double_to_half` or, with a rounding mode, `double_to_half_rtz`.

mod convert;
mod functions;
mod system;

use convert::{DOWN, TOWARD_ZERO, UP};

/// The address of the routine with this name.
pub fn routine(name: &str) -> Option<usize> {
    single(name).or_else(|| double(name.strip_suffix("_f64")?)).or_else(|| conversion(name)).or_else(|| division(name))
}

/// The address of an `extern "C"` function with this signature and body.
macro_rules! address {
    (($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr) => {{
        extern "C" fn routine($($parameter: $ty),*) -> $result {
            $body
        }
        routine as *const () as usize
    }};
}

/// Defines a look-up of the functions on doubles, at the float type `$float`. For `f32`, rounding the result on
/// doubles is accurate to half a unit in the last place.
macro_rules! from_doubles {
    ($look_up:ident, $float:ty) => {
        from_doubles! {
            $look_up, $float,
            unary: [
                system::{acos acosh asin asinh atan atanh cos cosh erf erfc exp exp10 exp2 expm1 log log10 log1p log2}
                system::{lgamma logb sin sinh tan tanh tgamma}
                functions::{acospi asinpi atanpi cbrt cospi frexp sinpi tanpi}
            ],
            binary: [system::{atan2 fmod hypot pow remainder} functions::{atan2pi powr}]
        }
    };
    (
        $look_up:ident, $float:ty,
        unary: [$($unary_home:ident::{$($unary:ident)*})*], binary: [$($binary_home:ident::{$($binary:ident)*})*]
    ) => {
        fn $look_up(name: &str) -> Option<usize> {
            use functions::{frexp_exponent, ilogb, lgamma_sign, pown, remquo_quotient, rootn};
            type F = $float;
            Some(match name {
                $($(stringify!($unary) => address!((x: F) -> F = $unary_home::$unary(x.into()) as F),)*)*
                $($(stringify!($binary) => {
                    address!((x: F, y: F) -> F = $binary_home::$binary(x.into(), y.into()) as F)
                })*)*
                "ldexp" => address!((x: F, n: u64) -> F = system::ldexp(x.into(), n as i32) as F),
                "pown" => address!((x: F, n: u64) -> F = pown(x.into(), n as i32) as F),
                "rootn" => address!((x: F, n: u64) -> F = rootn(x.into(), n as i32) as F),
                "ilogb" => address!((x: F) -> u64 = ilogb(x.into()) as u64),
                "frexp_exponent" => address!((x: F) -> u64 = frexp_exponent(x.into()) as u64),
                "lgamma_sign" => address!((x: F) -> u64 = lgamma_sign(x.into()) as u64),
                "remquo_quotient" => address!((x: F, y: F) -> u64 = remquo_quotient(x.into(), y.into()) as u64),
                _ => return None,
            })
        }
    };
}

from_doubles!(double, f64);
from_doubles!(rounded_double, f32);

/// The functions that kernels call most have faster forms on floats, which are within one unit in the last place.
fn single(name: &str) -> Option<usize> {
    let unary = |function: extern "C" fn(f32) -> f32| Some(function as usize);
    match name.strip_suffix("_f32")? {
        "cos" => unary(system::cosf),
        "exp" => unary(system::expf),
        "exp2" => unary(system::exp2f),
        "log" => unary(system::logf),
        "log2" => unary(system::log2f),
        "sin" => unary(system::sinf),
        "pow" => Some(system::powf as *const () as usize),
        function => rounded_double(function),
    }
}

/// A word of the quotient of two unsigned 128-bit numbers, each given by its low word and then its high one.
fn division(name: &str) -> Option<usize> {
    fn quotient([a, b, c, d]: [u64; 4]) -> u128 {
        let join = |low, high| u128::from(high) << 64 | u128::from(low);
        join(a, b).checked_div(join(c, d)).unwrap_or(0)
    }
    match name {
        "quotient128_low" => Some(address!((a: u64, b: u64, c: u64, d: u64) -> u64 = quotient([a, b, c, d]) as u64)),
        "quotient128_high" => {
            Some(address!((a: u64, b: u64, c: u64, d: u64) -> u64 = (quotient([a, b, c, d]) >> 64) as u64))
        }
        _ => None,
    }
}

fn conversion(name: &str) -> Option<usize> {
    match name {
        "half_to_float" => Some(address!((x: u64) -> f32 = half::f16::from_bits(x as u16).to_f32())),
        "float_to_half" => Some(address!((x: f32) -> u64 = half::f16::from_f32(x).to_bits().into())),
        "double_to_half" => Some(address!((x: f64) -> u64 = convert::nearest_half(x).to_bits().into())),
        _ => match name.rsplit_once('_')? {
            (name, "rtz") => directed::<TOWARD_ZERO>(name),
            (name, "rtp") => directed::<UP>(name),
            (name, "rtn") => directed::<DOWN>(name),
            _ => None,
        },
    }
}

fn directed<const MODE: u8>(name: &str) -> Option<usize> {
    let function = match name {
        "double_to_half" => convert::double_to_half::<MODE> as *const (),
        "double_to_float" => convert::double_to_float::<MODE> as *const (),
        "long_to_float" => convert::integer_to_float::<MODE, true> as *const (),
        "ulong_to_float" => convert::integer_to_float::<MODE, false> as *const (),
        "long_to_double" => convert::integer_to_double::<MODE, true> as *const (),
        "ulong_to_double" => convert::integer_to_double::<MODE, false> as *const (),
        _ => return None,
    };
    Some(function as usize)
}
