//! The intrinsics that compute each lane from the same lane of their operands, and the few that combine lanes.

use clsan_ir::{Binary, Builder, Compare, Type, Unary, Value, Values};
use smallvec::smallvec;

use super::{Intrinsic, Lowered, Lowering, Result};
use crate::builtins::Scalar;
use crate::builtins::bit_field::merge;
use crate::builtins::convert::{Rounding, convert, float_to_float};
use crate::builtins::dot_product::sum_of_products;
use crate::spirv::lower::Sign;

/// The intrinsics that are a builtin of OpenCL C under another name.
fn builtin(name: &str) -> Option<(&'static str, Sign)> {
    use Sign::{Signed, Unsigned};
    Some(match name {
        "rndd" => ("floor", Signed),
        "rndu" => ("ceil", Signed),
        "rnde" => ("rint", Signed),
        "rndz" => ("trunc", Signed),
        "fmin" => ("fmin", Signed),
        "fmax" => ("fmax", Signed),
        "smin" => ("min", Signed),
        "smax" => ("max", Signed),
        "umin" => ("min", Unsigned),
        "umax" => ("max", Unsigned),
        "absi" => ("abs", Signed),
        "absf" => ("fabs", Signed),
        "bfrev" => ("bit_reverse", Unsigned),
        "ieee.sqrt" => ("sqrt", Signed),
        "ieee.div" => ("divide", Signed),
        // Only older compilers have these.
        "sqrt" => ("sqrt", Signed),
        "inv" => ("recip", Signed),
        "rsqrt" => ("rsqrt", Signed),
        "log" => ("log2", Signed),
        "exp" => ("exp2", Signed),
        "sin" => ("sin", Signed),
        "cos" => ("cos", Signed),
        "pow" => ("pow", Signed),
        _ => return None,
    })
}

/// The signs that a name such as `ustrunc` starts with: that of the result, then that of the operands.
fn split_signs(name: &str) -> Option<([Sign; 2], &str)> {
    let sign =
        |letter: &u8| [(b's', Sign::Signed), (b'u', Sign::Unsigned)].into_iter().find(|(known, _)| known == letter);
    let [result, operands, ..] = name.as_bytes() else { return None };
    Some(([sign(result)?.1, sign(operands)?.1], &name[2..]))
}

/// The kinds of operands that an intrinsic takes.
#[derive(Clone, Copy)]
enum Takes {
    Floats(usize),
    Integers(usize),
    /// Integers of 32 bits, to which narrower ones are extended.
    Words(usize),
}

