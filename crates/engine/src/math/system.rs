//! The C library's math functions.

use std::ffi::c_int;

macro_rules! declare {
    ($signature:tt -> $result:ty: $($name:ident)*) => {
        // SAFETY: these are C99's signatures, and the functions are defined for every argument. Their only effect is
        // on the calling thread's `errno`, which any library call may change.
        unsafe extern "C" {
            $(pub safe fn $name $signature -> $result;)*
        }
    };
}

declare!((x: f32) -> f32: cosf expf exp2f logf log2f sinf);
declare!((x: f32, y: f32) -> f32: powf);
declare!((x: f64) -> f64: acos acosh asin asinh atan atanh cos cosh erf erfc exp exp10 exp2 expm1);
declare!((x: f64) -> f64: log log10 log1p log2 logb sin sinh tan tanh tgamma);
declare!((x: f64, y: f64) -> f64: atan2 fmod hypot pow remainder);
declare!((x: f64, exponent: c_int) -> f64: ldexp);
declare!((x: f64, sign: &mut c_int) -> f64: lgamma_r);

/// The C function of this name writes the global `signgam`, which belongs to the program under test.
pub fn lgamma(x: f64) -> f64 {
    lgamma_r(x, &mut 0)
}
