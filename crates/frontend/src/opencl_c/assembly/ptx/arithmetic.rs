//! Arithmetic on integers and floats.

use clsan_ir::{Binary, Builder, Type, Value};

use super::Instruction;
use crate::builtins::Scalar;
use crate::builtins::dot_product::sum_of_products;
use crate::builtins::vendor::{bits, scalar_builtin};

/// The register that holds the carry flag.
const CARRY: &str = "CC.CF";

pub fn lower(it: &mut Instruction) -> Option<()> {
    let scalar = it.scalar().filter(|scalar| scalar.ty() != Type::I1)?;
    let value = if scalar.is_float() { on_floats(it, scalar) } else { on_integers(it, scalar) }?;
    it.set(value)
}

/// Clamps a float to the range from 0 to 1, where a NaN becomes 0.
pub fn saturate(b: &mut Builder, value: Value) -> Value {
    let wide = b.widen(value);
    let raised = b.float_binary_imm(Binary::FMax, wide, 0.0);
    let clamped = b.float_binary_imm(Binary::FMin, raised, 1.0);
    b.round_to(clamped, b.ty(value))
}

fn on_floats(it: &mut Instruction, scalar: Scalar) -> Option<Value> {
    let ty = scalar.ty();
    // An exact result is within the error that `approx` and `full` allow.
    it.take_any("rn approx full");
    let args: Vec<_> = (1..it.operands.len()).map(|position| it.source(position, ty)).collect::<Option<_>>()?;
    let b = &mut *it.b;
    let value = match (it.opcode, &args[..]) {
        ("add" | "sub" | "mul" | "div" | "min" | "max", &[x, y]) => {
            b.float_binary(Binary::from_name(&format!("f{}", it.opcode))?, x, y)
        }
        ("neg", &[x]) => b.fneg(x),
        ("rcp", &[x]) if scalar != Scalar::HALF => {
            let one = b.float_like(x, 1.0);
            b.binary(Binary::FDiv, one, x)
        }
        ("copysign", &[sign, magnitude]) => scalar_builtin(b, "copysign", scalar, &[magnitude, sign])?,
        ("fma" | "mad", _) => scalar_builtin(b, "fma", scalar, &args)?,
        ("abs", _) => scalar_builtin(b, "fabs", scalar, &args)?,
        ("lg2", _) => scalar_builtin(b, "log2", scalar, &args)?,
        ("ex2", _) => scalar_builtin(b, "exp2", scalar, &args)?,
        ("sqrt" | "rsqrt" | "sin" | "cos" | "tanh", _) => scalar_builtin(b, it.opcode, scalar, &args)?,
        _ => return None,
    };
    Some(if it.take("sat") { saturate(it.b, value) } else { value })
}

fn on_integers(it: &mut Instruction, scalar: Scalar) -> Option<Value> {
    let ty = scalar.ty();
    let signed = scalar.is_signed();
    Some(match it.opcode {
        "add" if it.pointer(1).is_some() && ty == Type::I64 => {
            let bytes = it.source(2, ty)?;
            it.b.ptr_add(it.pointer(1)?, bytes)
        }
        "add" | "addc" | "sub" | "subc" => {
            let [x, y] = it.sources(ty)?;
            let adds = it.opcode.starts_with("add");
            if signed && it.take("sat") {
                return Some(it.b.binary(if adds { Binary::SAddSat } else { Binary::SSubSat }, x, y));
            }
            carried(it, if adds { Binary::Add } else { Binary::Sub }, x, y)?
        }
        "mul" | "mul24" => product(it, scalar)?,
        "mad" | "madc" | "mad24" => {
            let product = product(it, scalar)?;
            let addend = it.source(3, it.b.ty(product))?;
            carried(it, Binary::Add, product, addend)?
        }
        "div" | "rem" | "min" | "max" => {
            let [x, y] = it.sources(ty)?;
            it.b.binary(Binary::from_name(&format!("{}{}", if signed { 's' } else { 'u' }, it.opcode))?, x, y)
        }
        "neg" | "abs" => {
            let [x] = it.sources(ty)?;
            let zero = it.b.int(ty, 0);
            if it.opcode == "neg" { it.b.sub(zero, x) } else { bits::distance(it.b, x, zero, true) }
        }
        "sad" => {
            let [x, y, start] = it.sources(ty)?;
            let distance = bits::distance(it.b, x, y, signed);
            it.b.add(start, distance)
        }
        "dp4a" | "dp2a" => {
            let [x, y, start] = it.sources(Type::I32)?;
            let is_pair = it.opcode == "dp2a";
            let x = bits::parts(it.b, x, if is_pair { Type::I16 } else { Type::I8 }, signed);
            let y = bits::parts(it.b, y, Type::I8, it.types.get(1)?.is_signed());
            let skipped = if is_pair && it.take_any("lo hi")? == "hi" { 2 } else { 0 };
            let sum = sum_of_products(it.b, &x, &y[skipped..], Type::I32);
            it.b.add(start, sum)
        }
        _ => return None,
    })
}

/// An opcode that ends in `c` reads the carry flag, and the modifier `cc` writes it.
fn carried(it: &mut Instruction, op: Binary, x: Value, y: Value) -> Option<Value> {
    let carry = if it.opcode.ends_with('c') { it.registers.value(CARRY)? } else { it.b.bool(false) };
    let (value, carries) = bits::with_carry(it.b, op, x, y, carry);
    if it.take("cc") {
        it.registers.write(CARRY, carries);
    }
    Some(value)
}

fn product(it: &mut Instruction, scalar: Scalar) -> Option<Value> {
    let signed = scalar.is_signed();
    let factors = it.sources::<2>(scalar.ty())?;
    let part = it.take_any("lo hi wide")?;
    let b = &mut *it.b;
    if it.opcode.ends_with("24") && scalar.ty() == Type::I32 {
        let [x, y] = factors.map(|factor| bits::low_24(b, factor, Type::I64, signed));
        let whole = b.mul(x, y);
        let wanted = b.binary_imm(Binary::LShr, whole, if part == "hi" { 16 } else { 0 });
        return Some(b.resize(wanted, Type::I32, false));
    }
    let ty = if part == "wide" { Type::int(2 * scalar.ty().bits())? } else { scalar.ty() };
    let [x, y] = factors.map(|factor| b.resize(factor, ty, signed));
    let high = if signed { Binary::SMulHi } else { Binary::UMulHi };
    Some(b.binary(if part == "hi" { high } else { Binary::Mul }, x, y))
}