impl Lowering<'_, '_, '_> {
    pub(super) fn arithmetic_intrinsic(&mut self, call: &Intrinsic) -> Lowered {
        use Takes::{Floats, Integers, Words};
        if let Some((name, sign)) = builtin(call.name) {
            return self.builtin(name, sign, call.ids, call.result).map(Some);
        }
        let Ok((ty, count)) = call.shape() else { return Ok(None) };
        Ok(Some(match call.name {
            "any" | "all" => {
                let op = if call.name == "any" { Binary::Or } else { Binary::And };
                let flags =
                    call.integers(0)?.iter().map(|&lane| self.b.compare_imm(Compare::Ne, lane, 0)).collect::<Values>();
                let holds = flags[1..].iter().fold(flags[0], |holds, &flag| self.b.binary(op, holds, flag));
                smallvec![self.b.resize(holds, ty, false)]
            }
            "dp4" => {
                let products = self.each_lane(call, Floats(2), |b, x| b.float_binary(Binary::FMul, x[0], x[1]))?;
                let sums = products.chunks(4).flat_map(|four| {
                    let sum =
                        four[1..].iter().fold(four[0], |sum, &product| self.b.float_binary(Binary::FAdd, sum, product));
                    std::iter::repeat_n(sum, four.len())
                });
                sums.collect()
            }
            "frc" => self.each_lane(call, Floats(1), |b, x| {
                let number = b.widen(x[0]);
                let whole = b.unary(Unary::Floor, number);
                let fraction = b.binary(Binary::FSub, number, whole);
                b.round_to(fraction, ty)
            })?,
            "sat" => {
                let [from, to] = [&call.arg(0)?.ty, call.result].map(|ty| Sign::Signed.read(ty));
                let (from, to) = from.zip(to.filter(|to| to.is_float())).ok_or_else(|| call.bad_operands())?;
                call.broadcast(0, count)?.into_iter().map(|x| saturate_float(&mut self.b, x, from, to)).collect()
            }
            "fptosi.sat" | "fptoui.sat" => {
                let to = if call.name == "fptosi.sat" { Scalar::Signed(ty) } else { Scalar::Unsigned(ty) };
                self.each_lane(call, Floats(1), |b, x| convert(b, x[0], Scalar::Float(b.ty(x[0])), to, None, true))?
            }
            "bf.cvt" if ty == Type::F32 => {
                let zero = self.b.int(Type::I16, 0);
                let halves = self.coerce(call.lanes(0)?, &vec![Type::I16; count])?;
                halves.into_iter().map(|high| self.join(&[zero, high], ty)).collect()
            }
            "bf.cvt" => {
                let floats = self.coerce(call.lanes(0)?, &vec![Type::F32; count])?;
                floats.into_iter().map(|float| self.round_to_bfloat(float)).collect()
            }
            "tf32.cvt" => {
                let floats = self.coerce(call.lanes(0)?, &vec![Type::F32; count])?;
                floats.into_iter().map(|float| round_to_tensor_float(&mut self.b, float, ty)).collect()
            }
            "srnd" => {
                let floats = self.coerce(call.lanes(0)?, &vec![Type::F32; count])?;
                let pairs = floats.into_iter().zip(call.broadcast(1, count)?);
                pairs.map(|(float, random)| round_stochastically(&mut self.b, float, random)).collect()
            }
            "rol" | "ror" => self.each_lane(call, Integers(2), |b, x| rotate(b, x[0], x[1], call.name == "rol"))?,
            "cbit" => self.each_lane(call, Integers(1), |b, x| b.unary(Unary::Popcount, x[0]))?,
            "lzd" => self.each_lane(call, Words(1), |b, x| b.unary(Unary::Clz, x[0]))?,
            "fbl" => self.each_lane(call, Words(1), |b, x| find_bit(b, Unary::Ctz, x[0]))?,
            "ufbh" => self.each_lane(call, Words(1), |b, x| find_bit(b, Unary::Clz, x[0]))?,
            "sfbh" => self.each_lane(call, Words(1), |b, x| {
                let signs = b.binary_imm(Binary::AShr, x[0], 31);
                let others = b.xor(x[0], signs);
                find_bit(b, Unary::Clz, others)
            })?,
            "bfi" => self.each_lane(call, Words(4), |b, x| insert_field(b, x[0], x[1], x[2], x[3]))?,
            "sbfe" => self.each_lane(call, Words(3), |b, x| extract_field(b, x[0], x[1], x[2]))?,
            "bfn" => {
                let table = call.bits(&self.b, 3)?;
                self.each_lane(call, Integers(3), |b, x| boolean_function(b, table, x))?
            }
            _ => return self.signed_intrinsic(call, ty),
        }))
    }

    fn signed_intrinsic(&mut self, call: &Intrinsic, ty: Type) -> Lowered {
        let Some(([to, from], name)) = split_signs(call.name) else { return Ok(None) };
        let (name, saturates) = name.strip_suffix(".sat").map_or((name, false), |name| (name, true));
        let narrow = |b: &mut Builder, x: Value, sign: Sign| {
            convert(b, x, sign.integer(b.ty(x)), to.integer(ty), None, saturates)
        };
        let signed = from == Sign::Signed;
        Ok(Some(match name {
            "trunc" => self.each_lane(call, Takes::Integers(1), |b, x| narrow(b, x[0], from))?,
            "shl" => self.each_lane(call, Takes::Integers(2), |b, x| {
                let shifted = shift_left(b, x[0], x[1], signed, ty, saturates);
                narrow(b, shifted, from)
            })?,
            "dp4a" => self.each_lane(call, Takes::Words(3), |b, x| {
                let [first, second] = [x[1], x[2]].map(|word| {
                    b.bitcast_lanes(&[word], Type::I8)
                        .into_iter()
                        .map(|byte| b.resize(byte, Type::I32, signed))
                        .collect::<Values>()
                });
                let products = sum_of_products(b, &first, &second, Type::I32);
                let [start, products] = [x[0], products].map(|term| b.resize(term, Type::I64, signed));
                let sum = b.add(start, products);
                narrow(b, sum, Sign::Signed)
            })?,
            _ => return Ok(None),
        }))
    }

    /// An integer result is truncated or zero-extended to the result's type.
    fn each_lane(
        &mut self,
        call: &Intrinsic,
        takes: Takes,
        mut lane: impl FnMut(&mut Builder, &[Value]) -> Value,
    ) -> Result<Values> {
        let (ty, count) = call.shape()?;
        let (Takes::Floats(arity) | Takes::Integers(arity) | Takes::Words(arity)) = takes;
        let mut operands = Vec::new();
        for position in 0..arity {
            let scalar = Sign::Unsigned.read(&call.arg(position)?.ty).ok_or_else(|| call.bad_operands())?;
            call.require(scalar.is_float() == matches!(takes, Takes::Floats(_)) && ty != Type::I1 && !ty.is_pointer())?;
            operands.push(call.broadcast(position, count)?);
        }
        let b = &mut self.b;
        let lanes = (0..count).map(|index| {
            let row = operands.iter().map(|operand| operand[index]);
            let row: Values =
                row.map(|x| if let Takes::Words(_) = takes { b.resize(x, Type::I32, false) } else { x }).collect();
            let result = lane(b, &row);
            if ty.is_int() && b.ty(result).is_int() { b.resize(result, ty, false) } else { result }
        });
        Ok(lanes.collect())
    }
}

