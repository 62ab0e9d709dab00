//! Logic, shifts, bit fields and byte permutations.

use clsan_ir::{Binary, Builder, Compare, Type, Unary, Value};

use super::Instruction;
use crate::builtins::bit_field::{merge, reverse};
use crate::builtins::vendor::bits;

/// For each mode of `prmt`, the four selectors that the low two bits of its last operand stand for.
const PERMUTATIONS: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

pub fn lower(it: &mut Instruction) -> Option<()> {
    let scalar = it.scalar().filter(|scalar| !scalar.is_float())?;
    let ty = scalar.ty();
    let [x] = it.sources(ty)?;
    let value = match it.opcode {
        "and" | "or" | "xor" => {
            let y = it.source(2, ty)?;
            it.b.binary(Binary::from_name(it.opcode)?, x, y)
        }
        "not" => it.b.not(x),
        _ if ty == Type::I1 => return None,
        "cnot" => {
            let is_zero = it.b.compare_imm(Compare::Eq, x, 0);
            it.b.resize(is_zero, ty, false)
        }
        "shl" | "shr" => {
            let count = it.source(2, Type::I32)?;
            let right = if scalar.is_signed() { Binary::AShr } else { Binary::LShr };
            bits::shift(it.b, if it.opcode == "shl" { Binary::Shl } else { right }, x, count)
        }
        "brev" => reverse(it.b, x, 1),
        "clz" => it.b.unary(Unary::Clz, x),
        "popc" => it.b.unary(Unary::Popcount, x),
        "bfind" => find_highest(it, x, scalar.is_signed()),
        "bfe" => {
            let [start, length] = field(it, 2)?;
            bits::extract(it.b, x, start, length, scalar.is_signed())
        }
        "bfi" => {
            let base = it.source(2, ty)?;
            let [start, length] = field(it, 3)?;
            let mask = bits::ones(it.b, ty, length);
            let [mask, field] = [mask, x].map(|low| bits::shift(it.b, Binary::Shl, low, start));
            merge(it.b, base, field, mask)
        }
        _ if ty != Type::I32 => return None,
        "lop3" => {
            let [_, y, z, table] = it.sources(ty)?;
            look_up(it.b, table, &[x, y, z], 0)
        }
        "shf" => funnel_shift(it)?,
        _ => permute(it)?,
    };
    it.set(value)
}

/// The start and the length of a bit field, of which only the low bytes count.
fn field(it: &mut Instruction, position: usize) -> Option<[Value; 2]> {
    let both = [it.source(position, Type::I32)?, it.source(position + 1, Type::I32)?];
    Some(both.map(|number| it.b.binary_imm(Binary::And, number, 0xff)))
}

/// The highest bit that differs from the sign, or all ones.
fn find_highest(it: &mut Instruction, x: Value, signed: bool) -> Value {
    let is_shift = it.take("shiftamt");
    let b = &mut *it.b;
    let last = u64::from(b.ty(x).bits() - 1);
    let sign = if signed { b.binary_imm(Binary::AShr, x, last) } else { b.int(b.ty(x), 0) };
    let plain = b.xor(x, sign);
    let leading = b.unary(Unary::Clz, plain);
    let found = b.binary_imm(Binary::Xor, leading, if is_shift { 0 } else { last });
    let is_empty = b.compare_imm(Compare::Eq, plain, 0);
    let none = b.int(b.ty(x), u64::MAX);
    b.select(is_empty, none, found)
}

/// For each bit, the entry of a truth table that the inputs' bits number. `row` has those of the inputs before them.
fn look_up(b: &mut Builder, table: Value, inputs: &[Value], row: u64) -> Value {
    let Some((&input, rest)) = inputs.split_first() else {
        let raised = b.binary_imm(Binary::Shl, table, 31 - row);
        return b.binary_imm(Binary::AShr, raised, 31);
    };
    let [if_clear, if_set] = [0, 1].map(|bit| look_up(b, table, rest, 2 * row + bit));
    // An input that the table ignores may be undefined.
    let entries = (1 << (1 << rest.len())) - 1;
    let half = |bit: u64| b.bits(table).map(|known| known >> ((2 * row + bit) << rest.len()) & entries);
    if half(0).is_some() && half(0) == half(1) { if_set } else { merge(b, if_clear, if_set, input) }
}

fn funnel_shift(it: &mut Instruction) -> Option<Value> {
    let [low, high, count] = it.sources(Type::I32)?;
    let is_left = it.take_any("l r")? == "l";
    let (op, bound) = if it.take_any("wrap clamp")? == "wrap" { (Binary::And, 31) } else { (Binary::UMin, 32) };
    let count = it.b.binary_imm(op, count, bound);
    let width = it.b.i32(32);
    let start = if is_left { it.b.sub(width, count) } else { count };
    Some(bits::word_at(it.b, high, low, start))
}

fn permute(it: &mut Instruction) -> Option<Value> {
    let [low, high, mut selectors] = it.sources(Type::I32)?;
    let mode = PERMUTATIONS.into_iter().find(|(mode, _)| it.take(mode));
    let b = &mut *it.b;
    if let Some((_, choices)) = mode {
        let number = b.binary_imm(Binary::And, selectors, 3);
        let count = b.binary_imm(Binary::Shl, number, 4);
        let [upper, lower] = [choices >> 32, choices].map(|half| b.i32(half));
        selectors = bits::word_at(b, upper, lower, count);
    }
    let bytes = [0, 4, 8, 12].map(|count| {
        let selector = b.binary_imm(Binary::LShr, selectors, count);
        let byte = bits::byte_of(b, high, low, selector);
        let sign = bits::byte_sign(b, byte);
        let flag = b.binary_imm(Binary::And, selector, 8);
        let wants_sign = b.compare_imm(Compare::Ne, flag, 0);
        b.select(wants_sign, sign, byte)
    });
    Some(bits::pack_bytes(b, &bytes))
}
