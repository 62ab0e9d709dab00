use std::ffi::{CStr, CString, c_char, c_int};

use clsan_ir::Space;
use proptest::prelude::*;

use super::*;

const LITERAL: Argument = of(Type::Ptr(Space::Constant), &[8]);
const INT: Argument = of(Type::I32, &[7]);
const LONG: Argument = of(Type::I64, &[1 << 32]);
const FLOAT: Argument = of(Type::F64, &[1.5f64.to_bits()]);
const FLOAT2: Argument = of(Type::F32, &[1.5f32.to_bits() as u64, 0]);
const SHORT2: Argument = of(Type::I16, &[0x3E00, 0]);
const HALF2: Argument = Argument { is_half: true, ..SHORT2 };

const fn of(ty: Type, lanes: &[u64]) -> Argument<'_> {
    Argument { ty, is_half: false, lanes }
}

fn run(text: &[u8], args: &[Argument]) -> (String, Vec<FormatFault>) {
    let mut out = Vec::new();
    let mut string_at = |address, limit| Text { bytes: b"kernel"[..6.min(limit)].into(), is_literal: address == 8 };
    let mismatches = format(text, args, &mut string_at, &mut out);
    (String::from_utf8_lossy(&out).into(), mismatches.into_iter().map(|mismatch| mismatch.fault).collect())
}

fn printed(text: &str, args: &[Argument]) -> String {
    let (out, faults) = run(text.as_bytes(), args);
    assert_eq!(faults, [], "{text}");
    out
}

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// What the C library prints for one argument.
macro_rules! c_printed {
    ($format:expr, $argument:expr) => {{
        let format = CString::new($format).unwrap();
        let mut buffer = [0u8; 512];
        // SAFETY: the size is the buffer's, and each caller's format takes one argument of the type it passes.
        unsafe { snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), $argument) };
        CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().to_owned()
    }};
}

fn conversions(letters: &str) -> Vec<String> {
    let shapes = ["", "+", " ", "#", "#.0", ".0", ".1", "012", "-12", "+012.3", "#20.15", ".20"];
    shapes.iter().flat_map(|shape| letters.split(' ').map(move |letter| format!("[%{shape}{letter}]"))).collect()
}

#[test]
fn scalars_print_as_in_c() {
    let floats = [0.0, -0.0, 1.0, 0.5, 2.5, -1234.5678, 0.0001, 0.00001234, 123456.0, 9.96e20, 5e-324, 1.0 / 3.0];
    for text in conversions("a A e E f F g G lf") {
        for number in floats.into_iter().chain([f64::MAX, f64::NEG_INFINITY, f64::NAN]) {
            let ours = printed(&text, &[of(Type::F64, &[number.to_bits()])]);
            assert_eq!(ours, c_printed!(&*text, number), "{text} of {number:e}");
        }
    }
    for text in conversions("d u o x X hhd hu ld lx zu lld") {
        for number in [0, 1, -1, 8, 200, -70000, i64::MIN] {
            let ty = if text.contains(['l', 'z']) { Type::I64 } else { Type::I32 };
            let ours = printed(&text, &[of(ty, &[number as u64 & ty.mask()])]);
            assert_eq!(ours, c_printed!(&*text, number), "{text} of {number}");
        }
    }
}

#[test]
fn vectors_strings_and_characters_print() {
    const BYTES: Argument = of(Type::I8, &[0xFA, 7]);
    assert_eq!(printed("%#v2hhx %v2hhd %4.1v2hf", &[BYTES, BYTES, HALF2]), "0xfa,0x7 -6,7  1.5, 0.0");
    assert_eq!(printed("%-6.4s|%2c 5%%", &[LITERAL, of(Type::I32, &[65]), INT]), "kern  | A 5%");
    assert_eq!(printed("%p %lx", &[LITERAL, LITERAL]), "0x8 8");
    assert_eq!(printed("%99999999999999999999999d", &[INT]).len(), MAX_FIELD);
}

#[test]
fn an_argument_of_another_type_is_noted_and_printed_as_it_is() {
    for (conversion, argument, shown, wanted) in [
        ("%d", FLOAT, "1.500000", "%f"),
        ("%f", INT, "7", "%d"),
        ("%u", LONG, "4294967296", "%lu"),
        ("%lx", INT, "7", "%x"),
        ("%c", LONG, "4294967296", "%ld"),
        ("%s", INT, "7", "%d"),
        ("%p", INT, "7", "%d"),
        ("%x", LITERAL, "0x8", "%p"),
        ("%g", FLOAT2, "1.5,0", "%v2hlg"),
        ("%v4hlg", FLOAT2, "1.5,0", "%v2hlg"),
        ("%v2lg", FLOAT2, "1.5,0", "%v2hlg"),
        ("%v2hld", INT, "7", "%d"),
        ("%v2hg", SHORT2, "15872,0", "%v2hd"),
        ("%v2hd", HALF2, "1.500000,0.000000", "%v2hf"),
    ] {
        let (out, faults) = run(format!("{conversion} %d").as_bytes(), &[argument, INT]);
        assert_eq!(out, format!("{shown} 7"));
        assert!(matches!(&faults[..], [FormatFault::WrongType { fitting, .. }] if fitting.0 == wanted), "{faults:?}");
    }
    let (out, faults) = run(b"%d %d.", &[INT]);
    assert!(out == "7 %d." && matches!(faults[..], [FormatFault::NoArgument(Detail(1))]));
    assert_eq!(run(b"%s", &[of(Type::RAW_PTR, &[16])]), ("kernel".into(), vec![FormatFault::NotLiteral]));
}

#[test]
fn a_malformed_conversion_loses_nothing() {
    for (text, args, shown) in [
        ("%d%", &[INT][..], "7%"),
        ("5%, %d", &[INT], "5%, 7"),
        ("%n %d", &[LITERAL, INT], "%n 7"),
        ("%*d|", &[INT, INT], "      7|"),
        ("%hhhd", &[INT], "7"),
        ("%hld", &[INT], "7"),
        ("%v2g", &[FLOAT2], "1.5,0"),
        ("%v5hlg", &[FLOAT2], "1.5,0"),
        ("%ls", &[LITERAL], "kernel"),
    ] {
        let (out, faults) = run(text.as_bytes(), args);
        assert_eq!(out, shown);
        assert!(matches!(faults[..], [FormatFault::Malformed { .. }]), "{text}: {faults:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_format_prints_to_its_end(text in "[%%%%0-4.*vhldfscpn #-]{0,12}", first in 0..7usize) {
        let args = [LITERAL, INT, LONG, FLOAT, FLOAT2, SHORT2, HALF2];
        let format = text + "|end";
        prop_assert!(run(format.as_bytes(), &args[first..]).0.ends_with("|end"));
    }
}