/// Clamps to the range from 0 to 1. A NaN gives 0.
fn saturate_float(b: &mut Builder, x: Value, from: Scalar, to: Scalar) -> Value {
    let x = if from.is_float() { b.widen(x) } else { convert(b, x, from, Scalar::Float(Type::F32), None, false) };
    let raised = b.float_binary_imm(Binary::FMax, x, 0.0);
    let clamped = b.float_binary_imm(Binary::FMin, raised, 1.0);
    b.round_to(clamped, to.ty())
}

/// The bits that a `float` has below those of a `half` or a `tfloat32`.
const LOW_FRACTION: u64 = 0x1fff;

/// To nearest even.
fn round_to_tensor_float(b: &mut Builder, float: Value, ty: Type) -> Value {
    let bits = b.bitcast(float, Type::I32);
    let high = b.binary_imm(Binary::LShr, bits, LOW_FRACTION.count_ones().into());
    let odd = b.binary_imm(Binary::And, high, 1);
    let nearly_half = b.binary_imm(Binary::Add, bits, LOW_FRACTION / 2);
    let nudged = b.add(nearly_half, odd);
    let quiet = b.binary_imm(Binary::Or, bits, 1 << 22);
    let is_nan = b.is_nan(float);
    let chosen = b.select(is_nan, quiet, nudged);
    let rounded = b.binary_imm(Binary::And, chosen, !LOW_FRACTION);
    b.word_as(rounded, ty)
}

fn round_stochastically(b: &mut Builder, float: Value, random: Value) -> Value {
    let random = b.to_word(random);
    let random = b.word_as(random, Type::I32);
    let nudge = b.binary_imm(Binary::And, random, LOW_FRACTION);
    let bits = b.bitcast(float, Type::I32);
    let nudged = b.add(bits, nudge);
    let nudged = b.bitcast(nudged, Type::F32);
    let became_nan = b.is_nan(nudged);
    let chosen = b.select(became_nan, float, nudged);
    float_to_float(b, chosen, Type::I16, Some(Rounding::TowardZero))
}

