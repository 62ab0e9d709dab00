//! The integer functions, against 128-bit arithmetic.

use crate::number::{INT, Number, SIGNED, UNSIGNED};
use crate::table::Table;

type Reference = fn(Number, [i128; 3]) -> i128;

/// The product of two `ulong`s does not fit an `i128`.
fn high_product(ty: Number, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> ty.bits
}

const FUNCTIONS: &[(&str, Reference)] = &[
    ("add_sat(x, y)", |ty, [x, y, _]| ty.saturate(x + y)),
    ("sub_sat(x, y)", |ty, [x, y, _]| ty.saturate(x - y)),
    ("mad_sat(x, y, z)", |ty, [x, y, z]| ty.saturate(x.saturating_mul(y).saturating_add(z))),
    ("hadd(x, y)", |_, [x, y, _]| (x + y) >> 1),
    ("rhadd(x, y)", |_, [x, y, _]| (x + y + 1) >> 1),
    ("max(x, y)", |_, [x, y, _]| x.max(y)),
    ("min(x, y)", |_, [x, y, _]| x.min(y)),
    ("clamp(x, min(y, z), max(y, z))", |_, [x, y, z]| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |ty, [x, ..]| (ty.wrap(x).leading_zeros() + ty.bits - 64).into()),
    ("ctz(x)", |ty, [x, ..]| x.trailing_zeros().min(ty.bits).into()),
    ("popcount(x)", |ty, [x, ..]| ty.wrap(x).count_ones().into()),
    ("mul_hi(x, y)", |ty, [x, y, _]| high_product(ty, x, y)),
    ("mad_hi(x, y, z)", |ty, [x, y, z]| high_product(ty, x, y).wrapping_add(z)),
    ("bitselect(x, y, z)", |_, [x, y, z]| x & !z | y & z),
    ("bit_reverse(x)", |ty, [x, ..]| (ty.wrap(x).reverse_bits() >> (64 - ty.bits)).into()),
    ("bitfield_insert(x, y, 2, 5)", |_, [x, y, _]| x & !0x7C | y << 2 & 0x7C),
    ("bitfield_insert(x, y, 3, 0)", |_, [x, ..]| x),
    ("rotate(x, y)", |ty, [x, y, _]| {
        let shifted = i128::from(ty.wrap(x)) << y.rem_euclid(ty.bits.into());
        shifted | shifted >> ty.bits
    }),
];

fn check(ty: Number, width: usize) {
    let mut table = Table::new(ty, width);
    let mut add = |result: Number, expression: &str, reference: Reference| {
        table.add(result, expression, move |row, found| {
            found == result.wrap(reference(ty, row.map(|it| ty.integer(it))))
        });
    };
    FUNCTIONS.iter().for_each(|&(expression, reference)| add(ty, expression, reference));
    let unsigned = Number::among(UNSIGNED, ty.bits).unwrap();
    add(unsigned, &format!("bitfield_extract_unsigned(x, 0, {})", ty.bits), |_, [x, ..]| x);
    add(Number::among(SIGNED, ty.bits).unwrap(), "bitfield_extract_signed(x, 3, 4)", |_, [x, ..]| x << 121 >> 124);
    add(unsigned, "abs(x)", |_, [x, ..]| x.abs());
    add(unsigned, "abs_diff(x, y)", |_, [x, y, _]| (x - y).abs());
    if let Some(wide) = Number::among(if ty == unsigned { UNSIGNED } else { SIGNED }, ty.bits * 2) {
        let expression = format!("upsample(x, as_{}#(y))", unsigned.name);
        add(wide, &expression, |ty, [x, y, _]| x << ty.bits | i128::from(ty.wrap(y)));
    }
    if ty.bits == INT.bits {
        add(ty, "mad24(x >> 8, y >> 8, z)", |_, [x, y, z]| (x >> 8) * (y >> 8) + z);
    }
    if width == 1 {
        add(ty, "select(x, y, z)", |_, [x, y, z]| if z != 0 { y } else { x });
    } else {
        add(ty, "select(x, y, z)", |ty, [x, y, z]| if z >> (ty.bits - 1) != 0 { y } else { x });
        add(ty, &format!("max(x, ({})7)", ty.name), |_, [x, ..]| x.max(7));
    }
    table.check();
}

#[test]
fn scalars() {
    Number::integers().for_each(|ty| check(ty, 1));
}

#[test]
fn vectors() {
    Number::integers().zip([16, 8, 4, 3, 2].into_iter().cycle()).for_each(|(ty, width)| check(ty, width));
}