fn rotate(b: &mut Builder, x: Value, count: Value, is_left: bool) -> Value {
    let count = b.resize(count, b.ty(x), false);
    let zero = b.int(b.ty(x), 0);
    let back = b.sub(zero, count);
    let [left, right] = if is_left { [count, back] } else { [back, count] };
    let high = b.binary(Binary::Shl, x, left);
    let low = b.binary(Binary::LShr, x, right);
    b.or(high, low)
}

/// Gives -1 if no bit is set.
fn find_bit(b: &mut Builder, zeros: Unary, word: Value) -> Value {
    let position = b.unary(zeros, word);
    let is_empty = b.compare_imm(Compare::Eq, word, 0);
    let none = b.i32(u64::MAX);
    b.select(is_empty, none, position)
}

fn insert_field(b: &mut Builder, width: Value, offset: Value, field: Value, base: Value) -> Value {
    let ones = b.i32(u64::MAX);
    let above = b.binary(Binary::Shl, ones, width);
    let low_ones = b.not(above);
    let [mask, field] = [low_ones, field].map(|word| b.binary(Binary::Shl, word, offset));
    merge(b, base, field, mask)
}

/// Extends the field's sign.
fn extract_field(b: &mut Builder, width: Value, offset: Value, word: Value) -> Value {
    let zero = b.i32(0);
    let width = b.binary_imm(Binary::And, width, 31);
    let unused = b.sub(zero, width);
    let lowered = b.binary(Binary::AShr, word, offset);
    let raised = b.binary(Binary::Shl, lowered, unused);
    let field = b.binary(Binary::AShr, raised, unused);
    let is_empty = b.compare_imm(Compare::Eq, width, 0);
    b.select(is_empty, zero, field)
}

/// Bit `a + 2 * b + 4 * c` of the table is the result for those bits of the operands. An operand on which the function
/// does not depend is left out, since it may be undefined.
fn boolean_function(b: &mut Builder, table: u64, operands: &[Value]) -> Value {
    let ty = b.ty(operands[0]);
    let mut results: Values = (0..8).map(|bit| b.int(ty, 0u64.wrapping_sub(table >> bit & 1))).collect();
    let mut tables: Vec<u64> = (0..8).map(|bit| table >> bit & 1).collect();
    for (level, &operand) in operands.iter().enumerate() {
        let halves = results.chunks(2).zip(tables.chunks(2));
        let choose = |(results, tables): (&[Value], &[u64])| match tables[0] == tables[1] {
            true => results[0],
            false => merge(b, results[0], results[1], operand),
        };
        results = halves.map(choose).collect();
        tables = tables.chunks(2).map(|pair| pair[0] | pair[1] << (1 << level)).collect();
    }
    results[0]
}

/// Gives 64 bits. With `saturates`, a result that would lose bits is the greatest or the least one.
fn shift_left(b: &mut Builder, x: Value, count: Value, signed: bool, result: Type, saturates: bool) -> Value {
    let is_long = b.ty(x) == Type::I64;
    let count = b.resize(count, Type::I64, false);
    let count = b.binary_imm(Binary::And, count, if is_long || result == Type::I64 { 63 } else { 31 });
    let x = b.resize(x, Type::I64, signed);
    let shifted = b.binary(Binary::Shl, x, count);
    if !saturates || !is_long && result != Type::I64 {
        return shifted;
    }
    let restored = b.binary(if signed { Binary::AShr } else { Binary::LShr }, shifted, count);
    let fits = b.compare(Compare::Eq, restored, x);
    let signs = if signed { b.binary_imm(Binary::AShr, x, 63) } else { b.i64(0) };
    let limit = b.binary_imm(Binary::Xor, signs, u64::MAX >> u32::from(signed));
    b.select(fits, shifted, limit)
}
